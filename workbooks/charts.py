"""Native spreadsheet charts."""

from collections.abc import Callable
from typing import Any

from xlmarkov.hosts.calls import Part
from xlmarkov.workbooks.page import CHART_ROWS, Chart

CHART_WIDTH = 68  # In characters, as column widths are.
_COLOURS = ("#2F6DB5", "#E08A1E", "#3E9B63", "#C4453C", "#7D5BA6", "#8C6D46", "#5AA9C9", "#777777")
_GRID = {"visible": True, "line": {"color": "#E5E5E5"}}


def draw_chart(book: Any, chart: Chart, reference: Callable[[Part], str | None]) -> Any:
    subtype = {"subtype": "straight"} if chart.kind == "scatter" else {}
    drawn = book.add_chart({"type": chart.kind, **subtype})

    def cells(rows: slice, column: int) -> str:
        return f"={reference(Part(chart.source, rows, slice(column, column + 1)))}"

    for k, column in enumerate(chart.columns):
        colour = _COLOURS[k % len(_COLOURS)]
        series: dict[str, Any] = {
            "categories": cells(chart.rows, chart.x),
            "values": cells(chart.rows, column),
        }
        if len(chart.columns) > 1:
            series["name"] = cells(slice(1), column)
        if chart.kind in ("line", "scatter"):
            series["line"] = {"color": colour, "width": 1.75}
        else:
            series |= {"fill": {"color": colour}, "gap": 60}
        drawn.add_series(series)
    titles = (chart.x_title, chart.y_title)
    for set_axis, title in zip((drawn.set_x_axis, drawn.set_y_axis), titles):
        font = {"bold": False, "size": 9}
        axis = {"name": title, "name_font": font, "major_gridlines": _GRID, "label_position": "low"}
        set_axis(axis | {"num_format": "General"})
    drawn.set_legend({"position": "bottom"} if len(chart.columns) > 1 else {"none": True})
    drawn.set_title({"none": True})
    drawn.set_size({"width": 7 * CHART_WIDTH, "height": 20 * CHART_ROWS - 4})
    return drawn

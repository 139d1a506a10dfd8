"""Draws a result's chart as a native one, which follows the result's cells."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_range_abs

from xlmarkov.cells.values.cell import NOT_AVAILABLE
from xlmarkov.charts.plots import Plot, Trace
from xlmarkov.core.arrays import Floats
from xlmarkov.hosts.calls import Call, Slice
from xlmarkov.workbooks.page import CHART_ROWS, Drawing

CHART_WIDTH = 68  # In characters, as column widths are.
_MOST_SERIES = 255  # Excel's limit.
_GRID = {"visible": True, "line": {"color": "#E5E5E5"}}
_FONT = {"bold": False, "size": 9}
_SPARE_SHEET = "Chart values"


class ChartWriter:
    def __init__(self, book: Any, reference: Callable[[Slice], str | None]) -> None:
        self._book, self._reference = book, reference
        self._spare: dict[bytes, str] = {}

    def draw(self, drawing: Drawing) -> Any:
        plots = [(call, call.table.chart) for call in drawing.calls]
        parts = [(call, plot) for call, plot in plots if isinstance(plot, Plot)]
        plot = sum((plot for _, plot in parts[1:]), parts[0][1])
        owners = [call for call, each in parts for _ in each.traces]
        drawn = list(zip(owners, plot.traces, plot.colours))
        kinds: dict[str, Any] = {}
        count = 0
        for call, trace, colour in drawn[:_MOST_SERIES]:
            kind = _kind(plot, trace)
            kinds[kind] = kinds.get(kind) or self._book.add_chart({"type": kind})
            for series in self._series(call, trace, colour, plot):
                kinds[kind].add_series(series)
                count += 1
        chart, *others = (kinds[kind] for kind in sorted(kinds))
        for other in others:
            chart.combine(other)
        _set_axes(chart, plot, drawing, "bar" in kinds)
        keyed = plot.keyed or (count > 1 and len(drawn) == 1)
        chart.set_legend({"position": "bottom"} if keyed else {"none": True})
        cut = {"name": f"The first {_MOST_SERIES} of {len(drawn):,}", "name_font": _FONT}
        chart.set_title(cut if len(drawn) > _MOST_SERIES else {"none": True})
        chart.set_size({"width": 7 * CHART_WIDTH, "height": 20 * CHART_ROWS - 4})
        chart.show_na_as_empty_cell()
        return chart

    def _series(self, call: Call, trace: Trace, colour: str, plot: Plot) -> Iterator[Any]:
        def cells(role: str, values: Floats) -> str:
            if role not in trace.places:
                return self._written(values, role == "x" and plot.dated)
            return f"={self._reference(Slice(call, *trace.places[role]))}"

        common = {"categories": cells("x", trace.x)}
        name = cells("name", trace.y) if "name" in trace.places else _text(trace.name)
        yield common | {"name": name, "values": cells("y", trace.y)} | _look(trace, colour)
        for role, values in zip(("lower", "upper"), trace.band):
            look = {"line": {"color": colour, "width": 0.75}, "marker": {"type": "none"}}
            if plot.x_names is not None:
                look = {"line": {"none": True}, "marker": _marker("long_dash", colour)}
            yield common | {"name": role, "values": cells(role, values)} | look

    def _written(self, values: Floats, dated: bool) -> str:
        """Cells for what no result holds: the times as they were read, or states as numbers."""
        if (key := values.tobytes()) not in self._spare:
            book, column = self._book, len(self._spare)
            sheet = book.get_worksheet_by_name(_SPARE_SHEET) or book.add_worksheet(_SPARE_SHEET)
            sheet.write_string(0, 0, "Fixed values that the charts use. They follow no edits.")
            sheet.set_column(column, column, 12)
            style = book.add_format({"num_format": "yyyy-mm-dd"}) if dated else None
            for row, value in enumerate(values.tolist(), 1):
                if np.isfinite(value):
                    sheet.write_number(row, column, value, style)
                else:
                    sheet.write_formula(row, column, "=NA()", None, NOT_AVAILABLE)
            self._spare[key] = f"='{_SPARE_SHEET}'!{xl_range_abs(1, column, len(values), column)}"
        return self._spare[key]


def _kind(plot: Plot, trace: Trace) -> str:
    if trace.style == "bars":
        return "column" if plot.x_names is None else "bar"
    in_slots = plot.x_names is not None or any(each.style == "bars" for each in plot.traces)
    return "line" if in_slots else "scatter"


def _look(trace: Trace, colour: str) -> dict[str, Any]:
    if trace.style == "bars":
        return {"fill": {"color": colour}, "gap": 40}
    # A sheet joins points in the order of its rows.
    turns = np.diff(trace.order[trace.order >= 0]) if trace.order is not None else np.zeros(0)
    if trace.style == "dots" or ((turns > 0).any() and (turns < 0).any()):
        return {"line": {"none": True}, "marker": _marker("circle", colour)}
    line = {"color": colour, "width": 0.75 if trace.style == "faint" else 1.75}
    marked = trace.joined().marked.any()
    return {
        "line": line | ({"dash_type": "dash"} if trace.style == "dashed" else {}),
        "marker": _marker("circle", colour) if marked else {"type": "none"},
    }


def _marker(shape: str, colour: str) -> dict[str, Any]:
    size = 4 if shape == "circle" else 7
    return {"type": shape, "size": size, "fill": {"color": colour}, "border": {"color": colour}}


def _text(label: str) -> str:
    """xlsxwriter would take a label with ! in it for a reference."""
    return label.replace("!", "\uff01")


def _set_axes(chart: Any, plot: Plot, drawing: Drawing, sideways: bool) -> None:
    codes = ", ".join(f"{k} = {name}" for k, name in enumerate(plot.y_names or ()))
    common = {"name_font": _FONT, "label_position": "low", "num_format": "General"}
    along: dict[str, Any] = common | {"name": _text(drawing.x_title or plot.x_title)}
    up: dict[str, Any] = common | {"name": _text(codes or drawing.y_title or plot.y_title)}
    up |= {"major_gridlines": _GRID} | ({"log_base": 10} if plot.log else {})
    up |= {"major_unit": 1} if codes else {}
    values = np.concatenate([each for trace in plot.traces for each in (trace.y, *trace.band)])
    up |= {"min": 0} if plot.from_zero and not plot.log and not (values < 0).any() else {}
    along |= {"reverse": sideways, "major_gridlines": {"visible": False}}
    if plot.dated:
        times = np.concatenate([trace.x for trace in plot.traces])
        along |= {"num_format": "yyyy-mm-dd", "min": np.nanmin(times), "max": np.nanmax(times)}
    chart.set_x_axis(up if sideways else along)
    chart.set_y_axis(along if sideways else up)

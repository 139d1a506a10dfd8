"""Draws a result's chart as a native one, which follows the result's cells."""

import datetime
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from xlmarkov.cells.values.cell import NOT_AVAILABLE, Cell
from xlmarkov.charts.plots import EPOCH, Derived, Plot, Trace
from xlmarkov.core.arrays import Floats
from xlmarkov.hosts.calls import Call, Slice
from xlmarkov.workbooks.growing import grown
from xlmarkov.workbooks.page import Drawing, Padded
from xlmarkov.workbooks.stored import write_array

CHART_WIDTH = 68  # In characters, as column widths are.
_MOST_SERIES = 255  # Excel's limit.
_GRID = {"visible": True, "line": {"color": "#E5E5E5"}}
_FONT = {"bold": False, "size": 9}
_TORNADO = {"overlap": 100, "invert_if_negative": False}
_SPARE_SHEET = "Chart values"


class ChartWriter:
    def __init__(
        self, book: Any, reference: Callable[[Slice], str | None], rooms: dict[Call, Padded]
    ) -> None:
        self._book, self._reference, self._rooms = book, reference, rooms
        self._spare: dict[object, str] = {}
        self._columns = 0

    def draw(self, drawing: Drawing) -> Any:
        rooms = [self._rooms.get(call) for call in drawing.calls]
        plots = [
            (room, grown(room, drawing.bars)) if room else (call, call.table.chart)
            for call, room in zip(drawing.calls, rooms)
        ]
        parts = [(call, plot) for call, plot in plots if isinstance(plot, Plot)]
        plot = sum((plot for _, plot in parts[1:]), parts[0][1])
        # Spare traces would leave many nameless keys in a legend.
        spare = [trace for trace in plot.traces if not trace.name] if any(rooms) else []
        labelled = len(spare) > 6 or any(len(trace.y) == 1 for trace in spare)
        owners = [call for call, each in parts for _ in each.traces]
        drawn = list(zip(owners, plot.traces, plot.colours))
        kinds: dict[str, Any] = {}
        count = 0
        for call, trace, colour in drawn[:_MOST_SERIES]:
            kind = _kind(plot, trace)
            kinds[kind] = kinds.get(kind) or self._book.add_chart({"type": kind})
            for series in self._series(call, trace, colour, plot, drawing.times):
                series |= _label(trace) if labelled else {}
                kinds[kind].add_series(series)
                count += 1
        chart, *others = (kinds[kind] for kind in sorted(kinds))
        for other in others:
            chart.combine(other)
        _set_axes(chart, plot, drawing, "bar" in kinds, any(rooms))
        keyed = not labelled and count > 1 and (plot.keyed or len(drawn) == 1 or any(rooms))
        chart.set_legend({"position": "bottom"} if keyed else {"none": True})
        cut = {"name": f"The first {_MOST_SERIES} of {len(drawn):,}", "name_font": _FONT}
        chart.set_title(cut if len(drawn) > _MOST_SERIES else {"none": True})
        chart.set_size({"width": 7 * CHART_WIDTH, "height": 20 * drawing.rows - 4})
        chart.show_na_as_empty_cell()
        return chart

    def _series(
        self, call: Call, trace: Trace, colour: str, plot: Plot, times: Slice | None
    ) -> Iterator[Any]:
        def cells(role: str, values: Floats) -> str:
            if role in trace.derived:
                shown = (
                    [trace.name or " "] if role == "name" else (values - (plot.base or 0)).tolist()
                )
                return self._calculated(call, trace.derived[role], shown)
            if role == "x" and times:
                return self._times(times, len(values))
            if role not in trace.places:
                return self._written(values, role == "x" and plot.dated)
            return f"={self._reference(Slice(call, *trace.places[role]))}"

        common = {"categories": cells("x", trace.x)}
        name = (
            cells("name", trace.y) if "name" in trace.places | trace.derived else _text(trace.name)
        )
        yield common | {"name": name, "values": cells("y", trace.y)} | _look(trace, colour, plot)
        for role, values in zip(("lower", "upper"), trace.band):
            look = {"line": {"color": colour, "width": 0.75}, "marker": {"type": "none"}}
            if plot.x_names is not None:
                look = {"line": {"none": True}, "marker": _marker("long_dash", colour)}
            yield common | {"name": role, "values": cells(role, values)} | look

    def _written(self, values: Floats, dated: bool) -> str:
        """Cells for what no result holds: the times as they were read, or states as numbers."""
        if (key := values.tobytes()) not in self._spare:
            sheet, column, self._spare[key] = self._spare_column(len(values))
            style = self._book.add_format({"num_format": "yyyy-mm-dd"}) if dated else None
            for row, value in enumerate(values.tolist(), 1):
                if np.isfinite(value):
                    sheet.write_number(row, column, value, style)
                else:
                    sheet.write_formula(row, column, "=NA()", None, NOT_AVAILABLE)
        return self._spare[key]

    def _calculated(self, call: Call, derived: Derived, values: list[Any]) -> str:
        if (key := (call, repr(derived))) in self._spare:
            return self._spare[key]
        sheet, column, self._spare[key] = self._spare_column(len(values))
        if "{above}" not in derived.formula and not derived.places[0][0].step:
            ranges = (self._reference(Slice(call, *place)) for place in derived.places)
            write_array(sheet, 1, column, derived.formula.format(*ranges), values)
            return self._spare[key]
        lines = [(range(len(call.cells))[rows], columns) for rows, columns in derived.places]
        for k, value in enumerate(values):
            cells = (Slice(call, slice(rows[k], rows[k] + 1), columns) for rows, columns in lines)
            above = xl_rowcol_to_cell(k, column) if k else "NA()"
            formula = derived.formula.format(*map(self._reference, cells), above=above)
            sheet.write_formula(k + 1, column, f"={formula}", None, value)
        return self._spare[key]

    def _times(self, times: Slice, height: int) -> str:
        """The data's dates or numbers, below their heading; for text, the rows' numbers."""
        if (key := (times.whole, times.columns.start)) not in self._spare:
            sheet, column, self._spare[key] = self._spare_column(height)
            cells = self._reference(replace(times, rows=slice(1, height + 1)))
            formula = f'IF({cells}="",NA(),IF(ISNUMBER({cells}),{cells},ROW({cells})-1))'
            given = [_position(row[0], k) for k, row in enumerate(times.cells[1:], 1)]
            write_array(sheet, 1, column, formula, given + [np.nan] * (height - len(given)))
        return self._spare[key]

    def _spare_column(self, height: int) -> tuple[Any, int, str]:
        book, column, self._columns = self._book, self._columns, self._columns + 1
        sheet = book.get_worksheet_by_name(_SPARE_SHEET) or book.add_worksheet(_SPARE_SHEET)
        sheet.write_string(0, 0, "Values that the charts use. Only the formulas follow edits.")
        sheet.set_column(column, column, 12)
        sheet.hide()
        return sheet, column, f"='{_SPARE_SHEET}'!{xl_range_abs(1, column, height, column)}"


def _position(time: Cell, row: int) -> float:
    if isinstance(time, datetime.date):
        return float((np.datetime64(time) - EPOCH) / np.timedelta64(1, "D"))
    return float(row if isinstance(time, str) else time)


def _kind(plot: Plot, trace: Trace) -> str:
    if trace.style == "bars":
        return "column" if plot.x_names is None else "bar"
    in_slots = plot.x_names is not None or any(each.style == "bars" for each in plot.traces)
    return "line" if in_slots else "scatter"


def _look(trace: Trace, colour: str, plot: Plot) -> dict[str, Any]:
    if trace.style == "bars":
        return {"fill": {"color": colour}, "gap": 40} | (_TORNADO if plot.base is not None else {})
    # A sheet joins points in the order of its rows.
    turns = np.diff(trace.order[trace.order >= 0]) if trace.order is not None else np.zeros(0)
    if trace.style == "dots" or ((turns > 0).any() and (turns < 0).any()):
        size = {"size": 8 if len(trace.y) == 1 else 2 if len(trace.y) > 300 else 4}
        return {"line": {"none": True}, "marker": _marker("circle", colour) | size}
    line = {"color": colour, "width": 0.75 if trace.style == "faint" else 1.75}
    marked = trace.joined().marked.any()
    return {
        "line": line | ({"dash_type": "dash"} if trace.style == "dashed" else {}),
        "marker": _marker("circle", colour) if marked else {"type": "none"},
    }


def _label(trace: Trace) -> dict[str, Any]:
    """The name, beside the last point."""
    if trace.style == "faint":
        return {}
    custom = [*[{"delete": True}] * (len(trace.y) - 1), None]
    return ({} if trace.style == "dots" else {"marker": {"type": "none"}}) | {
        "data_labels": {"series_name": True, "position": "right", "font": _FONT, "custom": custom}
    }


def _marker(shape: str, colour: str) -> dict[str, Any]:
    size = 4 if shape == "circle" else 7
    return {"type": shape, "size": size, "fill": {"color": colour}, "border": {"color": colour}}


def _text(label: str) -> str:
    """xlsxwriter would take a label with ! in it for a reference."""
    return label.replace("!", "\uff01")


def _set_axes(chart: Any, plot: Plot, drawing: Drawing, sideways: bool, grows: bool) -> None:
    codes = ", ".join(f"{k} = {name}" for k, name in enumerate(plot.y_names or ()))
    common = {"name_font": _FONT, "label_position": "low", "num_format": "General"}
    along: dict[str, Any] = common | {"name": _text(drawing.x_title or plot.x_title)}
    up: dict[str, Any] = common | {"name": _text(codes or drawing.y_title or plot.y_title)}
    up |= {} if plot.base is None else {"name": f"change in {up['name']}"}
    up |= {"major_gridlines": _GRID} | ({"log_base": 10} if plot.log else {})
    up |= {"major_unit": 1} if codes else {}
    values = np.concatenate([each for trace in plot.traces for each in (trace.y, *trace.band)])
    up |= {"min": 0} if plot.from_zero and not plot.log and not (values < 0).any() else {}
    along |= {"reverse": sideways, "major_gridlines": {"visible": False}}
    along |= {"interval_unit": 1} if drawing.bars else {}
    if drawing.times:
        along |= {"num_format": "[>20000]yyyy-mm;General"}
    elif plot.dated and not grows:
        times = np.concatenate([trace.x for trace in plot.traces])
        along |= {"num_format": "yyyy-mm-dd", "min": np.nanmin(times), "max": np.nanmax(times)}
    chart.set_x_axis(up if sideways else along)
    chart.set_y_axis(along if sideways else up)

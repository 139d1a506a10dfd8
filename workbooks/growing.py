"""A result's chart, stretched over the room that is kept for the result."""

from dataclasses import replace

import numpy as np

from xlmarkov.charts.declared import Chart
from xlmarkov.charts.plots import Derived, Place, Plot, Trace
from xlmarkov.core.arrays import Floats
from xlmarkov.workbooks.page import Padded


def grown(padded: Padded, bars: int) -> Plot:
    """Spare cells hold empty text, which a chart would draw at 0. So it reads them through #N/A."""
    plot, (height, width) = padded.result.table.chart, padded.table.values.shape
    assert isinstance(plot, Plot)
    cells, declared = padded.result.cells, padded.result.formula.charts
    height = bars + (padded.result.table.top is not None) if bars else height
    skip = declared.skip if isinstance(declared, Chart) else ""
    traces = list(plot.traces)
    if len(traces[-1].y) == 1 < len(traces) - 1:  # A point for each row.
        traces += [_moved(traces[-1], k, 0) for k in range(1, height - len(cells) + 1)]
    elif not (isinstance(declared, Chart) and declared.y and "*" not in str(declared.y)) and (
        traces[-1].style != "bars" and not traces[-1].band
    ):
        last, stride = traces[-1].places["y"][1].start, 1 + ("name" in traces[-1].derived)
        traces += [_moved(traces[-1], 0, k) for k in range(stride, width - last, stride)]
    return replace(plot, traces=tuple(_guarded(t, plot, len(cells), height, skip) for t in traces))


def _moved(trace: Trace, down: int, across: int) -> Trace:
    """A spare trace. It shares a column of x, unless it is a cloud of its own."""

    def shifted(place: Place) -> Place:
        rows, columns = (slice(s.start + k, s.stop + k) for s, k in zip(place, (down, across)))
        return rows, columns

    own_x = bool(down or trace.derived)
    places = {r: shifted(p) if r != "x" or own_x else p for r, p in trace.places.items()}
    derived = {
        r: replace(d, places=tuple(map(shifted, d.places))) for r, d in trace.derived.items()
    }
    x = trace.x * np.nan if own_x else trace.x
    return replace(trace, name="", x=x, y=trace.y * np.nan, places=places, derived=derived)


def _guarded(trace: Trace, plot: Plot, end: int, height: int, skip: str) -> Trace:
    more = (height - end) * (len(trace.y) > 1 or len(plot.traces) == 1)

    def longer(place: Place) -> Place:
        return slice(place[0].start, place[0].stop + more), place[1]

    places = {role: p if role == "name" else longer(p) for role, p in trace.places.items()}
    derived = {role: each for role, each in trace.derived.items() if role == "name"}
    for role in ("y", "lower", "upper", *"x" * (plot.x_names is None)):
        if own := trace.derived.get(role):
            derived[role] = Derived(f"IFERROR({own.formula},NA())", tuple(map(longer, own.places)))
        elif role in places and skip and role == "y":
            test = f'ISNUMBER({{0}})*({{1}}<>"{skip}")'
            derived[role] = Derived(f"IF({test},{{0}},NA())", (places[role], places["name"]))
        elif (
            role == "x" and role in places and trace.style == "dots"
        ):  # With no x at all, Calc would count 1, 2, 3.
            first = next(each.places["x"] for each in plot.traces if each.style == "dots")
            stand_in = slice(first[0].start, first[0].start + 1), first[1]
            derived[role] = Derived("IF(ISNUMBER({0}),{0},{1})", (places[role], stand_in))
        elif role in places:
            derived[role] = Derived("IF(ISNUMBER({0}),{0},NA())", (places[role],))
    if "name" in places or "name" in derived:  # Calc would call a nameless trace "Column E".
        name = derived.get("name") or Derived("{0}", (places["name"],))
        spare = f'OR({{0}}="",{{0}}="{skip}")' if skip else '{0}=""'
        derived["name"] = replace(name, formula=f'IF({spare}," ",{name.formula})')

    def extended(values: Floats) -> Floats:
        carried = "{above}" in getattr(trace.derived.get("y"), "formula", "")
        return np.append(values, np.full(more, values[-1] if carried else np.nan))

    x, y, *band = map(extended, (trace.x, trace.y, *trace.band))
    if trace.style == "dots" and "x" in places:
        x = np.nan_to_num(x, nan=next(each.x[0] for each in plot.traces if each.style == "dots"))
    return Trace(trace.name, trace.style, x, y, tuple(band), None, places, derived)

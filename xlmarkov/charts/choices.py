"""The usual charts of a choice between strategies."""

from dataclasses import replace

import numpy as np

from xlmarkov.charts.declared import Chart, Charted
from xlmarkov.charts.plots import Derived, Place, Plot, Trace
from xlmarkov.core.arrays import Floats, floats


def _cells(result: Charted, name: str, rows: slice) -> tuple[Floats, Place]:
    column = result.columns(name)[0]
    return floats(result.body[rows, column]), _place(result, name, rows)


def _place(result: Charted, name: str, rows: slice) -> Place:
    column = result.columns(name)[0]
    return result.place(rows, slice(column, column + 1))


class FrontierChart:
    """A point for each strategy, and a line through those on the frontier."""

    def of(self, result: Charted) -> Plot | None:
        if result.columns("status") != [6] or result.columns("cycle") == [1]:
            return None
        rows = slice(0, len(result.body))
        (x, x_cells), (y, y_cells) = (_cells(result, name, rows) for name in ("effect", "cost"))
        # Off the frontier, the line stays where it was. So a sheet's line can follow edits.
        last = np.maximum.accumulate(
            np.where(result.body[:, 6] == "frontier", np.arange(len(x)), 0)
        )
        derived = {
            role: Derived('IF({0}="frontier",{1},{above})', (_place(result, "status", rows), cells))
            for role, cells in (("x", x_cells), ("y", y_cells))
        }
        traces = [Trace("frontier", "faint", x[last], y[last], derived=derived)]
        for k, label in enumerate(result.body[:, 0]):
            row = slice(k, k + 1)
            roles = {"name": "strategy", "x": "effect", "y": "cost"}
            places = {role: _place(result, name, row) for role, name in roles.items()}
            traces.append(Trace(str(label), "dots", x[row], y[row], places=places))
        return Plot("effect", "cost", tuple(traces))


class TraceChart:
    """A line for each strategy and state."""

    def of(self, result: Charted) -> Plot | None:
        traces = []
        for k, state in enumerate((result.top or [])[2:], 2):
            one = replace(result, top=["strategy", "cycle", *[""] * (k - 2), "count"])
            plot = Chart("line", "head count", "cycle", "count", by="strategy").of(one)
            traces += [replace(t, name=f"{t.name}: {state}") for t in (plot.traces if plot else ())]
        return Plot("cycle", "head count", tuple(traces), from_zero=True)


class TornadoChart:
    """Bars from the base to the result at each limit."""

    def of(self, result: Charted) -> Plot | None:
        plot = Chart("bars", "lead in net benefit", "parameter", "at_*", from_zero=False).of(result)
        assert plot is not None
        base, cells = _cells(result, "base", slice(0, len(result.body)))
        traces = (
            replace(each, derived={"y": Derived("{0}-{1}", (each.places["y"], cells))})
            for each in plot.traces
        )
        return replace(plot, traces=tuple(traces), base=float(base[0]))


class DrawsChart:
    """A cloud of costs and effects for each strategy."""

    def of(self, result: Charted) -> Plot | None:
        height, count, traces = len(result.body), int((result.body[:, 0] == 1).sum()), []
        for k in range(count):
            rows = slice(k, height, count)
            (x, x_cells), (y, y_cells) = (_cells(result, name, rows) for name in ("effect", "cost"))
            derived = {"x": Derived("{0}", (x_cells,)), "y": Derived("{0}", (y_cells,))}
            places = {"name": _place(result, "strategy", slice(k, k + 1))}
            traces.append(Trace(str(result.body[k, 1]), "dots", x, y, (), None, places, derived))
        return Plot("effect", "cost", tuple(traces))


class PlaneChart:
    """A cloud for each pair of columns. The comparator's is the origin."""

    def of(self, result: Charted) -> Plot | None:
        rows, traces = slice(0, len(result.body)), []
        for k in range(1, result.body.shape[1], 2):
            places = {
                role: result.place(rows, slice(j, j + 1)) for role, j in (("x", k), ("y", k + 1))
            }
            heading = result.place(slice(-1, 0), slice(k, k + 1))
            derived = {"name": Derived('MID({0},FIND(":",{0}&":")+1,255)', (heading,))}
            name, (x, y) = (
                (result.top or [])[k].partition(":")[2],
                floats(result.body[:, k : k + 2].T),
            )
            traces.append(Trace(name, "dots", x, y, (), None, places, derived))
        return Plot("extra effect", "extra cost", tuple(traces))

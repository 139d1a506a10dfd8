from functools import partial

import ipywidgets
import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.cell import Label
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets import pictures
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel, slider
from xlmarkov.widgets.plots import Plot, Trace, columns
from xlmarkov.workbooks import records


class ChainPanel(Panel):
    """Estimates, tests and forecasts from a count table or a sequence of states."""

    title = "Chain"
    question = "Edit the counts, or paste a sequence of states, and see where the chain goes."

    def __init__(self, data: Range = None) -> None:
        if data is None:
            data = Call("MC_COUNTS", records.seattle_classes()[1:], states=records.CLASSES).value
        super().__init__(
            data=Grid("data", data),
            start=ipywidgets.Text(placeholder="the first state"),
            steps=slider(8, 1, 60),
            unvisited=ipywidgets.Dropdown(
                options=[("leave undefined", ""), ("absorb", "absorb"), ("uniform", "uniform")]
            ),
        )

    def views(self) -> list[View]:
        data, beside = self.records("data")
        matrix = Call("MC_MLE", data, **beside, unvisited=self["unvisited"] or None)
        start = self["start"] or Input("start", lambda: [[_first_state(matrix)]])
        tests = partial(pictures.table, rows=("p", "G2", "df", "n", "note"))
        return [
            View("Transition matrix", (matrix,), partial(pictures.table, heat=True)),
            View(
                "Long run",
                (Call("MC_STATIONARY", matrix, self["start"] or None),),
                partial(pictures.table, heat=True),
            ),
            View("State diagram", (matrix,), _diagram),
            View("Forecast", (Call("MC_FORECAST", matrix, start, self["steps"]),), _forecast),
            View("95% intervals", (Call("MC_CI", data, **beside),)),
            View("Is there any memory?", (Call("MC_TEST_INDEPENDENCE", data, **beside),), tests),
        ]


def _first_state(matrix: Call) -> Label:
    return matrix.table.top[0] if matrix.table.top else 1


def _diagram(matrix: Table) -> str:
    chances = matrix.body
    if chances.shape[0] != chances.shape[1] or chances.dtype == object:
        return "Only a first-order chain can be drawn."
    arrows = [(int(a), int(b), chances[a, b]) for a, b in np.argwhere(chances >= 0.005)]
    return pictures.diagram(matrix.top or range(1, len(chances) + 1), arrows)


def _forecast(forecast: Table) -> Plot:
    return Plot("step", "probability", columns(forecast, "step")[:12], (0, 1))


class OrderPanel(Panel):
    """How far back a sequence remembers."""

    title = "Order"
    question = "How many past states matter? The model with the least BIC is best."

    def __init__(self, data: Range = None) -> None:
        sequence = records.seattle_classes() if data is None else data
        super().__init__(data=Grid("data", sequence), max_order=slider(3, 1, 8))

    def views(self) -> list[View]:
        data, beside = self.records("data")
        models = Call("MC_ORDER", data, self["max_order"], **beside)
        return [
            View("BIC by order", (models,), _scores),
            View("Lag weights", (Call("MTD_FIT", data, self["max_order"], **beside),), _lags),
            View("Models", (models,), wide=True),
        ]


def _scores(models: Table) -> Plot:
    order, bic, mixture = models["order"], models["BIC"], models["model"] == "mtd"
    shared = mixture | (order == 1)
    return Plot(
        "order",
        "BIC",
        [
            Trace("full chain", order[~mixture], bic[~mixture]),
            Trace("MTD", order[shared], bic[shared]),
        ],
    )


def _lags(model: Table) -> Plot:
    weights = model.body[0, len(model) :]
    return Plot("lag", "weight", [Trace("", 1 + np.arange(len(weights)), weights, "bars")], (0, 1))

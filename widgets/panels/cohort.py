import ipywidgets

from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.formulas import samples
from xlmarkov.hosts.calls import Call
from xlmarkov.widgets import pictures
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel, slider
from xlmarkov.widgets.plots import Plot, columns


class CohortPanel(Panel):
    """A cohort's trace and its discounted totals."""

    title = "Cohort"
    question = (
        "Edit the chain, the cohort and its rewards. What will it cost, and what will it gain?"
    )

    def __init__(self, matrix: Range = None, start: Range = None, rewards: Range = None) -> None:
        example = matrix is None
        super().__init__(
            matrix=Grid("matrix", samples.HEALTH if example else matrix),
            start=Grid("start", [["well", 1000]] if example and start is None else start),
            rewards=Grid(
                "rewards", samples.HEALTH_REWARDS if example and rewards is None else rewards
            ),
            cycles=slider(20, 1, 100),
            discount=ipywidgets.FloatSlider(
                0.035, min=0, max=0.15, step=0.005, readout_format=".1%"
            ),
            timing=ipywidgets.Dropdown(options=["half", "start", "end"]),
        )

    def views(self) -> list[View]:
        cohort = self.given("matrix"), self.given("start"), self["cycles"]
        earned = Call("MC_COHORT", *cohort, self.given("rewards"), self["discount"], self["timing"])
        return [
            View("Trace", (Call("MC_FORECAST", *cohort),), _trace, wide=True),
            View("Discounted totals", (earned,), _totals),
            View("By cycle", (earned,)),
        ]


def _trace(trace: Table) -> Plot:
    return Plot("cycle", "head count", columns(trace, "step")[:12], (0, None))


def _totals(earned: Table) -> str:
    return pictures.table(Table(earned.body[-1, 1:], left=(earned.top or [])[1:]))

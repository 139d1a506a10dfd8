from xlmarkov import samples
from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.widgets.outputs.figures import counted, figure
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.cohort_inputs import CohortInputs

_EXAMPLE: dict[str, Range] = {
    "matrix": samples.HEALTH,
    "start": [["well", 1000]],
    "rewards": samples.HEALTH_REWARDS,
}


class CohortPanel(CohortInputs):
    """A cohort's trace and its discounted totals. `discount` may give each reward its own."""

    title = "Cohort"
    question = (
        "Edit the chain, the cohort and its rewards. What will it cost, and what will it gain?"
    )

    def __init__(
        self,
        matrix: Range = None,
        start: Range = None,
        rewards: Range = None,
        *,
        cycles: int = 20,
        discount: Range = 0.035,
        timing: str = "half",
    ) -> None:
        given = {"matrix": matrix, "start": start, "rewards": rewards}
        super().__init__(*self.cohort_controls(given, _EXAMPLE, cycles, discount, timing))

    def views(self) -> Views:
        cohort, timing = (self._matrix, self._start, self.inputs["cycles"]), self.inputs["timing"]
        earned = self.call("MC_COHORT", *cohort, self._rewards, self.discount(), timing)
        trace = self.call("MC_FORECAST", *cohort)
        yield View("Trace", (trace,), x_title="cycle", y_title="head count", wide=True)
        yield View("Discounted totals", (earned,), "table", excerpt=_totals)
        yield View("By cycle", (earned,), "table")
        yield Answer((earned,), _in_all)


def _totals(earned: Table) -> Table:
    return Table(earned.body[-1, 1:], left=(earned.top or [])[1:])


def _in_all(earned: Table) -> str:
    totals = "; ".join(f"{shown(name)} {figure(total, 6)}" for name, total in _totals(earned).cells)
    return f"Over {counted(len(earned) - 1, 'cycle')}, the discounted totals are: {totals}."

import contextlib

import numpy as np

from xlmarkov import samples
from xlmarkov.cells.block import Range
from xlmarkov.cells.decisions.definitions import read_parameters, read_strategies
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.errors import InputError
from xlmarkov.hosts.calls import Call
from xlmarkov.widgets.inputs.fields import Field
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.figures import counted, figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.cohort_inputs import CohortInputs

_TABLES_NOTE = "Optional: a key, then headed columns. female(60 + cycle) looks one up."


class StrategyPanel(CohortInputs):
    """The frontier, the tornado, the cost-effectiveness plane and the acceptability curves."""

    title = "Strategy"
    question = "Edit the model and its strategies. Which is worth its cost, and how sure is that?"

    def __init__(
        self,
        matrix: Range = None,
        start: Range = None,
        rewards: Range = None,
        parameters: Range = None,
        strategies: Range = None,
        *,
        cycles: int = 20,
        discount: Range = None,
        timing: str = "half",
        threshold: float = 20_000,
        tables: Range = None,
        draws: int = 1000,
        seed: int = 0,
    ) -> None:
        example = samples.PREVENTION | {"start": [["well", 1]]}
        own = matrix is not None and rewards is not None
        self._parameters = Grid("parameters", parameters, None if own else example["parameters"])
        self._strategies = Grid("strategies", strategies, example["strategies"])
        given = {"matrix": matrix, "start": start, "rewards": rewards}
        discount = 0.035 if discount is None and matrix is None else discount
        cohort = self.cohort_controls(given, example, cycles, discount, timing)
        super().__init__(
            Field("threshold", threshold, "a unit of effect"),
            self._strategies,
            self._parameters,
            *cohort,
            Grid("tables", tables, note=_TABLES_NOTE),
            Field("draws", draws),
            Field("seed", seed),
        )

    def defined(self) -> set[str]:
        names = set[str]()
        with contextlib.suppress(InputError):
            names.update(read_parameters(self._parameters.input.block))
            names.update(dict(read_strategies(self._strategies.input.block).columns))
        return names

    def views(self) -> Views:
        names = "matrix start cycles rewards parameters strategies timing threshold tables"
        model = {name: self.inputs[name] for name in names.split()} | {"discount": self.discount()}
        totals, threshold = self.call("MC_COMPARE", **model), self.inputs["threshold"]
        yield View("Strategies", (totals,), "table", wide=True, switchable=False)
        yield Answer((totals,), lambda table: _best(table, threshold.value))
        yield View("Frontier", (totals,))
        yield View("Tornado", (self.call("MC_TORNADO", **model),))
        draws = self.call("MC_PSA", **model, draws=self.inputs["draws"], seed=self.inputs["seed"])
        yield View("Cost-effectiveness plane", (self.call("MC_PLANE", draws),))
        prices = self.derived("thresholds", _prices(totals, threshold.value))
        yield View("Acceptability", (self.call("MC_ACCEPTABILITY", draws, prices),))
        if not totals.failure and not draws.failure and not threshold.blank:
            yield Answer((totals, self.call("MC_ACCEPTABILITY", draws, threshold)), _how_sure)
        yield Answer((totals,), lambda _: self._terms())
        yield View("Trace", (self.call("MC_COMPARE", **model, show="trace"),), wide=True)

    def _terms(self) -> str:
        """They are easy to leave at the example's."""
        rate, cycles = self["discount"], f"Over {counted(float(self['cycles']), 'cycle')}"
        if self.discount() is not self.inputs["discount"]:
            return f"{cycles}, with each reward's own discount."
        return (
            f"{cycles}, discounted at {percent(rate)} a cycle."
            if rate
            else f"{cycles}, undiscounted."
        )


def _prices(totals: Call, threshold: object) -> list[list[float]]:
    """From 0 to well past the threshold; with none, past the ICERs."""
    ratios = [] if totals.failure else np.nan_to_num(totals.table["ICER"]).tolist()
    usual = (
        threshold if isinstance(threshold, int | float) and threshold > 0 else max(ratios or [0])
    )
    step = float(f"{(usual or 10) / 10:.2g}")
    return [[k * step] for k in range(31)]


def _chosen(totals: Table) -> int:
    return int(np.argmax(totals["net_benefit"]))


def _best(totals: Table, threshold: object) -> str:
    if threshold is None:
        on = [shown(row[0]) for row in totals if row[6] == "frontier"]
        return f"On the frontier, by rising cost: {', '.join(on)}. Give a threshold to choose."
    name, ratio = totals.body[_chosen(totals), 0], totals["ICER"][_chosen(totals)]
    price = f"its ICER is {figure(float(ratio))}" if np.isfinite(ratio) else "it is the cheapest"
    limit = figure(float(threshold)) if isinstance(threshold, int | float) else threshold
    return f"At {limit} a unit of effect, the best strategy is {shown(name)}; {price}."


def _how_sure(totals: Table, at_threshold: Table) -> str:
    name, (_, *chances, evpi) = totals.body[_chosen(totals), 0], at_threshold.body[0].tolist()
    chance = chances[(at_threshold.top or [])[1:].index(name)]
    return f"It is best in {percent(chance)} of the draws, and the EVPI is {figure(evpi)}."

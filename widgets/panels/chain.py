from typing import Any

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Stacked, Table, shown
from xlmarkov.cells.source import Source, Weighting
from xlmarkov.core.chains.estimation import Unvisited
from xlmarkov.errors import InputError
from xlmarkov.formulas.catalogue import choices_of
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.fields import Choice, Field, OpenChoice
from xlmarkov.widgets.inputs.record_grid import RecordsGrid
from xlmarkov.widgets.outputs.diagrams import chain_diagram
from xlmarkov.widgets.outputs.figures import figure, p_value, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Views
from xlmarkov.widgets.panels.effects import effect_charts
from xlmarkov.widgets.panels.observed import ObservedPanel, state_controls

_LEVEL = 0.05


class ChainPanel(ObservedPanel):
    """Estimates, tests and forecasts from a count table or from observed states."""

    title = "Chain"
    question = "Paste or upload counts, a column of states, or records with ids and times."

    def __init__(
        self,
        data: Range = None,
        ids: Range = None,
        times: Range = None,
        *,
        weights: Range = None,
        groups: Range = None,
        covariates: Range = None,
        states: Range = None,
        layout: str | None = None,
        weighting: str | None = None,
        unvisited: str | None = None,
        start: Range = None,
        steps: int = 8,
    ) -> None:
        beside = {"weights": weights, "groups": groups, "covariates": covariates}
        source = Source(data, ids, times, beside=beside)
        example = Call("MC_COUNTS", datasets.seattle_classes()[1:], states=datasets.CLASSES)
        self._start = Field("start", start, "state")
        self._group = OpenChoice("group", [], blank="all together")
        self._weighting = Choice("weighting", choices_of(Weighting), weighting, "as the cells show")
        super().__init__(
            RecordsGrid(source, example.value if data is None else None, extra=[*beside]),
            self._group,
            self._weighting,
            self._start,
            Field("steps", steps, "ahead"),
            Choice("unvisited", choices_of(Unvisited), unvisited, "leave undefined"),
            *state_controls(data, states, layout),
        )

    def follow(self, changed: Control | None) -> None:
        self._group.reveal("groups" in self.data.roles)
        self._weighting.reveal("weights" in self.data.roles)

    def views(self) -> Views:
        data, beside = self.records()
        if covariates := beside.pop("covariates", None):
            yield from self._effects(data, covariates, dict(beside))
        memory = self._memory(data, dict(beside))
        if groups := beside.pop("groups", None):
            differing = self._homogeneity(data, beside, groups)
            data, beside = self._of_group(data, beside, groups)
        weighted = beside | ({"weighting": self._weighting} if "weights" in beside else {})
        matrix = self.call("MC_MLE", data, **beside, unvisited=self.inputs["unvisited"])
        yield View("Transition matrix", (matrix,), "shaded")
        long_run = self.call("MC_STATIONARY", matrix, self._start)
        yield View("Long run", (long_run,), "shaded")
        yield View("State diagram", (matrix,), picture=chain_diagram)
        first = 1 if matrix.failure or not matrix.table.top else matrix.table.top[0]
        self._start.hint(first)
        start = self.derived("first_state", [[first]]) if self._start.blank else self._start
        forecast = self.call("MC_FORECAST", matrix, start, self.inputs["steps"])
        yield View("Forecast", (forecast,), y_title="probability")
        yield View("Is there any memory?", (memory,), "table", excerpt=_verdict)
        yield View("95% intervals", (self.call("MC_CI", data, **weighted),), "table")
        yield Answer((memory,), _has_memory)
        yield Answer((long_run,), _largest_share)
        if groups:
            yield View("Do the groups differ?", (differing,), "table", excerpt=_verdict)
            yield Answer((differing,), self._groups_differ)

    def _effects(self, data: Any, covariates: Any, beside: dict[str, Any]) -> Views:
        if {"weights", "groups"} & {*beside}:
            raise InputError(
                "Covariates do not go with weights or groups. Make the group a covariate too, or "
                "set one of those columns to ignored."
            )
        model = self.call(
            "MC_REGRESS", data, covariates, **beside, unvisited=self.inputs["unvisited"]
        )
        ratios = self.call("MC_REGRESS", data, covariates, **beside, show="intervals")
        yield from effect_charts(self, model)
        yield View("Odds ratios, with 95% intervals", (ratios,), "table", wide=True)
        yield Answer((ratios,), _clearest_effect)

    def _of_group(
        self, data: Any, beside: dict[str, Any], groups: Any
    ) -> tuple[Any, dict[str, Any]]:
        weighting = self._weighting if "weights" in beside else None
        counts = self.call("MC_COUNTS", data, **beside, groups=groups, weighting=weighting)
        if not counts.failure and isinstance(counts.value, Stacked):
            self._group.offer(list(map(shown, counts.value.groups or ())), "all together")
        return (
            (data, beside) if self._group.blank else (self.call("MC_AT", counts, self._group), {})
        )

    def _homogeneity(self, data: Any, beside: dict[str, Any], groups: Any) -> Call:
        """As for memory, tallies count and sizes do not."""
        if "weights" in beside:
            named = beside | {"groups": groups, "weighting": self._weighting}
            stack = self.call("MC_COUNTS", data, **named)
            layers = () if stack.failure else getattr(stack.value, "layers", ())
            if layers and not results.is_weighted(layers[0].corner):
                return self.call("MC_TEST_HOMOGENEITY", stack, len(layers))
        plain = {name: value for name, value in beside.items() if name != "weights"}
        return self.call("MC_TEST_HOMOGENEITY", data, groups, **plain)

    def _memory(self, data: Any, beside: dict[str, Any]) -> Call:
        """A test counts moves: tallies say how many there were, but sizes do not."""
        groups = beside.pop("groups", None)
        if "weights" in beside:
            counts = self.call("MC_COUNTS", data, **beside, weighting=self._weighting)
            if not counts.failure and results.is_weighted(counts.table.corner):
                del beside["weights"]
            elif not groups or self._group.blank:
                return self.call("MC_TEST_INDEPENDENCE", counts)
        if groups:
            data, beside = self._of_group(data, beside, groups)
        return self.call("MC_TEST_INDEPENDENCE", data, **beside)

    def _groups_differ(self, test: Table) -> str:
        verdict = "differ" if test["p"] < _LEVEL else "are not shown to differ"
        which = "all together" if self._group.blank else f"for {shown(self._group.value)}"
        return f"The groups {verdict} ({p_value(test['p'])}); these results are {which}."


def _verdict(test: Table) -> Table:
    rows = [name for name in ("p", "G2", "df", "n", "null", "note") if test[name] != ""]
    return results.report(**{name: test[name] for name in rows})


def _clearest_effect(ratios: Table) -> str:
    estimates, errors, lower, upper = (
        np.array(ratios[name], float) for name in ("estimate", "se", "lower", "upper")
    )
    clear = ((lower > 1) | (upper < 1)) & (ratios["term"] != "odds")
    rest = "The other cards pool all rows."
    if not clear.any():
        return f"No covariate has a clear effect. {rest}"
    scores = np.nan_to_num(abs(np.log(estimates)) * estimates / errors, nan=np.inf)
    k = np.where(clear, scores, -1).argmax()
    move = f"{shown(ratios['from'][k])} to {shown(ratios['to'][k])}"
    ratio = f"{figure(estimates[k], 3)} ({figure(lower[k], 3)} to {figure(upper[k], 3)})"
    return f"The clearest effect is of {ratios['term'][k]} on {move}: odds ratio {ratio}. {rest}"


def _has_memory(test: Table) -> str:
    if test["p"] < _LEVEL:
        return f"There is memory: the next state depends on the present one ({p_value(test['p'])})."
    return f"These data show no memory ({p_value(test['p'])})."


def _largest_share(shares: Table) -> str:
    values, names = np.asarray(shares), shares.left or list(range(1, len(shares) + 1))
    tied = np.flatnonzero(values >= values.max() * (1 - 1e-9))
    leaders = (
        " and ".join(shown(names[k]) for k in tied) if len(tied) < 4 else f"{len(tied)} states"
    )
    verb = "takes the largest share" if len(tied) == 1 else "each take"
    return f"In the long run, {leaders} {verb}: {percent(values.max())}."

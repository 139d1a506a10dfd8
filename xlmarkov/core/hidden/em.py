"""EM for a hidden model (Baum-Welch), on the flat vector of parameters that SQUAREM takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.hidden import passes
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.paired_stays import PairedStays
from xlmarkov.core.hidden.parameters import Parameters
from xlmarkov.core.hidden.sharing import fitted_with_shared
from xlmarkov.core.quasi_newton import QuasiNewton, Survey
from xlmarkov.core.squarem import Squarem


@dataclass(frozen=True)
class Problem:
    """Data, and a model that gives the shape of the answer and what is held."""

    data: Observations
    form: HiddenModel
    floors: Floats
    """A spread below these, (series,), means that a state has collapsed on to one value."""

    @cached_property
    def _places(self) -> list[tuple[Parameters, slice]]:
        parts = self.form.parts
        ends = np.cumsum([part.values.size for part in parts]).tolist()
        return [(part, slice(end - part.values.size, end)) for part, end in zip(parts, ends)]

    @cached_property
    def _coordinates(self) -> tuple[Floats, Floats, Ints]:
        """The point's lower and upper bounds, and where it holds reciprocals."""
        domains = [d for part in self.form.parts for d in part.domains * len(part.values)]
        lower, upper = np.array([domain.searched for domain in domains]).T
        return lower, upper, np.flatnonzero([domain.reciprocal for domain in domains])

    def _inverted(self, entries: Floats) -> Floats:
        if len(places := self._coordinates[2]):
            entries = entries.copy()
            entries[places] = 1 / entries[places]
        return entries

    def run_from(self, model: HiddenModel) -> Squarem:
        """A run of accelerated EM that has not yet moved from `model`."""
        return Squarem(self.step, self._inverted(model.flat), *self._coordinates[:2])

    def quick_run_from(self, model: HiddenModel, near: bool = False) -> Squarem:
        """The same, with a quasi-Newton finish, which starts at once if a peak is `near`."""
        run = self.run_from(model)
        if isinstance(model.stays, PairedStays):  # Their M-step is a search, not a smooth map.
            return run
        return QuasiNewton(run.step, run.point, run.lower, run.upper, survey=self.survey, near=near)

    def model(self, point: Floats) -> HiddenModel:
        """The model at a point of a run. Extrapolation may have left its rows off 1."""
        entries, parts = self._inverted(point), []
        for part, place in self._places:
            own = entries[place].reshape(part.values.shape)
            parts.append(part.having(part.around_held(own) if part.sums_to_one else own))
        return self.form.with_parts(parts)

    def step(self, point: Floats) -> tuple[float, Floats]:
        """A point's log-likelihood, which is -inf if it is degenerate, and EM's next point."""
        if (expected := self._expected(model := self.model(point))) is None:
            return -np.inf, point
        return expected.loglik, self._following(model, expected)

    def survey(self, point: Floats) -> Survey:
        """As `step`, with the gradient. By Fisher's identity, it is that of what EM maximises."""
        if (expected := self._expected(model := self.model(point))) is None:
            return Survey(-np.inf, point, point, point)
        data, initial, firsts, weights = self.data, model.initial, expected.firsts, expected.weights
        slopes = [
            initial.count_slopes(firsts[None] * (not initial.stationary)),
            *model.transitions.slopes(expected.moves, firsts, initial, data),
            *(
                each.slopes(x, weights[:, seen])
                for each, x, seen in data.by_emission(model.emissions)
            ),
            *([model.stays.slopes(expected.lengths)] if model.stays else []),
        ]
        gradient, entries = np.concatenate(slopes, axis=None), model.flat
        if len(places := self._coordinates[2]):
            gradient[places] *= -(entries[places] ** 2)
        following = self._following(model, expected)
        return Survey(expected.loglik, self._inverted(entries), following, gradient)

    def _expected(self, model: HiddenModel) -> passes.ExpectedCounts | None:
        try:
            return None if self._degenerate(model) else passes.expected(model, self.data)
        except passes.ImpossibleError:
            return None

    def _following(self, model: HiddenModel, expected: passes.ExpectedCounts) -> Floats:
        values = [
            model.initial.fitted(expected.firsts),
            *model.transitions.fitted(expected.moves, expected.firsts, model.initial, self.data),
            *fitted_emissions(model.emissions, self.data, expected.weights),
            *([model.stays.fitted(expected.lengths)] if model.stays else []),
        ]
        return self._inverted(np.concatenate(values, axis=None))

    def _degenerate(self, model: HiddenModel) -> bool:
        if model.stays and model.stays.means().max() > 3 * len(self.data) + 1e3:
            return True
        floors = self.floors.reshape(len(model.emissions), -1)
        spreads = zip((each.spreads() for each in model.emissions), floors)
        return not all(own is None or (own > floor).all() for own, floor in spreads)

    def holding_initial(self) -> Problem:
        """With the first state's distribution held at the form's."""
        return replace(self, form=self.form.holding_initial())


def fitted_emissions(
    emissions: Sequence[Emission], data: Observations, weights: Floats
) -> list[Floats]:
    """The M-step of each emission. `weights` is (states, columns of the data's values)."""
    return [
        fitted_with_shared(each, x, weights[:, seen])
        if each.shared
        else each.fitted(x, weights[:, seen])
        for each, x, seen in data.by_emission(emissions)
    ]

"""One step of EM for a hidden model, on a flat vector of its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, floats
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden import passes
from xlmarkov.core.hidden.families import Law
from xlmarkov.core.hidden.families.law import Chances, Part
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations, by_law
from xlmarkov.core.hidden.stays import LARGEST_SIZE, NegativeBinomialStays, Stays
from xlmarkov.core.inference import loglik_of
from xlmarkov.core.squarem import Squarem

Held = Sequence[Flags | None]


@dataclass(frozen=True)
class Problem:
    """Data, and a model that gives the shape of the answer and the values of held entries."""

    data: Observations
    form: HiddenModel
    held: Held
    floors: Floats
    """A spread below these, by series, means that a state has collapsed on to one value."""

    @cached_property
    def _parts(self) -> list[Part]:
        return self.form.parts

    @cached_property
    def _layout(self) -> list[tuple[slice, tuple[int, ...], bool]]:
        layout, start = [], 0
        for part in self.form.parts:
            layout.append(
                (slice(start, start + part.values.size), part.values.shape, part.sums_to_one)
            )
            start += part.values.size
        return layout

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        ends = [
            np.tile([d.value[:2] for d in part.domains], (len(part.values), 1))
            for part in self.form.parts
        ]
        lower, upper = np.vstack(ends).T
        if isinstance(self.form.stays, NegativeBinomialStays):
            lower[self._layout[-1][0]][1::2], upper[self._layout[-1][0]][1::2] = (
                1 / LARGEST_SIZE,
                100,
            )
        return lower, upper

    def ascent(self, model: HiddenModel) -> Squarem:
        return Squarem(self.step, self._point([part.values for part in model.parts]), *self._ends)

    def _point(self, values: list[Floats]) -> Floats:
        return np.concatenate([each.ravel() for each in self._linearised(values)])

    def _linearised(self, values: list[Floats]) -> list[Floats]:
        """A stay's size is climbed as its reciprocal, in which the Poisson limit is near."""
        if isinstance(self.form.stays, NegativeBinomialStays):
            return [*values[:-1], values[-1] ** [1, -1]]
        return values

    def model(self, point: Floats) -> HiddenModel:
        values = []
        for k, (place, shape, sums_to_one) in enumerate(self._layout):
            own, held = point[place].reshape(shape), self.held[k]
            if sums_to_one:
                own = self._parts[k].rescaled_rows(own, held)
            values.append(own)
        return self.form.having(self._linearised(values))

    def step(self, point: Floats) -> tuple[float, Floats]:
        model = self.model(point)
        if self._degenerate(model):
            return -np.inf, point
        try:
            expected = passes.expected(model, self.data)
        except passes.ImpossibleError:
            return -np.inf, point
        initial = Chances(model.initial[None]).rescaled_rows(expected.firsts[None], self.held[0])
        if model.stationary:
            transition = _tied_transition(model, expected, self.held[1])
        else:
            transition = Chances(model.transition).rescaled_rows(expected.moves, self.held[1])
        laws = fitted_laws(model.laws, self.data.values, expected.weights, self.held[2:])
        stays = [_fitted_stays(model.stays, expected.lengths, self.held[-1])] if model.stays else []
        return expected.loglik, self._point([initial, transition, *laws, *stays])

    def _degenerate(self, model: HiddenModel) -> bool:
        if model.stays and model.stays.means().max() > 3 * len(self.data) + 1e3:
            return True
        spreads = [spread for law in model.laws if (spread := law.spreads()) is not None]
        return bool(spreads) and not (np.hstack(spreads) > self.floors).all()

    def holding_initial(self) -> "Problem":
        return replace(self, held=[np.ones((1, self.form.size), bool), *self.held[1:]])


def fitted_laws(laws: Sequence[Law], values: Floats, weights: Floats, held: Held) -> list[Floats]:
    return [
        law.fitted(x, weights[:, seen], own)
        for (law, x, seen), own in zip(by_law(laws, values), held)
    ]


def _fitted_stays(stays: Stays, lengths: Floats, held: Flags | None) -> Floats:
    """Held entries are put back afterwards, which is close to the best fit around them."""
    values = stays.fitted(lengths)
    if held is None:
        return values
    if stays.sums_to_one:
        return stays.rescaled_rows(values, held)
    return np.where(held, stays.values, values)


def _tied_transition(model: HiddenModel, expected: passes.Expected, held: Flags | None) -> Floats:
    """A better matrix when the start is its stationary law, which rules out a closed form.

    The first states count as extra moves, in proportion to the slope of their log chance.
    """
    old, law = model.transition, model.initial
    pull = np.where(expected.firsts > 0, expected.firsts / law, 0.0)
    slope = np.linalg.lstsq(np.eye(model.size) - old + law, pull)[0]
    extra = old * law[:, None] * (slope - slope.min())
    proposal = Chances(old).rescaled_rows(expected.moves + extra, held)

    def score(matrix: Floats) -> float:
        start = linear.long_run(matrix, graph.classify(matrix), law)
        return loglik_of(expected.moves, matrix) + loglik_of(expected.firsts, start)

    to_beat = loglik_of(expected.moves, old) + loglik_of(expected.firsts, law)
    for halvings in range(20):
        trial = floats(old + (proposal - old) / 2**halvings)
        if score(trial) >= to_beat - 1e-13 * abs(to_beat):
            return trial
    return old

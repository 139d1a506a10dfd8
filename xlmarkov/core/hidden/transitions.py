"""How a hidden model's state moves."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.initial import Initial
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.parameters import Parameters
from xlmarkov.core.inference import loglik_of
from xlmarkov.errors import About


class StepMatrices(NamedTuple):
    """The move out of step t follows `matrices[which[t]]`, or the only one if `which` is empty."""

    matrices: Floats
    """(matrices, states, states)"""
    which: Ints = np.empty(0, np.int64)
    """(steps,)"""


@dataclass(frozen=True)
class Transitions(Parameters):
    """The matrix; with `effects`, the one at the covariates' reference values."""

    jumps: bool = False
    """Whether stays are another part's, so that the diagonal is no parameter."""
    effects: MoveEffects | None = None

    sums_to_one = True

    @property
    def matrix(self) -> Floats:
        """(states, states), with rows as origins."""
        return self.values

    @property
    def free(self) -> Flags:
        return super().free & ~(self.jumps & np.eye(len(self.values), dtype=bool))

    def taking(self, states: Ints) -> Self:
        values, effects = self.values[np.ix_(states, states)], self.effects
        return replace(
            self, values=floats(values), held=None, effects=effects and effects.taking(states)
        )

    def by_step(self, data: Observations) -> StepMatrices:
        """The matrix of each move in the data."""
        if self.effects is None:
            return StepMatrices(floats(self.values[None]))
        cases, which = data.cases
        limits.require_cells(About.DATA, 2.0 * len(cases) * self.values.size)
        return StepMatrices(self.effects.matrices(self.values, cases), which)

    def stationary(self, start: Floats) -> Floats:
        """The long-run distribution, (states,). `start` matters with several closed classes."""
        return linear.long_run(self.matrix, graph.classify(self.matrix), start)

    def fitted(
        self, moves: Floats, firsts: Floats, initial: Initial, data: Observations
    ) -> list[Floats]:
        """The M-step of the matrix and of any effects, from the expected moves."""
        if self.effects is not None:
            return self._improved_with_effects(self.effects, moves, firsts, initial, data.cases[0])
        if initial.stationary:
            return [self._improved_with_start(moves[0], firsts, initial.chances)]
        return [self.around_held(moves[0])]

    def _first_moves(self, firsts: Floats, start: Floats) -> Floats:
        """A stationary start as extra moves, in proportion to the slope of its log chance."""
        pull = np.where(firsts > 0, firsts / start, 0.0)
        slope = np.linalg.lstsq(np.eye(len(start)) - self.values + start, pull)[0]
        return np.asarray(self.values * start[:, None] * (slope - slope.min()))

    def _improved_with_effects(
        self, effects: MoveEffects, moves: Floats, firsts: Floats, initial: Initial, cases: Floats
    ) -> list[Floats]:
        matrix = self.values
        pinned: Flags = np.zeros(len(matrix), bool)
        if initial.stationary:
            moves = np.concatenate([moves, [self._first_moves(firsts, initial.chances)]])
            cases = np.pad(cases, ((0, 1), (0, 0)))
        if self.held is not None:
            # A held chance is no bound on log odds: such a row takes a minorisation step instead.
            pinned, made = np.asarray(self.held.any(axis=1)), moves.sum(axis=0)
            expected = (moves.sum(axis=2, keepdims=True) * effects.matrices(matrix, cases)).sum(0)
            pressure = np.nan_to_num(expected / matrix)
            stepped = self.around_held(made + matrix * (pressure.max(axis=1)[:, None] - pressure))
            matrix = np.where(pinned[:, None], stepped, matrix)
        return list(effects.fitted(matrix, pinned, cases, moves))

    def _improved_with_start(self, moves: Floats, firsts: Floats, start: Floats) -> Floats:
        """A generalised EM step: a stationary start rules out a closed form."""
        old, proposal = self.values, self.around_held(moves + self._first_moves(firsts, start))
        to_beat = loglik_of(moves, old) + loglik_of(firsts, start)
        for halvings in range(20):
            trial = floats(old + (proposal - old) / 2**halvings)
            score = loglik_of(moves, trial) + loglik_of(
                firsts, self.having(trial).stationary(start)
            )
            if score >= to_beat - 1e-13 * abs(to_beat):
                return trial
        return old

"""How a hidden model's state moves."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, normalized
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
        if data.lags is not None:
            lags, which = data.distinct_lags
            powers = [np.linalg.matrix_power(self.values, lag) for lag in lags]
            return StepMatrices(normalized(np.array(powers)), which)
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
        if initial.stationary or data.lags is not None:
            return [self._improved(moves, firsts, initial, data)]
        return [self.around_held(moves[0])]

    def slopes(
        self, moves: Floats, firsts: Floats, initial: Initial, data: Observations
    ) -> list[Floats]:
        """The gradient for the matrix and for any effects, from the expected moves."""
        made = self._single_moves(moves, firsts, initial, data)
        if self.effects is None:
            return [self.count_slopes(made)]
        cases, matrix = data.cases[0], self.values
        expected = moves.sum(axis=2, keepdims=True) * self.effects.matrices(matrix, cases)
        surplus = made - expected.sum(axis=0)
        by_case = np.einsum("nc,nij->icj", cases, moves - expected)
        return [(surplus - matrix * surplus.sum(axis=1, keepdims=True)) / matrix, by_case]

    def _single_moves(
        self, moves: Floats, firsts: Floats, initial: Initial, data: Observations
    ) -> Floats:
        """All that bears on the matrix, as counts of moves: (states, states)."""
        if data.lags is None:
            made = moves.sum(axis=0)
        else:
            odds = np.where(moves > 0, moves / self.by_step(data).matrices, 0.0)
            made = np.sum(list(map(self._gap_moves, odds, data.distinct_lags[0])), axis=0)
        if initial.stationary:
            made = made + self._first_moves(firsts, initial.chances)
        return floats(made)

    def _gap_moves(self, odds: Floats, lag: int) -> Floats:
        """Moves in proportion to the slope of a matrix power, which a block power gives.

        Those in proportion to the matrix itself are left out: they would only hold EM back.
        """
        if lag == 1:
            return odds * self.values
        size = len(odds)
        block = np.zeros((2 * size, 2 * size))
        block[:size, :size] = block[size:, size:] = self.values.T
        block[:size, size:] = odds
        slope = np.linalg.matrix_power(block, lag)[:size, size:]
        least = slope.min(axis=1, keepdims=True, where=self.values > 0, initial=np.inf)
        return np.asarray(self.values * (slope - least))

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

    def _improved(
        self, moves: Floats, firsts: Floats, initial: Initial, data: Observations
    ) -> Floats:
        """A generalised EM step: a stationary start or a bridged gap rules out a closed form."""
        old, start = self.values, initial.chances
        proposal = self.around_held(self._single_moves(moves, firsts, initial, data))
        to_beat = loglik_of(moves, self.by_step(data).matrices) + loglik_of(firsts, start)
        for halvings in range(20):
            trial = self.having(floats(old + (proposal - old) / 2**halvings))
            first = trial.stationary(start) if initial.stationary else start
            score = loglik_of(moves, trial.by_step(data).matrices) + loglik_of(firsts, first)
            if score >= to_beat - 1e-13 * abs(to_beat):
                return trial.values
        return old

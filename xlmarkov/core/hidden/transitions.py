"""How a hidden model's state moves."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.initial import Initial
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.parameters import Parameters
from xlmarkov.core.inference import loglik_of


class StepMatrices(NamedTuple):
    """The move out of step t follows `matrices[which[t]]`, or with no `which` the first."""

    matrices: Floats
    """(matrices, states, states)"""
    which: Ints | None = None
    """(steps,)"""


@dataclass(frozen=True)
class Transitions(Parameters):
    """One matrix for all steps. A part that varies by step overrides `by_step` and `fitted`."""

    jumps: bool = False
    """Whether stays are another part's, so that the diagonal is no parameter."""

    sums_to_one = True

    @property
    def matrix(self) -> Floats:
        """(states, states), with rows as origins."""
        return self.values

    @property
    def free(self) -> Flags:
        return super().free & ~(self.jumps & np.eye(len(self.values), dtype=bool))

    def taking(self, states: Ints) -> Self:
        return replace(self, values=floats(self.values[np.ix_(states, states)]), held=None)

    def by_step(self, data: Observations) -> StepMatrices:
        """The matrix of each move in the data."""
        return StepMatrices(floats(self.values[None]))

    def stationary(self, start: Floats) -> Floats:
        """The long-run distribution, (states,). `start` matters with several closed classes."""
        return linear.long_run(self.matrix, graph.classify(self.matrix), start)

    def fitted(self, moves: Floats, firsts: Floats, initial: Initial, data: Observations) -> Floats:
        """The M-step, from the expected moves under each of `by_step`'s matrices."""
        if initial.stationary:
            return self._improved_with_start(moves[0], firsts, initial.chances)
        return self.around_held(moves[0])

    def _improved_with_start(self, moves: Floats, firsts: Floats, start: Floats) -> Floats:
        """A generalised EM step: a stationary start rules out a closed form.

        The first states count as extra moves, in proportion to the slope of their log chance.
        """
        old = self.values
        pull = np.where(firsts > 0, firsts / start, 0.0)
        slope = np.linalg.lstsq(np.eye(len(old)) - old + start, pull)[0]
        proposal = self.around_held(moves + old * start[:, None] * (slope - slope.min()))
        to_beat = loglik_of(moves, old) + loglik_of(firsts, start)
        for halvings in range(20):
            trial = floats(old + (proposal - old) / 2**halvings)
            score = loglik_of(moves, trial) + loglik_of(
                firsts, self.having(trial).stationary(start)
            )
            if score >= to_beat - 1e-13 * abs(to_beat):
                return trial
        return old

"""Costs and benefits along a chain."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.chains.evolution import Trace

type Timing = Literal["half", "start", "end"]


@dataclass(frozen=True)
class Rewards:
    """A column for each reward: by state, by each of `moves`, and once by starting state."""

    by_state: Floats
    moves: Ints
    by_move: Floats
    at_start: Floats

    def per_step(self, matrix: Floats, shows: Ints) -> Floats:
        """What a step and its move earn, (states, rewards), if each state `shows` one of ours."""
        entering = np.zeros((len(self.by_state), len(matrix)))
        if len(self.moves):
            np.add.at(entering, shows, matrix.T)
        origins, ends = self.moves.T
        chances = entering[ends] * (shows == origins[:, None])
        return np.asarray(self.by_state[shows] + chances.T @ self.by_move)


class Weights(NamedTuple):
    """What a reward of 1 is worth in each cycle, (cycles, rewards)."""

    early: Floats
    """For the head count at the cycle's start."""
    late: Floats
    """For that at its end."""
    whole: Floats
    """Paid in full at its start."""


def weights(cycles: int, rates: Floats, until: Floats, timing: Timing) -> Weights:
    """For discount `rates` and last cycles `until`, each (rewards,)."""
    times, share = np.arange(cycles + 1)[:, None], {"start": 1.0, "half": 0.5, "end": 0.0}[timing]
    factors, due = (1 + rates) ** -times, times[1:] <= until
    at_start, at_end = np.where(due, factors[:-1], 0.0), np.where(due, factors[1:], 0.0)
    return Weights(share * at_start, (1 - share) * at_end, at_start)


def earnings(trace: Trace, rewards: Rewards, worth: Weights, entries: Floats) -> Floats:
    """Each cycle's discounted rewards, (cycles, rewards), for a trace of the rewards' moves.

    `entries` is what those who begin each cycle as new members earn once, (cycles, rewards).
    """
    in_states, in_moves = trace.present @ rewards.by_state, trace.moving @ rewards.by_move
    return floats(
        worth.early * (in_states[:-1] + in_moves)
        + worth.late * (in_states[1:] + in_moves)
        + worth.whole * entries
    )


def later_intakes(earned: Floats, rates: Floats) -> Floats:
    """What like cohorts earn, (cycles, rewards), if one starts after each cycle."""
    pairs = zip(earned.T, 1 / (1 + rates))
    return np.column_stack([_delayed_sum(floats(column), factor) for column, factor in pairs])


@kernel
def _delayed_sum(earned: Floats, factor: float) -> Floats:
    sums = np.zeros(len(earned))
    for cycle in range(1, len(earned)):
        sums[cycle] = factor * (sums[cycle - 1] + earned[cycle - 1])
    return sums


def lifetime_value(matrix: Floats, reward: Floats, rate: float) -> Floats:
    """The discounted sum of all rewards to come, the present one included: (states,)."""
    size = len(matrix)
    if rate > 0:  # Discounting is a way out of every state.
        leaky = np.zeros((size + 1, size + 1))
        leaky[:size, :size], leaky[:size, size] = matrix, rate
        scaled = np.append(reward * (1 + rate), 0)[:, None]
        return linear.accumulated(leaky, np.arange(size + 1) == size, scaled)[:size, 0]
    classes = graph.classify(matrix)
    value = linear.accumulated(matrix, classes.recurrent, reward[:, None])[:, 0]
    drift = np.bincount(classes.of_state, linear.class_laws(matrix, classes) * reward)
    scale = np.bincount(classes.of_state, classes.recurrent * abs(reward))
    for sign in (1, -1):  # A reward that goes on for ever, even if it only swings up and down.
        endless = (sign * drift >= -1e-14 * scale) & (scale > 0)
        value[graph.reaching(matrix, endless[classes.of_state])] += sign * np.inf
    return value

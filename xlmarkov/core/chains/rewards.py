"""Costs and benefits along a chain."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.chains.evolution import Trace

Timing: TypeAlias = Literal["half", "start", "end"]


@dataclass(frozen=True)
class Rewards:
    """A column for each reward: by state, by each of `moves`, and the last cycle that earns it."""

    by_state: Floats
    moves: Ints
    by_move: Floats
    until: Floats

    def per_step(self, matrix: Floats, shows: Ints) -> Floats:
        """What a step and its move earn, (states, rewards), if each state `shows` one of ours."""
        entering = np.zeros((len(self.by_state), len(matrix)))
        if len(self.moves):
            np.add.at(entering, shows, matrix.T)
        origins, ends = self.moves.T
        chances = entering[ends] * (shows == origins[:, None])
        return np.asarray(self.by_state[shows] + chances.T @ self.by_move)


def earnings(trace: Trace, rewards: Rewards, rates: Floats, timing: Timing) -> Floats:
    """Each cycle's discounted rewards, (cycles, rewards), for a trace of the rewards' moves."""
    cycles = np.arange(len(trace.present))
    factors, in_states = (1 + rates) ** -cycles[:, None], trace.present @ rewards.by_state
    in_moves = trace.moving @ rewards.by_move
    early, late = (
        factors[:-1] * (in_states[:-1] + in_moves),
        factors[1:] * (in_states[1:] + in_moves),
    )
    earned = {"start": early, "end": late, "half": (early + late) / 2}[timing]
    return np.where(cycles[1:, None] <= rewards.until, earned, 0.0)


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

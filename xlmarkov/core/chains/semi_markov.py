"""What a semi-Markov chain does. It has a jump matrix, (states, states), and stays in each state.

A stay starts afresh at step 0. A state that jumps to itself is absorbing.
"""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.backend.compiling import summing_kernel
from xlmarkov.core.chains.counting import Sequences
from xlmarkov.core.chains.evolution import Trace
from xlmarkov.core.chains.likelihood import StepLaws
from xlmarkov.core.chains.spells import Spells
from xlmarkov.core.hidden.stays import Stays
from xlmarkov.core.inference import loglik_of
from xlmarkov.errors import About

_UNFELT = 1e-16


def mean_chain(jumps: Floats, stays: Stays, rate: float = 0.0) -> Floats:
    """The Markov chain that expects the same time in each state, discounted at this rate.

    Absorption, mean passage times, the long run and values depend on a stay only through that.
    """
    last_step, all_steps = stays.discounted(rate)
    hazards = np.minimum(last_step / all_steps, 1.0)
    return floats(np.diag(1 - hazards) + hazards[:, None] * jumps)


class Renewals(NamedTuple):
    """Who starts a stay, is in the state, and ends a stay at each step: (states, steps + 1)."""

    entering: Floats
    present: Floats
    leaving: Floats


def trace(
    jumps: Floats, stays: Stays, start: Floats, steps: int, inflow: Floats | None, moves: Ints
) -> Trace:
    """A cohort's forecast, with the amounts that make each of `moves`, (moves, 2)."""
    (_, present, leaving), (origins, ends) = renewals(jumps, stays, start, steps, inflow), moves.T
    staying = np.maximum(present[origins] - leaving[origins], 0).T * (origins == ends)
    return Trace(present.T, (staying + leaving[origins].T * jumps[origins, ends])[:-1])


def arrivals(jumps: Floats, stays: Stays, start: Floats, targets: Flags, steps: int) -> Floats:
    """The first-passage distribution to the targets, (steps + 1,)."""
    return np.asarray(targets @ renewals(jumps * ~targets[:, None], stays, start, steps).entering)


def renewals(
    jumps: Floats, stays: Stays, start: Floats, steps: int, inflow: Floats | None = None
) -> Renewals:
    """Solves the Markov renewal equations."""
    limits.require_cells(About.HORIZON, 3 * steps * len(start))
    exactly, at_least, _ = stays.whole_tables(0.0, steps + 1)
    limits.require_work(About.HORIZON, steps * (exactly.size + jumps.size))
    found = Renewals(*np.zeros((3, len(start), steps + 1)))
    found.entering[:] = 0.0 if inflow is None else inflow[:, None]
    found.entering[:, 0] = start
    _renew(floats(jumps), np.exp(exactly), np.exp(at_least), found)
    return found


@summing_kernel
def _renew(jumps: Floats, exactly: Floats, at_least: Floats, found: Renewals) -> None:
    entering, present, leaving = found
    size, steps = entering.shape
    for t in range(steps):
        for i in range(size):
            staying = ending = 0.0
            for age in range(min(t + 1, exactly.shape[1])):
                staying += entering[i, t - age] * at_least[i, age]
                ending += entering[i, t - age] * exactly[i, age]
            present[i, t], leaving[i, t] = staying, ending
            for j in range(size if t + 1 < steps else 0):
                entering[j, t + 1] += ending * jumps[i, j]


class Phases(NamedTuple):
    """A Markov chain on pairs of a state and an age, from 0. A state's last age may repeat."""

    matrix: Floats
    states: Ints
    ages: Ints


def phases(jumps: Floats, stays: Stays, steps: int | None = None) -> Phases:
    """The phase-type expansion. Ages end where the hazard no longer changes any chance.

    With `steps`, it need hold only for that long after a fresh start.
    """
    exactly, at_least, _ = stays.whole_tables(
        _UNFELT, min(steps or limits.STEPS, 4 * limits.STATES)
    )
    hazards = np.nan_to_num(np.exp(exactly - at_least), nan=1.0).clip(max=1)
    highest, lowest = (f.accumulate(hazards[:, ::-1], 1)[:, ::-1] for f in (np.maximum, np.minimum))
    changing = (highest - lowest > 1e-12 * highest) & (np.exp(at_least) > _UNFELT) & (hazards < 1)
    counts = 1 + np.argmin(changing, axis=1)
    remedy = "Use a longer step, so that stays are shorter."
    limits.require(About.MODEL, int(counts.sum()), limits.STATES, "pairs of state and age", remedy)
    states, firsts = np.repeat(np.arange(len(jumps)), counts), np.cumsum(counts) - counts
    places = np.arange(len(states))
    ages = places - firsts[states]
    matrix, ending = np.zeros((len(states),) * 2), hazards[states, ages]
    matrix[places, places + (ages < counts[states] - 1)] = 1 - ending
    matrix[:, firsts] += ending[:, None] * jumps[states]
    return Phases(matrix, states, ages)


def tails_past(stays: Stays, longest: int) -> Floats:
    """The chance of a stay of at least 1, 2, ... steps, until `longest` past any that matters."""
    usual = stays.whole_tables(_UNFELT, limits.STEPS).at_least.shape[1]
    return np.exp(stays.tables(usual + longest).at_least)


def loglik(jumps: Floats, stays: Stays, sequences: Sequences) -> float:
    """Given each first state. A stay after a gap has no known length, so only its jump counts."""
    spells = Spells.of(sequences)
    timed = ~spells.follows_gap & (jumps.diagonal() == 0)[spells.states]
    lengths = spells.tally(len(jumps), timed)
    return loglik_of(spells.jumps(len(jumps)), jumps) + stays.loglik(lengths)


def next_laws(jumps: Floats, stays: Stays, sequences: Sequences) -> StepLaws:
    """The distribution of the state after each step. It is unknown in a stay that follows a gap."""
    spells, size = Spells.of(sequences), len(jumps)
    longest = int(spells.lengths.max(initial=1))
    limits.require_cells(About.DATA, longest * size**2)
    exactly, at_least, _ = stays.tables(longest)
    hazards = np.ones((size, max(longest, exactly.shape[1]), 1))
    hazards[:, : exactly.shape[1], 0] = np.nan_to_num(np.exp(exactly - at_least), nan=1.0)
    laws = hazards * jumps[:, None] + np.maximum(1 - hazards, 0) * np.eye(size)[:, None]
    run = np.repeat(np.arange(len(spells.lengths)), spells.lengths)
    steps, which = np.flatnonzero(sequences.codes >= 0), np.full(len(sequences.codes), -1)
    rows = spells.states[run] * laws.shape[1] + steps - spells.starts[run]
    which[steps] = np.where(spells.follows_gap[run], -1, rows)
    return StepLaws(laws.reshape(-1, size), which)

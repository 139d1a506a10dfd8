"""Runs of one state in observed sequences."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, tail_sums
from xlmarkov.core.chains.counting import MISSING, Sequences


@dataclass(frozen=True)
class Spells:
    states: Ints
    lengths: Ints
    following: Ints
    """The next state; MISSING if the record stops first."""
    opens_sequence: Flags
    follows_gap: Flags
    starts: Ints

    @classmethod
    def of(cls, sequences: Sequences) -> "Spells":
        codes = sequences.codes
        joined = sequences.arrivals()
        starts = np.flatnonzero(~joined | (codes != np.roll(codes, 1)))
        ends = np.append(starts[1:], len(codes))
        following = np.where(
            np.append(joined, False)[ends], np.append(codes, MISSING)[ends], MISSING
        )
        seen = codes[starts] >= 0
        starts, ends, following = starts[seen], ends[seen], following[seen]
        opens = np.diff(np.searchsorted(sequences.bounds, starts, "right"), prepend=0) > 0
        return cls(codes[starts], ends - starts, following, opens, ~joined[starts] & ~opens, starts)

    def jumps(self, size: int) -> Floats:
        moves = (self.states * size + self.following)[self.following >= 0]
        return floats(np.bincount(moves, minlength=size * size).reshape(size, size))

    def tally(self, size: int, chosen: Flags, longest: int | None = None) -> Floats:
        """The chosen spells, finished then unfinished, by state and length."""
        longest = longest or int(self.lengths[chosen].max(initial=1))
        limits.require_cells("data", 2 * size * longest)
        counts = np.zeros((2, size, longest))
        unfinished = (self.following < 0).astype(np.int64)
        np.add.at(counts, (unfinished[chosen], self.states[chosen], self.lengths[chosen] - 1), 1)
        return counts


class Survival(NamedTuple):
    at_risk: Floats
    longer: Floats
    error: Floats
    """Greenwood's standard error."""
    size: Floats
    """Peto's effective sample size: how many uncut spells would leave as many at risk."""


def survival(counts: Floats) -> Survival:
    """Kaplan and Meier's curve for a tally of spells.

    A run cut off at length L shows only that the spell is longer than L - 1.
    """
    finished, unfinished = counts
    at_risk = tail_sums(finished + np.append(unfinished[1:], 0))
    at_risk, finished = at_risk[at_risk > 0], finished[at_risk > 0]
    longer = np.cumprod(1 - finished / at_risk)
    spread = np.cumsum(finished / (at_risk * (at_risk - finished)))
    error = np.where(longer > 0, longer * np.sqrt(spread), 0.0)
    return Survival(at_risk, longer, error, at_risk / np.append(1.0, longer)[:-1])


def model_survival(
    jumps: Floats, law: Floats, tails: Floats, inside: Floats, longest: int
) -> Floats:
    """The chance that a spell of a stationary model is longer than 1, 2, ..., `longest`.

    State j lasts at least u + 1 steps with chance `tails[j, u]`, and at each step it shows the
    spell's value with chance `inside[j]`. A Markov chain has stays of one step.
    """
    onward = np.nan_to_num(np.pad(tails[:, 1:], ((0, 0), (0, 1))) / tails)
    weights, alive = law[:, None] * tails * (1 - inside[:, None]), np.empty(longest + 1)
    for step in range(longest + 1):
        entering = (weights * (1 - onward)).sum(axis=1) @ jumps
        weights = np.column_stack([entering, (weights * onward)[:, :-1]]) * inside[:, None]
        alive[step] = weights.sum()
    return np.asarray(alive[1:] / alive[0])

"""Runs of one state in observed sequences."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, tail_sums
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.chains.counting import MISSING, Sequences
from xlmarkov.errors import About


@dataclass(frozen=True)
class Spells:
    """Every run, in order. Each field is (runs,)."""

    states: Ints
    lengths: Ints
    following: Ints
    """The next state; MISSING if the record stops first."""
    opens_sequence: Flags
    follows_gap: Flags
    starts: Ints

    @classmethod
    def of(cls, sequences: Sequences) -> Spells:
        """Run-length encoding. A missing value ends a run, and is in none."""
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
        """The counts of changes of state, (states, states)."""
        moves = (self.states * size + self.following)[self.following >= 0]
        return floats(np.bincount(moves, minlength=size * size).reshape(size, size))

    def tally(
        self, size: int, chosen: Flags, longest: int | None = None, groups: Ints | None = None
    ) -> Floats:
        """The chosen spells, finished then unfinished: (2, states or `groups`, lengths)."""
        rows = self.states if groups is None else groups
        longest = longest or int(self.lengths[chosen].max(initial=1))
        limits.require_cells(About.DATA, 2 * size * longest)
        counts = np.zeros((2, size, longest))
        unfinished = (self.following < 0).astype(np.int64)
        np.add.at(counts, (unfinished[chosen], rows[chosen], self.lengths[chosen] - 1), 1)
        return counts


class Survival(NamedTuple):
    """A survival curve. Each field is (lengths,)."""

    at_risk: Floats
    longer: Floats
    error: Floats
    """Greenwood's standard error."""
    size: Floats
    """Peto's effective sample size: how many uncut spells would leave as many at risk."""


class KaplanMeier(NamedTuple):
    """Each is (..., lengths). Where none is at risk, the hazard is 1."""

    at_risk: Floats
    hazards: Floats
    longer: Floats


def kaplan_meier(counts: Floats) -> KaplanMeier:
    """The product-limit estimate from finished and unfinished spells, (2, ..., lengths).

    A run cut off at length L shows only that the spell is longer than L - 1.
    """
    finished, unfinished = counts
    leaving = finished.copy()
    leaving[..., :-1] += unfinished[..., 1:]
    at_risk = tail_sums(leaving)
    hazards = np.divide(finished, at_risk, out=np.ones(at_risk.shape), where=at_risk > 0)
    return KaplanMeier(at_risk, hazards, np.cumprod(1 - hazards, axis=-1))


def survival(counts: Floats) -> Survival:
    """The Kaplan-Meier curve of a tally, (2, lengths), for as long as any spell is at risk."""
    curve = kaplan_meier(counts)
    at_risk, hazards, longer = (each[curve.at_risk > 0] for each in curve)
    spread = np.cumsum(hazards / (at_risk * (1 - hazards)))
    error = np.where(longer > 0, longer * np.sqrt(spread), 0.0)
    return Survival(at_risk, longer, error, at_risk / np.append(1.0, longer)[:-1])


def model_survival(
    jumps: Floats, start: Floats | None, tails: Floats, inside: Floats, longest: int
) -> Floats:
    """The chance that a spell of a stationary model is longer than 1, 2, ..., `longest`.

    State j lasts at least u + 1 steps with chance `tails[j, u]`, and at each step it shows the
    spell's value with chance `inside[j]`. A Markov chain has stays of one step. `start`
    matters with several closed classes.
    """
    limits.require_work(About.MODEL, 10.0 * longest * (tails.size + jumps.size))
    law = linear.long_run(jumps, graph.classify(jumps), start)
    onward = np.nan_to_num(np.pad(tails[:, 1:], ((0, 0), (0, 1))) / tails)
    weights, alive = law[:, None] * tails * (1 - inside[:, None]), np.empty(longest + 1)
    for step in range(longest + 1):
        entering = (weights * (1 - onward)).sum(axis=1) @ jumps
        weights = np.column_stack([entering, (weights * onward)[:, :-1]]) * inside[:, None]
        alive[step] = weights.sum()
    return np.asarray(alive[1:] / alive[0])

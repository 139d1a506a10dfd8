"""Observed stays that depend on a neighbouring state: their likelihood, and their fit."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats, Ints, floats, normalized
from xlmarkov.core.chains.counting import MISSING, Sequences
from xlmarkov.core.chains.likelihood import StepLaws
from xlmarkov.core.chains.spells import Spells
from xlmarkov.core.hidden.paired_stays import (
    NEXT,
    RUNAWAY,
    PairedStays,
    Pairs,
    by_pair,
    possible_pairs,
)
from xlmarkov.core.hidden.stays import Stays, stays_like
from xlmarkov.core.inference import loglik_of
from xlmarkov.core.squarem import Squarem, ranked
from xlmarkov.errors import About, CoreError

_LEANINGS = 4  # How many of a state's neighbours get a start of their own.
_ROUNDS_TO_ZERO = 1e-9


def _neighbours(spells: Spells, depends: str) -> Ints:
    """(runs,), with MISSING where the record does not show it."""
    if depends == NEXT:
        return spells.following
    return np.where(spells.opens_sequence | spells.follows_gap, MISSING, np.roll(spells.states, 1))


def _own_pairs(pairs: Pairs, spells: Spells) -> Ints:
    """Each run's pair, (runs,); MISSING if it is not known, or cannot occur."""
    size = len(pairs.entry)
    places = np.full((size, size + 1), MISSING)
    places[pairs.states, pairs.neighbours] = np.arange(len(pairs.states))
    return np.asarray(places[spells.states, _neighbours(spells, pairs.depends)])


def loglik(pairs: Pairs, jumps: Floats, sequences: Sequences) -> float:
    """Given each first state. A stay after a gap has no known length, so only its jump counts."""
    spells = Spells.of(sequences)
    timed = ~spells.follows_gap & (jumps.diagonal() == 0)[spells.states]
    lengths, own = spells.lengths[timed], _own_pairs(pairs, spells)[timed]
    tables = pairs.stays.tables(int(lengths.max(initial=1)))
    if (lengths > tables.exactly.shape[1]).any():
        return -np.inf
    logs = np.concatenate([tables[:2], pairs.fresh(tables)[:2]], axis=1)
    rows = np.where(own < 0, len(pairs.states) + spells.states[timed], own)
    stays = logs[1 * (spells.following[timed] < 0), rows, lengths - 1].sum()
    return loglik_of(spells.jumps(len(jumps)), jumps) + float(stays)


def next_laws(pairs: Pairs, sequences: Sequences) -> StepLaws:
    """The distribution of the state after each step. It is unknown in a stay that follows a gap."""
    spells, (size, count) = Spells.of(sequences), pairs.entry.shape
    own = np.where(pairs.depends == NEXT, MISSING, _own_pairs(pairs, spells))
    # What is known as a stay begins: its state, or its pair.
    known, kinds = np.unique(np.where(own < 0, spells.states, size + own), return_inverse=True)
    longest = np.zeros(len(known), np.int64)
    np.maximum.at(longest, kinds, spells.lengths)
    limits.require_cells(About.DATA, longest.sum() * size)
    tables, laws = pairs.stays.tables(int(longest.max(initial=1))), [np.empty((0, size))]
    for weights, ages in zip(np.vstack([pairs.entry, np.eye(count)])[known], longest):
        laws.append(_laws_by_age(pairs, weights, tables.exactly, tables.at_least, int(ages)))
    run = np.repeat(np.arange(len(spells.lengths)), spells.lengths)
    steps, which = np.flatnonzero(sequences.codes >= 0), np.full(len(sequences.codes), -1)
    rows = (np.cumsum(longest) - longest)[kinds[run]] + steps - spells.starts[run]
    which[steps] = np.where(spells.follows_gap[run], -1, rows)
    return StepLaws(np.vstack(laws), which)


def _laws_by_age(
    pairs: Pairs, weights: Floats, exactly: Floats, at_least: Floats, ages: int
) -> Floats:
    """(ages, states), in a stay whose pair has these chances. One that is overdue ends at once."""
    own = np.flatnonzero(weights)
    ending, alive = (np.log(weights[own, None]) + logs[own, :ages] for logs in (exactly, at_least))
    hazards, total = np.tile(weights[own, None], ages), np.logaddexp.reduce(alive)
    reached = np.flatnonzero(total > -np.inf)
    hazards[:, reached] = np.exp(ending - total)[:, reached]
    laws = hazards.T @ pairs.exits[own]
    laws[:, pairs.states[own[0]]] += np.maximum(1 - hazards.sum(axis=0), 0)
    return floats(laws)


@dataclass(frozen=True)
class _Mixture:
    """One state's stays. Tallies are of finished, then unfinished ones."""

    known: Floats
    """(2, neighbours, lengths)"""
    unknown: Floats
    """(2, 1, lengths): those whose neighbour is not seen."""
    jumps: Floats | None
    """(neighbours,). Without these counts, the neighbours are equally likely."""
    pooled: Stays
    """A row for each neighbour, with the law of all the state's stays."""

    held: Flags
    """(neighbours,): those that keep the pooled law."""

    def fit(self, kind: str | int) -> tuple[Floats, Floats, Flags]:
        """The laws, (neighbours, parameters), each neighbour's chance, and which are held."""
        count = len(self.held)
        # Long stays with no known neighbour could be any one's, and each choice is an optimum.
        leanings = [np.ones(count)]
        if self.unknown.any() and not (isinstance(kind, int) and self.jumps is not None):
            commonest = np.argsort(-self.known.sum(axis=(0, 2)), kind="stable")[:_LEANINGS]
            leanings += list(np.eye(count)[commonest] + 0.01)
        runs = [self._run(kind, normalized(leaning)).climb(15, 1e-6) for leaning in leanings]
        best = ranked(runs)[0].climb(2000 if isinstance(kind, int) else 300, 1e-11)
        stays, weights = self._parts(best.point)
        if stays.sums_to_one and best.converged:
            return normalized(stays.values * (stays.values > _ROUNDS_TO_ZERO)), weights, self.held
        if best.converged:
            return stays.values, weights, self.held
        if self.held.all() or stays.sums_to_one:
            raise CoreError(About.DATA, "too few stays end to fit each pair. Give more data.")
        longest = np.argmax(np.where(self.held, -1.0, stays.reaches()))
        return replace(self, held=self.held | (np.arange(count) == longest)).fit(kind)

    def _run(self, kind: str | int, shares: Floats) -> Squarem:
        counts = self.known + self.unknown * shares[:, None]
        steps = counts.sum(axis=0) @ np.arange(1, counts.shape[2] + 1)
        start = stays_like(kind, np.minimum(steps / np.maximum(counts[0].sum(axis=1), 1), 1e6))
        point = np.column_stack([self._laws(start, counts), self._weights(counts)])
        ends = [(max(d.low, d.least_fitted or 0), min(d.high, 1e6)) for d in start.domains]
        lower, upper = np.tile([*ends, (0, 1)], (len(shares), 1)).T
        return Squarem(self._step, point.ravel(), lower, upper)

    def _parts(self, point: Floats) -> tuple[Stays, Floats]:
        rows = point.reshape(len(self.pooled.values), -1)
        laws = normalized(rows[:, :-1]) if self.pooled.sums_to_one else floats(rows[:, :-1])
        return self.pooled.having(laws), normalized(rows[:, -1])

    def _laws(self, stays: Stays, counts: Floats) -> Floats:
        return np.where(self.held[:, None], self.pooled.values, stays.estimated(counts))

    def _weights(self, counts: Floats) -> Floats:
        if self.jumps is None:
            return normalized(np.ones(counts.shape[1]))
        return normalized(self.jumps + counts[1].sum(axis=1))

    def _step(self, point: Floats) -> tuple[float, Floats]:
        """EM: each stay with no known neighbour is shared among those that could be its own."""
        (stays, weights), seen = self._parts(point), self.unknown > 0
        if stays.reaches().max() > RUNAWAY * max(self.known.shape[2], self.pooled.reaches().max()):
            return -np.inf, point
        logs = np.stack(stays.tables(self.known.shape[2])[:2])
        joint = logs + np.log(weights)[:, None]
        mixed = np.logaddexp.reduce(joint, axis=1, keepdims=True)
        score = (
            self.known[self.known > 0] @ logs[self.known > 0] + self.unknown[seen] @ mixed[seen]
        ) + (0.0 if self.jumps is None else self.jumps @ np.log(weights))
        if not score > -np.inf:
            return -np.inf, point
        counts = self.known + np.where(seen, self.unknown * np.exp(joint - mixed), 0.0)
        return float(score), np.column_stack(
            [self._laws(stays, counts), self._weights(counts)]
        ).ravel()


class PairedFit(NamedTuple):
    """The estimates, and how much lies behind them."""

    jumps: Floats
    """(states, states)"""
    stays: PairedStays
    whole: Floats
    """(states, neighbours): the finished stays that are known to be each pair's."""


def fit(kind: str | int, depends: str, spells: Spells, jumps: Floats, pooled: Stays) -> PairedFit:
    """Maximum likelihood over the jumps that were seen, from the fit that ignores neighbours.

    A pair is held at its state's `pooled` law if too few of its stays end to bound their length.
    """
    size, possible, jumps = len(jumps), possible_pairs(jumps, depends), jumps.copy()
    limits.require(
        About.DATA, int(possible.sum()), limits.STATES, "pairs of states", "Merge states."
    )
    limits.require_cells(About.DATA, size * pooled.values.size)
    values, whole = np.repeat(pooled.values[:, None], size, axis=1), np.zeros((size, size))
    held = np.zeros(values.shape, bool)
    neighbours, seen = _neighbours(spells, depends), spells.jumps(size)
    for state in np.flatnonzero(jumps.diagonal() == 0):
        progress.report(state / size)
        own = np.flatnonzero(possible[state])
        groups = np.where(neighbours < 0, len(own), np.searchsorted(own, neighbours))
        chosen = (spells.states == state) & ~spells.follows_gap
        longest = kind if isinstance(kind, int) else None
        tally = spells.tally(len(own) + 1, chosen, longest, groups)
        known, unknown = tally[:, :-1], tally[:, -1:]
        if len(own) == 1:
            whole[state, own] = tally[0].sum()
            continue
        counted = seen[state, own] if depends == NEXT else None
        laws, unseen = pooled.having(values[state, own]), np.asarray(~known[0].any(axis=1))
        values[state, own], weights, kept = _Mixture(known, unknown, counted, laws, unseen).fit(
            kind
        )
        held[state, own] = kept[:, None]
        whole[state, own] = known[0].sum(axis=1)
        if depends == NEXT:
            jumps[state, own] = weights
    stays = by_pair(pooled.having(values.reshape(size * size, -1)), depends, possible)
    return PairedFit(jumps, stays.holding(held.reshape(size * size, -1)), whole)

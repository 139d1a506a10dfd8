"""Stays that depend on a neighbouring state: the previous one, or the next.

Such a model is an ordinary semi-Markov one on pairs of a state and its neighbour.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import ClassVar, Self

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, normalized
from xlmarkov.core.chains import graph, hitting, linear, semi_markov, simulation
from xlmarkov.core.hidden.parameters import LARGEST
from xlmarkov.core.hidden.stays import (
    FreeStays,
    NegativeBinomialStays,
    PoissonStays,
    Stays,
    StayTables,
)
from xlmarkov.core.sampling import draws
from xlmarkov.errors import About

STATE, PREVIOUS, NEXT = "state", "previous", "next"
RUNAWAY = 20.0  # A law that reaches so many times past the longest stay seen has no bound in sight.
_TRACE = 1e-300
# Moves in the logs of two parameters: none, then each way at each of several scales.
_NEARBY = np.vstack([np.array([*product((0, -1, 1), repeat=2)]) / 4**k for k in range(6)])


def possible_pairs(jumps: Floats, depends: str) -> Flags:
    """(states, neighbours). An absorbing state, or one with no neighbour, is paired with itself."""
    pairs = (jumps if depends == NEXT else jumps.T) > 0
    pairs[jumps.diagonal() > 0] = False
    return np.asarray(pairs | np.diag(~pairs.any(axis=1)))


@dataclass(frozen=True, kw_only=True)
class PairedStays(Stays):
    """A law for each state and neighbour, in row `state * states + neighbour` of `values`."""

    depends: str
    possible: Flags
    """(states, neighbours). The other rows are no parameters, and hold any valid law."""

    plain: ClassVar[type[Stays]]

    @property
    def free(self) -> Flags:
        return super().free & self.possible.reshape(-1, 1)

    @property
    def fingerprint(self) -> tuple[object, ...]:
        laws = self.plain(self.values[self.possible.ravel()])
        return self.depends, self.possible, laws

    def by_state(self, entries: Array) -> Array:
        """Each neighbour's columns in turn. Numbers are NaN where there is no such pair."""
        if entries.shape != self.values.shape:
            return entries.reshape(self.values.shape)
        if entries.dtype.kind == "f":
            entries = np.where(self.possible.reshape(-1, 1), entries, np.nan)
        return entries.reshape(len(self.possible), -1)

    def taking(self, states: Ints) -> Self:
        rows = (states[:, None] * len(self.possible) + states).ravel()
        possible = self.possible[np.ix_(states, states)]
        return replace(self, values=self.values[rows], held=None, possible=possible)

    def pairs(self, jumps: Floats) -> Pairs:
        """The chain on pairs, for a jump matrix, (states, states)."""
        size, by_jumps = len(jumps), possible_pairs(jumps, self.depends)
        # A search moves chances on to and off 0. Who may precede a first stay must not change
        # with them, or the likelihood would leap.
        opening = np.where(self.possible.any(axis=1, keepdims=True), self.possible, by_jumps)
        rows = np.flatnonzero(by_jumps if self.depends == NEXT else by_jumps | opening)
        limits.require(About.MODEL, len(rows), limits.STATES, "pairs of states", "Use fewer.")
        states, neighbours = np.divmod(rows, size)
        members = states == np.arange(size)[:, None]
        if self.depends == NEXT:
            entry = floats(members * jumps[states, neighbours])
            moves = entry[neighbours]
        else:
            entry = normalized(members * opening[states, neighbours])
            # The recursions can never drop the first stay in a pair that nothing enters.
            chances = np.maximum(jumps, _TRACE * (opening.T & ~np.eye(size, dtype=bool)))
            follows = (states[:, None] == neighbours) | (jumps.diagonal() > 0)[states]
            moves = chances[np.ix_(states, states)] * follows
        laws = self.plain(self.values[rows])
        return Pairs(self.depends, states, neighbours, entry, floats(moves), laws)


class _PairedFree(PairedStays, FreeStays):
    plain = FreeStays


class _PairedPoisson(PairedStays, PoissonStays):
    plain = PoissonStays


class _PairedNegativeBinomial(PairedStays, NegativeBinomialStays):
    plain = NegativeBinomialStays

    def estimated(self, counts: Floats) -> Floats:
        """EM sums over a law's whole tail, and a rare pair's may run to millions of steps.

        So a law that reaches past every stay seen climbs its own likelihood directly.
        """
        values, seen = self.values.copy(), counts.any(axis=(0, 2))
        longest = 1 + int(np.flatnonzero(counts.sum(axis=(0, 1)) > 1e-3).max(initial=0))
        heavy = self.reaches() > max(longest, 30)
        if (light := seen & ~heavy).any():
            values[light] = self.plain(values[light]).estimated(counts[:, light])
        for row in np.flatnonzero(seen & heavy):
            free = self.free[row] | (self.held is None)
            values[row] = _best_nearby(values[row], free, counts[:, row], max(3 * longest, 1000))
        return values


def _best_nearby(law: Floats, free: Flags, counts: Floats, most: float) -> Floats:
    """Of negative binomial laws around this one, (2,), the likeliest for a tally, (2, lengths)."""
    trials = (law - [1, 0]) * np.exp(_NEARBY * free) + [1, 0]
    trials = trials.clip(np.minimum(law, [1, 0.01]), np.maximum(law, [most, LARGEST]))
    logs = np.stack(NegativeBinomialStays(trials).tables(counts.shape[1])[:2], axis=1)
    return floats(trials[np.argmax(logs[:, counts > 0] @ counts[counts > 0])])


_KINDS: dict[type[Stays], type[PairedStays]] = {
    kind.plain: kind for kind in (_PairedFree, _PairedPoisson, _PairedNegativeBinomial)
}


def by_pair(laws: Stays, depends: str, possible: Flags) -> PairedStays:
    """From ordinary stays with a row for each state and neighbour."""
    return _KINDS[type(laws)](floats(laws.values), depends=depends, possible=possible)


def for_every_pair(stays: Stays, depends: str) -> Stays:
    """A start for a fit, in which every jump can happen. Pairs take their state's law."""
    if depends == STATE:
        return stays
    if isinstance(stays, PairedStays):
        return replace(stays, possible=~np.eye(len(stays.possible), dtype=bool))
    size = len(stays.values)
    limits.require_cells(About.MODEL, size * stays.values.size)
    laws = stays.having(np.repeat(stays.values, size, axis=0))
    return by_pair(laws, depends, ~np.eye(size, dtype=bool))


@dataclass(frozen=True)
class Pairs:
    """A semi-Markov chain on the pairs that can occur, in order of state."""

    depends: str
    states: Ints
    """(pairs,)"""
    neighbours: Ints
    """(pairs,)"""
    entry: Floats
    """(states, pairs): the chance of each pair, for a stay that starts afresh."""
    jumps: Floats
    """(pairs, pairs)"""
    stays: Stays

    @cached_property
    def members(self) -> Floats:
        """(pairs, states): 1 at each pair's own state."""
        return floats(self.states[:, None] == np.arange(len(self.entry)))

    @cached_property
    def exits(self) -> Floats:
        """(pairs, states): the chance of each next state."""
        return floats(self.jumps @ self.members)

    def log_sums(self, logs: Floats) -> Floats:
        """Sums over each state's pairs, in logs: (pairs, columns) to (states, columns)."""
        firsts = np.searchsorted(self.states, np.arange(len(self.entry)))
        return floats(np.logaddexp.reduceat(logs, firsts))

    def fresh(self, tables: StayTables) -> StayTables:
        """From the pairs' tables, each state's for a stay whose neighbour is not known."""
        weights = np.log(self.entry.sum(axis=0))[:, None]
        exactly, at_least = (self.log_sums(weights + logs) for logs in tables[:2])
        return StayTables(exactly, at_least, tables.complete)

    def time_shares(self, start: Floats) -> Floats:
        """The long-run share of time in each state, from a first one. Both are (states,)."""
        timed = semi_markov.mean_chain(self.jumps, self.stays)
        return linear.long_run(timed, graph.classify(timed), start @ self.entry) @ self.members

    def stay_shares(self, start: Floats) -> Floats:
        """(states, pairs): each pair's share of all the stays in its state, from a first state."""
        classes = graph.classify(self.jumps)
        lasting = (classes.recurrent @ self.members > 0)[self.states]
        counts = linear.class_laws(self.jumps, classes) * classes.recurrent
        if not lasting.all():
            visits = hitting.fundamental_matrix(self.jumps, lasting)
            counts[~lasting] = (start @ self.entry)[~lasting] @ visits
        shares = self.members.T * counts
        return normalized(np.where(shares.any(axis=1, keepdims=True), shares, self.entry))

    def simulate(self, start: Floats, steps: int, rng: np.random.Generator) -> Ints:
        """One random path of states, (steps,), from the chances of the first, (states,)."""
        first = draws(start @ self.entry, 1, rng)
        path = simulation.paths(self.jumps[None], first, steps, rng)[:, 0]
        return self.states[self.stays.lived(path, steps, rng)]

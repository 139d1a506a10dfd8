"""Resampling designs: ways to draw count tables like the one observed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.counting import (
    Counts,
    Sequences,
    distinct_rows,
    histories_of,
    pooled,
    rank,
    single_states,
)
from xlmarkov.core.inference import critical_t
from xlmarkov.core.sampling import AliasTable, alias_table, draw

_BATCH = 60_000  # Moves or cells at a time: few enough to stay in the processor's cache.
_LOOKUP_KEYS = 1 << 20


class Design(Protocol):
    """A way to draw count tables."""

    @property
    def work(self) -> float:
        """The cost of one table, in simulated moves."""

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        """Batches `(replicates, histories, states)`, from the `(histories, states)` `laws`.

        A design that conditions on the data ignores `laws`.
        """


@dataclass(frozen=True)
class ClusterBootstrap(Design):
    """The cluster bootstrap: whole sequences are drawn, which respects their differences."""

    kinds: Any  # A sparse array. To name its type would load SciPy at start-up.
    """The flat table of counts (rows) of each kind of member."""
    frequencies: Floats
    size: int

    @classmethod
    def of(cls, sequences: Sequences, weights: Floats | None = None) -> ClusterBootstrap:
        """Each sequence is a cluster. `weights` is `(steps,)`."""
        codes, size, steps = sequences.codes, sequences.size, np.flatnonzero(sequences.moves())
        members = np.searchsorted(sequences.bounds, steps, "right") - 1
        entries = np.ones(len(steps)) if weights is None else weights[steps]
        places = (members, codes[steps] * size + codes[steps + 1])
        tables = scipy.sparse.csr_array((entries, places), (len(sequences.bounds) - 1, size**2))
        # Members with the same counts are drawn as one kind, found by a random projection.
        keys = tables @ np.random.default_rng(0).random((size**2, 2)) @ [1, 1j]
        used = np.flatnonzero(keys)
        _, examples, frequencies = np.unique(keys[used], return_index=True, return_counts=True)
        return cls(tables[used[examples]].T.tocsr(), floats(frequencies), size)

    @property
    def work(self) -> float:
        return float(0.1 * self.kinds.nnz + min(self.frequencies.sum(), 8 * len(self.frequencies)))

    @property
    def effective_count(self) -> float:
        """Kish's count of members: fewer than there are, if some weigh far more than others."""
        totals = self.kinds.sum(axis=0)
        return float((self.frequencies @ totals) ** 2 / (self.frequencies @ totals**2))

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        count, kinds = int(self.frequencies.sum()), len(self.frequencies)
        kind_of = np.repeat(np.arange(kinds), self.frequencies.astype(int))
        for _ in range(replicates):
            if count > 8 * kinds:
                chosen = rng.multinomial(count, self.frequencies / count)
            else:
                chosen = np.bincount(kind_of[rng.integers(count, size=count)], minlength=kinds)
            yield Counts(single_states(self.size), (self.kinds @ chosen).reshape(1, -1, self.size))

    def tail(self, level: float) -> float:
        """Percentiles of few members are too narrow: widen them as a t interval is."""
        count = max(self.effective_count, 2.0)
        reach = critical_t(level, count - 1) * (count / (count - 1)) ** 0.5
        return float(scipy.special.ndtr(-reach))


@dataclass(frozen=True)
class ProductMultinomial(Design):
    """Product-multinomial sampling: each row of the counts is drawn again, with its own total."""

    counts: Counts

    @property
    def work(self) -> float:
        return 6.0 * self.counts.table.size

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        """`laws` has a row for each row of the counts."""
        totals = ints(np.rint(np.minimum(self.counts.table.sum(axis=-1), 1e18)))
        laws = np.where(np.isnan(laws), 1 / self.counts.size, laws)
        batch = max(_BATCH // self.counts.table.size, 1)
        for done in range(0, replicates, batch):
            shape = (min(batch, replicates - done), len(totals))
            yield Counts(self.counts.histories, floats(rng.multinomial(totals, laws, shape)))


@dataclass(frozen=True)
class FixedMargins(Design):
    """The permutation test by whole tables: the rows of each pool are drawn with fixed margins.

    A null estimated from a handful of moves has zeros and extremes that the true chain lacks, so
    tables drawn from it vary too little, and a test rejects too often. Shuffling estimates nothing.
    """

    counts: Counts
    pools: Ints

    @property
    def work(self) -> float:
        return 12.0 * self.counts.table.size

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        table = np.ceil(self.counts.table)
        totals, columns = table.sum(axis=1), pooled(table, self.pools, int(self.pools.max()) + 1)
        batch = max(_BATCH // table.size, 1)
        for done in range(0, replicates, batch):
            tables = np.zeros((min(batch, replicates - done), *table.shape))
            _fill(totals, columns, ints(self.pools), rng, tables)
            yield Counts(self.counts.histories, tables)


@kernel
def _fill(
    totals: Floats, columns: Floats, pools: Ints, rng: np.random.Generator, tables: Floats
) -> None:
    """Patefield's algorithm: each cell is hypergeometric, given those before it."""
    for table in tables:
        left = columns.copy()
        for i, pool in enumerate(pools):
            wanted, others = totals[i], left[pool].sum()
            for j in range(left.shape[1]):
                others = max(others - left[pool, j], 0.0)
                table[i, j] = _hypergeometric(left[pool, j], others, wanted, rng)
                wanted -= table[i, j]
                left[pool, j] -= table[i, j]


@kernel
def _hypergeometric(good: float, bad: float, taken: float, rng: np.random.Generator) -> float:
    """By inversion outwards from the mode; or by the normal law, once the two are alike."""
    low, high, total = max(taken - bad, 0.0), min(good, taken), good + bad
    if low >= high:
        return high
    mean = taken * good / total
    variance = mean * bad / total * (total - taken) / (total - 1)
    if variance > 400 or mean > 1e15:
        return min(max(np.rint(mean + math.sqrt(variance) * rng.standard_normal()), low), high)
    mode = min(max(np.floor((taken + 1) * (good + 1) / (total + 2)), low), high)
    # The chances are summed from their ratios, as factorials of large counts lose all precision.
    target = np.inf
    while True:
        weight, value, mass = 1.0, mode, 1.0
        while mass < target and value < high and weight > 1e-10:
            weight *= (good - value) * (taken - value) / ((value + 1) * (bad - taken + value + 1))
            value, mass = value + 1, mass + weight
        if mass < target:
            weight, value = 1.0, mode
        while mass < target and value > low and weight > 1e-10:
            weight *= value * (bad - taken + value) / ((good - value + 1) * (taken - value + 1))
            value, mass = value - 1, mass + weight
        if target < np.inf:
            return value
        target = rng.random() * mass


@dataclass(frozen=True)
class ParametricBootstrap(Design):
    """Each unbroken stretch of the data is simulated, from its own start and at its own length.

    A history is a number in base `size`. With `groups`, histories gain the group as a first column.
    """

    starts: Ints
    lengths: Ints
    groups: Ints | None
    size: int
    order: int
    null_histories: Ints

    @classmethod
    def of(
        cls, sequences: Sequences, order: int, null_histories: Ints, groups: Ints | None = None
    ) -> ParametricBootstrap:
        """`null_histories` is `(histories, order of the null)`, and `groups` is `(steps,)`."""
        histories, row = histories_of(sequences, order)
        moves = sequences.moves(row)
        edges = np.flatnonzero(np.diff(moves, prepend=False))
        starts = _keys(histories[row[edges[::2]]], sequences.size)
        per_move = None if groups is None else ints(groups[moves])
        return cls(
            starts, edges[1::2] - edges[::2], per_move, sequences.size, order, null_histories
        )

    @property
    def work(self) -> float:
        moves = float(self.lengths.sum())
        return moves + min(moves, float(self.size) ** self.order) * self.size

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        """`laws` has a row for each null history."""
        known = ~np.isnan(laws[:, 0])
        keys = _keys(self.null_histories[known], self.size)
        table = alias_table(laws[known][np.argsort(keys)])
        keys = np.sort(keys)
        short, long = self.size ** self.null_histories.shape[1], self.size**self.order
        lookup = np.full(short, -1) if short <= _LOOKUP_KEYS else None
        if lookup is not None:
            lookup[keys] = np.arange(len(keys))
        moves = int(self.lengths.sum())
        batch = max(_BATCH // moves, 1)
        while batch > 1 and batch * min(long, batch * moves) * self.size > 4 * _BATCH:
            batch //= 2
        for done in range(0, replicates, batch):
            origins, ends = np.empty((2, min(batch, replicates - done), moves), np.int64)
            _redraw(table, keys, lookup, short, long, self.starts, self.lengths, rng, origins, ends)
            yield self._counted(origins, ends)

    def _counted(self, origins: Ints, ends: Ints) -> Counts:
        keys, row = rank(origins.ravel())
        histories = keys[:, None] // self.size ** np.arange(self.order)[::-1] % self.size
        if self.groups is not None:
            pairs, row = distinct_rows(np.column_stack([np.tile(self.groups, len(ends)), row]))
            histories = np.column_stack([pairs[:, 0], histories[pairs[:, 1]]])
        tables = np.zeros((len(ends), len(histories), self.size))
        _tally(row.reshape(ends.shape), ends, tables)
        return Counts(histories, tables)


def _keys(histories: Ints, size: int) -> Ints:
    return ints(histories @ size ** np.arange(histories.shape[1])[::-1])


@kernel
def _redraw(
    table: AliasTable,
    keys: Ints,
    lookup: Ints | None,
    short: int,
    long: int,
    starts: Ints,
    lengths: Ints,
    rng: np.random.Generator,
    origins: Ints,
    ends: Ints,
) -> None:
    size = table.shape[1]
    for replicate in range(len(ends)):
        move = 0
        for stretch, length in enumerate(lengths):
            key = starts[stretch]
            recent, stop = key % short, move + length
            while move < stop:
                if lookup is not None:
                    row = lookup[recent]
                else:
                    row = min(np.searchsorted(keys, recent), len(keys) - 1)
                    row = row if keys[row] == recent else -1
                if row < 0:
                    # The data never left this history. Starting afresh keeps the sample's size.
                    key = starts[int(rng.random() * len(starts))]
                    recent = key % short
                    continue
                state = draw(table, row, rng.random())
                origins[replicate, move], ends[replicate, move] = key, state
                key = state if long == size else (key * size + state) % long
                recent = state if short == size else 0 if short == 1 else key % short
                move += 1


@kernel
def _tally(rows: Ints, ends: Ints, tables: Floats) -> None:
    for replicate in range(len(ends)):
        for move in range(ends.shape[1]):
            tables[replicate, rows[replicate, move], ends[replicate, move]] += 1.0

"""Count tables drawn from a fitted chain, in the same design as the data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.counting import (
    Counts,
    Sequences,
    distinct_rows,
    histories_of,
    pooled,
    rank,
)
from xlmarkov.core.sampling import Sampler, draw, sampler

_BATCH = 60_000  # Moves or cells at a time: few enough to stay in the processor's cache.
_LOOKUP_KEYS = 1 << 20


@dataclass(frozen=True)
class RowTotals:
    """Each row of a count table is drawn again, with its own total."""

    counts: Counts

    @property
    def work(self) -> float:
        return 6.0 * self.counts.table.size

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        """Batches of tables, along a leading axis. `laws` has a row for each row of the counts."""
        totals = ints(np.rint(np.minimum(self.counts.table.sum(axis=-1), 1e18)))
        laws = np.where(np.isnan(laws), 1 / self.counts.size, laws)
        batch = max(_BATCH // self.counts.table.size, 1)
        for done in range(0, replicates, batch):
            shape = (min(batch, replicates - done), len(totals))
            yield Counts(self.counts.histories, floats(rng.multinomial(totals, laws, shape)))


@dataclass(frozen=True)
class Shuffles:
    """The next states are dealt out again among the rows of each pool, which keeps all totals.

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
        totals, columns = table.sum(axis=1), pooled(table, self.pools, self.pools.max() + 1)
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
class Stretches:
    """Each unbroken stretch of the data is drawn again, from its own start and at its own length.

    A history is a number in base `size`. With `groups`, histories gain the group as a first column.
    """

    starts: Ints
    lengths: Ints
    groups: Ints
    size: int
    order: int
    null_histories: Ints

    @classmethod
    def of(
        cls, sequences: Sequences, order: int, null_histories: Ints, groups: Ints | None = None
    ) -> "Stretches":
        histories, row = histories_of(sequences, order)
        moves = sequences.moves(row)
        edges = np.flatnonzero(np.diff(moves, prepend=False))
        starts = _keys(histories[row[edges[::2]]], sequences.size)
        per_move = np.empty(0, np.int64) if groups is None else ints(groups[moves])
        return cls(
            starts, edges[1::2] - edges[::2], per_move, sequences.size, order, null_histories
        )

    @property
    def work(self) -> float:
        moves = float(self.lengths.sum())
        return moves + min(moves, float(self.size) ** self.order) * self.size

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        """Batches of tables, along a leading axis. `laws` has a row for each null history."""
        known = ~np.isnan(laws[:, 0])
        keys = _keys(self.null_histories[known], self.size)
        table = sampler(laws[known][np.argsort(keys)])
        keys = np.sort(keys)
        short, long = self.size ** self.null_histories.shape[1], self.size**self.order
        lookup = np.full(short if short <= _LOOKUP_KEYS else 0, -1)
        if len(lookup):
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
        if len(self.groups):
            pairs, row = distinct_rows(np.column_stack([np.tile(self.groups, len(ends)), row]))
            histories = np.column_stack([pairs[:, 0], histories[pairs[:, 1]]])
        tables = np.zeros((len(ends), len(histories), self.size))
        _tally(row.reshape(ends.shape), ends, tables)
        return Counts(histories, tables)


def _keys(histories: Ints, size: int) -> Ints:
    return ints(histories @ size ** np.arange(histories.shape[1])[::-1])


@kernel
def _redraw(
    table: Sampler,
    keys: Ints,
    lookup: Ints,
    short: int,
    long: int,
    starts: Ints,
    lengths: Ints,
    rng: np.random.Generator,
    origins: Ints,
    ends: Ints,
) -> None:
    size = table.cuts.shape[1]
    for replicate in range(len(ends)):
        move = 0
        for stretch, length in enumerate(lengths):
            key = starts[stretch]
            recent, stop = key % short, move + length
            while move < stop:
                if len(lookup):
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

"""Count tables drawn from a fitted chain, in the same design as the data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.chains.counting import (
    Counts,
    Sequences,
    distinct_rows,
    histories_of,
    rank,
)
from xlmarkov.core.compiling import kernel
from xlmarkov.core.sampling import Sampler, draw, sampler

_BATCH = 60_000  # Moves or cells at a time: few enough to stay in the processor's cache.
_SWEEPS = 2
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
    allowed: Flags | None = None
    """The cells that may be filled, if not all. Then there is one pool."""

    @property
    def work(self) -> float:
        sweeps = 1 if self.allowed is None else 3 * _SWEEPS
        return float(sweeps * self.counts.table.sum() + self.counts.table.size)

    def tables(self, laws: Floats, replicates: int, rng: np.random.Generator) -> Iterator[Counts]:
        table, by_pool = self.counts.table, np.argsort(self.pools, kind="stable")
        cells = np.repeat(np.arange(table.size), ints(table[by_pool].ravel()))
        rows, ends = by_pool[cells // self.counts.size], cells % self.counts.size
        pool_ends = np.searchsorted(self.pools[rows], self.pools[rows], "right")
        batch = max(_BATCH // table.size, 1)
        for done in range(0, replicates, batch):
            tables = np.zeros((min(batch, replicates - done), *table.shape))
            if self.allowed is None:
                _deal(rows, ends, pool_ends, rng, tables)
            else:
                _trade(rows, ends, self.allowed, rng, tables)
            yield Counts(self.counts.histories, tables)


@kernel
def _deal(
    rows: Ints, ends: Ints, pool_ends: Ints, rng: np.random.Generator, tables: Floats
) -> None:
    for table in tables:
        for move in range(len(rows)):
            other = move + int(rng.random() * (pool_ends[move] - move))
            ends[move], ends[other] = ends[other], ends[move]
            table[rows[move], ends[move]] += 1.0


@kernel
def _trade(
    rows: Ints, ends: Ints, allowed: Flags, rng: np.random.Generator, tables: Floats
) -> None:
    """Pass next states round among two or three moves, wherever no forbidden move results."""
    for table in tables:
        for _ in range(_SWEEPS):
            for a in range(len(rows)):
                scaled = 2 * rng.random() * len(rows)
                b = int(scaled) // 2
                c = b if int(scaled) % 2 else int(scaled % 1 * len(rows))
                if a in (b, c) or not allowed[rows[a], ends[b]] or not allowed[rows[c], ends[a]]:
                    continue
                if b == c:
                    ends[a], ends[b] = ends[b], ends[a]
                elif allowed[rows[b], ends[c]]:
                    ends[a], ends[b], ends[c] = ends[b], ends[c], ends[a]
        for move in range(len(rows)):
            table[rows[move], ends[move]] += 1.0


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

    @staticmethod
    def can_number(size: int, order: int) -> bool:
        return float(size) ** (order + 1) < 2**62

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

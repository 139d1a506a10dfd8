"""Counts of moves, kept only for the histories that occur."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.threads import both
from xlmarkov.errors import About, CoreError

MISSING = -1
_SMALL_TABLE = 4096


class Factorized(NamedTuple):
    """The distinct items in order, and each item's place among them, `(items,)`."""

    distinct: Ints
    place: Ints


@dataclass(frozen=True)
class Sequences:
    """State codes end to end. Sequence k is `codes[bounds[k]:bounds[k + 1]]`.

    `codes` is `(steps,)`, with MISSING for gaps. `size` is the number of states.
    """

    codes: Ints
    bounds: Ints
    size: int

    @property
    def ages(self) -> Ints:
        """Each step's position within its own sequence, `(steps,)`."""
        return np.arange(len(self.codes)) - np.repeat(self.bounds[:-1], np.diff(self.bounds))

    def window_ends(self, length: int) -> Ints:
        """The last step of each complete window, `(windows,)`. They start afresh after a break."""
        steps, joined = np.arange(len(self.codes)), self.arrivals()
        ages = steps - np.maximum.accumulate(np.where(joined, 0, steps))
        ends = np.flatnonzero((ages % length == length - 1) & (self.codes >= 0))
        if not len(ends):
            raise CoreError(
                About.HORIZON, f"the data hold no {length} values in a row. Use a shorter window."
            )
        return ends

    def arrivals(self, origins: Ints | None = None) -> Flags:
        """Whether a move enters each step, `(steps,)`."""
        return np.append(False, self.moves(origins)[:-1])

    def moves(self, origins: Ints | None = None) -> Flags:
        """Whether a move leaves each step, `(steps,)`: from a state, or a history in `origins`."""
        origins = self.codes if origins is None else origins
        leaves = np.append((origins[:-1] >= 0) & (self.codes[1:] >= 0), False)
        leaves[self.bounds[1:] - 1] = False
        return leaves


@dataclass(frozen=True)
class Counts:
    """`table[h, j]` moves into state j after `histories[h]`, which is written oldest first.

    `histories` is `(histories, order)`. `table` is `(histories, states)`, with a leading axis for
    groups or replicates.
    """

    histories: Ints
    table: Floats

    @property
    def order(self) -> int:
        """How many states a history holds."""
        return int(self.histories.shape[1])

    @property
    def size(self) -> int:
        """The number of states."""
        return int(self.table.shape[-1])

    def suffixes(self, order: int) -> Factorized:
        """The distinct last `order` states of the histories, and which of them each one has."""
        return distinct_rows(self.histories[:, self.order - order :])

    def collapsed(self, order: int) -> Counts:
        """The same moves, remembering only the last `order` states."""
        if order == self.order:
            return self
        histories, row = self.suffixes(order)
        if order == 1:
            histories, row = single_states(self.size), self.histories[:, -1]
        return Counts(histories, pooled(self.table, row, len(histories)))

    def lumped(self, group: Ints, groups: int) -> Counts:
        """The moves between groups of states, given each state's `group`, `(states,)`."""
        histories, row = distinct_rows(group[self.histories])
        return Counts(histories, pooled(pooled(self.table, row, len(histories)).T, group, groups).T)


def single_states(size: int) -> Ints:
    """The histories of a first-order chain, `(states, 1)`."""
    return np.arange(size)[:, None]


def pooled(table: Floats, group: Ints, groups: int) -> Floats:
    """`(rows, columns)` added up by each row's `group`, into `(groups, columns)`."""
    return _pooled(floats(table), ints(group), int(groups))


@kernel
def _pooled(table: Floats, group: Ints, groups: int) -> Floats:
    sums = np.zeros((groups, table.shape[1]))
    for i in range(len(table)):
        for j in range(table.shape[1]):
            sums[group[i], j] += table[i, j]
    return sums


def distinct_rows(rows: Ints) -> Factorized:
    """The distinct rows of `(rows, width)` codes in order, and each row's place among them."""
    place = np.zeros(len(rows), np.int64)
    for column in rows.T:
        place = rank(place * (column.max(initial=0) + 1) + column).place
    example = np.empty(place.max(initial=-1) + 1, np.int64)
    example[place] = np.arange(len(rows))
    return Factorized(rows[example], place)


def find_rows(rows: Ints, wanted: Ints) -> Ints:
    """Where each row of `(wanted, width)` codes stands in `rows`, `(wanted,)`; or MISSING."""
    distinct, place = distinct_rows(np.concatenate([rows, wanted]))
    where = np.full(len(distinct), MISSING)
    where[place[: len(rows)]] = np.arange(len(rows))
    return where[place[len(rows) :]]


def rank(keys: Array) -> Factorized:
    """The distinct whole numbers among `(keys,)`, and each key's dense rank."""
    keys = ints(keys)
    low, high = _extremes(keys)
    if not 0 <= high - low < max(4 * len(keys), 256):
        distinct, place = np.unique(keys, return_inverse=True)
        return Factorized(distinct, place)
    distinct = np.flatnonzero(_present(keys, low, high)) + low
    if len(distinct) == high - low + 1:
        return Factorized(distinct, _less(keys, low) if low else keys)
    lookup = np.zeros(high - low + 1, np.int64)
    lookup[distinct - low] = np.arange(len(distinct))
    return Factorized(distinct, lookup[keys - low])


def _less(keys: Ints, low: int) -> Ints:
    """Most of the cost is in touching fresh memory, which two threads can share."""
    less, half = np.empty_like(keys), len(keys) // 2
    early, late = (
        partial(np.subtract, keys[part], low, less[part])
        for part in (slice(half), slice(half, None))
    )
    both(early, late, len(keys) > 1_000_000)
    return less


def histories_of(sequences: Sequences, order: int) -> Factorized:
    """The `(histories, order)` that occur, and which ends at each of the `(steps,)`, or MISSING."""
    codes, size = sequences.codes, sequences.size
    if order == 0:
        return Factorized(np.empty((1, 0), np.int64), np.zeros(len(codes), np.int64))
    histories, ending = single_states(size), codes
    for _ in range(order - 1):
        keys, ending = rank(_extended(ending, codes, sequences.bounds, size))
        if len(keys) and keys[0] == MISSING:
            keys, ending = keys[1:], ending - 1
        limits.require_cells(About.ORDER, len(keys) * max(size, order))
        histories = np.column_stack([histories[keys // size], keys % size])
    return Factorized(histories, ending)


def count(
    sequences: Sequences, order: int = 1, *, skip: int = 0, weights: Floats | None = None
) -> Counts:
    """The table `(histories, states)` of the outcomes after each sequence's first `skip`.

    A move takes the weight, in `(steps,)`, of the step that it leaves.
    """
    histories, row = histories_of(sequences, order)
    table = _tallied(sequences, row, len(histories), max(skip, min(order, 1)), weights)
    return Counts(histories, table)


def count_by_group(
    sequences: Sequences, groups: Ints, order: int = 1, *, weights: Floats | None = None
) -> Counts:
    """Tables `(groups, histories, states)`. A move takes the group of the step that it leaves."""
    histories, row = histories_of(sequences, order)
    shape = (int(groups.max()) + 1, len(histories), sequences.size)
    limits.require_cells(About.GROUPS, np.prod(shape, dtype=float))
    row = np.where((row < 0) | (groups < 0), MISSING, groups * len(histories) + row)
    table = _tallied(sequences, row, shape[0] * shape[1], min(order, 1), weights)
    return Counts(histories, table.reshape(shape))


def _tallied(
    sequences: Sequences, row: Ints, rows: int, skip: int, weights: Floats | None
) -> Floats:
    # Steps take turns among copies of a small table, so that a repeated move need not wait.
    small = weights is None and rows * sequences.size <= _SMALL_TABLE
    tables = np.zeros((4 if small else 1, rows, sequences.size))
    weights = None if weights is None else floats(weights)
    _tally(row, sequences.codes, sequences.bounds, skip, weights, tables)
    return floats(tables.sum(axis=0) if small else tables[0])


def first_states(sequences: Sequences) -> Ints:
    """The first observed state of each sequence that has one, `(sequences,)`."""
    seen = np.append(np.flatnonzero(sequences.codes >= 0), len(sequences.codes))
    earliest = seen[np.searchsorted(seen, sequences.bounds[:-1])]
    return ints(sequences.codes[earliest[earliest < sequences.bounds[1:]]])


@kernel
def _extremes(keys: Ints) -> tuple[int, int]:
    low, high = 2**63 - 1, -(2**63)
    for t in range(len(keys)):
        low, high = min(low, keys[t]), max(high, keys[t])
    return low, high


@kernel
def _present(keys: Ints, low: int, high: int) -> Array:
    present = np.zeros(high - low + 1, np.bool_)
    absent = len(present)
    for key in keys:
        if not present[key - low]:
            present[key - low] = True
            absent -= 1
            if absent == 0:
                break
    return present


@kernel
def _extended(ending: Ints, codes: Ints, bounds: Ints, size: int) -> Ints:
    keys = np.full(len(codes), MISSING, np.int64)
    for k in range(len(bounds) - 1):
        for t in range(bounds[k] + 1, bounds[k + 1]):
            if ending[t - 1] >= 0 and codes[t] >= 0:
                keys[t] = ending[t - 1] * size + codes[t]
    return keys


@kernel
def _tally(
    row: Ints, codes: Ints, bounds: Ints, skip: int, weights: Floats | None, tables: Floats
) -> None:
    at = np.uint64
    turns = at(len(tables) - 1)
    for k in range(len(bounds) - 1):
        for t in range(at(bounds[k] + skip), at(bounds[k + 1])):
            origin, end = row[t - at(t > 0)], codes[t]
            if origin | end >= 0:
                weight = 1.0 if weights is None else weights[np.int64(t) - 1]
                tables[t & turns, at(origin), at(end)] += weight

"""A test of a count table, and the choice of how to draw its data again under the null."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, ints, normalized
from xlmarkov.core.chains import hypotheses
from xlmarkov.core.chains.counting import Counts, Sequences
from xlmarkov.core.chains.hypotheses import Modelled, Pooled, QuasiIndependent, batch_of
from xlmarkov.core.chains.paths import paths_behind
from xlmarkov.core.chains.redealing import Deals, Deck, Draws, Trades, Walks
from xlmarkov.core.chains.resampling import RowTotals, Shuffles, Stretches
from xlmarkov.core.chains.significance import Scheme, salted

MOST_MOVES = 10_000_000  # That can be drawn one by one.
MOST_CELLS = 1_000_000  # That can be drawn one by one.
_FEW_MOVES = 20_000
_SMALL_TABLE = 18
_LISTED_CELLS = 4_000_000
_SLOW_FIT = 100_000


@dataclass(frozen=True)
class Comparison:
    """Counts, and the null that they are compared with."""

    counts: Counts
    null: Pooled | QuasiIndependent | Modelled
    within: Modelled | None = None
    """The larger model, if it is not the free chain."""
    signed: Callable[[Counts], Floats] | None = None
    """The statistic of a one-sided test."""
    sequences: Sequences | None = None
    groups: Ints | None = None
    """Each step's group, if the first column of the histories is a group."""

    @cached_property
    def expected(self) -> Floats:
        return np.asarray(self.null.expected(batch_of(self.counts))[0])

    @cached_property
    def df(self) -> int:
        return self.null.df(self.counts) - (self.within.df(self.counts) if self.within else 0)

    @cached_property
    def moves(self) -> float:
        return float(self.counts.table.sum())

    def observed(self) -> Floats:
        return np.asarray(self.statistics(batch_of(self.counts), self.expected[None])[0])

    def statistics(self, batch: Counts, expected: Floats) -> Floats:
        fitted = batch.table if self.within is None else self.within.expected(batch)
        found = hypotheses.statistics(batch.table, fitted, expected)
        return np.column_stack([found, self.signed(batch)]) if self.signed else found

    def is_asymptotic(self) -> bool:
        if self.moves < self.df:
            return False
        rows = self.null.informative(self.counts) if isinstance(self.null, Pooled) else slice(None)
        return hypotheses.is_asymptotic(self.expected[rows], self.df)

    def salted(self, seed: int) -> int:
        table = self.counts.table
        return salted(
            seed, np.concatenate([table.sum(axis=0), table.sum(axis=1), table.max(axis=1)])
        )


@dataclass(frozen=True)
class Tables:
    """Whole tables are drawn, and the null is fitted again to each."""

    test: Comparison
    design: RowTotals | Shuffles | Stretches
    laws: Floats

    @property
    def work(self) -> float:
        null, within = self.test.null, self.test.within
        return self.design.work + null.work + (within.work if within else 0)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        batches = self.design.tables(self.laws, replicates, rng)
        return np.vstack([self.test.statistics(b, self.test.null.expected(b)) for b in batches])


@dataclass(frozen=True)
class Raised:
    """A scheme whose statistics are all raised by a margin of safety."""

    scheme: Scheme
    margin: float

    @property
    def work(self) -> float:
        return self.scheme.work

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        return self.scheme.statistics(replicates, rng) + self.margin


def schemes_for(test: Comparison, stacked: bool, seed: int) -> list[Scheme]:
    """The ways in which the data may have arisen.

    A count table does not say whether its row totals were fixed, or came from a few long paths.
    That matters to a test of `stacked` tables or of a model, so both are tried.
    """
    counts, found = test.counts, [_scheme(test, seed)]
    matters = stacked or (isinstance(test.null, Modelled) and counts.order == 1)
    if test.sequences is None and matters and _follows_paths(test):
        _require_few_moves(test)
        tables = counts.table.reshape(-1, counts.size, counts.size)
        paths = paths_behind(tables, np.random.default_rng(seed))
        groups = np.repeat(np.arange(len(tables)), np.diff(paths.bounds)) if stacked else None
        if paths.moves().any():
            scheme = _scheme(replace(test, sequences=paths, groups=groups), seed)
            several = _stretch_count(paths) > len(tables) and not test.within
            found.append(Raised(scheme, _hidden_paths_margin(test)) if several else scheme)
    return found


def _stretch_count(sequences: Sequences) -> int:
    """How many unbroken runs of moves there are."""
    return int(np.count_nonzero(np.diff(sequences.moves(), prepend=False))) // 2


def _hidden_paths_margin(test: Comparison) -> float:
    """How much higher G2 may be if many more paths lie behind the tables than they show.

    Paths that end where others begin leave no trace. It matters as far as rows are short and
    their next states are foreseeable. The factor bounds what simulated panels gave.
    """
    expected = test.expected
    foreseeable = (expected.max(axis=1).sum() - expected.sum(axis=0).max()) / test.moves
    return 0.45 * float(foreseeable) * hypotheses.stopping_bias(expected)[0]


def _scheme(test: Comparison, seed: int) -> Scheme:
    match test.null:
        case Pooled() as null:
            return _pooled(test, null)
        case QuasiIndependent() as null:
            # Trades keep the margins, which matters less as the cells fill.
            cells = null.allowed.size
            filled = 5 * cells if cells <= _SMALL_TABLE else max(_FEW_MOVES, 20 * cells)
            if test.moves > filled and _has_few_cells(test):
                return _row_by_row(test)
            _require_few_moves(test)
            return Trades.of(test.counts, test.expected, null.allowed, seed)
        case Modelled() as null:
            return _modelled(test, null)


def _pooled(test: Comparison, null: Pooled) -> Scheme:
    counts, sequences = test.counts, test.sequences
    # A fitted null varies less than the truth, by an amount that adds up over its parameters, so
    # it is drawn from only when they are few. There it spares the test a coarse set of p-values.
    if counts.table.size <= _SMALL_TABLE and not null.thinly_estimated(counts):
        if sequences is None or test.moves > _FEW_MOVES:
            return _row_by_row(test)
        if test.groups is None or test.groups.min() >= 0:
            fitted = Counts(counts.histories, test.expected).collapsed(null.order)
            order = counts.order - (test.groups is not None)
            design = Stretches.of(sequences, order, fitted.histories, test.groups)
            return Tables(test, design, normalized(fitted.table))
    if null.chosen is not None:
        rows = null.informative(counts)
        test = replace(test, counts=Counts(counts.histories[rows], counts.table[rows]))
    elif sequences and _follows_paths(test) and (walks := _walks(test, null, sequences)):
        return walks
    pools = null.pools(test.counts)
    by_cell = Shuffles(test.counts, pools)
    if test.signed or (by_cell.work < test.moves and _has_few_cells(test)):
        return Tables(test, by_cell, test.expected)
    _require_few_moves(test, in_turn=True)
    return Deals(Deck.of(test.counts, pools))


def _walks(test: Comparison, null: Pooled, sequences: Sequences) -> Walks | None:
    counts = test.counts
    if test.groups is not None:
        _require_few_moves(test)
        return Walks.of_groups(counts, sequences, test.groups)
    if counts.order == null.order + 1 and test.moves * counts.order <= MOST_MOVES / 4:
        # Walks of several paths would change the row totals, which dealing keeps.
        return Walks.of_one_path(counts, sequences) if _stretch_count(sequences) == 1 else None
    return None


def _modelled(test: Comparison, null: Modelled) -> Scheme:
    counts, size = test.counts, test.counts.size
    if null.fit and not test.within and null.work > _SLOW_FIT and null.fit.rank**2 < test.df / 10:
        # Fitting so few parameters would lower G2 but little, and leaving it out errs safely.
        null = Modelled(null.histories, null.matrix)
    sequences = test.sequences if test.sequences and _follows_paths(test) else None
    histories, laws = counts.histories, null.matrix
    every = size**counts.order  # A simulated path can reach histories that the data did not.
    if sequences and len(histories) < every and null.laws and every * size <= _LISTED_CELLS:
        histories = np.indices((size,) * counts.order).reshape(counts.order, -1).T
        laws = null.laws(histories)
    if len(histories) < every or not counts.order:
        sequences, histories, laws = None, counts.histories, null.matrix
    if sequences is None:
        by_row = _row_by_row(test)
        if null.fit or test.within or (by_row.work < 2 * test.moves and _has_few_cells(test)):
            return by_row
        _require_few_moves(test)
        totals = ints(np.ceil(counts.table.sum(axis=1)))
        return Draws.of(laws, np.flatnonzero(totals), totals[totals > 0], chained=False)
    _require_few_moves(test)
    left = counts.table.sum(axis=1) > 0
    if null.fit or test.within:
        histories, laws = counts.histories, np.where(left[:, None], null.matrix, np.nan)
        return Tables(test, Stretches.of(sequences, counts.order, histories), normalized(laws))
    if counts.order == 1:
        # Records that stop on absorption spend none of their length in the absorbing state.
        laws = np.where((~left & (laws.diagonal() == 1))[:, None], np.nan, laws)
    design = Stretches.of(sequences, counts.order, histories)
    return Draws.of(laws, design.starts, design.lengths, chained=True)


def _follows_paths(test: Comparison) -> bool:
    """Whether it matters, or costs little to respect, that row totals are outcomes of the chain."""
    if test.moves <= _FEW_MOVES:
        return True
    bias, variance = hypotheses.stopping_bias(test.expected)
    return bias > 0.1 * math.sqrt(min(variance, test.df))


def _row_by_row(test: Comparison) -> Tables:
    return Tables(test, RowTotals(test.counts), normalized(test.expected))


def _has_few_cells(test: Comparison) -> bool:
    return test.counts.table.size <= MOST_CELLS


def _require_few_moves(test: Comparison, in_turn: bool = False) -> None:
    """Unless rows are taken in turn, each move in a large table misses the processor's cache."""
    most = MOST_MOVES if in_turn or _has_few_cells(test) else MOST_MOVES // 5
    remedy = "Its p-value has to be simulated: merge rare states, or test a part of the data."
    limits.require("data", test.moves, most, "moves in a sparse table", remedy)

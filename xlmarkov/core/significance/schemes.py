"""The choice of how to draw a test's data again under the null, and the p-values that result."""

import math
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, ints, normalized
from xlmarkov.core.chains.counting import Counts, Sequences
from xlmarkov.core.chains.resampling import FixedMargins, ParametricBootstrap, ProductMultinomial
from xlmarkov.core.significance import chi_square
from xlmarkov.core.significance.exact_paths import EulerianScheme
from xlmarkov.core.significance.likelihood_ratio import LikelihoodRatioTest
from xlmarkov.core.significance.monte_carlo import G2, Scheme, Significance, replicate, significance
from xlmarkov.core.significance.nulls import EqualRows, ParametricNull, QuasiIndependence
from xlmarkov.core.significance.paths import paths_from_counts
from xlmarkov.core.significance.permutation import PermutationScheme, PooledMoves
from xlmarkov.core.significance.simple_null import SimpleNullScheme
from xlmarkov.core.significance.swaps import SwapScheme
from xlmarkov.errors import About, CoreError

MOST_MOVES = 10_000_000  # That can be drawn one by one.
MOST_CELLS = 1_000_000  # That can be drawn one by one.
_FEW_MOVES = 20_000
_SMALL_TABLE = 18
_LISTED_CELLS = 4_000_000
_SLOW_FIT = 100_000


@dataclass(frozen=True)
class RefittingScheme(Scheme):
    """Whole tables are drawn, and the null is fitted again to each."""

    test: LikelihoodRatioTest
    design: ProductMultinomial | FixedMargins | ParametricBootstrap
    laws: Floats

    @property
    def work(self) -> float:
        null, within = self.test.null, self.test.within
        return self.design.work + null.work + (within.work if within else 0)

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        batches = self.design.tables(self.laws, replicates, rng)
        return np.vstack([self.test.statistics(b, self.test.null.expected(b)) for b in batches])


@dataclass(frozen=True)
class ConservativeScheme(Scheme):
    """A scheme whose statistics are all raised by a margin of safety."""

    scheme: Scheme
    margin: float

    @property
    def work(self) -> float:
        return self.scheme.work

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        return self.scheme.statistics(replicates, rng) + self.margin


def significance_of(
    test: LikelihoodRatioTest, replicates: int | None, seed: int, stacked: bool = False
) -> Significance:
    """The p-values: by Monte Carlo if the chi-square law is in doubt, or `replicates` are asked."""
    statistics = test.observed()
    if test.df <= 0 and statistics[G2] < np.inf:
        raise CoreError(
            About.DATA,
            "the test has no degrees of freedom, because the null can match these counts "
            "exactly. It needs more varied data, or a simpler null.",
        )
    needed = not test.is_asymptotic()
    if statistics[G2] == np.inf or not (needed or replicates):
        return significance(statistics, test.df)
    if replicates and test.sequences:  # At worst, they are drawn again move by move.
        limits.require_work(About.EFFORT, replicates * test.moves)
    seed = test.salted(seed)
    schemes = schemes_for(test, stacked, seed)
    drawn = [replicate(scheme, statistics, replicates, seed, needed) for scheme in schemes]
    return significance(statistics, test.df, drawn)


def schemes_for(test: LikelihoodRatioTest, stacked: bool, seed: int) -> list[Scheme]:
    """The ways in which the data may have arisen.

    A count table does not say whether its row totals were fixed, or came from a few long paths.
    That matters to a test of `stacked` tables or of a model, so both are tried.
    """
    counts, found = test.counts, [_scheme(test, seed)]
    matters = stacked or (isinstance(test.null, ParametricNull) and counts.order == 1)
    if test.sequences is None and matters and _follows_paths(test):
        _require_few_moves(test)
        tables = counts.table.reshape(-1, counts.size, counts.size)
        paths = paths_from_counts(tables, np.random.default_rng(seed))
        groups = np.repeat(np.arange(len(tables)), np.diff(paths.bounds)) if stacked else None
        if paths.moves().any():
            scheme = _scheme(replace(test, sequences=paths, groups=groups), seed)
            several = _stretch_count(paths) > len(tables) and not test.within
            found.append(
                ConservativeScheme(scheme, _hidden_paths_margin(test)) if several else scheme
            )
    return found


def _stretch_count(sequences: Sequences) -> int:
    """How many unbroken runs of moves there are."""
    return int(np.count_nonzero(np.diff(sequences.moves(), prepend=False))) // 2


def _hidden_paths_margin(test: LikelihoodRatioTest) -> float:
    """How much higher G2 may be if many more paths lie behind the tables than they show.

    Paths that end where others begin leave no trace. It matters as far as rows are short and
    their next states are foreseeable. The factor bounds what simulated panels gave.
    """
    expected = test.expected
    foreseeable = (expected.max(axis=1).sum() - expected.sum(axis=0).max()) / test.moves
    return 0.45 * float(foreseeable) * chi_square.stopping_bias(expected).bias


def _scheme(test: LikelihoodRatioTest, seed: int) -> Scheme:
    match test.null:
        case EqualRows() as null:
            return _pooled(test, null)
        case QuasiIndependence() as null:
            # Swaps keep the margins, which matters less as the cells fill.
            cells = null.allowed.size
            filled = 5 * cells if cells <= _SMALL_TABLE else max(_FEW_MOVES, 20 * cells)
            if test.moves > filled and _has_few_cells(test):
                return _row_by_row(test)
            _require_few_moves(test)
            return SwapScheme.of(test.counts, test.expected, null.allowed, seed)
        case ParametricNull() as null:
            return _modelled(test, null)


def _pooled(test: LikelihoodRatioTest, null: EqualRows) -> Scheme:
    counts, sequences = test.counts, test.sequences
    # A fitted null varies less than the truth, by an amount that adds up over its parameters, so
    # it is drawn from only when they are few. There it spares the test a coarse set of p-values.
    if counts.table.size <= _SMALL_TABLE and not null.thinly_estimated(counts):
        if sequences is None or test.moves > _FEW_MOVES:
            return _row_by_row(test)
        if test.groups is None or test.groups.min() >= 0:
            fitted = Counts(counts.histories, test.expected).collapsed(null.order)
            order = counts.order - (test.groups is not None)
            design = ParametricBootstrap.of(sequences, order, fitted.histories, test.groups)
            return RefittingScheme(test, design, normalized(fitted.table))
    if null.chosen is not None:
        rows = null.informative(counts)
        test = replace(test, counts=Counts(counts.histories[rows], counts.table[rows]))
    elif sequences and _follows_paths(test) and (walks := _walks(test, null, sequences)):
        return walks
    pools = null.pools(test.counts)
    by_cell = FixedMargins(test.counts, pools)
    if test.signed or (by_cell.work < test.moves and _has_few_cells(test)):
        return RefittingScheme(test, by_cell, test.expected)
    _require_few_moves(test, in_turn=True)
    return PermutationScheme(PooledMoves.of(test.counts, pools))


def _walks(
    test: LikelihoodRatioTest, null: EqualRows, sequences: Sequences
) -> EulerianScheme | None:
    counts = test.counts
    if test.groups is not None:
        _require_few_moves(test)
        return EulerianScheme.of_groups(counts, sequences, test.groups)
    if counts.order == null.order + 1 and test.moves * counts.order <= MOST_MOVES / 4:
        # Walking several paths would change the row totals, which a permutation keeps.
        return (
            EulerianScheme.of_one_path(counts, sequences)
            if _stretch_count(sequences) == 1
            else None
        )
    return None


def _modelled(test: LikelihoodRatioTest, null: ParametricNull) -> Scheme:
    counts, size = test.counts, test.counts.size
    if null.fit and not test.within and null.work > _SLOW_FIT and null.fit.rank**2 < test.df / 10:
        # Fitting so few parameters would lower G2 but little, and leaving it out errs safely.
        null = ParametricNull(null.histories, null.matrix)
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
        return SimpleNullScheme.of(laws, np.flatnonzero(totals), totals[totals > 0], chained=False)
    _require_few_moves(test)
    left = counts.table.sum(axis=1) > 0
    if null.fit or test.within:
        histories, laws = counts.histories, np.where(left[:, None], null.matrix, np.nan)
        return RefittingScheme(
            test, ParametricBootstrap.of(sequences, counts.order, histories), normalized(laws)
        )
    if counts.order == 1:
        # Records that stop on absorption spend none of their length in the absorbing state.
        laws = np.where((~left & (laws.diagonal() == 1))[:, None], np.nan, laws)
    design = ParametricBootstrap.of(sequences, counts.order, histories)
    return SimpleNullScheme.of(laws, design.starts, design.lengths, chained=True)


def _follows_paths(test: LikelihoodRatioTest) -> bool:
    """Whether it matters, or costs little to respect, that row totals are outcomes of the chain."""
    if test.moves <= _FEW_MOVES:
        return True
    bias, variance = chi_square.stopping_bias(test.expected)
    return bias > 0.1 * math.sqrt(min(variance, test.df))


def _row_by_row(test: LikelihoodRatioTest) -> RefittingScheme:
    return RefittingScheme(test, ProductMultinomial(test.counts), normalized(test.expected))


def _has_few_cells(test: LikelihoodRatioTest) -> bool:
    return test.counts.table.size <= MOST_CELLS


def _require_few_moves(test: LikelihoodRatioTest, in_turn: bool = False) -> None:
    """Unless rows are taken in turn, each move in a large table misses the processor's cache."""
    most = MOST_MOVES if in_turn or _has_few_cells(test) else MOST_MOVES // 5
    remedy = "Its p-value has to be simulated: merge rare states, or test a part of the data."
    limits.require(About.DATA, test.moves, most, "moves in a sparse table", remedy)

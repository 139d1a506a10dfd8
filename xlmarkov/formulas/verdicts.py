"""Turns a null hypothesis into the report that every test gives."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, Ints, normalized
from xlmarkov.core.chains import hypotheses
from xlmarkov.core.chains.counting import Counts
from xlmarkov.core.chains.hypotheses import Modelled, Null, Pooled, QuasiIndependent, batch_of
from xlmarkov.core.chains.resampling import RowTotals, Shuffles, Stretches
from xlmarkov.core.inference import chi_square_tail
from xlmarkov.core.parallel import shares, spread
from xlmarkov.errors import InputError

CATEGORY = "Tests and order"

Replicates: TypeAlias = Annotated[
    int | None,
    "How many data sets to simulate for p_simulated; 0 for none. "
    "Default: up to 9,999 when expected counts are small.",
    Bounds(0, 10_000_000),
]
Show: TypeAlias = Annotated[
    Literal["report", "expected", "residuals"],
    '"report", or the "expected" counts, or Pearson\'s "residuals".',
]
Design: TypeAlias = RowTotals | Shuffles | Stretches
_MOST_DEALT = 20_000  # A larger count table is quicker to draw row by row.
_UNASKED_WORK = 3e7  # About half a second.


def replicates_for(asked: int | None, sparse: bool, work: float) -> int:
    if asked is not None:
        limits.require_work("replicates", 20 * asked * work)
        return asked
    affordable = [count for count in (9999, 999) if count * work <= _UNASKED_WORK]
    return [*affordable, 199][0] if sparse and work < _UNASKED_WORK else 0


def verdict(
    statistics: Floats,
    df: int,
    n: float,
    null: str,
    notes: list[str],
    sparse: bool,
    simulated: Floats,
    **more: Any,
) -> Table:
    """The report. `simulated` holds G2 for each simulated data set."""
    ratio, pearson = statistics
    p_simulated = hypotheses.simulated_p(simulated, ratio) if len(simulated) else np.nan
    if sparse:
        advice = "trust p_simulated" if len(simulated) else "set replicates for a simulated p-value"
        notes = [*notes, f"expected counts are small: {advice}"]
    if len(simulated):
        notes = [*notes, f"{len(simulated):,} replicates"]
    return results.report(
        G2=ratio,
        X2=pearson,
        df=df,
        p_G2=chi_square_tail(ratio, df),
        p_X2=chi_square_tail(pearson, df),
        p_simulated=0.0 if ratio == np.inf else p_simulated,
        n=n,
        null=null[:255],
        note="; ".join(filter(None, notes))[:255],
        **more,
    )


def shown_counts(counts: Floats, expected: Floats, show: str) -> Floats:
    return expected if show == "expected" else (counts - expected) / np.sqrt(expected)


@dataclass(frozen=True)
class Test:
    given: ChainData
    counts: Counts
    null: Null
    words: str
    note: str = ""
    within: Modelled | None = None
    """The larger model, if it is not the free chain."""
    rows: Ints | None = None
    """The rows of the counts that take part, if not all do."""
    groups: Ints | None = None
    """Each step's group, if the first column of the histories is a group."""

    @property
    def expected(self) -> Floats:
        return np.asarray(self.null.expected(batch_of(self.counts))[0])

    def table(self, show: str) -> Table:
        rows = slice(None) if self.rows is None else self.rows
        values = shown_counts(self.counts.table, self.expected, show)[rows]
        states = self.given.states
        labels = states.paths(self.counts.histories[rows])
        return results.matrix(values, states, self.given.bare, labels, self.given.note)

    def _statistics(self, batch: Counts) -> Floats:
        fitted = batch.table if self.within is None else self.within.expected(batch)
        return hypotheses.statistics(batch.table, fitted, self.null.expected(batch))

    def report(
        self, replicates: int | None, seed: int, signed: Callable[[Counts], Floats] | None = None
    ) -> Table:
        statistics = self._statistics(batch_of(self.counts))[0]
        df = self.null.df(self.counts) - (self.within.df(self.counts) if self.within else 0)
        if df <= 0 and statistics[0] < np.inf:
            raise InputError(
                "data: the test has no degrees of freedom, because the null can match these counts "
                "exactly. It needs more varied data, or a simpler null."
            )
        rows, expected = slice(None) if self.rows is None else self.rows, self.expected
        possible = bool(statistics[0] < np.inf)
        sparse = possible and hypotheses.too_sparse(expected[rows])
        ratios, roots = [np.empty(0)], [np.empty(0)]
        if possible and (replicates or (sparse and replicates is None)):
            design, laws = self._design(expected)
            refits = self.null.work + (self.within.work if self.within else 0)
            count = replicates_for(replicates, sparse, design.work + refits)
            for lot in spread(partial(self._simulated, design, laws, signed), shares(count, seed)):
                ratios += lot[0]
                roots += lot[1]
        more = {}
        if signed:
            root, simulated = float(signed(batch_of(self.counts))[0]), np.concatenate(roots)
            more["p_one_sided"] = 0.5 * math.erfc(root / math.sqrt(2))
            if len(simulated):
                more["p_one_sided_simulated"] = hypotheses.simulated_p(simulated, root)
        n, notes = float(self.counts.table[rows].sum()), [self.note, self.given.note]
        return verdict(statistics, df, n, self.words, notes, sparse, np.concatenate(ratios), **more)

    def _simulated(
        self,
        design: Design,
        laws: Floats,
        signed: Callable[[Counts], Floats] | None,
        lot: tuple[int, np.random.Generator],
    ) -> tuple[list[Floats], list[Floats]]:
        """G2, and the signed root if there is one, for a lot of simulated data sets."""
        ratios, roots = [], []
        for batch in design.tables(laws, *lot):
            progress.report(0.0)
            ratios.append(self._statistics(batch)[:, 0])
            roots += [signed(batch)] if signed else []
        return ratios, roots

    def _design(self, expected: Floats) -> tuple[Design, Floats]:
        """How to draw new data, and the laws to draw them from."""
        order = self.counts.order - (self.groups is not None)
        observed, table = self.given.observed, self.counts.table
        dealable = observed or (table.sum() <= _MOST_DEALT and not (table % 1).any())
        if isinstance(self.null, Pooled) and dealable and self.null.thinly_estimated(self.counts):
            return Shuffles(self.counts, self.null.pools(self.counts)), expected
        if isinstance(self.null, QuasiIndependent) and dealable and table.sum() < 5 * table.size:
            return Shuffles(
                self.counts, np.zeros(len(table), np.int64), self.null.allowed
            ), expected
        if observed is None or not Stretches.can_number(self.counts.size, order):
            return RowTotals(self.counts), normalized(expected)
        null = Counts(self.counts.histories, expected)
        if isinstance(self.null, Pooled):
            null = null.collapsed(self.null.order)
        laws = normalized(null.table)
        return Stretches.of(observed.sequences, order, null.histories, self.groups), laws

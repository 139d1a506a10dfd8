"""A test of a count table against a null hypothesis."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains.counting import Counts, Sequences
from xlmarkov.core.significance import chi_square
from xlmarkov.core.significance.monte_carlo import salted
from xlmarkov.core.significance.nulls import EqualRows, ParametricNull, QuasiIndependence, batch_of


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """Counts, and the null that they are compared with."""

    counts: Counts
    null: EqualRows | QuasiIndependence | ParametricNull
    within: ParametricNull | None = None
    """The larger model, if it is not the free chain."""
    signed: Callable[[Counts], Floats] | None = None
    """The statistic of a one-sided test."""
    sequences: Sequences | None = None
    groups: Ints | None = None
    """Each step's group, if the first column of the histories is a group."""

    @cached_property
    def expected(self) -> Floats:
        """The counts that the fitted null expects, `(histories, states)`."""
        return np.asarray(self.null.expected(batch_of(self.counts))[0])

    @cached_property
    def df(self) -> int:
        """The degrees of freedom."""
        return self.null.df(self.counts) - (self.within.df(self.counts) if self.within else 0)

    @cached_property
    def moves(self) -> float:
        """The number of moves observed."""
        return float(self.counts.table.sum())

    def observed(self) -> Floats:
        """The data's `(statistics,)`: G2, X2, and the signed root if the test is one-sided."""
        return np.asarray(self.statistics(batch_of(self.counts), self.expected[None])[0])

    def statistics(self, batch: Counts, expected: Floats) -> Floats:
        """`(tables, statistics)`, for a batch that expects `(tables, histories, states)`."""
        fitted = batch.table if self.within is None else self.within.expected(batch)
        found = chi_square.g2_and_x2(batch.table, fitted, expected)
        return np.column_stack([found, self.signed(batch)]) if self.signed else found

    def is_asymptotic(self) -> bool:
        """Whether the chi-square law can be trusted without simulation."""
        if self.moves < self.df:
            return False
        rows = (
            self.null.informative(self.counts) if isinstance(self.null, EqualRows) else slice(None)
        )
        return chi_square.is_asymptotic(self.expected[rows], self.df)

    def salted(self, seed: int) -> int:
        """The seed, varied by the margins of the counts."""
        table = self.counts.table
        return salted(
            seed, np.concatenate([table.sum(axis=0), table.sum(axis=1), table.max(axis=1)])
        )

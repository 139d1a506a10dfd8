"""Null hypotheses about a count table: their expected counts and degrees of freedom.

Every `expected` takes a batch of tables along a leading axis, so that the data and the simulated
tables are scored by the same code.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, Ints, floats, ints
from xlmarkov.core.chains.counting import Counts, find_rows, pooled
from xlmarkov.core.chains.graph import distances
from xlmarkov.core.chains.parametric import Fit
from xlmarkov.core.compiling import kernel


class Null(Protocol):
    @property
    def work(self) -> float:
        """The cost of fitting one table, in simulated moves."""

    def expected(self, batch: Counts) -> Floats: ...

    def df(self, counts: Counts) -> int: ...


@dataclass(frozen=True)
class Pooled:
    """Rows that share their last `order` states are equal; or just the `chosen` rows are."""

    order: int
    chosen: Ints | None = None
    work = 0.0

    def pools(self, counts: Counts) -> Ints:
        if self.chosen is None:
            return counts.suffixes(self.order)[1]
        listed = find_rows(self.chosen, counts.histories) >= 0
        return ints(np.where(listed, 0, np.arange(1, len(listed) + 1)))

    def expected(self, batch: Counts) -> Floats:
        pools = self.pools(batch)
        return _pooled_expectation(batch.table, pools, int(pools.max()) + 1)

    def thinly_estimated(self, counts: Counts) -> bool:
        """Whether some probability that rows share rests on fewer than five moves."""
        pools = self.pools(counts)
        shared = np.bincount(pools, counts.table.any(axis=1)) > 1
        return bool((pooled(counts.table, pools, len(shared))[shared] < 5).any())

    def df(self, counts: Counts) -> int:
        pools = self.pools(counts)
        rows = np.bincount(pools, counts.table.any(axis=1))
        columns = (pooled(counts.table, pools, len(rows)) > 0).sum(axis=1)
        return int(np.maximum(rows - 1, 0) @ np.maximum(columns - 1, 0))


@dataclass(frozen=True)
class Structured:
    """A null with a row for each of `histories`. Simulated tables may have fewer rows."""

    histories: Ints

    def expected(self, batch: Counts) -> Floats:
        row = find_rows(self.histories, batch.histories)
        tables = np.zeros((len(batch.table), len(self.histories), batch.size))
        tables[:, row] = batch.table
        return floats(self._expected(tables)[:, row])

    def _expected(self, tables: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class QuasiIndependent(Structured):
    allowed: Flags

    @property
    def work(self) -> float:
        return 8.0 * self.allowed.size

    def _expected(self, tables: Floats) -> Floats:
        return _scaled_to_margins(tables, floats(self.allowed))

    def support(self, counts: Counts) -> Flags:
        """The cells that can be filled without changing any row or column total."""
        return _fillable(counts.table, floats(self.allowed)) > 0

    def df(self, counts: Counts) -> int:
        support = scipy.sparse.csr_array(self.support(counts))
        links = scipy.sparse.block_array([[None, support], [support.T, None]])
        components = scipy.sparse.csgraph.connected_components(links)[0]
        return int(support.nnz - sum(support.shape) + components)


@dataclass(frozen=True)
class Modelled(Structured):
    """A given matrix, or a template that is fitted again to each table."""

    matrix: Floats
    fit: Fit | None = None

    def _expected(self, tables: Floats) -> Floats:
        laws = self.matrix if self.fit is None else self.fit.refitted(tables)
        return np.asarray(np.nan_to_num(tables.sum(axis=2, keepdims=True) * laws))

    @property
    def work(self) -> float:
        if self.fit is None:
            return 0.0
        template = self.fit.template
        return 3000 + 5.0 * len(template.program.operations) * template.parameters**2

    def df(self, counts: Counts) -> int:
        possible = (self.matrix > 0) | (self.fit.template.varying if self.fit else False)
        return int((possible[counts.table.any(axis=1)].sum(axis=1) - 1).sum()) - (
            self.fit.rank if self.fit else 0
        )


def batch_of(counts: Counts) -> Counts:
    return Counts(counts.histories, counts.table[None])


@kernel
def statistics(counts: Floats, fitted: Floats, expected: Floats) -> Floats:
    """G2 and X2 (columns) of each table, for `fitted` against `expected` counts."""
    result = np.zeros((len(counts), 2))
    for k in range(len(counts)):
        ratio = pearson = 0.0
        for i in range(counts.shape[1]):
            for j in range(counts.shape[2]):
                gap = fitted[k, i, j] - expected[k, i, j]
                if counts[k, i, j] > 0:
                    ratio += 2 * counts[k, i, j] * math.log1p(gap / expected[k, i, j])
                if expected[k, i, j] > 0 or counts[k, i, j] > 0:
                    pearson += gap * gap / expected[k, i, j]
        result[k, 0], result[k, 1] = max(ratio, 0.0), pearson
    return result


def signed_roots(batch: Counts, two_rows: Ints, state: int) -> Floats:
    """The root of G2 for one next state against the rest; positive if the first row favours it."""
    row = find_rows(batch.histories, two_rows)
    rows = batch.table[:, row] * (row >= 0)[:, None]
    tables = np.stack([rows[:, :, state], rows.sum(axis=2) - rows[:, :, state]], axis=2)
    tables = floats(tables)
    expected = _pooled_expectation(tables, np.zeros(2, np.int64), 1)
    sign = np.sign(tables[:, 0, 0] - expected[:, 0, 0])
    return np.asarray(sign * np.sqrt(statistics(tables, tables, expected)[:, 0]))


def too_sparse(expected: Floats) -> bool:
    """Cochran's rule: an expected count below 1, or over a fifth of them below 5."""
    cells = expected[expected > 0]
    return bool(len(cells) and (cells.min() < 1 or (cells < 5).mean() > 0.2))


def simulated_p(simulated: Floats, observed: float) -> float:
    """Ties count as exceeding."""
    slack = 1e-7 * max(1.0, abs(observed))
    return (1 + int(np.count_nonzero(simulated >= observed - slack))) / (len(simulated) + 1)


@kernel
def _pooled_expectation(tables: Floats, pools: Ints, count: int) -> Floats:
    expected = np.zeros(tables.shape)
    rows, size = tables.shape[1:]
    for k in range(len(tables)):
        columns, row_totals, totals = np.zeros((count, size)), np.zeros(rows), np.zeros(count)
        for i in range(rows):
            for j in range(size):
                columns[pools[i], j] += tables[k, i, j]
                row_totals[i] += tables[k, i, j]
            totals[pools[i]] += row_totals[i]
        for i in range(rows):
            if row_totals[i] > 0:
                share = row_totals[i] / totals[pools[i]]
                for j in range(size):
                    expected[k, i, j] = share * columns[pools[i], j]
    return expected


@kernel
def _fillable(table: Floats, allowed: Floats) -> Floats:
    """An empty cell can be filled if a cycle through it takes only from cells with counts."""
    rows, size = table.shape
    links, result = np.zeros((rows + size, rows + size)), np.zeros((rows, size))
    for i in range(rows):
        for j in range(size):
            links[i, rows + j], links[rows + j, i] = allowed[i, j], table[i, j]
    for j in range(size):
        reached = distances(links, np.arange(rows + size) == rows + j, False)
        for i in range(rows):
            result[i, j] = allowed[i, j] * (reached[i] >= 0)
    return result


@kernel
def _scaled_to_margins(tables: Floats, allowed: Floats) -> Floats:
    """Iterative proportional fitting."""
    expected = np.empty(tables.shape)
    rows, size = allowed.shape
    for k in range(len(tables)):
        row_totals, column_totals = tables[k].sum(axis=1), tables[k].sum(axis=0)
        support, by_row, by_column = allowed, np.ones(rows), np.ones(size)
        for sweep in range(100_000):
            if sweep == 100:
                # Slow progress means cells that tend to 0. Removing them restores a fast rate.
                support = _fillable(tables[k], allowed)
            change = 0.0
            for i in range(rows):
                total = 0.0
                for j in range(size):
                    total += support[i, j] * by_column[j]
                change = max(change, abs(total * by_row[i] - row_totals[i]) / (row_totals[i] + 1))
                by_row[i] = row_totals[i] / total if total > 0 else 0.0
            for j in range(size):
                total = 0.0
                for i in range(rows):
                    total += support[i, j] * by_row[i]
                by_column[j] = column_totals[j] / total if total > 0 else 0.0
            if sweep and change < 1e-13:
                break
        for i in range(rows):
            for j in range(size):
                expected[k, i, j] = support[i, j] * by_row[i] * by_column[j]
    return expected

"""Null hypotheses about a count table: their expected counts and degrees of freedom.

Every `expected` takes a batch of tables along a leading axis, so that the data and the simulated
tables are scored by the same code.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.chains.counting import Counts, find_rows, pooled
from xlmarkov.core.chains.parametric import Fit


@dataclass(frozen=True)
class Pooled:
    """Rows that share their last `order` states are equal; or just the `chosen` rows are."""

    order: int
    chosen: Ints | None = None
    work = 0.0
    """The cost of fitting one table, in simulated moves."""

    def pools(self, counts: Counts) -> Ints:
        if self.chosen is None:
            return counts.suffixes(self.order)[1]
        listed = find_rows(self.chosen, counts.histories) >= 0
        return ints(np.where(listed, 0, np.arange(1, len(listed) + 1)))

    def expected(self, batch: Counts) -> Floats:
        pools = self.pools(batch)
        return _pooled_expectation(batch.table, pools, int(pools.max()) + 1)

    def informative(self, counts: Counts) -> Flags:
        """The rows that hold moves, and share their pool with another that does."""
        pools, filled = self.pools(counts), counts.table.any(axis=1)
        return np.asarray(filled & (np.bincount(pools, filled) > 1)[pools])

    def thinly_estimated(self, counts: Counts) -> bool:
        """Whether some probability that rows share rests on fewer than five moves."""
        pools = self.pools(counts)
        columns = pooled(counts.table, pools, int(pools.max()) + 1)
        return bool((columns[pools[self.informative(counts)]] < 5).any())

    def df(self, counts: Counts) -> int:
        pools = self.pools(counts)
        rows = np.bincount(pools, counts.table.any(axis=1))
        columns = np.count_nonzero(pooled(counts.table, pools, len(rows)), axis=1)
        return int(np.maximum(rows - 1, 0) @ np.maximum(columns - 1, 0))


@dataclass(frozen=True)
class Structured:
    """A null with a row for each of `histories`. Simulated tables may have fewer rows."""

    histories: Ints

    def expected(self, batch: Counts) -> Floats:
        if batch.histories is self.histories:
            return floats(self._expected(batch.table))
        row = find_rows(self.histories, batch.histories)
        tables = np.zeros((len(batch.table), len(self.histories), batch.size))
        tables[:, row] = batch.table
        return floats(self._expected(tables)[:, row])

    def _expected(self, tables: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class QuasiIndependent(Structured):
    allowed: Flags
    """The cells that can be filled without changing any row or column total."""
    components: int

    @classmethod
    def of(cls, counts: Counts, possible: Flags) -> "QuasiIndependent":
        """A cell can be filled if a cycle through it takes only from cells with counts."""
        rows, columns = _components(counts.table > 0, possible)
        components = len(np.union1d(rows, columns))
        return cls(counts.histories, possible & (rows[:, None] == columns), components)

    @property
    def work(self) -> float:
        return 8.0 * self.allowed.size

    def _expected(self, tables: Floats) -> Floats:
        # Only a simulated table can lie on the boundary, where the fit is slow to settle.
        sweeps = 300 if len(tables) > 1 else int(np.clip(2e9 / self.allowed.size, 100, 1e5))
        return _scaled_to_margins(tables, self.allowed, sweeps)

    def df(self, counts: Counts) -> int:
        return int(np.count_nonzero(self.allowed) - sum(self.allowed.shape) + self.components)


@dataclass(frozen=True)
class Modelled(Structured):
    """A given matrix, or a template that is fitted again to each table."""

    matrix: Floats
    fit: Fit | None = None
    laws: Callable[[Ints], Floats] | None = None
    """The rows of a given matrix for any histories."""

    def _expected(self, tables: Floats) -> Floats:
        laws = self.matrix if self.fit is None else self.fit.refitted(tables)
        expected = tables.sum(axis=2, keepdims=True) * laws
        expected[np.isnan(expected)] = 0.0
        return np.asarray(expected)

    @property
    def work(self) -> float:
        if self.fit is None:
            return 0.0
        nodes, parameters = len(self.fit.template.program.operations), self.fit.template.parameters
        return 3000 + 5.0 * nodes * parameters**2 + 2 * self.matrix.size**2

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


def is_asymptotic(expected: Floats, df: int) -> bool:
    """Whether the chi-square law can be trusted unseen.

    Each cell raises the mean of G2 by about 1 / (6 expected), and the sum must be small beside the
    law's standard deviation. So the more cells there are, the more each must expect.
    """
    least, reciprocals = _thinness(floats(expected).ravel())
    return least >= (25 if df == 1 else 10) and reciprocals <= 0.25 * math.sqrt(df)


@kernel
def stopping_bias(expected: Floats) -> tuple[float, float]:
    """Roughly, how far G2 is misjudged by taking row totals as fixed, and its variance.

    In a chain, a row's total depends on its own moves. That counts where few of them fall outside
    its commonest cell, or many fall in cells of their own.
    """
    bias = variance = 0.0
    for row in expected:
        total = most = alone = squares = 0.0
        for count in row:
            total, most = total + count, max(most, count)
            alone, squares = alone + min(count, 1.0), squares + min(count, 1.0) ** 2
        if total > most:
            bias += min(1 / (total - most) + 5 * alone / total, 1.0)
            variance += squares
    return bias, variance


@kernel
def _thinness(expected: Floats) -> tuple[float, float]:
    least, reciprocals = np.inf, 0.0
    for count in expected:
        if count > 0:
            least, reciprocals = min(least, count), reciprocals + 1 / count
    return least, reciprocals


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


def _components(filled: Flags, possible: Flags) -> tuple[Ints, Ints]:
    """The strong component of each row and column, where a row leads to the columns that are
    possible, and a column to the rows that fill it."""
    rows, nodes = len(filled), sum(filled.shape)
    out, back = _columns_of(possible, rows), _columns_of(np.ascontiguousarray(filled.T), 0)
    bounds = np.cumsum(np.concatenate([[0], possible.sum(axis=1), filled.sum(axis=0)]))
    links = (np.ones(bounds[-1]), np.append(out, back), bounds.astype(np.int32))
    graph = scipy.sparse.csr_array(links, shape=(nodes, nodes))
    labels = scipy.sparse.csgraph.connected_components(graph, connection="strong")[1]
    return labels[:rows], labels[rows:]


@kernel
def _columns_of(flags: Flags, offset: int) -> Array:
    columns, found = np.empty(np.count_nonzero(flags), np.int32), 0
    for row in flags:
        for j in range(len(row)):
            if row[j]:
                columns[found], found = j + offset, found + 1
    return columns


@summing_kernel
def _scaled_to_margins(tables: Floats, allowed: Flags, sweeps: int) -> Floats:
    """Iterative proportional fitting."""
    expected = np.empty(tables.shape)
    rows, size = allowed.shape
    for k in range(len(tables)):
        row_totals, column_totals = np.zeros(rows), np.zeros(size)
        for i in range(rows):
            for j in range(size):
                row_totals[i] += tables[k, i, j]
                column_totals[j] += tables[k, i, j]
        by_row, by_column, sums = np.ones(rows), np.ones(size), np.empty(size)
        for sweep in range(sweeps):
            change, sums[:] = 0.0, 0.0
            for i in range(rows):
                total = 0.0
                for j in range(size):
                    total += allowed[i, j] * by_column[j]
                change = max(change, abs(total * by_row[i] - row_totals[i]) / (row_totals[i] + 1))
                by_row[i] = factor = row_totals[i] / total if total > 0 else 0.0
                for j in range(size):
                    sums[j] += allowed[i, j] * factor
            for j in range(size):
                by_column[j] = column_totals[j] / sums[j] if sums[j] > 0 else 0.0
            if sweep and change < 1e-13:
                break
        for i in range(rows):
            for j in range(size):
                expected[k, i, j] = allowed[i, j] * by_row[i] * by_column[j]
    return expected

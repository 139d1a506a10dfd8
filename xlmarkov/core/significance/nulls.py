"""Null hypotheses about a count table: their expected counts and degrees of freedom.

Every `expected` takes a batch of tables along a leading axis, so that the data and the simulated
tables are scored by the same code.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.chains.counting import Counts, find_rows, pooled
from xlmarkov.core.chains.parametric import Fit
from xlmarkov.core.significance.chi_square import g2_and_x2


@dataclass(frozen=True)
class EqualRows:
    """Rows that share their last `order` states are equal; or just the `chosen` rows are."""

    order: int
    chosen: Ints | None = None
    work = 0.0
    """The cost of fitting one table, in simulated moves."""

    def pools(self, counts: Counts) -> Ints:
        """The pool of each row, `(histories,)`. Under the null, the rows of a pool are equal."""
        if self.chosen is None:
            return counts.suffixes(self.order)[1]
        listed = find_rows(self.chosen, counts.histories) >= 0
        return ints(np.where(listed, 0, np.arange(1, len(listed) + 1)))

    def expected(self, batch: Counts) -> Floats:
        """Row total times column share within each pool, `(tables, histories, states)`."""
        pools = self.pools(batch)
        return _pooled_expectation(batch.table, pools, int(pools.max()) + 1)

    def informative(self, counts: Counts) -> Flags:
        """Whether each of the `(histories,)` holds moves, as another in its pool does."""
        pools, filled = self.pools(counts), counts.table.any(axis=1)
        return np.asarray(filled & (np.bincount(pools, filled) > 1)[pools])

    def thinly_estimated(self, counts: Counts) -> bool:
        """Whether some probability that rows share rests on fewer than five moves."""
        pools = self.pools(counts)
        columns = pooled(counts.table, pools, int(pools.max()) + 1)
        return bool((columns[pools[self.informative(counts)]] < 5).any())

    def df(self, counts: Counts) -> int:
        """The degrees of freedom, counting only the rows and columns that hold moves."""
        pools = self.pools(counts)
        rows = np.bincount(pools, counts.table.any(axis=1))
        columns = np.count_nonzero(pooled(counts.table, pools, len(rows)), axis=1)
        return int(np.maximum(rows - 1, 0) @ np.maximum(columns - 1, 0))


@dataclass(frozen=True)
class RowwiseNull:
    """A null with a row for each of `histories`. Simulated tables may have fewer rows."""

    histories: Ints

    def expected(self, batch: Counts) -> Floats:
        """The counts expected once the null is fitted to each, `(tables, histories, states)`."""
        if batch.histories is self.histories:
            return floats(self._expected(batch.table))
        row = find_rows(self.histories, batch.histories)
        tables = np.zeros((len(batch.table), len(self.histories), batch.size))
        tables[:, row] = batch.table
        return floats(self._expected(tables)[:, row])

    def _expected(self, tables: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True)
class QuasiIndependence(RowwiseNull):
    """Independence apart from structural zeros, fitted by iterative proportional fitting."""

    allowed: Flags
    """The cells that can be filled without changing any row or column total."""
    components: int

    @classmethod
    def of(cls, counts: Counts, possible: Flags) -> QuasiIndependence:
        """The null for counts whose `possible` cells are given, `(histories, states)`.

        A cell can be filled if a cycle through it takes only from cells with counts.
        """
        rows, columns = _components(counts.table > 0, possible)
        components = len(np.union1d(rows, columns))
        return cls(counts.histories, possible & (rows[:, None] == columns), components)

    @property
    def work(self) -> float:
        """The cost of fitting one table, in simulated moves."""
        return 8.0 * self.allowed.size

    def _expected(self, tables: Floats) -> Floats:
        # Only a simulated table can lie on the boundary, where the fit is slow to settle.
        sweeps = 300 if len(tables) > 1 else int(np.clip(2e9 / self.allowed.size, 100, 1e5))
        return _scaled_to_margins(tables, self.allowed, sweeps)

    def df(self, counts: Counts) -> int:
        """The allowed cells, less the independent margins."""
        return int(np.count_nonzero(self.allowed) - sum(self.allowed.shape) + self.components)


@dataclass(frozen=True)
class ParametricNull(RowwiseNull):
    """A given `(histories, states)` matrix, or a template that is fitted again to each table."""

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
        """The cost of fitting one table, in simulated moves."""
        if self.fit is None:
            return 0.0
        nodes, parameters = len(self.fit.template.program.operations), self.fit.template.parameters
        return 3000 + 5.0 * nodes * parameters**2 + 2 * self.matrix.size**2

    def df(self, counts: Counts) -> int:
        """The free chances of the rows that hold moves, less the fitted parameters."""
        possible = (self.matrix > 0) | (self.fit.template.varying if self.fit else False)
        return int((possible[counts.table.any(axis=1)].sum(axis=1) - 1).sum()) - (
            self.fit.rank if self.fit else 0
        )

    def nests(self, null: ParametricNull, counts: Counts) -> bool:
        """Whether this model can match the counts that `null` expects."""
        target = Counts(counts.histories, null.expected(batch_of(counts)))
        return bool(g2_and_x2(target.table, target.table, self.expected(target))[0, 0] < 1e-4)


def batch_of(counts: Counts) -> Counts:
    """The counts as a batch of one, `(1, histories, states)`."""
    return Counts(counts.histories, counts.table[None])


def signed_roots(batch: Counts, two_rows: Ints, state: int) -> Floats:
    """The signed root of G2, `(tables,)`, for one next state against the rest.

    It is positive if the first of `two_rows`, `(2, order)`, favours that state.
    """
    row = find_rows(batch.histories, two_rows)
    rows = batch.table[:, row] * (row >= 0)[:, None]
    tables = np.stack([rows[:, :, state], rows.sum(axis=2) - rows[:, :, state]], axis=2)
    tables = floats(tables)
    expected = _pooled_expectation(tables, np.zeros(2, np.int64), 1)
    sign = np.sign(tables[:, 0, 0] - expected[:, 0, 0])
    return np.asarray(sign * np.sqrt(g2_and_x2(tables, tables, expected)[:, 0]))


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

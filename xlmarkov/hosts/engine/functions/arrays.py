"""Matrix functions, which the engine lacks, and corrections to its array functions."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np

from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.hosts.engine.functions.calls import WorksheetFunction, corrects
from xlmarkov.hosts.engine.values import (
    CALC,
    NA,
    NUM,
    OMITTED,
    VALUE,
    Value,
    as_rows,
    first_error,
    given,
    require_plain_order,
    require_size,
    simplest,
    to_logical,
)


def _transposed(rows: Rows) -> Rows:
    return [list(column) for column in zip(*rows)]


@corrects("MMULT", "MINVERSE", "MDETERM")
def _matrix(call: WorksheetFunction, *values: Value) -> Value:
    call.require(len(values) == 1 + (call.name == "MMULT"), f"with {len(values)} arguments")
    tables = list(map(call.library.rows, values))
    cells = [cell for rows in tables for row in rows for cell in row]
    if len(tables[0][0]) != len(tables[-1]) or not all(isinstance(c, float) for c in cells):
        return first_error(cells) or VALUE
    first, last = np.array(tables[0], np.float64), np.array(tables[-1], np.float64)
    with np.errstate(all="ignore"):
        if call.name == "MINVERSE":
            if np.linalg.det(first) == 0:
                return NUM
            call.require(np.linalg.cond(first) < 1e12, "of a nearly singular matrix")
            result = np.linalg.inv(first)
        else:
            result = first @ last if call.name == "MMULT" else np.array([[np.linalg.det(first)]])
    return simplest(result.tolist()) if np.isfinite(result).all() else NUM


@corrects("MUNIT")
def _unit(call: WorksheetFunction, size: float) -> Value:
    require_size(int(size), int(size))
    return simplest(np.eye(int(size)).tolist()) if size >= 1 else VALUE


@corrects("SUMPRODUCT")
def _sumproduct(call: WorksheetFunction, first: Value, *more: Value) -> Cell:
    """Text and logicals count as 0, where the engine converts them."""
    tables = list(map(call.library.rows, (first, *more)))
    if len({(len(rows), len(rows[0])) for rows in tables}) > 1:
        return first_error((first, *more)) or VALUE
    factors = [[cell for row in rows for cell in row] for rows in tables]
    if error := first_error([cell for cells in factors for cell in cells]):
        return error
    numbers = ([cell if type(cell) is float else 0.0 for cell in cells] for cells in factors)
    total = sum(map(math.prod, zip(*numbers)))
    return total if math.isfinite(total) else NUM


@corrects("FREQUENCY")
def _frequency(call: WorksheetFunction, data: Value, bins: Value) -> Value:
    edges = call.library.cells(bins)
    rising = all(type(edge) is float for edge in edges) and edges == sorted(edges)
    call.require(rising, "with bins that are not rising numbers")
    return first_error(call.library.cells(data)) or call(data, bins)


@corrects("FILTER")
def _filter(
    call: WorksheetFunction, source: Value, include: Value, otherwise: Value = OMITTED
) -> Value:
    rows, tests = call.library.rows(source), call.library.rows(include)
    wanted = [to_logical(cell) for row in tests for cell in row]
    if error := first_error(wanted):
        return error
    if len(wanted) == len(tests) == len(rows):
        kept = [row for row, keep in zip(rows, wanted) if keep]
    elif len(tests) == 1 and len(wanted) == len(rows[0]):
        kept = _transposed([column for column, keep in zip(_transposed(rows), wanted) if keep])
    else:
        return VALUE
    return simplest(kept) if kept else given(otherwise, CALC)


@corrects("UNIQUE")
def _unique(
    call: WorksheetFunction, source: Value, across: Cell = False, once: Cell = False
) -> Value:
    turn = _transposed if given(across, False) else as_rows
    rows = turn(call.library.rows(source))
    keys = [tuple((c.lower() if type(c) is str else c, type(c) is bool) for c in r) for r in rows]
    counts, first = Counter(keys), dict(reversed(list(zip(keys, rows))))
    kept = [first[key] for key, count in counts.items() if count == 1 or not given(once, False)]
    return simplest(turn(kept)) if kept else CALC


@corrects("SORT")
def _sort(
    call: WorksheetFunction, source: Value, by: Cell = 1.0, order: Cell = 1.0, across: Cell = False
) -> Value:
    turn, by = _transposed if given(across, False) else as_rows, int(given(by, 1))
    rows = turn(call.library.rows(source))
    if not 1 <= by <= len(rows[0]):
        return VALUE
    result = _sortby(call, rows, [[row[by - 1]] for row in rows], order)
    return simplest(turn(as_rows(result)))


@corrects("SORTBY")
def _sortby(call: WorksheetFunction, source: Value, by: Value, order: Cell = 1.0) -> Value:
    keys = call.library.cells(by)
    call.require(not first_error(keys), "of error values")
    for pair in pairwise(sorted({key.lower() for key in keys if type(key) is str})):
        require_plain_order(*pair)
    return call(call.library.rows(source), call.library.rows(by), given(order, 1.0))


@corrects("VSTACK", "HSTACK")
def _stack(call: WorksheetFunction, first: Value, *more: Value) -> Value:
    turn = _transposed if call.name == "HSTACK" else as_rows
    rows = [row for value in (first, *more) for row in turn(call.library.rows(value))]
    width = max(map(len, rows))
    return simplest(turn([row + [NA] * (width - len(row)) for row in rows]))


@corrects("TAKE", "DROP")
def _take(call: WorksheetFunction, source: Value, down: Cell, across: Cell = OMITTED) -> Value:
    def part(count: Cell) -> slice:
        if count is OMITTED:
            return slice(None)
        return (
            slice(int(count)) if (count >= 0) == (call.name == "TAKE") else slice(int(count), None)
        )

    rows = [row[part(across)] for row in call.library.rows(source)[part(down)]]
    return simplest(rows) if rows and rows[0] else CALC

"""Lays results out in the shapes of the contract: matrix, vector, list and report."""

from typing import Any

import numpy as np

from xlmarkov.cells.block import objects
from xlmarkov.cells.labels import States
from xlmarkov.cells.table import Table
from xlmarkov.cells.values import Label
from xlmarkov.core.arrays import Array

CORNER = "from \\ to"


def noted(corner: str, *notes: str) -> str:
    return f"{corner} ({'; '.join(filter(None, notes))})" if any(notes) else corner


def matrix(
    values: Array,
    states: States,
    bare: bool = False,
    rows: list[Label] | None = None,
    note: str = "",
) -> Table:
    if bare:
        return Table(values)
    return Table(
        values, states.labels, states.labels if rows is None else rows, noted(CORNER, note)
    )


def stacked(tables: list[Table]) -> Table:
    """Labelled matrices one above another, each with its heading row."""
    rows = [row for table in tables for row in table.cells]
    return Table(objects(cell for row in rows for cell in row).reshape(len(rows), -1))


def vector(values: Array, states: States, bare: bool = False) -> Table:
    return Table(values, left=None if bare else states.labels)


def listing(*columns: tuple[Label, Any], **named: Any) -> Table:
    """A heading row, then one row a record. Columns are (heading, values) pairs or keywords."""
    pairs = [*columns, *named.items()]
    arrays = [
        values if isinstance(values, np.ndarray) else objects(map(_plain, values))
        for _, values in pairs
    ]
    numeric = all(array.dtype.kind in "iuf" for array in arrays)
    body = np.empty((len(arrays[0]), len(arrays)), float if numeric else object)
    for k, array in enumerate(arrays):
        body[:, k] = array
    return Table(body, [heading for heading, _ in pairs])


def by_state(values: Array, states: States) -> list[tuple[Label, Array]]:
    """The columns of `values` for `listing`, headed by the states."""
    return list(zip(states.labels, values.T))


def report(**rows: Any) -> Table:
    return Table(objects(map(_plain, rows.values())), left=list(rows))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value

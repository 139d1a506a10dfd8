"""Stacked tables, and the groups that pick from them."""

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.columns import as_column
from xlmarkov.cells.records.rows import read_records
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import group_names, read_sheets
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values.cell import as_label
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.cells.values.months import with_month_spellings
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Ints, first


def read_choices(model: Range, values: Range) -> tuple[list[Table], Ints]:
    """The stacked tables, and which of them each value names."""
    sheets = read_sheets(model)
    corners = States(dict.fromkeys(as_label(sheet.corner or "") for sheet in sheets))
    names = group_names(model, sheets) or corners
    if len(names) < len(sheets) or (len(sheets) == 1 and names is corners):
        names = States.numbered(len(sheets))
    names = with_month_spellings(names)
    column = as_column(values)
    if column.shape[0] > 1:
        column = read_records(Source(column, times="rows"), names).data
    chosen = encode(column, names, names=True).codes
    if (chosen < 0).any():
        raise column.error("it is missing. Give every step a group.", first(chosen < 0))
    return list(map(_plain, sheets)), chosen


def read_tables(stack: Range) -> list[Table]:
    return list(map(_plain, read_sheets(stack)))


def _plain(sheet: Sheet) -> Table:
    """A table without its group's name."""
    values = sheet.numbers(undefined=True)
    if sheet.top is None or sheet.left is None:
        states = match_edges(sheet).states.labels
        return Table(np.array(values), states, states, results.CORNER)
    top, left = (list(map(as_label, edge)) for edge in (sheet.top, sheet.left))
    corner = results.noted(results.CORNER, results.WEIGHTED * results.is_weighted(sheet.corner))
    if word(sheet.corner).partition(" (")[0] == results.RAIN:
        corner = results.RAIN
    return Table(np.array(values), top, left, corner)

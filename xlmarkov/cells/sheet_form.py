"""Any argument as the cells that a sheet would hold, which read as the argument itself does."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Block, Range, Stack, as_block, as_range
from xlmarkov.cells.layouts import holds_counts
from xlmarkov.cells.records.indexes import from_index
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.finding import with_default_labels
from xlmarkov.cells.tables.stacks import read_tables
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import (
    NOT_AVAILABLE,
    Cell,
    Doubtful,
    Kind,
    Rows,
    as_label,
    error_text,
    interpret,
    spelled,
)
from xlmarkov.core.arrays import Array, extent, objects

_RECORDS = ("data", "amounts", "sizes", "paths", "ids", "times", "weights", "groups")
_UNLABELLED = ("grid", "drift")


def entered(cell: Cell) -> Cell:
    """What a spreadsheet would keep of an entry: numbers become numbers, and the rest is text."""
    kind = interpret(cell)[0]
    if kind == Kind.BLANK or (kind == Kind.UNDEFINED and not isinstance(cell, str)):
        return None
    if type(cell) is Doubtful:
        return cell
    return str(cell) if kind in (Kind.ERROR, Kind.UNDEFINED) else as_label(cell)


def result_cells(source: Range) -> Array:
    """Another formula's cells as far as any is filled. Errors become their numbers."""
    given = as_range(source)
    if isinstance(given, Stack):
        given = as_block([row for k in given.layers for row in k.with_edges().values.tolist()])
    block = given.with_edges()
    # In a typed table NaN counts as blank, but in a result it is undefined.
    filled = (block.kinds != Kind.BLANK) | (block.values != block.values)
    height, width = extent(filled)
    cells, kinds = block.values[:height, :width].astype(object), block.kinds[:height, :width]
    errors = np.isin(kinds, (Kind.ERROR, Kind.UNDEFINED))
    for index in np.flatnonzero(errors).tolist():
        cell = cells.flat[index]
        if (text := error_text(cell)) not in ("#NUM!", NOT_AVAILABLE):
            raise block.not_a_number(index // width * block.shape[1] + index % width)
        cells.flat[index] = cell if type(cell) is float else np.inf if text == "#NUM!" else np.nan
    return objects(map(_plain, cells.flat)).reshape(cells.shape)


def _plain(cell: Cell) -> Cell:
    return cell if isinstance(cell, str | int | float) else "" if cell is None else as_label(cell)


def sheet_form(source: Range, argument: str) -> Rows:
    if isinstance(source, Table) and source.index is None:
        return _entered(source.cells)
    given = as_range(source, argument)
    if isinstance(given, Stack):
        notes = map(spelled, given.groups or [""] * len(given.layers))
        layers = zip(read_tables(given), notes)
        named = [replace(one, corner=results.noted(one.corner, note)) for one, note in layers]
        return _entered(results.stacked(named).cells)
    if given.typed and argument in _RECORDS and _are_records(given):
        return _entered(_with_index(given))
    if (
        argument == "network" and given.shape[1] == 3 and given.left is None
    ):  # Both ends of an edge are names of nodes.
        rows = given.with_edges().values.tolist()
        ends = iter(_entered([[cell] for row in rows for cell in row[:2]]))
        return [[*(next(ends)[0] for _ in row[:2]), *row[2:]] for row in _entered(rows)]
    block = given if argument in _UNLABELLED else with_default_labels(given)
    return _entered(block.with_edges().values.tolist())


def _are_records(block: Block) -> bool:
    tall = block.shape[0] > block.shape[1] + 1 and not isinstance((block.left or [0])[0], str)
    return tall or not holds_counts(Source(block))


def _with_index(block: Block) -> Rows:
    """Records, after any ids and times in their index. The rest of an index is no data."""
    beside = from_index(block, set())
    if not beside:
        # A lone name above text could pass for a state.
        nameless = block.shape[1] == 1 and isinstance(block.values[0, 0], str)
        block = replace(block, left=None, top=None if nameless else block.top)
        return list(block.with_edges().values.tolist())
    headings: list[Cell] = []
    for name, column in beside.items():
        usual, plain = (words.IDS, "id") if name == "ids" else (words.TIMES, "time")
        headings += [h if words.mentions(h, usual) else plain for h in column.top or [plain]]
    values = np.hstack([each.values.astype(object) for each in (*beside.values(), block)])
    own = block.top or (["value"] if block.shape[1] == 1 else range(1, block.shape[1] + 1))
    return [[*headings, *own], *values.tolist()]


def _entered(rows: Rows) -> Rows:
    columns = []
    for cells in zip(*rows):
        kept = {cell: entered(cell) for cell in {c for c in cells if isinstance(c, str)}}
        texts = {cell.strip() for cell, value in kept.items() if type(value) in (int, float)}
        # Ids such as 1.1 and 1.10 must not become one number.
        if len({kept.get(text, text) for text in texts}) < len(texts):
            kept = {cell: value if value is None else cell for cell, value in kept.items()}
        columns.append([kept[c] if isinstance(c, str) else entered(c) for c in cells])
    return [list(row) for row in zip(*columns)]

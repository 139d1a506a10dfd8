"""Finds the labels and the body of a table, under its title and inside its totals."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Block, Range, Stack, as_range
from xlmarkov.cells.models.blocks import is_model
from xlmarkov.cells.tables.lists import listed_moves
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.tables.totals import without_totals
from xlmarkov.cells.values.cell import Cell, Kind, as_label
from xlmarkov.cells.values.labels import States, split_path
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import Flags, Floats, Ints

_COLUMN_CONVENTION = re.compile(r"(?:^|\W)to ?[\\/] ?from(?:$|\W)")


def read_sheet(source: Range, states: States | None = None) -> Sheet:
    """One table, with rows as origins."""
    sheets = read_sheets(source, states)
    if len(sheets) > 1:
        refuse_groups(source, sheets)
        raise sheets[0].error(
            f"it holds {len(sheets)} stacked tables. Pick one with MC_AT. For a chain that varies "
            "by step, use MC_FORECAST or MC_COHORT."
        )
    return sheets[0]


def read_sheets(source: Range, states: States | None = None) -> list[Sheet]:
    """A table, or several stacked, each with its own heading row. None of `states` is a total."""
    given = as_range(source)
    if isinstance(given, Stack):
        return [read_sheet(layer, states) for layer in given.layers]
    if (listed := listed_moves(given, states)) is not None:
        return [listed]
    block = with_default_labels(given)
    if block.top is not None and block.left is not None:
        rows, columns = map(np.arange, block.shape)
        sheets = [Sheet(block, rows, columns, block.left, block.top, block.corner)]
    elif block.numeric and block.top is None and block.left is None and block.typed:
        return [Sheet(block, np.arange(block.shape[0]), np.arange(block.shape[1]))]
    else:
        sheets = _find_tables(block.with_edges(), block.top is not None, block.left is not None)
    if not block.result:
        sheets = [s if s.bare or is_model(s) else without_totals(s, states) for s in sheets]
    return [
        sheet.flipped() if _COLUMN_CONVENTION.search(word(sheet.corner)) else sheet
        for sheet in sheets
    ]


def with_default_labels(block: Block) -> Block:
    """A frame's 0, 1, 2 are labels, unless its other edge names the states."""
    if block.frame is None or block.frame.ndim < 2 or not block.numeric:
        return block
    left, top = block.left or list(range(block.shape[0])), block.top or list(range(block.shape[1]))
    if set(map(as_label, left)) <= set(map(as_label, top)):
        return replace(block, top=top, left=left)
    return block


def group_names(source: Range, sheets: list[Sheet]) -> States | None:
    """The groups that stacked tables are for; None if they are steps in time."""
    if isinstance(given := as_range(source), Stack):
        return States.declared(given.groups, given.name) if given.groups else None
    names = [results.group_in(sheet.corner) for sheet in sheets]
    if None in names or len(set(names)) < len(names):
        return None
    return States(map(as_label, names))


def refuse_groups(source: Range, sheets: list[Sheet]) -> None:
    if len(sheets) > 1 and (names := group_names(source, sheets)):
        raise sheets[0].error(
            f"it holds a table for each of {len(names)} groups, not steps in time. Pick one with "
            f"MC_AT(model, {names.name(0)}), or give MC_AT a column with each step's group."
        )


def _find_tables(block: Block, has_top: bool, has_left: bool) -> list[Sheet]:
    filled, text = block.kinds != Kind.BLANK, np.isin(block.kinds, (Kind.TEXT, Kind.DATE))
    if not filled.any():
        raise block.error("it is empty. Select the cells that hold the table.")
    rows, columns = np.flatnonzero(filled.any(axis=1)), np.flatnonzero(filled.any(axis=0))
    while len(rows) > 2 and _is_title(filled[np.ix_(rows[:2], columns)], text[rows[0], columns]):
        rows = rows[1:]
        columns = np.flatnonzero(filled[rows].any(axis=0))
    while len(rows) > 2 and _is_footnote(block, rows, columns):
        rows = rows[:-1]
    head, side = rows[0], columns[0]
    top_text, left_text = text[head, columns[1:]].any(), text[rows[1:], side].any()
    top, left = block.values[head, columns].tolist(), block.values[rows, side].tolist()
    above = has_top or text[head, columns].all() or _numbers_the_states(block, rows, columns)
    if len(rows) == len(columns) + 1 and above and not left_text:
        return [Sheet(block, rows[1:], columns, top, top)]
    beside = has_left or text[rows, side].all() or _numbers_the_states(block, rows, columns, True)
    if len(columns) == len(rows) + 1 and beside and not top_text:
        return [Sheet(block, rows, columns[1:], left, left)]
    labelled = top_text or left_text or text[head, side] or has_top
    if min(len(rows), len(columns)) < 2 or not (labelled or _numeric_edges(block, rows, columns)):
        return [_bare(block, rows, columns)]
    edge = set(map(as_label, top[1:]))
    textual = text[np.ix_(rows, columns[1:])].any(axis=1) if top_text else text[rows, side]
    heads = [
        k
        for k in np.flatnonzero(textual | ~filled[rows, side]).tolist()
        if k and _starts_table(block.values[rows[k], columns].tolist(), top[0], edge)
    ]
    return [_labelled(block, rows[a:b], columns) for a, b in pairwise([0, *heads, len(rows)])]


def _numbers_the_states(block: Block, rows: Ints, columns: Ints, down: bool = False) -> bool:
    """Whether one line too many for a square holds the states' numbers: 0, 1 above a matrix."""
    if len(rows) - len(columns) != (-1 if down else 1) or min(len(rows), len(columns)) < 2:
        return False
    numbers = block.loose_numbers[np.ix_(rows, columns)]
    labels, body = (numbers[:, 0], numbers[:, 1:]) if down else (numbers[0], numbers[1:])
    if (labels % 1).any() or len(set(labels)) < len(labels):
        return False
    if _sums_to_one(body := np.nan_to_num(body)):
        return not np.isin(body, (0, 1)).all()
    counting = labels[0] in (0, 1) and (np.diff(labels) == 1).all()
    return bool(counting and not down and body.max() > labels[-1] + 1)


def _is_title(filled: Flags, text: Flags) -> bool:
    """Whether the first of two rows is only a little text, short of a heading row."""
    own, below = filled
    sparse = not own[1:].all() if own[0] else own.sum() < below.sum() - 1
    return bool((own == text).all() and sparse and own.sum() <= 2 and below.sum() >= own.sum())


def _is_footnote(block: Block, rows: Ints, columns: Ints) -> bool:
    """Whether the last row is a lone text that names no state."""
    cell, kinds = block.values[rows[-1], columns[0]], block.kinds[rows[-1], columns]
    if kinds[0] != Kind.TEXT or (kinds[1:] != Kind.BLANK).any() or len(split_path(cell)) > 1:
        return False
    return word(cell) not in map(word, block.values[rows[0], columns[1:]])


def _starts_table(row: list[Cell], corner: Cell, edge: set[Cell]) -> bool:
    if set(map(as_label, row[1:])) != edge:
        return False
    texts = any(isinstance(label, str) for label in edge)
    return texts or row[0] == corner or as_label(row[0]) not in edge


def _numeric_edges(block: Block, rows: Ints, columns: Ints) -> bool:
    """Whether a blank corner among numbers belongs to labels, not to a blank diagonal."""
    numbers = block.loose_numbers[np.ix_(rows, columns)]
    if block.kinds[rows[0], columns[0]] != Kind.BLANK or min(numbers.shape) < 3:
        return False
    stacked = (numbers[1:, 1:] == numbers[0, 1:]).all(axis=1) & np.isnan(numbers[1:, 0])
    if stacked.any():
        return len(rows) > len(columns)
    top, left = numbers[0, 1:], numbers[1:, 0]
    if any(np.isnan(edge).any() or len(set(edge)) < len(edge) for edge in (top, left)):
        return False
    if not set(top) & set(left) or _sums_to_one(numbers):
        return False
    if len(rows) != len(columns) or _sums_to_one(numbers[1:, 1:]):
        return True
    if set(top) == set(left) and not np.isnan(numbers.diagonal()).all():
        return True
    raise block.error(
        "with a blank corner, the first row and column could be labels or entries. "
        "Type from \\ to in the corner if they are labels, or 0 if they are entries."
    )


def _sums_to_one(numbers: Floats) -> bool:
    sums = np.nansum(numbers, axis=1)
    return any((abs(sums / whole - 1) <= 0.002).all() for whole in (1, 100))


def _bare(block: Block, rows: Ints, columns: Ints) -> Sheet:
    """Blank rows and columns are zeros where that makes the table square."""
    spans = [np.arange(used[0], used[-1] + 1) for used in (rows, columns)]
    whole = [np.arange(size) for size in block.shape]
    if len(rows) != len(columns):
        for down, across in (spans, whole):
            if len(down) == len(across) and (block.kinds[down] != Kind.TEXT).all():
                return Sheet(block, down, across)
    return Sheet(block, rows, columns)


def _labelled(block: Block, rows: Ints, columns: Ints) -> Sheet:
    head, side = rows[0], columns[0]
    edges = [(head, column) for column in columns[1:]] + [(row, side) for row in rows[1:]]
    for row, column in edges:
        if block.kinds[row, column] not in (Kind.NUMBER, Kind.TEXT, Kind.DATE):
            index = row * block.shape[1] + column
            raise block.error("a label is missing. Label every row and column.", index)
    if len(rows) < 2:
        raise block.error("a heading row has no rows below it. Select the whole table.")
    top, left = block.values[head, columns[1:]].tolist(), block.values[rows[1:], side].tolist()
    return Sheet(block, rows[1:], columns[1:], left, top, block.values[head, side])

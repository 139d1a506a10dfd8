"""Finds the labels and the body of a table, under its title and inside its totals."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.values.cell import Cell, Kind, as_label, interpret, quoted
from xlmarkov.cells.values.labels import (
    States,
    fold,
    refuse_near_twins,
    require_few,
    split_path,
    word,
)
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, first, ints
from xlmarkov.errors import InputError

_TOTALS = ("total", "totals", "grand total")
_MAYBE_TOTALS = ("all", "sum")
_COLUMN_CONVENTION = re.compile(r"(?:^|\W)to ?[\\/] ?from(?:$|\W)")


@dataclass(frozen=True)
class Sheet:
    """A table's body, as positions in a block, and its edges. A bare table has no edges."""

    block: Block
    rows: Ints
    columns: Ints
    left: list[Cell] | None = None
    top: list[Cell] | None = None
    corner: Cell = None

    @property
    def bare(self) -> bool:
        return self.top is None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def pick(self, whole: Array) -> Array:
        """The body's part of an array that has the block's shape."""
        return whole if whole.shape == self.shape else whole[np.ix_(self.rows, self.columns)]

    def error(self, problem: str) -> InputError:
        return self.block.error(problem)

    def index(self, flags: Flags) -> int:
        """Where the first flagged entry is in the block."""
        row, column = divmod(first(flags), len(self.columns))
        return int(self.rows[row] * self.block.shape[1] + self.columns[column])

    def refuse(self, bad: Flags, problem: str) -> None:
        if bad.any():
            index = self.index(bad)
            raise self.block.error(f"{quoted(self.block.values.flat[index])} {problem}", index)

    def numbers(self, blank: float = 0.0, undefined: bool = False) -> Floats:
        """The entries. #N/A is NaN if `undefined`, and is otherwise refused."""
        kinds, numbers = self.pick(self.block.kinds), self.pick(self.block.loose_numbers)
        if not kinds.any():
            return numbers
        if (bad := kinds > (Kind.UNDEFINED if undefined else Kind.BLANK)).any():
            raise self.block.not_a_number(self.index(bad))
        return np.where(kinds == Kind.BLANK, blank, numbers)

    def keeping(self, rows: Flags | None = None, columns: Flags | None = None) -> "Sheet":
        sheet = self
        if rows is not None:
            left = self.left and [label for label, kept in zip(self.left, rows) if kept]
            sheet = replace(sheet, rows=self.rows[rows], left=left)
        if columns is not None:
            top = self.top and [label for label, kept in zip(self.top, columns) if kept]
            sheet = replace(sheet, columns=self.columns[columns], top=top)
        return sheet

    def flipped(self) -> "Sheet":
        return Sheet(
            self.block.flipped(), self.columns, self.rows, self.top, self.left, self.corner
        )


def read_sheet(source: Range) -> Sheet:
    """One table, with rows as origins."""
    sheets = read_sheets(source)
    if len(sheets) > 1:
        raise sheets[0].error(f"it holds {len(sheets)} stacked tables. Select one of them.")
    return sheets[0]


def read_sheets(source: Range) -> list[Sheet]:
    """A table, or several stacked, each with its own heading row."""
    block = as_block(source)
    if block.top is not None and block.left is not None:
        rows, columns = map(np.arange, block.shape)
        sheets = [Sheet(block, rows, columns, block.left, block.top, block.corner)]
    elif block.numeric and block.top is None and block.left is None and block.typed:
        return [Sheet(block, np.arange(block.shape[0]), np.arange(block.shape[1]))]
    else:
        sheets = _find_tables(block.with_edges(), block.top is not None, block.left is not None)
    sheets = [sheet if sheet.bare else _without_totals(sheet) for sheet in sheets]
    return [
        sheet.flipped() if _COLUMN_CONVENTION.search(word(sheet.corner)) else sheet
        for sheet in sheets
    ]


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
    if len(rows) == len(columns) + 1 and (has_top or text[head, columns].all()) and not left_text:
        return [Sheet(block, rows[1:], columns, top, top)]
    if len(columns) == len(rows) + 1 and (has_left or text[rows, side].all()) and not top_text:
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


def _without_totals(sheet: Sheet) -> Sheet:
    """Check and drop a last row and column of totals, and a pivot table's `(blank)` lines."""
    assert sheet.left is not None and sheet.top is not None
    special = (*_TOTALS, *_MAYBE_TOTALS, "(blank)")
    if not any(word(label) in special for label in (*sheet.left[-2:], *sheet.top[-2:])):
        return sheet
    numbers = np.nan_to_num(sheet.pick(sheet.block.loose_numbers))
    kept = []
    for labels, lines in ((sheet.left, numbers), (sheet.top, numbers.T)):
        keep = np.array([word(label) != "(blank)" for label in labels])
        if word(labels[-1]) in (*_TOTALS, *_MAYBE_TOTALS) and len(labels) > 1:
            sums, totals = lines[:-1].sum(axis=0), lines[-1]
            slack = np.where((lines % 1 == 0).all(), 0.0, 0.002 * abs(totals))
            wrong = (abs(sums - totals) > slack) & (totals != 0)
            if wrong.any() and word(labels[-1]) in _TOTALS:
                raise sheet.error(
                    f"a total is {totals[first(wrong)]:g}, but its entries add up to "
                    f"{sums[first(wrong)]:g}. Select the whole table, or leave the totals out."
                )
            keep[-1] = wrong.any() or (word(labels[-1]) in _MAYBE_TOTALS and not totals.any())
        if not keep.any():
            raise sheet.error("it has no states. Select the whole table.")
        kept.append(keep)
    return sheet.keeping(*kept)


@dataclass(frozen=True)
class Edges:
    """A table's states, the history of each row, and the state of each column."""

    states: States
    histories: Ints
    columns: Ints

    @property
    def order(self) -> int:
        return int(self.histories.shape[1])

    def spread(self, entries: Array, absent: Cell = 0.0) -> Array:
        """The entries with a column for every state and, at order 1, a row too."""
        size = len(self.states)
        rows = self.histories[:, 0] if self.order == 1 else np.arange(len(entries))
        shape = (size if self.order == 1 else len(entries), size)
        in_order = (np.diff(rows) > 0).all() and (np.diff(self.columns) > 0).all()
        if entries.shape == shape and in_order:
            return entries
        full = np.full(shape, absent, entries.dtype)
        full[np.ix_(rows, self.columns)] = entries
        return full


def match_edges(sheet: Sheet, states: States | None = None) -> Edges:
    """Match columns to rows by label. A bare table follows the order of `states`, or 1, 2, ..."""
    name = sheet.block.name
    height, width = sheet.shape
    if sheet.top is None or sheet.left is None:
        if height != width or (states and len(states) != width):
            wanted = f"{len(states)} by {len(states)}" if states else "square"
            raise sheet.error(
                f"it has {height} rows and {width} columns. "
                f"A table without labels must be {wanted}: check the range."
            )
        require_few(name, width)
        return Edges(states or States.numbered(width), np.arange(width)[:, None], np.arange(width))
    top = States.declared(sheet.top, name)
    paths = [[cell] if top.find(cell) is not None else split_path(cell) for cell in sheet.left]
    if [word(cell) for cell in sheet.left] == ["any"] and top.find("any") is None:
        paths = [[]]
    order = len(paths[0])
    for cell, path in zip(sheet.left, paths):
        if len(path) != order or any(interpret(step)[0] == Kind.BLANK for step in path):
            raise sheet.error(f"row {quoted(cell)} is not a history of {order} states. Mend it.")
    steps = list(dict.fromkeys(as_label(step) for path in paths for step in path))
    if steps and not {fold(step) for step in steps} & set(map(fold, top.labels)):
        raise sheet.error(
            f"its rows ({quoted(sheet.left[0])}, ...) and columns ({quoted(sheet.top[0])}, ...) "
            "share no label. Label both edges with the states."
        )
    if states is None:
        states = _all_states(States(steps), top, by_rows=order == 1)
        if len(states) > len(top):
            refuse_near_twins(states.labels, name)
    codes = {step: states.code(step, name) for step in steps}
    histories = ints([[codes[as_label(step)] for step in path] for path in paths])
    columns = ints([states.code(label, name) for label in top.labels])
    for labels, keys in ((sheet.left, map(tuple, histories.tolist())), (sheet.top, columns)):
        seen = set()
        for label, key in zip(labels, keys):
            if key in seen:
                raise sheet.error(f"the label {quoted(label)} is repeated. Keep one.")
            seen.add(key)
    return Edges(states, histories, columns)


def _all_states(left: States, top: States, by_rows: bool) -> States:
    """The states of both edges, in the order of the rows unless the columns list more."""
    leading, other = (left, top) if by_rows and len(left) >= len(top) else (top, left)
    matched = {label: leading.find(label) for label in other.labels}
    exact = {
        code
        for label, code in matched.items()
        if code is not None and leading.labels[code] == label
    }
    extra = [
        label
        for label, code in matched.items()
        if code is None or (by_rows and code in exact and leading.labels[code] != label)
    ]
    return States([*leading.labels, *extra])


def match_single_states(sheet: Sheet, states: States | None = None) -> Edges:
    """The edges of a table whose rows may not be histories."""
    edges = match_edges(sheet, states)
    if edges.order != 1:
        raise sheet.error("its rows must be single states.")
    return edges

"""The rows among records that are no records: empty ends, totals, notes and repeated headings."""

import numpy as np

from xlmarkov.cells.block import Block
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, interpret
from xlmarkov.cells.values.labels import ABSENT, States
from xlmarkov.core.arrays import Ints

_MOST_CLOSING_ROWS = 6
_NEARBY = 60  # A value that recurs this close to the end spares a search of the whole column.


def filled_length(block: Block) -> int:
    """The number of rows, without the empty ones at the end."""
    end, window = block.shape[0], 1
    while end > 0:
        start = max(end - window, 0)
        filled = (block.part(slice(start, end)).kinds != Kind.BLANK).any(axis=1)
        if filled.any():
            return start + int(np.flatnonzero(filled)[-1]) + 1
        end, window = start, window * 16
    return 0


def records_end(blocks: list[Block], known: States | None = None, measured: bool = False) -> int:
    """How many rows stand above any closing totals and notes."""
    end = blocks[0].shape[0]
    if all(block.values.dtype != object for block in blocks):
        return end
    for _ in range(_MOST_CLOSING_ROWS):
        if end < 3 or not (_closes(blocks, end - 1, known, measured) or _is_mean(blocks, end - 1)):
            break
        end = max(filled_length(block.part(slice(end - 1))) for block in blocks)
    return end


def _is_mean(blocks: list[Block], row: int) -> bool:
    """Whether a lone number is the mean of a column whose sum stands just above it."""
    data = blocks[0]
    kinds, (total, mean) = zip(*map(interpret, data.values[row - 1 : row + 1, 0].tolist()))
    if data.shape[1] > 1 or any(kinds) or not 0 < 5 * mean <= total:
        return False
    near_count = abs(total / mean - round(total / mean)) < 1e-6
    return near_count and row - 9 <= total / mean <= row and _adds_up(data, 0, row - 1, 5, False)


def _closes(blocks: list[Block], row: int, known: States | None, measured: bool) -> bool:
    labels, numbers, filled, width = [], [], 0, sum(block.shape[1] for block in blocks)
    for block in blocks:
        for k, cell in enumerate(block.values[row].tolist()):
            kind = interpret(cell)[0]
            if kind == Kind.TEXT and not (known and known.find(cell) is not None):
                labels += [cell] * _is_new(block, row, k)
            elif kind == Kind.NUMBER and not (known and known.find(cell) is not None):
                numbers += [(block, k)] * _is_new(block, row, k)
            filled += kind not in ABSENT
    # A full row with an id or a time that recurs is a record, whatever its state is called.
    familiar = filled == width and len(numbers) + len(labels) < filled
    if filled == 1 and labels:
        text = str(labels[0])
        note = (width > 1 and len(text.split()) > 2) or words.word(text).startswith("source:")
        return note or (words.says_total(text) and (width > 1 or not text.islower()))
    if any(map(words.says_total, labels)) and not familiar:
        return True
    if (
        numbers
        and {*map(words.word, labels)} & {"mean", "average"}
        and len(numbers) + len(labels) == filled
    ):
        return True
    # With no label to say so, a total must stand far out.
    margin, counted = 2 if labels else 5, bool(labels) or not measured
    return bool(labels or filled == 1) and any(
        _adds_up(*at, row, margin, counted) for at in numbers
    )


def _is_new(block: Block, row: int, column: int) -> bool:
    """Whether nothing above a cell is the same."""
    *nearby, cell = block.values[max(row - _NEARBY, 0) : row + 1, column].tolist()
    if any(type(other) is type(cell) and other == cell for other in nearby):
        return False
    if not isinstance(cell, str) or interpret(cell)[0] == Kind.NUMBER:
        return True
    return not any(type(other) is str and other == cell for other in block.values[:row, column])


def _adds_up(block: Block, column: int, row: int, margin: float, counted: bool) -> bool:
    """Whether a cell stands out as the sum of those above it or, if `counted`, their number."""
    nearby = block.part(slice(max(row - _NEARBY, 0), row + 1)).column(column).loose_numbers[:, 0]
    if nearby[-1] % 1 or nearby[-1] > 5000:
        margin = 1.2  # So many digits cannot agree by accident.
    if abs(total := nearby[-1]) <= margin * np.nan_to_num(abs(nearby[:-1])).max():
        return False
    above = block.column(column).part(slice(row))
    numbers, count = above.loose_numbers[above.kinds == Kind.NUMBER], (~above.absent).sum()
    if not len(numbers):
        return bool(total in (count, row))
    stands_out = np.count_nonzero(numbers) >= 4 and abs(total) > margin * abs(numbers).max()
    return bool(
        stands_out
        and ((counted and total in (count, row)) or np.isclose(total, numbers.sum(), 1e-6))
    )


def without_repeats(blocks: list[Block]) -> Ints | None:
    """The rows to keep, if a heading of several columns recurs, as it does in joined files."""
    headings: list[Cell] = [cell for block in blocks for cell in block.top or [None]]
    columns = [column for block in blocks for column in block.values.T]
    if len(headings) < 2 or len(headings) != len(columns):
        return None
    if not isinstance(headings[0], str):
        return None
    if any(column.dtype != object for column in columns):
        return None
    try:
        rows = np.flatnonzero(columns[0] == headings[0]).tolist()
    except TypeError:  # pandas' NA compares with nothing.
        return None
    repeats = [row for row in rows if [str(c[row]) for c in columns] == list(map(str, headings))]
    return np.delete(np.arange(len(columns[0])), repeats) if repeats else None

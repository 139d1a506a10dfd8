"""A small table with headings, under any title and without its empty lines."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.values.cell import Cell, Kind
from xlmarkov.cells.values.words import DURATIONS, TIMES, mentions
from xlmarkov.core.arrays import Flags, first

NOTES = frozenset(
    [
        "note",
        "notes",
        "description",
        "source",
        "sources",
        "comment",
        "comments",
        "remark",
        "remarks",
        "label",
        "unit",
        "units",
        "reference",
    ]
)
_KEYS = TIMES | DURATIONS | {"age", "stay", "key"}


def small_table(source: Range) -> Block | None:
    """None if it is left out, or has no filled cell."""
    if source is None:
        return None
    block = _without_row_numbers(as_block(source)).with_edges()
    filled = block.kinds != Kind.BLANK
    if not filled.any():
        return None
    rows = np.flatnonzero(filled.any(axis=1))
    wide = filled[rows].sum(axis=1) > 1
    if wide.any():
        rows = rows[_titles(filled[rows[: np.argmax(wide) + 1]]) :]
    columns = np.flatnonzero(filled[rows].any(axis=0))
    return block if (len(rows), len(columns)) == block.shape else block.part(rows, columns)


def _without_row_numbers(block: Block) -> Block:
    """A frame that was filtered or sorted keeps its old row numbers, which are no first column."""
    unnamed = block.frame is not None and block.frame.index.names == [None]
    if not unnamed or block.left is None or block.frame.index.dtype.kind not in "iu":
        return block
    if block.shape[1] == 1:
        return block
    if (block.kinds[:, 0] == Kind.TEXT).all() or mentions((block.top or [None])[0], _KEYS):
        return replace(block, left=None)
    raise block.error(
        "its index could be its first column, or old row numbers. Name the index, or drop it with "
        "reset_index(drop=True)."
    )


def _titles(filled: Flags) -> int:
    """How many lone cells above the first wide row are titles, not a second column's heading."""
    columns = np.flatnonzero(filled[-1])
    return first(filled[:, columns[1]]) if len(columns) == 2 else len(filled) - 1


def is_note(heading: Cell) -> bool:
    return mentions(heading, NOTES)

"""A small table with headings, under any title and without its empty lines."""

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.values.cell import Cell, Kind
from xlmarkov.cells.values.words import mentions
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


def small_table(source: Range) -> Block | None:
    """None if it is left out, or has no filled cell."""
    if source is None:
        return None
    block = as_block(source).with_edges()
    filled = block.kinds != Kind.BLANK
    if not filled.any():
        return None
    rows = np.flatnonzero(filled.any(axis=1))
    wide = filled[rows].sum(axis=1) > 1
    if wide.any():
        rows = rows[_titles(filled[rows[: np.argmax(wide) + 1]]) :]
    columns = np.flatnonzero(filled[rows].any(axis=0))
    return block if (len(rows), len(columns)) == block.shape else block.part(rows, columns)


def _titles(filled: Flags) -> int:
    """How many lone cells above the first wide row are titles, not a second column's heading."""
    columns = np.flatnonzero(filled[-1])
    return first(filled[:, columns[1]]) if len(columns) == 2 else len(filled) - 1


def is_note(heading: Cell) -> bool:
    return mentions(heading, NOTES)

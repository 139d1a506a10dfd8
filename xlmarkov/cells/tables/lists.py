"""A table given as a list: a row for each move, with its origin, destination and value."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, as_block, factorize
from xlmarkov.cells.records.closing import filled_length, records_end
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.tables.edges import refuse_renamed
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, as_label, quoted
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.core.arrays import first, ints

_SAMPLE_ROWS = 200
_TITLE_ROWS = 10


def list_of_moves(block: Block) -> Block | None:
    """The list under its headings, as origin, destination and value; None if it is no list."""
    if block.frame is not None and block.frame.index.nlevels == 2 and block.shape[1] == 1:
        frame = block.frame.to_frame() if block.frame.ndim == 1 else block.frame
        block = as_block(frame.reset_index(allow_duplicates=True), block.name)
    elif block.result or (block.left is not None and isinstance(block.left[0], str)):
        return None
    if not 3 <= block.shape[1] <= 30 or (block.numeric and not block.top):
        return None
    if "\\" in str(block.values[0, 0]):
        return None
    filled = np.flatnonzero((block.part(slice(_SAMPLE_ROWS)).kinds != Kind.BLANK).any(axis=0))
    if len(filled) != 3:
        return None
    if block.left or block.shape[1] > 3:
        block = replace(block, left=None).part(slice(None), filled)
    for k, row in enumerate([block.top] if block.top else block.values[:_TITLE_ROWS].tolist()):
        if (
            (ends := from_and_to(row))
            and "\\" not in str(row[0])
            and not _heads_a_table(block, row)
        ):
            body = block.below(0 if block.top else k + 1)
            return (
                body.part(slice(None), np.array([*ends, 3 - sum(ends)])) if body.shape[0] else None
            )
    kinds = block.part(slice(_SAMPLE_ROWS)).kinds
    moves = (kinds[:, :2] == Kind.TEXT).all(axis=1) & (kinds[:, 2] == Kind.NUMBER)
    start, used = first(moves), (kinds != Kind.BLANK).any(axis=1)
    if moves.sum() < max(2, 0.7 * used[start:].sum()):
        return None
    origins, ends_seen = (set(map(as_label, block.values[: len(moves)][moves, k])) for k in (0, 1))
    return block.below(start) if origins & ends_seen else None


def _heads_a_table(block: Block, row: list[Cell]) -> bool:
    """Whether headings such as `from, old, new` are states, as the first column shows."""
    return not {*map(as_label, row[1:])}.isdisjoint(map(as_label, block.values[:_TITLE_ROWS, 0]))


def lists_moves(block: Block) -> bool:
    return list_of_moves(block) is not None


def listed_moves(given: Block, states: States | None = None) -> Sheet | None:
    """The table that a list of moves spells out. A move that is not listed is 0."""
    if (block := list_of_moves(given)) is None:
        return None
    block = block.part(slice(filled_length(block) or 1))
    block = block.part(slice(records_end([block], states)))
    block = _without_subtotals(block, states)
    codes, found, _ = encode(block.part(slice(None), slice(2)), states)
    ends, column = codes.reshape(-1, 2), block.column(2)
    values, known = column.numbers(blank=0.0)[:, 0], (ends >= 0).all(axis=1)
    column.refuse((values < 0) & (ends[:, 0] != ends[:, 1]), "is negative. Mend it.")
    if (orphans := (block.kinds[:, 0] == Kind.BLANK) & (ends[:, 1] >= 0) & (values != 0)).any():
        raise block.error(
            "the origin is blank. Write it in every row (in a pivot, Repeat All Item Labels), "
            "or delete the row if it is unknown.",
            3 * first(orphans),
        )
    cells = ends[known] @ [len(found), 1]
    heading = block.top[2] if block.top else None
    distinct = len(np.unique(cells)) == len(cells)
    other = words.mentions(heading, words.IDS | words.TIMES)
    if not words.mentions(heading, words.COUNTS) and (other or not distinct):
        name = "its third column" if heading is None else f"column {quoted(heading)}"
        raise given.error(
            f"{name} could count the transitions or not"
            f"{', and one is listed twice' * (not distinct)}."
            ' If it does, head it "count"; if not, select only the columns of states.'
        )
    if not len(cells):
        raise given.error("it lists no transitions. Select the whole list.")
    table = np.bincount(ints(cells), values[known], len(found) ** 2).reshape(len(found), -1)
    rows = np.unique(ends[known, 0])
    left = [found.labels[code] for code in rows]
    body = Block(given.name, table, typed=True)
    sheet = Sheet(body, rows, np.arange(len(found)), left, found.labels, heading, len(cells))
    if states is None:
        refuse_renamed(sheet.keeping(columns=table.sum(axis=0) != 0))
    return sheet


def _without_subtotals(block: Block, states: States | None) -> Block:
    """Rows such as `a, Total, 10`, if they add up an origin, a destination or everything."""
    distinct, place = factorize(block.values[:, :2].ravel().tolist())
    named = [
        words.says_subtotal(c) and not (states and states.find(c) is not None) for c in distinct
    ]
    place = place.reshape(-1, 2)
    if not (suspect := np.array(named)[place].any(axis=1)).any():
        return block
    values = np.nan_to_num(block.loose_numbers[:, 2])
    sums = [np.bincount(codes, values * ~suspect) for codes in place.T]
    margins = np.concatenate([*sums, [sums[0].sum()]])
    adds_up = all(np.isclose(margins, value).any() for value in values[suspect])
    return block.part(np.flatnonzero(~suspect)) if adds_up and not suspect.all() else block

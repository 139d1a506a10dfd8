"""Tells a table of counts from records, when `layout` does not say."""

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Stack, as_range
from xlmarkov.cells.records.columns import counting_column, dated_column, headings_of
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.records.sequences import several_columns
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import read_sheets
from xlmarkov.cells.tables.lists import lists_moves
from xlmarkov.cells.tables.sheet import Sheet
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Kind, could_head, interpret
from xlmarkov.cells.values.labels import STEP
from xlmarkov.errors import InputError

_SAMPLE_ROWS = 72


def holds_counts(source: Source) -> bool:
    """Whether the data are a table of counts, or a list of moves with theirs; not records."""
    given = as_range(source.data)
    if source.layout == "counts" or isinstance(given, Stack):
        return True
    if source.companions or source.layout not in (None, "pairs"):
        return False
    if lists_moves(given):
        return True
    labelled = given.top is not None and given.left is not None and given.shape[1] > 1
    if source.layout or (min(given.shape) == 1 and not labelled):
        return False
    return not _are_records(given)


def _are_records(block: Block) -> bool:
    """Whether a sign marks several columns as records: from and to, dates, or just one filled."""
    if block.frame is not None and block.frame.index.dtype.kind == "M":
        return True
    if (block.left and isinstance(block.left[0], str)) or (block.numeric and not block.top):
        return False
    sample = block.part(slice(_SAMPLE_ROWS))
    if np.count_nonzero((sample.kinds != Kind.BLANK).any(axis=0)) == 1 and block.shape[0] > 5:
        return True
    if block.shape[1] != 2 or (from_and_to(headings_of(block)) and not block.left):
        return block.shape[1] == 2
    return block.shape[0] > 3 and (dated_column(block), counting_column(block)) != (None, None)


def table_in(block: Block) -> Sheet | None:
    """The table that the cells hold, even with a bad entry; None for records, or for a list."""
    if min(block.shape) < 2 or block.shape[0] > limits.STATES + _SAMPLE_ROWS:
        return None
    try:
        sheet = read_sheets(block)[0]
        match_edges(sheet)
    except InputError:
        return None
    if sheet.listed or (sheet.pick(block.kinds) == Kind.TEXT).mean() <= 0.5:
        return None if sheet.listed else sheet
    has_rest = "rest" in map(words.word, sheet.pick(block.values).ravel())
    return sheet if has_rest and "rest" not in map(words.word, sheet.top or ["rest"]) else None


def has_columns(block: Block) -> bool:
    """Whether the cells are several columns of records or of moves, and not a table."""
    if min(block.shape) < 2 or table_in(block):
        return False
    try:
        refuse_records(block)
    except InputError:
        return True
    return _are_records(block) or bool(from_and_to(headings_of(block)) and lists_moves(block))


def refuse_records(block: Block) -> None:
    """Cells that failed as a table of counts may never have been meant as one."""
    body = block.part(slice(_SAMPLE_ROWS)).kinds[1:, 1:]
    if lists_moves(block) or STEP in str((block.left or block.values[:, 0])[-1]) or not body.size:
        return
    side = block.left or block.values[1:_SAMPLE_ROWS, 0].tolist()
    if {*map(words.word, headings_of(block)[1:])} & {*map(words.word, side)} - {""}:
        return  # The same states run along both edges.
    wordy = np.isin(body, (Kind.TEXT, Kind.DATE)).mean(axis=0).max() > 0.6 and len(body) > 2
    if wordy or (block.shape[0] > 2 * block.shape[1] + 4 and not block.result):
        headings = headings_of(block)
        named = block.top or could_head(headings[0])
        raise several_columns(block, headings if named else None, set())


def refuse_panel(sheet: Sheet) -> None:
    """Numbered ids beside numbered waves of numbered states look like a table of counts."""
    if sheet.top is None or sheet.left is None or sheet.listed or "\\" in str(sheet.corner):
        return
    if any(interpret(label)[0] != Kind.NUMBER for label in (*sheet.top, *sheet.left)):
        return
    entries = sheet.pick(sheet.block.loose_numbers)
    values, (height, width) = np.unique(entries[~np.isnan(entries)]), sheet.shape
    if not len(values) or (values % 1).any() or words.mentions(sheet.corner, words.ORIGINS):
        return
    few = values.max() <= 9
    # Small counts would leave some cells empty.
    full = few and entries.size >= 16 and values.min() > 0 and len(values) <= min(height, width)
    lopsided = height > width + 1 or (few and width > height + 2)
    if full or lopsided or words.mentions(sheet.corner, words.IDS):
        raise sheet.error(
            'it could be a table of counts, or a sequence in each row. Set `layout` to "counts"; '
            'or to "rows", with the first column named as `ids`.'
        )

"""Finds columns: those that an argument names by heading, and those that plainly hold times."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.closing import filled_length, records_end, without_repeats
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, as_label, could_head, quoted, spelled
from xlmarkov.cells.values.dates import spells_date
from xlmarkov.cells.values.words import word
from xlmarkov.errors import InputError

_HEADING_ROWS = 50
_SAMPLE_ROWS = 60


def as_column(source: Range) -> Block:
    """One row or column, as a column."""
    block = as_block(source)
    if block.shape[0] == 1 and block.shape[1] > 1:
        block = block.flipped()
    if block.shape[1] > 1:
        raise block.error(f"it has {block.shape[1]} columns. Give one column or one row.")
    return block


def _key(heading: Cell) -> str:
    return "" if heading is None else word(spelled(as_label(heading)))


def _candidate_rows(block: Block) -> list[list[Cell]]:
    rows: list[list[Cell]] = block.values[:_HEADING_ROWS].tolist()
    return [block.top] if block.top else rows


def _filled(row: list[Cell]) -> int:
    return sum(_key(cell) != "" for cell in row)


def find_headings(block: Block, cells: list[Cell]) -> tuple[int, list[int]] | None:
    """How many rows end with the heading row, and the columns so headed; None if there are none.

    One cell may list several headings, with commas between them.
    """
    rows = _candidate_rows(block)
    readings = [cells] + [str(cells[0]).split(",")] * (len(cells) == 1)
    for wanted in ([_key(cell) for cell in reading] for reading in readings):
        for k, row in enumerate(rows):
            keys = list(map(_key, row))
            title = _filled(row) == 1 and any(_filled(other) > 1 for other in rows[k : k + 5])
            if all(key and key in keys for key in wanted) and not title:
                if repeated := [key for key in wanted if keys.count(key) > 1]:
                    raise block.error(f'two columns are headed "{repeated[0]}". Rename one.')
                return 0 if block.top else k + 1, [keys.index(key) for key in wanted]
    return None


def headings_of(block: Block) -> list[Cell]:
    """The row that would head these cells as columns: the first of the fullest."""
    return max(_candidate_rows(block), key=_filled)


def listed(headings: list[Cell]) -> str:
    names = [spelled(as_label(cell))[:20] for cell in headings if _key(cell)]
    return ", ".join(names[:6]) + ", ..." * (len(names) > 6)


def no_such_heading(name: str, wanted: Cell, block: Block) -> InputError:
    return InputError(
        f"{name}: no column is headed {quoted(wanted)}. Its columns are "
        f"{listed(headings_of(block))}. Check the spelling, and that the heading row is included."
    )


def named_columns(block: Block, wanted: str) -> Block | None:
    """The records of a file under one heading, or under several separated by commas."""
    if (found := find_headings(block, [wanted])) is None:
        return None
    body = block.below(found[0])
    if not (length := filled_length(body)):
        raise block.error("there is nothing below the heading. Select the data too.")
    body = body.part(slice(length))
    if (kept := without_repeats([body])) is not None:
        body = body.part(kept)
    body = replace(body.part(slice(records_end([body]))), typed=True)
    return replace(body.part(slice(None), np.array(found[1])), sheet=body)


def likely_roles(block: Block, headings: list[Cell]) -> dict[str, int]:
    """The columns that look like ids and times, to propose to the user."""
    times = [k for k, h in enumerate(headings) if words.mentions(h, words.TIMES)]
    if len(times) != 1:
        times = [k for k in [dated_column(block)] if k is not None]
    ids = [k for k, h in enumerate(headings) if words.mentions(h, words.IDS) and k not in times]
    return {role: found[0] for role, found in (("ids", ids), ("times", times)) if len(found) == 1}


def dated_column(block: Block) -> int | None:
    """The first column that holds dates, or text that spells them."""
    if block.numeric:
        return None
    sample = block.part(slice(_SAMPLE_ROWS))
    for k, (cells, absent) in enumerate(zip(sample.values.T, sample.absent.T)):
        cells = cells[~absent][-8:]
        if len(cells) > 1 and sum(map(spells_date, cells)) > 0.6 * len(cells):
            return k
    return None


def counting_column(block: Block) -> int | None:
    """The first column of whole numbers that run as times do. Sheets pass dates as such."""
    sample = block.part(slice(_SAMPLE_ROWS))
    headings = headings_of(sample) if block.top or not block.numeric else [None] * block.shape[1]
    for k, heading in enumerate(headings):
        numbers = sample.loose_numbers[sample.kinds[:, k] == Kind.NUMBER, k]
        if len(numbers) < 3 or numbers.min() == numbers.max():
            continue
        gaps, whole = np.diff(numbers), not (numbers % 1).any()
        serial = numbers.min() > 20_000 and numbers.max() < 80_000
        if word(heading) in words.CALENDAR | {"generation"} and (whole or serial):
            return k
        if words.mentions(heading, frozenset(["date"])) and serial:
            return k
        if len(numbers) >= 6 and (whole or serial or word(heading) in words.TIMES):
            # Weekends, and months of different lengths, still leave most gaps alike.
            usual = np.sort(gaps)[len(gaps) // 2]
            timelike = abs(usual) == 1 or serial or not could_head(heading)
            timelike |= words.mentions(heading, words.TIMES) or 1700 < numbers[0] < 2200
            if (
                usual
                and timelike
                and (abs(gaps / usual - 1) < 0.11).mean() >= (0.7 if serial else 0.85)
            ):
                return k
        if serial and whole and len(numbers) >= 12 and _fills_its_range(block.column(k)):
            return k
    return None


def _fills_its_range(column: Block) -> bool:
    """Whether shuffled numbers are all different and nearly consecutive."""
    gaps = np.diff(np.sort(column.loose_numbers[column.kinds == Kind.NUMBER]))
    return bool(gaps.min() > 0 and (gaps <= 1.11 * gaps.min()).mean() >= 0.7)

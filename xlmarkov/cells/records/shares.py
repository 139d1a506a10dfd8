"""Head counts by period: a row for each period, and a column for each state."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells import frames
from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.closing import records_end
from xlmarkov.cells.records.indexes import holds_times
from xlmarkov.cells.records.rows import Records, read_records
from xlmarkov.cells.records.steps import Steps, as_steps
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.totals import ends_with_total
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, could_head, interpret, quoted
from xlmarkov.cells.values.dates import spells_date, spells_time
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Floats, first, normalized
from xlmarkov.errors import InputError

_CALENDAR_STEPS = ("day", "weekday", "week", "month", "quarter", "half-year", "term", "year")


def read_shares(totals: Range, times: Range) -> tuple[Floats, Floats, States | None]:
    """The shares before and after each step, and the states if they are named along the top."""
    block, as_they_stand = as_block(totals), keyword(times) == "rows"
    if times is None or as_they_stand:
        records = _with_periods(_under_heading(_upright(block)), as_they_stand)
    else:
        records = read_records(Source(block, times=times), measured=True)
    body = _without_total(records.data)
    if min(body.shape) < 2:
        raise body.error("it needs a column for each state, and a row for each period.")
    counts = body.numbers(blank=0.0)
    body.refuse(counts < 0, "is negative. Head counts are 0 or more.")
    blank = (body.kinds == Kind.BLANK).all(axis=1)
    if (nobody := ~counts.any(axis=1) & ~blank).any():
        raise body.error("this period has nobody in it. Mend it.", first(nobody) * body.shape[1])
    steps = as_steps(replace(records, data=body))
    shares = steps.arranged(normalized(counts), np.nan)
    seen = ~np.isnan(shares[:, 0])
    steps.note("records", seen, body.shape[1])
    moves = seen[:-1] & seen[1:]
    states = States.declared(body.top, body.name) if body.top else None
    return shares[:-1][moves], shares[1:][moves], states


def _are_years(cells: list[Cell]) -> bool:
    numbers = np.array([interpret(cell)[1] for cell in cells])
    years = (numbers >= 1500) & (numbers <= 2200) & (numbers % 1 == 0)
    return len(cells) > 2 and bool(years.all()) and len(set(numbers)) == len(numbers)


def _upright(block: Block) -> Block:
    """As a sheet would hold it, with periods down the side even if they ran along the top."""
    if block.frame is not None and not frames.is_default(index := block.frame.index):
        labels = frames.column_values(index).tolist() if index.nlevels == 1 else []
        telling = labels and (holds_times(index) or _are_years(labels) or index.dtype.kind == "O")
        block = replace(block, left=labels if telling else None, corner=index.name or "period")
    if block.left is None and block.top is not None:
        return block
    if block.left is not None and block.top is None:
        block = replace(block, top=list(range(block.shape[1])))
    block = block.with_edges().trimmed()
    block = block.part(np.flatnonzero((block.kinds != Kind.BLANK).any(axis=1)))
    while block.shape[0] > 2 and block.shape[1] > 1 and (block.kinds[0, 1:] == Kind.BLANK).all():
        block = block.part(slice(1, None))
    top, side = block.values[0, 1:].tolist(), block.values[1:, 0].tolist()
    along = len(top) > 2 and (_are_years(top) or all(map(spells_date, top)))
    named = side and all(could_head(cell) and not spells_time(cell, side[0]) for cell in side)
    return block.flipped() if along and named else block


def _under_heading(block: Block) -> Block:
    if block.top is None and block.shape[0] > 1:
        kinds, first_cell, below = block.kinds, block.values[0, 0], block.values[1, 0]
        named = any(map(could_head, block.values[0, 1:]))
        # Jan, 120, 45 is a period; but Year, 10, 20 heads the columns.
        alike = kinds[0, 0] == kinds[1, 0] and (
            not spells_time(below, below) or spells_time(first_cell, below)
        )
        if named or _numbers_on_top(block) or (not alike and could_head(first_cell)):
            block = block.below(1)
    return block.part(slice(records_end([block])))


def _numbers_on_top(block: Block) -> bool:
    """Whether the first row numbers the states: 1, 2, 3, perhaps after a period's heading."""
    row = block.loose_numbers[0, int(block.kinds[0, 0] != Kind.NUMBER) :]
    counts_up = len(row) > 1 and row[0] in (0, 1) and bool((np.diff(row) == 1).all())
    plain = block.typed and block.numeric
    return counts_up and not plain and (len(row) > 2 or row[0] == 1 or block.typed)


def _without_total(body: Block) -> Block:
    if not body.top or body.shape[1] < 3:
        return body
    # Over four periods, a column that adds up the others every time is no accident.
    labels = [*body.top[:-1], "total" if body.shape[0] > 3 else body.top[-1]]
    if ends_with_total(labels, body.loose_numbers.T, None):
        return body.without([body.shape[1] - 1])
    if words.says_total(body.top[-1]):
        raise body.error(
            f"column {quoted(body.top[-1])} does not add up the others. Select every state, or "
            "leave it out."
        )
    return body


def _with_periods(body: Block, as_they_stand: bool) -> Records:
    """The counts, with any column of periods as their times."""
    for k in range(min(body.shape[1], 60)) if body.shape[1] > 1 and body.shape[0] else ():
        side, heading = replace(body.column(k), name="times"), body.top[k] if body.top else "counts"
        wordy = np.isin(side.kinds, (Kind.TEXT, Kind.DATE)).mean() > 0.5
        if wordy and not spells_time(side.values[0, 0], side.values[-1, 0]):
            if k == 0:
                return Records(body.without([0]), {})
        elif (
            wordy
            or (interpret(heading)[0] == Kind.BLANK and k == 0)
            or words.word(heading) in words.TIMES
            or (not as_they_stand and body.shape[1] > 2 and _counts_periods(body, side, k))
        ):
            return Records(body.without([k]), {} if as_they_stand else {"times": side})
    return Records(body, {})


def _counts_periods(body: Block, side: Block, k: int) -> bool:
    """Whether numbers under a heading that we do not know are periods, not a state."""
    numbers = np.nan_to_num(body.loose_numbers)
    with_it, without = (
        np.ptp(part.sum(axis=1)) for part in (numbers, np.delete(numbers, k, axis=1))
    )
    # A closed population keeps its size, but only with all its states and nothing else.
    if side.kinds.any() or len(numbers) < 3 or with_it < without / 2:
        return False
    try:
        steps: Steps | None = as_steps(Records(side, {"times": side}))
    except InputError:
        steps = None
    years, step = _are_years(side.values[:, 0].tolist()), steps.step if steps else None
    dated = step in _CALENDAR_STEPS and numbers[:, k].min() > 18_000
    if dated or (years and step in (1, 2, 3, 4, 5, 10)) or (steps and without < with_it / 10):
        return True
    one_way = abs(np.sign(np.diff(numbers[:, k])).mean()) == 1
    if (years and one_way) or (step == 1 and len(numbers) > 3):
        raise body.error(
            f'its column {k + 1} could be periods or a state. Head it "period"; or, if it is a '
            'state, set `times` to "rows".'
        )
    return False

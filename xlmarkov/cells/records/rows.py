"""Row-for-row columns (data, ids, times and others), arranged into sequences of steps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.headings import find_preamble
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.cell import Kind, Label, as_label, interpret, spelled
from xlmarkov.cells.values.labels import (
    ABSENT,
    States,
    distinct_labels,
    first_spellings,
    fold,
    recoded,
)
from xlmarkov.cells.values.times import read_steps
from xlmarkov.core.arrays import Array, Flags, Ints, first, ints


@dataclass(frozen=True)
class Records:
    """`data` without its heading. Row r is step `slots[r]` of the sequences laid end to end."""

    data: Block
    companions: dict[str, Block]
    bounds: Ints
    slots: Ints | None
    """None when rows and steps coincide; -1 for an empty row that belongs to no sequence."""
    skipped: int
    guessed: bool

    @property
    def headings(self) -> list[Label] | None:
        if self.data.top is None or any(interpret(cell)[0] in ABSENT for cell in self.data.top):
            return None
        return [as_label(cell) for cell in self.data.top]

    @property
    def heading_note(self) -> str:
        """Names a heading that was a judgement, so that the user can see it."""
        return f"heading: {spelled(self.headings[0])}" if self.guessed and self.headings else ""

    def arranged(self, per_row: Array, missing: Any) -> Array:
        """Values given row for row, in order of steps, with `missing` in skipped steps."""
        if self.slots is None:
            return per_row
        steps = np.full((self.bounds[-1], *per_row.shape[1:]), missing, per_row.dtype)
        used = self.slots >= 0
        steps[self.slots[used]] = per_row[used]
        return steps

    def error_at(self, step: int, problem: str) -> Exception:
        """An error that names the row holding a step."""
        row = step if self.slots is None else first(self.slots == step)
        return self.data.part(slice(None), slice(1)).error(problem, row)

    def series(self, per_step: Array, headings: list[Label]) -> Table:
        """A result that stands beside the input, row for row."""
        values = per_step if self.slots is None else per_step[self.slots]
        blank = None
        if self.slots is not None and (self.slots < 0).any():
            blank = np.zeros(values.shape, bool)
            blank[self.slots < 0] = True
            values = values.astype(float if values.dtype.kind == "f" else object)
            values[blank] = np.nan
        above = self.skipped or int(self.data.top is not None)
        return Table(values, headings, blank=blank, heading_rows=above, across=self.data.transposed)


def as_column(source: Range) -> Block:
    """One row or column, as a column."""
    block = as_block(source)
    if block.shape[0] == 1 and block.shape[1] > 1:
        block = block.flipped()
    if block.shape[1] > 1:
        raise block.error(f"it has {block.shape[1]} columns. Give one column or one row.")
    return block


def read_records(
    data: Block,
    ids: Range = None,
    times: Range = None,
    *others: Range,
    known: States | None = None,
    measured: bool = False,
) -> Records:
    """Drop headings and trailing empty rows, and find the sequences."""
    columns = [as_column(source) for source in (ids, times, *others) if source is not None]
    blocks = _same_length([data, *columns])
    preamble = find_preamble(blocks[0], blocks[1:], known, measured)
    if preamble.rows:
        if preamble.rows == blocks[0].shape[0]:
            raise data.error("there is nothing below the heading. Select the data too.")
        blocks = [_below(block, preamble.rows) for block in blocks]
    companions = {block.name: block for block in blocks[1:]}
    bounds, slots = _arrange(blocks[0], companions.get("ids"), companions.get("times"))
    return Records(blocks[0], companions, bounds, slots, preamble.rows, preamble.guessed)


def _below(block: Block, rows: int) -> Block:
    return replace(block.part(slice(rows, None)), top=block.values[rows - 1].tolist())


def _filled_length(block: Block) -> int:
    if block.typed:
        return block.shape[0]
    end, window = block.shape[0], 1
    while end > 0:
        start = max(end - window, 0)
        filled = (block.part(slice(start, end)).kinds != Kind.BLANK).any(axis=1)
        if filled.any():
            return start + int(np.flatnonzero(filled)[-1]) + 1
        end, window = start, window * 16
    return 0


def _same_length(blocks: list[Block]) -> list[Block]:
    lengths = [_filled_length(block) for block in blocks]
    data = blocks[0]
    if lengths[0] == 0:
        raise data.error("it is empty. Select the cells that hold the data.")
    for block, length in zip(blocks, lengths):
        if block.shape[0] != data.shape[0] and length != lengths[0]:
            raise block.error(
                f"it has {length} rows but {data.name} has {lengths[0]}. Select the same rows."
            )
    length = min(max(lengths), *(block.shape[0] for block in blocks))
    return [block if block.shape[0] == length else block.part(slice(length)) for block in blocks]


def _absent(block: Block) -> Flags:
    if block.values.dtype.kind == "M":
        return np.isnat(block.values[:, 0])
    return np.asarray(np.isin(block.kinds, ABSENT).all(axis=1))


def read_members(ids: Block) -> Ints:
    """Each row's sequence number, in order of first appearance; -1 where the id is missing."""
    labels, place = distinct_labels(ids)
    if ids.values.dtype != object:
        starts = np.flatnonzero(np.diff(place, prepend=-1))
        firsts = np.unique(place[starts], return_index=True)[1]
        firsts[[label is None for label in labels]] = len(place)
        order = np.argsort(np.argsort(firsts))
        return recoded(place, [-1 if a is None else b for a, b in zip(labels, order.tolist())])
    spellings = first_spellings((label for label in labels if label is not None), ids.name)
    number = {folded: k for k, folded in enumerate(spellings)}
    return recoded(place, [-1 if label is None else number[fold(label)] for label in labels])


def _arrange(data: Block, ids: Block | None, times: Block | None) -> tuple[Ints, Ints | None]:
    rows = data.shape[0]
    if ids is None and times is None:
        return ints([0, rows]), None
    member = np.zeros(rows, np.int64) if ids is None else read_members(ids)
    used = np.ones(rows, bool)
    for block in filter(None, (ids, times)):
        absent = member < 0 if block is ids else _absent(block)
        if absent.any() and (orphans := absent & ~_absent(data)).any():
            raise block.error("it is missing beside a value. Fill in every row.", first(orphans))
        used &= ~absent
    if not used.any():
        raise data.error("it is empty. Select the cells that hold the data.")
    member = member[used]
    if times is not None:
        order, steps = read_steps(times, used, member)
    else:
        order, steps = np.argsort(member, kind="stable"), np.ones(len(member) - 1, np.int64)
    remedy = "Give `ids` to separate the stretches."
    limits.require("times", steps.sum(dtype=float), limits.STEPS, "steps", remedy)
    position = np.concatenate([[0], np.cumsum(steps)])
    bounds = np.append(position[np.diff(member[order], prepend=-1) != 0], position[-1] + 1)
    if bounds[-1] == rows and used.all() and (np.diff(order) > 0).all():
        return bounds, None
    slots = np.full(rows, -1)
    slots[np.flatnonzero(used)[order]] = position
    return bounds, slots

"""Records: the data and the columns that go with them row for row, under their headings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, as_block
from xlmarkov.cells.records import columns, indexes
from xlmarkov.cells.records.closing import filled_length, records_end, without_repeats
from xlmarkov.cells.records.headings import SAMPLE_ROWS, Preamble, find_preamble
from xlmarkov.cells.records.ids import read_members
from xlmarkov.cells.records.times import Times, read_times
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, interpret, spelled
from xlmarkov.cells.values.labels import ABSENT, States
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Flags, Ints, first

_MOST_COLUMNS = {"times": 4, "covariates": limits.PARAMETERS, "regressors": limits.PARAMETERS}


@dataclass(frozen=True)
class Records:
    """Rows with their ids, real times and other columns. Nothing here assumes a regular step."""

    data: Block
    companions: dict[str, Block]
    """By argument: ids, times, weights and so on."""
    preamble: Preamble = Preamble()  # noqa: RUF009
    kept: Ints | None = None
    """The rows below the heading that these are, if some among them were no records."""
    closing: int = 0
    """How many rows of totals and notes were left out at the end."""

    @property
    def headings(self) -> list[Label] | None:
        if self.data.top is None or any(interpret(cell)[0] in ABSENT for cell in self.data.top):
            return None
        return [as_label(cell) for cell in self.data.top]

    @property
    def heading_note(self) -> str:
        """Names a heading that was a judgement, so that the user can see it."""
        headings = self.preamble.guessed and self.headings
        return f"heading: {spelled(headings[0])}" if headings else ""

    @cached_property
    def members(self) -> Ints:
        """Each row's sequence; -1 for an empty row, which has no id or no time."""
        ids, times = self.companions.get("ids"), self.companions.get("times")
        members = np.zeros(self.data.shape[0], np.int64) if ids is None else read_members(ids)
        if ids is not None:
            self._require_empty(ids, (members < 0)[:, None])
        if times is not None and (absent := times.absent).any():
            self._require_empty(times, absent)
            members = np.where(absent.any(axis=1), -1, members)
        if members.max() < 0:
            raise self.data.error("it is empty. Select the cells that hold the data.")
        return members

    def _require_empty(self, block: Block, absent: Flags) -> None:
        if (
            absent.any()
            and (orphans := absent & ~np.all(self.data.absent, axis=1, keepdims=True)).any()
        ):
            raise block.error("it is missing beside a value. Fill in every row.", first(orphans))

    def times(self) -> tuple[Block, list[Times]]:
        """The times of the rows that are not empty, in every reading that their cells allow."""
        block, used = self.companions["times"], self.members >= 0
        block = block if used.all() else block.part(np.flatnonzero(used))
        return block, read_times(block, self.members[used])


def read_records(
    source: Source, known: States | None = None, measured: bool = False, series: int = 0
) -> Records:
    """`measured` data are amounts, not labels. A model may call for a number of `series`."""
    data = as_block(source.data)
    limits.require(data.name, data.values.size, limits.RECORDS, "cells", "Give it in parts.")
    given = {name: as_block(column, name) for name, column in source.companions.items()}
    as_they_stand = keyword(given.get("times")) == "rows"
    if as_they_stand:
        del given["times"]
    data, companions, heading_rows = _named(data, given)
    companions = indexes.aligned(data, companions)
    companions |= indexes.from_index(data, {*companions, *["times"] * as_they_stand})
    if source.layout in (None, "records", "columns") and "times" not in companions:
        data, companions = _with_own_times(data, companions, measured, series)
    blocks = _same_length([data, *companions.values()])
    preamble = Preamble(heading_rows or 0)
    if heading_rows is None:
        preamble = find_preamble(blocks[0], blocks[1:], known, measured)
    if preamble.rows >= blocks[0].shape[0]:
        raise data.error("there is nothing below the heading. Select the data too.")
    blocks = [block.below(preamble.rows) for block in blocks]
    if (kept := without_repeats(blocks)) is not None:
        blocks = [block.part(kept) for block in blocks]
    if (end := records_end(blocks, known, measured)) < (height := blocks[0].shape[0]):
        blocks, kept = [b.part(slice(end)) for b in blocks], None if kept is None else kept[:end]
    companions = dict(zip(companions, blocks[1:]))
    if as_they_stand:
        companions.pop("times", None)
    return Records(_without_empty_columns(blocks[0]), companions, preamble, kept, height - end)


def _named(data: Block, given: dict[str, Block]) -> tuple[Block, dict[str, Block], int | None]:
    """The data without the columns that arguments name, each argument's cells, and any heading."""
    whole, companions, taken, heading_rows = data.sheet or data, {}, [], None
    own = list[int]()
    for name, block in given.items():
        cells = _possible_headings(block, data)
        found = columns.find_headings(whole, cells) if cells else None
        if found is not None and heading_rows in (None, found[0]):
            heading_rows = found[0]
            taken += found[1]
            own += found[1] * (name not in ("covariates", "regressors"))  # A time may be a trend.
            companions[name] = replace(whole.part(slice(None), np.array(found[1])), name=name)
        elif len(cells) == 1 and (level := indexes.level_named(data, cells[0], name)):
            companions[name] = level
        elif len(cells) == 1 and isinstance(cells[0], str):
            raise columns.no_such_heading(name, cells[0], whole)
        else:
            several = block.shape[0] > 1 and block.shape[1] <= _MOST_COLUMNS.get(name, 1)
            companions[name] = block if several else columns.as_column(block)
        if name not in _MOST_COLUMNS:
            companions[name] = columns.as_column(companions[name])
    if len(set(own)) < len(own):
        raise data.error("two arguments name the same column of it. Give each its own.")
    taken = list(dict.fromkeys(taken))
    if data.sheet is not None and data.top and data.sheet.top:
        named = [data.sheet.top[k] for k in taken]
        taken = [k for k, heading in enumerate(data.top) if heading in named]
    if len(taken) == data.shape[1]:
        raise data.error("no column is left for the data. Select that one too.")
    return data.without(taken) if taken else data, companions, heading_rows


def _possible_headings(block: Block, data: Block) -> list[Cell]:
    """An argument's cells, if they are too few to be a column beside the data."""
    size = block.values.size
    if min(block.shape) > 1 or size > _MOST_COLUMNS.get(block.name, 1):
        return []
    cells = block.values.ravel().tolist()
    named = all(isinstance(cell, str) for cell in cells) and (block.kinds == Kind.TEXT).all()
    if size == data.shape[0] and (data.sheet or data).shape[1] <= size:
        return []
    return cells if named or (data.top is not None and size < data.shape[0]) else []


def _with_own_times(
    data: Block, companions: dict[str, Block], measured: bool, series: int
) -> tuple[Block, dict[str, Block]]:
    """Among several columns, one of dates is the times."""
    if data.shape[1] < 2:
        return data, companions
    column = columns.dated_column(data)
    if column is None and data.shape[1] != series and (measured or data.shape[1] == 2):
        column = columns.counting_column(data)
    if column is None:
        return data, companions
    times = replace(data.column(column), name="times")
    return data.without([column]), companions | {"times": times}


def _same_length(blocks: list[Block]) -> list[Block]:
    lengths = [block.shape[0] if block.typed else filled_length(block) for block in blocks]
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


def _without_empty_columns(data: Block) -> Block:
    """A range may reach past its columns, and a file's lines may end with a separator."""
    if data.shape[1] == 1 or data.numeric or data.frame is not None:
        return data
    blank = (data.part(slice(SAMPLE_ROWS)).kinds == Kind.BLANK).all(axis=0)
    blank &= [interpret(cell)[0] == Kind.BLANK for cell in data.top or [None]]
    empty = [k for k in np.flatnonzero(blank).tolist() if not filled_length(data.column(k))]
    if not data.top:  # Between sequences' steps, an empty column is a missing value.
        inside = np.setdiff1d(np.arange(data.shape[1]), empty)
        empty = [k for k in empty if len(inside) and not inside[0] < k < inside[-1]]
    return data.without(empty) if 0 < len(empty) < data.shape[1] else data

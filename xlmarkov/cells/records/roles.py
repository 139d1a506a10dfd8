"""Proposes what each column of a file of records is, for a user to see and change."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from xlmarkov.cells.block import Block, as_block
from xlmarkov.cells.records import columns
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.records.rows import read_records
from xlmarkov.cells.sheet_form import sheet_form
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.lists import lists_moves
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, Rows, could_head
from xlmarkov.cells.values.dates import spells_date
from xlmarkov.cells.values.scalars import keyword

DATA, IGNORED = "data", "ignored"
"""The other roles are named as the formulas' arguments are, or are "from" and "to"."""
_SAMPLE_ROWS = 200
_MOST_COLUMNS = 40  # More are the steps of a wide panel.


def heading_row(block: Block) -> int | None:
    """The row that heads these cells as columns, if one does. One heading may be blank."""
    sample = block.part(slice(_SAMPLE_ROWS))
    filled = (sample.kinds != Kind.BLANK).sum(axis=1)
    enough = filled >= max(filled.max() - 1, 1)
    # A lone cell above several columns is a title, unless it stands over the last of two.
    lone = (filled == 1) & (filled.max() > 1) & (sample.kinds[:, 0] != Kind.BLANK)
    rows = dict.fromkeys([int((enough & ~lone).argmax()), int(filled.argmax())])
    return next((row for row in rows if row + 1 < len(filled) and _heads(sample, row)), None)


def _heads(sample: Block, row: int) -> bool:
    headings = sample.values[row].tolist()
    below = sample.values[row + 1 : row + 21].T.tolist()
    named = [
        could_head(cell) and not spells_date(cell) and cell not in column
        for cell, column in zip(headings, below)
    ]
    numbers = (sample.kinds[row + 1 :] == Kind.NUMBER).any(axis=0)
    worded = [words.mentions(cell, words.IDS | words.TIMES | words.STATES) for cell in headings]
    plain = all(name or cell is None for name, cell in zip(named, headings))
    return plain or bool((np.array(named) & (numbers | worded)).any())


@dataclass(frozen=True)
class _Columns:
    block: Block
    head: int | None
    _repeats: dict[tuple[int, ...], float] = field(default_factory=dict)

    @cached_property
    def headings(self) -> list[Cell]:
        width = self.block.shape[1]
        return [None] * width if self.head is None else list(self.block.values[self.head])

    @cached_property
    def body(self) -> Block:
        return self.block.below(0 if self.head is None else self.head + 1)

    @cached_property
    def sample(self) -> Block:
        return self.body.part(slice(_SAMPLE_ROWS))

    def named(self, usual: frozenset[str], among: list[int]) -> list[int]:
        return [k for k in among if words.mentions(self.headings[k], usual)]

    def numeric(self, k: int) -> bool:
        kinds = self.sample.kinds[:, k]
        return bool((kinds == Kind.NUMBER).sum() > (kinds == Kind.TEXT).sum())

    def fractional(self, k: int) -> bool:
        return self.numeric(k) and bool(np.nan_to_num(self.sample.loose_numbers[:, k] % 1).any())

    def dated(self, k: int) -> bool:
        return columns.dated_column(self.sample.column(k)) is not None

    def repeats(self, chosen: list[int]) -> float:
        """The share of rows that repeat another in these columns."""
        if (key := tuple(chosen)) not in self._repeats:
            cells = [self.body.values[:, k].tolist() for k in chosen]
            rows = [row for row in zip(*cells) if None not in row]
            self._repeats[key] = 1 - len(set(rows)) / len(rows) if rows else 1.0
        return self._repeats[key]

    def constant(self, k: int) -> bool:
        return len(set(self.body.values[:, k].tolist()) - {None}) == 1


def propose_roles(block: Block, measured: bool, fixed: dict[str, list[int]]) -> list[str]:
    """A role for each column. `measured` data are amounts, not states.

    A column is ignored only once the order of the rows is settled without it. Until then it
    stays as data, and the formulas ask.
    """
    found, width = _Columns(block, heading_row(block)), block.shape[1]
    if not found.body.shape[0] or (width > _MOST_COLUMNS and not fixed):
        return [DATA] * width
    taken = [k for chosen in fixed.values() for k in chosen]
    filled = np.not_equal(found.body.values, np.array(None)).any(axis=0)
    free = [k for k in range(width) if k not in taken and filled[k]]
    # pandas writes its row numbers under a blank heading.
    unnamed = found.head is not None and found.headings[0] is None and 0 in free
    if unnamed and len(free) > 2 and found.numeric(0) and not found.repeats([0]):
        free = free[1:] if any(map(found.dated, free)) or found.named(words.IDS, free) else free
    if measured:  # Such as the number of the only station.
        free = [k for k in free if not found.constant(k)] or free
    chosen = {} if measured or "times" in fixed else _as_pairs(found, free)
    chosen = (chosen or _as_records(found, free, measured, fixed)) | fixed
    roles = {k: role for role, some in chosen.items() for k in some}
    wide = len(chosen.get(DATA, ())) > 2 and "times" not in chosen and not measured
    # In a wide panel, an empty column is a missing step.
    gaps = range(chosen[DATA][0], chosen[DATA][-1]) if wide else ()
    return [roles.get(k, DATA if k in gaps and not filled[k] else IGNORED) for k in range(width)]


def _as_pairs(found: _Columns, free: list[int]) -> dict[str, list[int]]:
    labels = [k for k in free if not found.dated(k)]
    if not (ends := from_and_to([found.headings[k] for k in labels])):
        return {}
    origin, end = (labels[k] for k in ends)
    others = [k for k in labels if k not in (origin, end) and found.numeric(k)]
    others = [k for k in others if not found.named(words.IDS | words.TIMES, [k])]
    counts = others if lists_moves(found.block) else found.named(words.COUNTS, others)
    roles = {"from": [origin], "to": [end], "weights": counts if len(counts) == 1 else []}
    if roles["weights"] or found.named(words.IDS, free):
        return roles
    # With no ids, a row may stand for many moves, and a column of numbers may say how many.
    repeated = found.repeats([k for k in free if k not in others]) > 0
    return roles | {DATA: [k for k in others if not (repeated and found.fractional(k))]}


def _as_records(
    found: _Columns, free: list[int], measured: bool, fixed: dict[str, list[int]]
) -> dict[str, list[int]]:
    clocks = _clocks(found, free) if len(free) > 1 else []
    if not (clocks or measured) and len(free) > 2:
        clocks = [[k] for k in free if words.word(found.headings[k]) in words.DURATIONS]
    timelike = {k for clock in clocks for k in clock}
    if len(timelike) == len(free):  # Headings such as "day 1" stand over a wide panel.
        clocks = [clock for clock in clocks if found.dated(clock[0])][:1]
        timelike = {k for clock in clocks for k in clock}
    rest = [k for k in free if k not in timelike]
    named = [[k] for k in found.named(words.IDS, rest)] if len(free) > 1 else []
    if "ids" in fixed:
        named = [fixed["ids"]]
    if named and not found.repeats(named[0]) and not any(map(found.dated, free)):
        return {"ids": named[0], DATA: [k for k in free if k not in named[0]]}
    states = found.named(words.STATES, rest)
    others = [[k] for k in rest if len(rest) > 1 and k not in states and not found.fractional(k)]
    members = named if "ids" in fixed else [*named, [], *others]
    clocks = [fixed["times"]] if "times" in fixed else clocks
    keys = [
        (ids, times)
        for times, ids in product(filter(None, clocks), members)
        if not ids or "ids" in fixed or found.repeats(ids) > (0 if ids in named else 0.4)
    ]
    # A few rows may be there twice, which the formulas will then point out.
    fitting = (key for most in (0, 0.05) for key in keys if found.repeats(key[0] + key[1]) <= most)
    ids, times = next(fitting, (named[0] if named else [], clocks[0] if clocks else []))
    rest = [k for k in rest if k not in ids]
    if not clocks:
        return {"ids": ids, DATA: rest}
    unnamed = [k for k in rest if [k] not in named] or rest
    data = _likely_data(found, unnamed, measured)
    return {"ids": ids, "times": times, DATA: data or [k for k in free if k not in ids + times]}


def _clocks(found: _Columns, free: list[int]) -> list[list[int]]:
    """The columns, or sets of them, that could be the times: the likeliest first."""
    dated = [k for k in free if found.dated(k)]
    calendar = [k for k in free if words.word(found.headings[k]) in words.CALENDAR]
    named = [k for k in free if words.word(found.headings[k]) in words.TIMES]
    # "wet days" and "cases this week" are no times, unless they run as times do.
    counting = columns.counting_column(found.sample)
    mentioned = [k for k in found.named(words.TIMES, free) if k == counting or len(free) > 2]
    if counting in free and len(free) == 2:
        mentioned.append(counting)
    together = [calendar] * (1 < len(calendar) <= 4 and not set(dated) - set(calendar))
    singles = [[k] for k in dict.fromkeys([*dated, *named, *mentioned])]
    return together + singles if not found.named(frozenset(["date"]), calendar) else singles


def _likely_data(found: _Columns, rest: list[int], measured: bool) -> list[int]:
    if measured:
        return [k for k in rest if found.numeric(k)] or rest
    labels = [k for k in rest if not found.fractional(k)] or rest
    if len(named := found.named(words.STATES, labels)) == 1:
        return named
    return [k for k in labels if not found.named(words.AMOUNTS, [k])] or labels


def with_columns(source: Source, measured: bool) -> tuple[Rows, dict[str, list[int]]]:
    """The data as one table with their ids, times and so on, and the columns that hold those."""
    rows, given = sheet_form(source.data, "data"), source.companions
    if not given:
        return rows, {}
    block, fixed = as_block(rows), dict[str, list[int]]()
    for name, value in given.items():
        cells = as_block(value, name)
        if keyword(cells) == "rows" and name == "times":
            fixed[name] = []
        elif cells.values.size <= 4 and (at := columns.find_headings(block, [*cells.values.flat])):
            fixed[name] = at[1]
    if len(fixed) == len(given):
        return rows, fixed
    records, headings, fixed = read_records(source, measured=measured), list[Cell](), {"times": []}
    parts = records.companions | {DATA: records.data}
    for name, part in parts.items():
        width = part.shape[1]
        fixed[name] = list(range(len(headings), len(headings) + width))
        plain = {DATA: "value" if measured else "state"}.get(name, name.removesuffix("s"))
        headings += part.top or [plain if width == 1 else f"{plain} {k + 1}" for k in range(width)]
    body = np.hstack([part.values.astype(object) for part in parts.values()])
    return sheet_form([headings, *body.tolist()], "data"), fixed

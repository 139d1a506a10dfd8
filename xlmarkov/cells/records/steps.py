"""Lays records out as sequences of equal steps, and results back beside their rows."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import reading
from xlmarkov.cells.records.columns import listed
from xlmarkov.cells.records.rows import Records
from xlmarkov.cells.records.spacing import Spacing, find_spacing
from xlmarkov.cells.records.times import Times
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import Label, as_label, spelled
from xlmarkov.charts.declared import Timeline
from xlmarkov.core.arrays import Array, Flags, Ints, first, floats, ints
from xlmarkov.errors import InputError


@dataclass(frozen=True)
class Steps:
    """Row r of the records is step `slots[r]` of the sequences laid end to end."""

    records: Records
    bounds: Ints
    slots: Ints | None = None
    """None when rows and steps coincide; -1 for an empty row that belongs to no sequence."""
    step: str | float = "row"
    reordered: bool = False
    whole_rows: bool = False
    """Whether each row is a whole sequence. `slots` is then for each cell, row by row."""
    times: Times | None = None
    """The reading of the times, for the rows that are not empty."""

    def arranged(self, given: Array, missing: Any) -> Array:
        """Values in the order given, as steps, with `missing` in those that are skipped."""
        if self.slots is None:
            return given
        steps = np.full((self.bounds[-1], *given.shape[1:]), missing, given.dtype)
        used = self.slots >= 0
        steps[self.slots[used]] = given[used]
        return steps

    def together(self, steps: Ints) -> Flags:
        """For rising steps, whether each is in the same sequence as the next."""
        sequences = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        return np.asarray(np.diff(sequences[steps]) == 0)

    def per_step(self, per_row: Array, missing: Any) -> Array:
        if self.whole_rows:
            return np.repeat(per_row, np.diff(self.bounds))
        return self.arranged(per_row, missing)

    def beside(self, name: str, steps: Ints) -> list[Label]:
        """What the ids or times say at some steps, each of which has a row."""
        block = self.records.companions[name]
        rows = self.arranged(np.arange(block.shape[0]), -1)[steps]
        cells = [list(map(as_label, row)) for row in block.values[rows].tolist()]
        return [row[0] if len(row) == 1 else "-".join(map(spelled, row)) for row in cells]

    def error_at(self, step: int, problem: str) -> InputError:
        """An error that names the row holding a step."""
        row = step if self.slots is None else first(self.slots == step)
        return self.records.data.column(0).error(problem, row)

    def series(self, per_step: Array, headings: list[Label]) -> Table:
        """A result that stands beside the input, row for row; for whole rows, step by step."""
        if self.whole_rows:
            return Table(per_step, headings)
        data, slots, kept = self.records.data, self.slots, self.records.kept
        index = None if data.frame is None else data.frame.index
        if kept is not None and index is None:
            slots = np.full(kept[-1] + 1, -1)
            slots[kept] = np.arange(len(kept)) if self.slots is None else self.slots
        values, blank = per_step if slots is None else per_step[slots], None
        if slots is not None and (slots < 0).any():
            blank = np.zeros(values.shape, bool)
            blank[slots < 0] = True
            values = values.astype(float if values.dtype.kind == "f" else object)
            values[blank] = np.nan
        above = self.records.preamble.rows or int(data.top is not None)
        table = Table(values, headings, None, "", blank, above, data.transposed, index)
        return replace(table, timeline=partial(self._timeline, slots))

    def _timeline(self, slots: Ints | None) -> Timeline:
        """For rows that are these steps. Several sequences lie end to end, so lose their times."""
        count = int(self.bounds[-1])
        slots = np.arange(count) if slots is None else slots
        rows = np.full(count, -1)
        rows[slots[slots >= 0]] = np.flatnonzero(slots >= 0)
        order, times = np.insert(rows, self.bounds[1:-1], -1), floats(1 + np.arange(count))
        title, dated = "step" if len(self.bounds) == 2 else "step, one id after another", False
        if self.times and (self.times.dated or self.times.literal) and len(self.bounds) == 2:
            block, values = self.records.companions["times"], self.times.values
            per_row = np.full(block.shape[0], np.nan)
            per_row[self.records.members >= 0] = values
            times, dated = self.arranged(per_row, np.nan), self.times.dated
            title = listed(block.top or []) or "time"
        return Timeline(title, np.append(times, np.nan)[slots], order, dated)

    def note(self, layout: str, seen: Flags | None, states: float = math.nan) -> None:
        """Record the reading. `seen` marks the steps with a value; None if every row has one."""
        bounds, data = self.bounds, self.records.data
        sequences = len(bounds) - 1
        moves, lost = int(bounds[-1]) - sequences, 0
        gapless = self.slots is None or (len(self.slots) == bounds[-1] and self.slots.min() >= 0)
        if seen is not None or not gapless:
            rows = np.ones(bounds[-1], bool)
            if self.slots is not None:
                rows = self.arranged(np.ones(len(self.slots), bool), False)
            at = np.flatnonzero(rows if seen is None else seen)
            within = self.together(at)
            moves = int(np.count_nonzero(within & (np.diff(at) == 1)))
            lost = int(np.diff(np.cumsum(rows)[at])[within].sum()) - moves
            sequences = int(np.count_nonzero(~within)) + (len(at) > 0)
        reading.note(
            layout=layout,
            heading=listed(list(self.records.headings or [])),
            rows=data.shape[layout == "columns"],
            sequences=sequences,
            states=states,
            step=self.step,
            moves=moves,
            moves_lost=lost,
            reordered=self.reordered,
            closing=self.records.closing,
            guessed_heading=self.records.preamble.guessed,
        )


def as_steps(records: Records) -> Steps:
    rows = records.data.shape[0]
    if "ids" not in records.companions and "times" not in records.companions:
        return Steps(records, ints([0, rows]))
    used = np.flatnonzero(records.members >= 0)
    members = records.members[used]
    if "times" in records.companions:
        spacing = find_spacing(*records.times(), members)
    else:
        spacing = _row_spacing(members, used)
    remedy = "Check them for a mistyped time. Or separate the stretches by `ids`."
    limits.require("times", spacing.steps.sum(dtype=float), limits.RECORDS, "steps", remedy)
    position = np.concatenate([[0], np.cumsum(spacing.steps)])
    bounds = np.append(position[np.diff(members[spacing.order], prepend=-1) != 0], position[-1] + 1)
    reordered = bool((spacing.turns(members) < 0).any())
    steps = Steps(records, bounds, None, spacing.step, reordered, times=spacing.times)
    if bounds[-1] == rows == len(used) and (np.diff(spacing.order) > 0).all():
        return steps
    slots = np.full(rows, -1)
    slots[used[spacing.order]] = position
    return replace(steps, slots=slots)


def _row_spacing(members: Ints, rows: Ints) -> Spacing:
    """Each id's rows as they stand. An empty row between two of them is a gap."""
    order = np.argsort(members, kind="stable")
    apart = (np.diff(order) == 1) & (np.diff(rows[order]) > 1) & (np.diff(members[order]) == 0)
    return Spacing(order, 1 + ints(apart))

"""Decides how many rows above row-for-row columns are titles and headings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlmarkov.cells.block import Block, distinct_texts, factorize
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.values import words
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, could_head, quoted, tidy
from xlmarkov.cells.values.dates import spells_time
from xlmarkov.cells.values.labels import ABSENT, States, fold
from xlmarkov.errors import InputError

SAMPLE_ROWS = 24
_NEARBY_ROWS = 10_000
_ENOUGH_CELLS = 30
_MOST_TITLES = 8
_LABEL_COLUMNS = ("ids", "groups", "covariates", "regressors")
HEADING_REMEDY = "Leave a heading out of the range. Or list the states in `states`."


@dataclass(frozen=True)
class Preamble:
    rows: int = 0
    guessed: bool = False
    """Whether text above other text was taken as a heading, which the result must then name."""


class _Top:
    """The first rows of one argument. Its `strangers` are rows of text that occurs nowhere else."""

    def __init__(self, block: Block, known: States | None, measured: bool, start: int) -> None:
        self.block, self.known, self.measured = block, known, measured
        sample = block.part(slice(SAMPLE_ROWS))
        self.values, self.kinds = sample.values, sample.kinds.copy()
        for row, column in np.argwhere(self.kinds == Kind.TEXT):
            cell = self.values[row, column]
            if block.name == "times" and spells_time(cell, self.values[-2:][0, column]):
                self.kinds[row, column] = Kind.DATE
            elif row > start and tidy(str(cell)) in words.MISSING:
                self.kinds[row, column] = Kind.UNDEFINED
        self.kinds[:start] = Kind.BLANK
        self.filled = ~np.isin(self.kinds, ABSENT)
        self.text = self.kinds == Kind.TEXT
        self.strangers: list[int] = []
        self.body = 0
        for row in range(len(self.values)):
            if self.filled[row].any():
                if not self._strange(row, start) or len(self.strangers) == _MOST_TITLES:
                    break
                self.strangers.append(row)
            self.body = row + 1
        # Joined files repeat their headings.
        headings = [cell for row in self.strangers for cell in self.values[row][self.text[row]]]
        below = self.values[self.body :][self.text[self.body :]].tolist()
        self.above_numbers = self.filled[self.body :].any() and all(c in headings for c in below)

    def _strange(self, row: int, start: int) -> bool:
        cells = self.values[row][self.text[row]]
        if (self.text[row] != self.filled[row]).any():
            return self.measured and row == start and any(map(could_head, cells))
        if self.known and any(self.known.find(cell) is not None for cell in cells):
            return False
        if len(cells) == 1 and tidy(str(cells[0])) in words.MISSING:
            return False
        if self.measured:
            return len(cells) > 1 or could_head(cells[0])
        later = self.values[row + 1 :][self.text[row + 1 :]].tolist()
        repeated = len(set(cells)) < len(cells) or any(cell in later for cell in cells)
        if repeated or self._is_one_of_a_series(cells, later):
            return False
        # Looking nearby first usually spares a search of the whole column.
        if not distinct_texts(self.block.values[SAMPLE_ROWS:_NEARBY_ROWS]).isdisjoint(cells):
            return False
        elsewhere = self._text_below(row)
        return not any(as_label(cell) in elsewhere for cell in cells)

    def _is_one_of_a_series(self, cells: Cell, later: list[Cell]) -> bool:
        """`c001` above `c002` is an id like the rest."""
        shape = words.skeleton(cells[0])
        return self.block.name == "ids" and "0" in shape and shape in map(words.skeleton, later)

    @cached_property
    def _deep_text(self) -> set[Label]:
        return set(map(as_label, distinct_texts(self.block.values[SAMPLE_ROWS:])))

    def _text_below(self, row: int) -> set[Label]:
        return self._deep_text | set(map(as_label, self.values[row + 1 :][self.text[row + 1 :]]))

    def cell(self, row: int) -> Cell:
        return self.values[row][self.text[row]][0]

    def recurs(self, row: int, anywhere: bool = False) -> bool:
        below = self.block.values[row + 1 : None if anywhere else SAMPLE_ROWS, 0].tolist()
        cell = self.values[row, 0]
        return any(type(other) is type(cell) and other == cell for other in below)

    def twin(self, row: int) -> Label | None:
        """A state that this row's text matches only by case."""
        folded = fold(as_label(self.cell(row)))
        return next((other for other in self._text_below(row) if fold(other) == folded), None)

    def heading_row(self) -> int:
        """The first stranger that is not a title: one set off by an empty row, or a lone cell."""
        if self.measured:
            return self.strangers[-1]
        for row, following in zip(self.strangers, self.strangers[1:]):
            lone = self.filled[row].sum() < self.filled[following].sum()
            wordy = len(str(self.cell(row)).split()) > 2
            if following == row + 1 and not (lone or wordy or self.known):
                return row
        return self.strangers[-1]


def find_preamble(
    data: Block, companions: list[Block], known: States | None, measured: bool
) -> Preamble:
    """The rows to skip in all the columns. `measured` data holds amounts, not labels."""
    if any(block.typed for block in (data, *companions)):
        return Preamble()
    start = _first_full_row([data, *companions])
    if start and (found := _preamble(data, companions, known, measured, start)).rows:
        return found
    return _preamble(data, companions, known, measured, 0)


def _first_full_row(blocks: list[Block]) -> int:
    """The first row with text in every column, if only sparse titles stand above it."""
    if sum(block.shape[1] for block in blocks) < 2:
        return 0
    kinds = np.hstack([block.part(slice(_MOST_TITLES + 1)).kinds for block in blocks])
    row = int(np.argmax((kinds != Kind.BLANK).all(axis=1)))
    return row if (kinds[row] == Kind.TEXT).all() else 0


def _preamble(
    data: Block, companions: list[Block], known: States | None, measured: bool, start: int
) -> Preamble:
    main = _Top(data, known, measured, start)
    others = [_Top(block, None, block.name not in _LABEL_COLUMNS, start) for block in companions]
    headed = [top for top in (main, *others) if top.above_numbers and top.strangers]
    if headed and headed != [main]:
        row = max(top.heading_row() for top in headed)
        if _is_data(main, row) and not any(top.recurs(top.heading_row(), True) for top in headed):
            raise _out_of_line(data, headed[-1].block, row)
        return Preamble(row + 1)
    if not main.strangers:
        return Preamble(0 if start else _numeric_heading(main))
    row = main.heading_row()
    if any(top.body <= row for top in others):
        if words.word(main.cell(row)) in ("state", "status") and row == start:
            raise _out_of_line(next(top.block for top in others if top.body <= row), data, row)
        return Preamble()  # An id or a time stands beside it.
    if headed:
        if main.strangers[-1] > row:
            raise _title_or_state(main)
        return Preamble(row + 1)
    beside = [cell for top in others for cell in top.values[row][top.filled[row]]]
    if measured or (others and not beside) or _are_usual_headings([*main.values[row], *beside]):
        return Preamble(row + 1)
    if known or beside:
        return Preamble(row + 1, guessed=True)
    heading = quoted(main.cell(row))
    if (twin := main.twin(row)) is not None:
        problem = f"{heading} could be a heading or the state {quoted(twin)}."
        raise data.error(f"{problem} {HEADING_REMEDY}")
    if data.values.size < _ENOUGH_CELLS:
        problem = f"{heading} occurs only at the top: a heading or a state?"
        raise data.error(f"{problem} {HEADING_REMEDY}")
    if main.strangers[-1] == row + 1 and " " in str(main.cell(row)).strip():
        raise _title_or_state(main)
    return Preamble(row + 1, guessed=True)


def _is_data(top: _Top, row: int) -> bool:
    """Whether a column's cell in the heading row is like those below it."""
    if top.block.shape[1] > 1 or not top.filled[row, 0]:
        return False
    fractional = top.kinds[row, 0] == Kind.NUMBER and isinstance(
        as_label(top.values[row, 0]), float
    )
    return fractional or top.recurs(row)


def _out_of_line(bare: Block, headed: Block, row: int) -> InputError:
    return bare.error(
        f"{quoted(bare.values[row, 0])} looks like data, but {headed.name} has a heading there. "
        "Select the same rows in both, or leave the headings out.",
        row * bare.shape[1],
    )


def _are_usual_headings(cells: list[Cell]) -> bool:
    """Two or more strangers side by side, numbered alike or with a name that headings have."""
    usual = words.IDS | words.TIMES | words.STATES
    named = bool(from_and_to(cells)) or any(words.mentions(cell, usual) for cell in cells)
    numbered = len(shapes := set(map(words.skeleton, cells))) == 1 and "0" in shapes.pop()
    return len(cells) > 1 and (numbered or named)


def _title_or_state(main: _Top) -> InputError:
    row = main.heading_row()
    below = quoted(main.cell(main.strangers[main.strangers.index(row) + 1]))
    return main.block.error(
        f"{below} could be a heading under a title, or a state. {HEADING_REMEDY}"
    )


def _numeric_heading(main: _Top) -> int:
    """Years or dates along the top of a wide block of states, under any titles."""
    if main.measured or main.block.shape[1] < 3 or main.block.shape[0] < 2:
        return 0
    row = int(np.argmax(main.filled[:, 1:].all(axis=1)))
    cells = main.values[row][main.filled[row] & ~main.text[row]].tolist()
    if len(cells) < 2 or main.filled[:row, 1:].any() or len(set(cells)) < len(cells):
        return 0
    corner, side = main.values[row, 0], main.values[row + 1 :, 0].tolist()
    if words.mentions(corner, words.IDS) or (
        not main.filled[row, 0] and len(set(side)) == len(side) > 3
    ):
        return row + 1  # Over a column of ids.
    below = set(map(as_label, factorize(main.block.values[row + 1 :].ravel().tolist())[0]))
    if len(cells) < 3 or below & set(map(as_label, cells)):
        return 0
    if main.known and any(main.known.find(cell) is not None for cell in cells):
        return 0
    if not main.known and not main.text[1:].any() and main.block.values.size < _ENOUGH_CELLS:
        raise main.block.error(f"the first line could be a heading or states. {HEADING_REMEDY}")
    return row + 1

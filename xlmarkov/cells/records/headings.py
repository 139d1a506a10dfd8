"""Decides how many rows above row-for-row columns are titles and headings."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.cells.block import Block, factorize
from xlmarkov.cells.values.cell import Cell, Kind, Label, as_label, could_head, quoted
from xlmarkov.cells.values.labels import ABSENT, States, fold
from xlmarkov.cells.values.times import spells_time

_ENOUGH_CELLS = 30
SAMPLE_ROWS = 24
_REMEDY = "Leave the heading out of the range, or list the states in `states`."


@dataclass(frozen=True)
class Preamble:
    rows: int = 0
    guessed: bool = False
    """Whether text above other text was taken as a heading, which the result must then name."""


class _Top:
    """The first rows of one argument. Its `strangers` are rows of text that occurs nowhere else."""

    def __init__(self, block: Block, known: States | None, measured: bool) -> None:
        self.block, self.known, self.measured = block, known, measured
        sample = block.part(slice(SAMPLE_ROWS))
        self.values, self.kinds = sample.values, sample.kinds.copy()
        if block.name == "times":
            for place in zip(*np.nonzero(self.kinds == Kind.TEXT)):
                if spells_time(self.values[place]):
                    self.kinds[place] = Kind.DATE
        self.filled = ~np.isin(self.kinds, ABSENT)
        self.text = self.kinds == Kind.TEXT
        self.strangers: list[int] = []
        self.body = 0
        for row in range(len(self.values)):
            if self.filled[row].any():
                if not self._strange(row) or len(self.strangers) == 4:
                    break
                self.strangers.append(row)
            self.body = row + 1
        self.above_numbers = self.filled[self.body :].any() and not self.text[self.body :].any()

    def _strange(self, row: int) -> bool:
        cells = self.values[row][self.text[row]]
        if (self.text[row] != self.filled[row]).any():
            return self.measured and row == 0 and any(map(could_head, cells))
        if self.known and any(self.known.find(cell) is not None for cell in cells):
            return False
        if self.measured:
            return len(cells) > 1 or could_head(cells[0])
        later = self.values[row + 1 :][self.text[row + 1 :]].tolist()
        if any(cell in later for cell in cells):
            return False
        elsewhere = self._text_below(row)
        return not any(as_label(cell) in elsewhere for cell in cells)

    def _text_below(self, row: int) -> set[Label]:
        if not hasattr(self, "_deep_text"):
            deep = factorize(self.block.values[SAMPLE_ROWS:].ravel().tolist())[0]
            self._deep_text = {as_label(cell) for cell in deep if isinstance(cell, str)}
        return self._deep_text | set(map(as_label, self.values[row + 1 :][self.text[row + 1 :]]))

    def cell(self, row: int) -> Cell:
        return self.values[row][self.text[row]][0]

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
    if data.typed or any(block.typed for block in companions):
        return Preamble()
    main = _Top(data, known, measured)
    tops = [main, *(_Top(block, None, block.name in ("times", "weights")) for block in companions)]
    numeric = [top for top in tops if top.above_numbers]
    if headed := [top for top in numeric if top.strangers]:
        rows = max(top.heading_row() for top in headed) + 1
        if headed == [main] and main.strangers[-1] >= rows:
            raise _title_or_state(main)
        return Preamble(rows)
    if not main.strangers:
        return Preamble(_numeric_heading(main))
    row = main.heading_row()
    if any(top.body <= row for top in tops[1:]):
        return Preamble()
    if known or measured:
        return Preamble(row + 1, guessed=not measured)
    heading = quoted(main.cell(row))
    if (twin := main.twin(row)) is not None:
        raise data.error(f"{heading} could be a heading or the state {quoted(twin)}. {_REMEDY}")
    pairs = [str(fold(as_label(cell))) for cell in main.values[row]] == ["from", "to"]
    if data.values.size < _ENOUGH_CELLS and not pairs:
        raise data.error(f"{heading} occurs only at the top: a heading or a state? {_REMEDY}")
    if main.strangers[-1] == row + 1 and " " in str(main.cell(row)).strip():
        raise _title_or_state(main)
    return Preamble(row + 1, guessed=True)


def _title_or_state(main: _Top) -> Exception:
    row = main.heading_row()
    below = quoted(main.cell(main.strangers[main.strangers.index(row) + 1]))
    return main.block.error(f"{below} could be a heading under a title, or a state. {_REMEDY}")


def _numeric_heading(main: _Top) -> int:
    """Years or dates along the top of a wide block of states."""
    if main.measured or main.block.shape[1] < 3 or main.block.shape[0] < 2:
        return 0
    cells = [cell for cell, text in zip(main.values[0], main.text[0]) if not text]
    if len(cells) < 3 or not main.filled[0].all() or len(set(cells)) < len(cells):
        return 0
    below = set(map(as_label, factorize(main.block.values[1:].ravel().tolist())[0]))
    if below & set(map(as_label, cells)):
        return 0
    if main.known and any(main.known.find(cell) is not None for cell in cells):
        return 0
    if not main.known and not main.text[1:].any() and main.block.values.size < _ENOUGH_CELLS:
        raise main.block.error(f"the first line could be a heading or states. {_REMEDY}")
    return 1

"""Calculates every formula after those that it reads, and puts its result on the sheet."""

import logging
from dataclasses import dataclass, field

import numpy as np

from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.book import Book, CellFormula
from xlmarkov.hosts.engine.evaluator import Evaluation, Refused
from xlmarkov.hosts.engine.library import Library
from xlmarkov.hosts.engine.places import Places
from xlmarkov.hosts.engine.stored import checked
from xlmarkov.hosts.engine.values import CALC, SPILL, Doubt, fitted

_MOST_PASSES = 30
# A formula's state. The highest in an area decides what happens to a formula that reads it.
# One that has moved rightly differs from what Excel stored, and so may those that read it.
_DONE, _MOVED, _FAILED, _PENDING, _WAITING = range(5)


@dataclass
class Result:
    rows: Rows = field(default_factory=lambda: [[CALC]])
    """The whole of it. An ordinary or fixed array formula may show less."""
    filled: Area | None = None
    reads: list[Area] = field(default_factory=list)
    failure: str | None = None
    """Why nothing may use it. A plain error value is not such a reason."""
    origin: CellFormula | None = None
    """The formula that failed first, if this one only reads it."""


class _Waiting(Exception):
    def __init__(self, numbers: list[int]) -> None:
        self.numbers = numbers


class _ReadsFailure(Exception):
    def __init__(self, origin: CellFormula) -> None:
        self.origin = origin


class Calculation:
    def __init__(self, book: Book) -> None:
        self.book, self.places = book, Places(book.formulas)
        self._start()

    def _start(self) -> None:
        self.library, self.last_row = Library(self.book.constants), self.book.last_row
        self.results: dict[CellFormula, Result] = {}
        """In the order of calculation."""
        self._states = np.full(len(self.book.formulas), _PENDING, np.int8)
        self._read: dict[Area, int] = {}
        self._result = Result()
        self._read_too_soon = False

    def run(self) -> bool:
        """Whether it settles. A spill that grows into cells already read calls for a new pass."""
        for _ in range(_MOST_PASSES):
            self._pass()
            if not self._read_too_soon:
                return True
            self._start()
        return False

    def _pass(self) -> None:
        formulas, states = self.book.formulas, self._states
        # A stack in place of recursion, as a chain of formulas may be of any length.
        stack = sorted(range(len(formulas)), key=lambda k: formulas[k].entry != "dynamic")[::-1]
        while stack:
            if states[k := stack[-1]] < _PENDING:
                stack.pop()
                continue
            states[k] = _WAITING
            try:
                states[k] = self._calculate(k)
            except _Waiting as waiting:
                stack += reversed(waiting.numbers)
            else:
                self.results[formulas[k]] = self._result

    def within(self, area: Area) -> list[CellFormula]:
        return [self.book.formulas[k] for k in self.places.within(area)]

    def need(self, area: Area) -> None:
        self._result.reads.append(area)
        if area in self._read:
            return
        numbers = self.places.within(area)
        states = self._states[numbers]
        state = int(states.max(initial=_DONE))
        if state == _WAITING:
            raise Doubt("it depends on itself.")
        if state == _PENDING:
            raise _Waiting(numbers[states == _PENDING].tolist())
        if state == _FAILED:
            failed = self.book.formulas[numbers[states.argmax()]]
            raise _ReadsFailure(self.results[failed].origin or failed)
        self._read[area] = state

    def spill_of(self, anchor: Area) -> Area:
        self.need(anchor)
        for formula in self.within(anchor):
            filled = self.results[formula].filled
            if filled and filled[:3] == anchor[:3] and formula.entry != "ordinary":
                return filled
        raise Doubt(f"{anchor.corner}# needs an array formula in {anchor.corner}.")

    def _calculate(self, k: int) -> int:
        formula = self.book.formulas[k]
        result = self._result = Result()
        evaluation = Evaluation(self, formula)
        try:
            if formula.entry == "data table":
                raise Doubt("it is a data table.")
            if self.book.rounds_as_shown:
                raise Doubt('the workbook has "Set precision as displayed" turned on.')
            result.rows = [list(map(_shown, row)) for row in evaluation.result()]
            return self._place(k, result, evaluation.may_move)
        except Refused as refusal:
            result.rows, result.failure = refusal.rows, " ".join(map(str, refusal.rows[0]))
        except Doubt as doubt:
            result.rows, result.failure = [[CALC]], f"not calculated: {doubt}"
        except _ReadsFailure as failed:
            result.origin = failed.origin
            result.failure = f"not calculated: it depends on {failed.origin}, which failed."
        except _Waiting:
            raise
        except Exception as fault:
            # The other formulas can still be calculated, and the user can report this one.
            logging.getLogger("xlmarkov").debug("%s failed", formula, exc_info=True)
            result.rows, result.failure = [[CALC]], f"a fault in xlmarkov: {fault!r}"
        return _FAILED

    def _place(self, k: int, result: Result, may_move: bool) -> int:
        formula, rows, moved = self.book.formulas[k], result.rows, False
        if formula.entry != "dynamic":
            rows = fitted(rows, *(area := formula.area).shape)
        elif not self._has_room(formula, area := formula.area.part(0, 0, len(rows), len(rows[0]))):
            result.rows = [[SPILL]]
            result.failure = (
                f"{SPILL} its {len(rows):,} by {len(rows[0]):,} result needs cells that are "
                "not empty, or are merged, in a table or off the sheet."
            )
            return _FAILED
        elif (grown := formula.area.joined(area)) != formula.area:
            self._read_too_soon = self._read_too_soon or any(map(grown.overlap, self._read))
            self.places.grow(k, grown)
            formula.area = grown
        if self.book.calculated_by_excel:
            may_move |= _MOVED in map(self._read.get, result.reads)
            rows, moved = checked(formula, area, rows, may_move)
        self.library.write(area, rows)
        result.filled, self.last_row = area, max(self.last_row, area.bottom)
        return _MOVED if moved else _DONE

    def _has_room(self, formula: CellFormula, area: Area) -> bool:
        if area.is_cell:
            return True
        obstacles = [*self.book.merged, *(table.area for table in self.book.tables.values())]
        obstacles += [
            other.area.part(0, 0, 1, 1) if other.entry == "dynamic" else other.area
            for other in self.within(area)
            if other is not formula
        ]
        return (
            area.on_sheet
            and not any(map(area.overlap, obstacles))
            and all(cell is None for cell in self.library.cells(area))
        )


def _shown(cell: Cell) -> Cell:
    return float(cell or 0) if cell is None or isinstance(cell, float) else cell

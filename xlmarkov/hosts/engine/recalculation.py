"""Recalculates a workbook on the embedded engine, and chooses what to tell its user."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from xlmarkov.cells.values.cell import NOT_AVAILABLE, CellError, Rows
from xlmarkov.core.arrays import extent
from xlmarkov.errors import InputError
from xlmarkov.files import xlsx
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.engine.values import fitted

if TYPE_CHECKING:
    from xlmarkov.hosts.engine.book import CellFormula
    from xlmarkov.hosts.engine.calculation import Calculation, Result


@dataclass(frozen=True)
class Outcome:
    sheet: str
    cell: str
    formula: str
    rows: Rows
    failure: str | None
    note: str | None = None
    """A remark that is not a failure."""
    shown: bool = True
    """False for a formula that only feeds a shown one, and is there for its failure or note."""


def recalculate(content: bytes, source: str, only_sheet: str | None = None) -> Iterator[Outcome]:
    """The result of every formula, sheet by sheet in reading order."""
    calculation, formulas = _calculated(content, source, only_sheet)
    for formula in formulas:
        yield _outcome(formula, calculation.results[formula])


def report(content: bytes, source: str, only_sheet: str | None = None) -> Iterator[Outcome]:
    """xlmarkov's formulas and what depends on them, and the failures among what feeds those."""
    calculation, formulas = _calculated(content, source, only_sheet)
    from xlmarkov.hosts.engine.relevance import ours_and_dependants, with_feeders

    shown = ours_and_dependants(calculation).intersection(formulas)
    if not only_sheet:  # A hidden sheet holds workings, such as a chart's.
        shown = {f for f in shown if f.parsed.ours or f.area.sheet not in calculation.book.hidden}
    if not shown:
        where = f'its sheet "{only_sheet}"' if only_sheet else "it"
        raise InputError(f"{source}: {where} has no xlmarkov formulas, and none that use them.")
    feeders = with_feeders(calculation, shown)
    for formula in calculation.book.formulas:
        result = calculation.results[formula]
        if formula in shown:
            yield _unpadded(formula, _outcome(formula, result))
        elif formula in feeders and not result.origin:
            # Among inputs, #N/A marks a missing value.
            outcome = _outcome(formula, result)
            if outcome.failure not in (None, NOT_AVAILABLE):
                yield replace(outcome, shown=False)
            elif outcome.note and formula.parsed.ours:
                yield replace(outcome, shown=False, failure=None)


def _unpadded(formula: CellFormula, outcome: Outcome) -> Outcome:
    if formula.parsed.root.get("name") != "MC_PAD":
        return outcome
    height, width = extent(np.array(outcome.rows, object) != "")
    return replace(outcome, rows=[row[:width] for row in outcome.rows[:height]])


def _calculated(
    content: bytes, source: str, only_sheet: str | None
) -> tuple[Calculation, list[CellFormula]]:
    try:
        import formualizer  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"{source}: calculating it needs the package formualizer, which did not load "
            f"({error}). Install that, or open the workbook in Excel or Calc."
        ) from None
    from xlmarkov.hosts.engine.book import Book
    from xlmarkov.hosts.engine.calculation import Calculation

    with xlsx.opened(content, source) as archive:
        book = Book(archive)
        calculation = Calculation(book)
    if only_sheet and only_sheet.lower() not in book.titles:
        titles = ", ".join(book.titles.values())
        raise InputError(f'{source}: it has no sheet "{only_sheet}". It has {titles}.')
    if not calculation.run():
        raise InputError(f"{source}: its dynamic arrays keep changing size.")
    title = only_sheet and book.titles[only_sheet.lower()]
    return calculation, [f for f in book.formulas if not title or f.area.sheet == title]


def _outcome(formula: CellFormula, result: Result) -> Outcome:
    area, rows, failure, note = formula.area, result.rows, result.failure, None
    if result.filled:
        height, width = result.filled.shape
        if len(rows) > height or len(rows[0]) > width:
            part = "first cell" if area.is_cell else f"first {height} by {width} cells"
            note = (
                f"the sheet holds only the {part} of this {len(rows)} by {len(rows[0])} result, "
                "since it is not stored as a dynamic array."
            )
        # A bare call is given whole, and its #N/A and #NUM! are answers: undefined and infinite.
        if formula.parsed.root.get("name") not in CATALOGUE:
            rows = fitted(rows, height, width)
            errors = (cell.text for row in rows for cell in row if type(cell) is CellError)
            undefined = NOT_AVAILABLE if rows[0][0] == CellError(NOT_AVAILABLE) else None
            failure = next((text for text in errors if text != NOT_AVAILABLE), undefined)
    return Outcome(area.sheet, area.corner, formula.parsed.text, rows, failure, note)

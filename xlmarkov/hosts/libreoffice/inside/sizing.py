"""Gives an array formula that was entered in one cell the size of its result.

Calc does that itself, but from the add-in's answer, which may have been a refusal.
"""

from __future__ import annotations

from typing import Any

from .binding import Binder, whole_array

CONTENTS = 23  # com.sun.star.sheet.CellFlags: values, dates, text and formulas.
REFUSAL_CELLS = 2


def was_refused(selection: Any, binder: Binder) -> bool:
    """Whether it is a whole array formula that has just a refusal's room."""
    if not getattr(selection, "ArrayFormula", ""):
        return False
    return (
        selection.Rows.Count * selection.Columns.Count <= REFUSAL_CELLS
        and whole_array(selection).RangeAddress == selection.RangeAddress
        and binder.would_move(selection.getArrayTokens())
        and bool(selection.getCellByPosition(0, 0).getError())
    )


def needed_area(array: Any, binder: Binder) -> Any:
    """The cells that its result would fill, or None if they are not free."""
    tokens, corner, size = array.getArrayTokens(), array.getCellByPosition(0, 0), []
    try:
        for measure in ("COLUMNS", "ROWS"):
            binder.write(array.setArrayTokens, binder.wrapped(measure, tokens))
            size.append(int(corner.Value))
    finally:
        binder.write(array.setArrayTokens, tokens)
    sheet, start = array.Spreadsheet, array.RangeAddress
    right, bottom = start.StartColumn + size[0] - 1, start.StartRow + size[1] - 1
    if 0 in size or right >= sheet.Columns.Count or bottom >= sheet.Rows.Count:
        return None
    area = sheet.getCellRangeByPosition(start.StartColumn, start.StartRow, right, bottom)
    filled = area.queryContentCells(CONTENTS).RangeAddresses
    taken = any(each.EndRow > start.EndRow or each.EndColumn > start.EndColumn for each in filled)
    return None if taken else area


def move(array: Any, area: Any, book: Any) -> None:
    """One undo takes back both the entry and this."""
    formula = array.getCellByPosition(0, 0).Formula[1:-1]
    if book.UndoManager.isUndoPossible():
        book.UndoManager.enterHiddenUndoContext()
    else:
        book.UndoManager.enterUndoContext("")
    try:
        array.clearContents(CONTENTS)
        area.setArrayFormula(formula)
    finally:
        book.UndoManager.leaveUndoContext()
    book.CurrentController.select(area)

"""Calc's values as the worker takes them, and back."""

from __future__ import annotations

import struct
from typing import Any

ERROR_TEXTS = {0x7FFF: "#N/A", 519: "#VALUE!", 503: "#NUM!", 532: "#DIV/0!", 524: "#REF!"}
# In an array, Calc keeps an error's code in the low bits of a quiet NaN.
ERRORS = {
    text: struct.unpack("<d", struct.pack("<Q", 0x7FF8 << 48 | code))[0]
    for code, text in ERROR_TEXTS.items()
}
SHEET_ROWS = 1_048_576
FORMULA_CELLS = 16  # com.sun.star.sheet.CellFlags.FORMULA
# Reading a range calculates the formulas in it, and too deep a chain would crash Calc.
DEEP, DEEPEST = 60, 120
_reading: list[Any] = []
_calculated: set[str] = set()


class TooDeep(Exception):
    pass


def to_calc(rows: Any) -> Any:
    return tuple(
        tuple(ERRORS.get(cell, cell) if isinstance(cell, str) else float(cell) for cell in row)
        for row in rows
    )


def from_calc(argument: Any) -> Any:
    """A range or an array as rows, with errors as their text."""
    if isinstance(argument, tuple):
        return [[cell if cell == cell else _error_in(cell) for cell in row] for row in argument]
    if not hasattr(argument, "getDataArray"):
        return argument
    if len(_reading) >= DEEPEST:
        raise TooDeep
    _reading.append(argument)
    try:
        if len(_reading) == DEEP:
            _calculate_from_far_end(argument)
        return _rows(argument)
    finally:
        _reading.pop()
        if not _reading:
            _calculated.clear()


def _error_in(nan: float) -> str:
    return ERROR_TEXTS.get(struct.unpack("<Q", struct.pack("<d", nan))[0] & 0xFFFF, "#VALUE!")


def _rows(area: Any) -> list[list[Any]]:
    where = area.RangeAddress
    if where.EndRow - where.StartRow >= SHEET_ROWS - 1:  # Whole columns end with the used area.
        area = area.getCellRangeByPosition(
            0, 0, where.EndColumn - where.StartColumn, used_area(area.Spreadsheet).EndRow
        )
    rows = [list(row) for row in area.getDataArray()]
    for i, row in enumerate(rows):
        for j in (j for j, cell in enumerate(row) if cell is None):
            row[j] = ERROR_TEXTS.get(area.getCellByPosition(j, i).getError(), "#VALUE!")
    return rows


def used_area(sheet: Any) -> Any:
    cursor = sheet.createCursor()
    cursor.gotoEndOfUsedArea(False)
    return cursor.RangeAddress


def _calculate_from_far_end(area: Any) -> None:
    """Calculate each formula after those that it uses, so that none has to wait."""

    def formulas(ranges: Any) -> Any:
        return iter(ranges.queryContentCells(FORMULA_CELLS).Cells)

    path = [(area, formulas(area))]
    while path:
        if (cell := next(path[-1][1], None)) is None:
            path.pop()[0].getDataArray()
        elif (address := cell.AbsoluteName) not in _calculated:
            _calculated.add(address)
            path.append((cell, formulas(cell.queryPrecedents(False))))

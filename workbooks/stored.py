"""The values that a workbook stores with its formulas, so that it opens on them."""

import io
import math
import zipfile
from typing import Any

from xlmarkov.cells.values.cell import NOT_AVAILABLE, Cell
from xlmarkov.hosts.sheets import INFINITE

_NO_FORMULA = "xlmarkov_no_formula"


def without_stand_ins(book: io.BytesIO) -> bytes:
    """xlsxwriter stores a true error only for a formula. As text, a chart would plot it at 0."""
    output = io.BytesIO()
    with zipfile.ZipFile(book) as written, zipfile.ZipFile(output, "w") as mended:
        for part in written.infolist():
            mended.writestr(part, written.read(part).replace(f"<f>{_NO_FORMULA}</f>".encode(), b""))
    return output.getvalue()


def stored(cell: Cell) -> Cell:
    if isinstance(cell, float) and not math.isfinite(cell):
        return NOT_AVAILABLE if math.isnan(cell) else INFINITE
    return cell


def write_value(sheet: Any, at: tuple[int, int], cell: Cell, style: Any) -> None:
    # The general `write` would turn a label such as =1+1 into a formula.
    write = sheet.write_string if isinstance(cell, str) and cell else sheet.write
    write(*at, cell, style)


def write_result(sheet: Any, at: tuple[int, int], cell: Cell, style: Any = None) -> None:
    """A cell of an array formula, after its first."""
    if stored(cell) is not cell:
        sheet.write_formula(*at, _NO_FORMULA, style, stored(cell))
    else:
        write_value(sheet, at, cell, style)


def write_array(sheet: Any, top: int, column: int, formula: str, values: list[Cell]) -> None:
    """Down one column."""
    area = (top, column, top + len(values) - 1, column)
    sheet.write_array_formula(*area, f"{{={formula}}}", None, stored(values[0]))
    for row, value in enumerate(values[1:], top + 1):
        write_result(sheet, (row, column), value)

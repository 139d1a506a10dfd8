"""Checks a result against the values that Excel stored for it."""

import math

from xlmarkov.cells.values.cell import Cell, CellError, Rows, spelled
from xlmarkov.hosts.engine.areas import Area
from xlmarkov.hosts.engine.book import CellFormula
from xlmarkov.hosts.engine.values import VALUE, Doubt


def checked(formula: CellFormula, area: Area, rows: Rows, may_move: bool) -> tuple[Rows, bool]:
    """The rows to put on the sheet, and whether they differ from Excel's."""
    found = {
        (i, j): cell
        for i, row in enumerate(rows, area.top)
        for j, cell in enumerate(row, area.left)
    }
    if may_move:
        return rows, found != formula.stored
    for place, stored in formula.stored.items():
        if stored is not None and not _agree(found.get(place), stored):
            cell = Area(area.sheet, *place, *place).corner
            raise Doubt(
                f"Excel stored {_quoted(stored)} in {cell}, "
                f"but the embedded engine gives {_quoted(found.get(place))}."
            )
        if type(stored) is float:  # Excel's last digits, so that differences cannot build up.
            found[place] = stored
    if found.keys() - formula.stored.keys():
        raise Doubt("Excel stored a smaller result than the embedded engine gives.")
    columns = range(area.left, area.right + 1)
    return [[found[i, j] for j in columns] for i in range(area.top, area.bottom + 1)], False


def _agree(found: Cell, stored: Cell) -> bool:
    if type(found) is float is type(stored):
        return math.isclose(found, stored, rel_tol=1e-8, abs_tol=1e-10)
    # Excel stores its newer errors as #VALUE!.
    return type(found) is type(stored) and (
        found == stored or (type(found) is CellError and stored == VALUE)
    )


def _quoted(cell: Cell) -> str:
    return "nothing" if cell is None else f'"{cell}"' if type(cell) is str else spelled(cell)

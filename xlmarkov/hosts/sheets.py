"""What every spreadsheet host shares: a call in, and the cells that a sheet should show out."""

import logging
import math
from collections.abc import Callable, Sequence

from xlmarkov.cells.values.cell import NOT_AVAILABLE, Cell, Rows, quoted
from xlmarkov.errors import InputError
from xlmarkov.hosts.recent import RecentResults

FAILED = "#VALUE!"
INFINITE = "#NUM!"
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_RECENT = RecentResults()


def sheet_result(
    name: str, arguments: Sequence[Cell], error: Callable[[str], Cell] = str, longest: int = 0
) -> Rows:
    """A formula's cells. `error` turns text such as #N/A into the host's own error value.

    `longest` is the host's limit, if it has one, on the characters in a cell of a result.
    """
    try:
        rows = _RECENT.evaluate(name, arguments)
        if len(rows) > SHEET_ROWS or len(rows[0]) > SHEET_COLUMNS:
            raise InputError(f"{name}: the result is larger than a sheet. Ask for less.")
        if longest:
            _require_short(name, rows, longest)
    except InputError as failure:
        return [[error(FAILED), str(failure)]]
    except Exception as fault:
        # A host would show a bare error, or nothing, and the user could not report it.
        logging.getLogger("xlmarkov").exception("%s failed", name)
        return [[error(FAILED), str(InputError(f"{name}: a fault in xlmarkov: {fault!r}"))]]
    return [
        [cell if type(cell) is float and cell - cell == 0 else _shown(cell, error) for cell in row]
        for row in rows
    ]


def _require_short(name: str, rows: Rows, longest: int) -> None:
    """A label that was cut would no longer match its state."""
    # Excel counts in UTF-16, in which a character may take two places.
    long = (c for row in rows for c in row if type(c) is str and len(c) > longest // 2)
    if label := next((c for c in long if len(c.encode("utf-16-le", "replace")) > 2 * longest), ""):
        raise InputError(
            f"{name}: the label {quoted(label)} has over {longest} characters, which Excel cannot "
            "show in a result. Shorten it."
        )


def _shown(cell: Cell, error: Callable[[str], Cell]) -> Cell:
    if isinstance(cell, str | bool):
        return cell
    if isinstance(cell, int):
        return float(cell) if abs(cell) <= 2**53 else str(cell)  # Hosts lose large integers.
    if not math.isfinite(cell):
        return error(NOT_AVAILABLE if math.isnan(cell) else INFINITE)
    return float(cell)

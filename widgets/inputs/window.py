"""The part of a grid that the browser shows."""

import csv
import io
from dataclasses import dataclass
from typing import Any

from xlmarkov.cells.results.result import shown
from xlmarkov.cells.values.cell import Cell, Rows, spelled


@dataclass
class Window:
    height: int
    width: int
    top: int = 0
    left: int = 0

    def reach(self, row: int, column: int) -> None:
        """Slide just far enough to show a cell."""
        self.top = max(min(self.top, row), row - self.height + 1)
        self.left = max(min(self.left, column), column - self.width + 1)

    def keep_inside(self, rows: Rows) -> None:
        self.top = min(self.top, max(len(rows) - self.height + 1, 0))
        self.left = min(self.left, max(len(rows[0]) - self.width + 1, 0))

    def view(self, rows: Rows, head: int | None, side: int | None) -> dict[str, Any]:
        """The heading row and the label column stay in sight on every page."""
        down = _places(self.top, self.height, len(rows), head)
        across = _places(self.left, self.width, len(rows[0]), side)
        cells = [[rows[row][column] for column in across] for row in down]
        return {
            "rows": down,
            "columns": across,
            "text": [[shown(cell, 6) for cell in line] for line in cells],
            "exact": [list(map(_exact, line)) for line in cells],
            "corner": [self.top, self.left],
            "page": [self.height, self.width],
            "size": [len(rows), len(rows[0])],
            "heads": [head, side],
        }


def _places(first: int, count: int, size: int, frozen: int | None) -> list[int]:
    above = [] if frozen is None or frozen >= first else [frozen]
    return [*above, *range(first, min(first + count, size))]


def _exact(cell: Cell) -> str:
    return "" if cell is None else spelled(cell)


def tab_separated(rows: Rows) -> str:
    csv.writer(text := io.StringIO(), "excel-tab").writerows(map(_exact, row) for row in rows)
    return text.getvalue()

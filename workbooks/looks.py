"""How a block of cells looks: its headings, number formats, alignment and widths."""

import datetime
import math
import re
from typing import NamedTuple

from xlmarkov.cells.results.result import shown
from xlmarkov.cells.values.cell import Cell
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.workbooks.page import Padded, Pasted, Plain

_COUNTS = ("cycle", "order", "parameters", "best")
_TIMES = ("first", "last")


class Look(NamedTuple):
    style: str
    number_format: str
    right: bool


class Looks:
    def __init__(self, content: Input | Call | Plain, number_format: str, heat: bool) -> None:
        self._format, self._heat, self._roomy = number_format, heat, isinstance(content, Padded)
        self._style = "input" if type(content) in (Input, Pasted) else "result"
        cells, inner = content.cells, content.result if isinstance(content, Padded) else content
        self.result = result = (
            inner.table if isinstance(inner, Call) and not inner.failure else None
        )
        if result is None:
            self.headed = int(len(cells) > 1 and _has_heading(cells))
        else:
            self.headed = result.heading_rows * (result.top is not None and not result.across)
        self._headings = cells[0] if self.headed else [None] * len(cells[0])
        self._report = result is not None and result.values.dtype == object and not self.headed
        columns = [column[self.headed :] for column in zip(*cells)]
        self._whole = [all(map(_is_whole, column)) for column in columns]
        self._right = [
            k >= len(inner.cells[0]) or not (self._report or all(map(_is_word, column)))
            for k, column in enumerate(columns)
        ]

    def of(self, row: int, column: int, cell: Cell) -> Look:
        right = self._right[column]
        if row < self.headed:
            return Look("room heading" if self._roomy else "heading", "General", right)
        return Look(
            "room" if self._roomy else self._style, self._number_format(column, cell), right
        )

    def _number_format(self, column: int, cell: Cell) -> str:
        if isinstance(cell, datetime.date):
            return "yyyy-mm-dd"
        count = self._whole[column] and not self._heat
        if not self._roomy:
            count = (count or (self._report and _is_whole(cell))) and "%" not in self._format
        elif self._headings[column] in _TIMES:
            return "[>20000]yyyy-mm-dd;General"  # Calc has dates as numbers.
        else:  # With other data, a column that is whole here may not be.
            count = count and (column == 0 or self._headings[column] in _COUNTS)
        return self._format if not count else "#,##0" if "," in self._format else "General"


def _has_heading(cells: list[list[Cell]]) -> bool:
    words = list(map(_is_word, cells[0]))
    below = {cell for row in cells[1:] for cell in row}
    return (
        words[0]
        and cells[0][0] not in below
        and len(below) + len(words) > 2
        and (all(words) or len(words) > 2)
    )


def _is_word(cell: Cell) -> bool:
    return isinstance(cell, str) and cell[:1] not in "=?#"


def _is_whole(cell: Cell) -> bool:
    if isinstance(cell, str):
        return not cell.startswith("=")
    return not isinstance(cell, float) or cell % 1 == 0 or not math.isfinite(cell)


def width_of(cell: Cell, number_format: str) -> float:
    text = shown(cell, 9)
    if isinstance(cell, int | float) and number_format != "General" and math.isfinite(cell):
        decimals = re.search(r"\.(0+)", number_format)
        scale = 100 if "%" in number_format else 1
        text = f"{cell * scale:,.{len(decimals[1]) if decimals else 0}f}%"
    return max(1.05 * len(text) + 2.5, 6.5)

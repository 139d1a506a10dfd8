"""Rectangles of cells, and the A1 notation for them."""

import functools
import re
from typing import NamedTuple

from openpyxl.utils import column_index_from_string
from xlsxwriter.utility import xl_col_to_name, xl_range, xl_rowcol_to_cell

from xlmarkov.files.a1 import corners_of
from xlmarkov.hosts.sheets import SHEET_COLUMNS, SHEET_ROWS

_SHEET = re.compile(r"(?:'((?:[^']|'')+)'|((?:\[\d+\])?[^'!\[]*))!(.*)", re.DOTALL)


class Area(NamedTuple):
    sheet: str
    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top + 1, self.right - self.left + 1

    @property
    def is_cell(self) -> bool:
        return self.top == self.bottom and self.left == self.right

    @property
    def on_sheet(self) -> bool:
        return (
            1 <= self.top <= self.bottom <= SHEET_ROWS
            and 1 <= self.left <= self.right <= SHEET_COLUMNS
        )

    @property
    def corner(self) -> str:
        return str(xl_rowcol_to_cell(self.top - 1, self.left - 1))

    def part(self, down: int, across: int, height: int, width: int) -> Area:
        top, left = self.top + down, self.left + across
        return Area(self.sheet, top, left, top + height - 1, left + width - 1)

    def overlap(self, other: Area) -> Area | None:
        top, bottom = max(self.top, other.top), min(self.bottom, other.bottom)
        left, right = max(self.left, other.left), min(self.right, other.right)
        meet = self.sheet == other.sheet and top <= bottom and left <= right
        return Area(self.sheet, top, left, bottom, right) if meet else None

    def joined(self, other: Area) -> Area:
        top, bottom = min(self.top, other.top), max(self.bottom, other.bottom)
        left, right = min(self.left, other.left), max(self.right, other.right)
        return Area(self.sheet, top, left, bottom, right)

    def __str__(self) -> str:
        title = self.sheet.replace("'", "''")
        cells = xl_range(self.top - 1, self.left - 1, self.bottom - 1, self.right - 1)
        return f"'{title}'!{cells}"


def split_sheet(reference: str) -> tuple[str | None, str]:
    if not (match := _SHEET.fullmatch(reference)):
        return None, reference
    return match[1].replace("''", "'") if match[1] else match[2], match[3]


@functools.lru_cache(4096)
def parse_area(sheet: str, text: str) -> Area | None:
    """The area of C7, A1:C9, A:C or 1:9; None for other text, such as a name."""
    if not (corners := corners_of(text.replace("$", ""))):
        return None
    rows = corners.top or 1, corners.bottom or SHEET_ROWS
    columns = corners.left or 1, corners.right or SHEET_COLUMNS
    area = Area(sheet, min(rows), min(columns), max(rows), max(columns))
    return area if area.on_sheet else None


def shifted(reference: str, down: int, across: int) -> str:
    """The reference as it reads when copied. Names rely on its wrapping round the sheet's edge."""

    def move(part: re.Match[str]) -> str:
        if part[0][0] == "$":
            return part[0]
        if part[0].isdigit():
            return str((int(part[0]) + down - 1) % SHEET_ROWS + 1)
        column = (column_index_from_string(part[0]) + across - 1) % SHEET_COLUMNS
        return str(xl_col_to_name(column))

    text = split_sheet(reference)[1]
    if not parse_area("", text):
        return reference
    return reference.removesuffix(text) + re.sub(r"\$?(?:[A-Za-z]+|\d+)", move, text)

"""An argument given as text: a literal, a file, or a part of a file named after a colon."""

import re
from dataclasses import replace
from pathlib import Path

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.columns import named_columns, no_such_heading
from xlmarkov.cells.values.cell import Rows
from xlmarkov.core.arrays import ints
from xlmarkov.errors import InputError
from xlmarkov.files import a1, delimited, xlsx

_FILE = re.compile(r"(.+?\.(?:csv|tsv|txt|xlsx|xlsm|xls))(?::(.*))?", re.IGNORECASE | re.DOTALL)


def read_bytes(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file's name.") from None


def is_workbook(name: str) -> bool:
    return name.lower().endswith((".xlsx", ".xlsm", ".xls"))


def read_table(content: bytes, name: str, sheet: str = "") -> Rows:
    """The cells of a CSV file, or of a workbook's sheet: by default, the first."""
    if is_workbook(name):
        return xlsx.stored_values(content, name, sheet).rows
    return delimited.parse(delimited.decode(content), name)


def read_argument(text: str, name: str) -> Range:
    if text.startswith("{") and text.endswith("}"):
        return [[cell.strip(' "') for cell in row.split(",")] for row in text[1:-1].split(";")]
    if not (match := _FILE.fullmatch(text)):
        return text
    path, reference = match[1], match[2] or ""
    reader = _from_workbook if is_workbook(path) else _from_text
    return reader(read_bytes(path), path, reference, name)


def _placed(rows: Rows, name: str, lines: range | list[int], left: int = 0) -> Block:
    """Cells that know their places in the file, so that messages name the rows that it shows."""
    block = as_block(rows, name)
    down = lines if isinstance(lines, range) else ints(lines)
    return replace(block, places=(down, range(left, left + block.shape[1])))


def _from_workbook(content: bytes, path: str, reference: str, name: str) -> Block:
    found = xlsx.stored_values(content, path, reference)
    block = _placed(found.rows, name, range(found.top, found.top + len(found.rows)), found.left)
    return _picked(block, found.unresolved, path, found.hint)


def _from_text(content: bytes, path: str, reference: str, name: str) -> Block:
    rows, lines = delimited.parse_lines(delimited.decode(content), path)
    return _picked(_placed(rows, name, lines), reference, path)


def _picked(block: Block, reference: str, path: str, hint: str = "") -> Block:
    """The columns under a heading; failing that, the cells of a range such as A3:I9."""
    if not reference:
        return block
    if (columns := named_columns(block, reference)) is not None:
        return columns
    if (bounds := a1.bounds_of(reference)) is None:
        raise InputError(f"{no_such_heading(path, reference, block).whole} {hint}".strip())
    left, top, right, bottom = bounds
    lines = ints(block.places[0] if block.places else range(block.shape[0]))
    rows = ((lines >= (top or 1) - 1) & (lines < (bottom or lines[-1] + 1))).nonzero()[0]
    part = block.part(rows, slice((left or 1) - 1, right))
    if not part.values.size:
        raise InputError(f"{path}: {reference} is past its last cell. Check the range.")
    return part

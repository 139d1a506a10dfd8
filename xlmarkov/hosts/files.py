"""Command-line arguments: a literal, a file, `file.csv:column` or `book.xlsx:Sheet!A1:C9`."""

import re
from pathlib import Path

from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.values.cell import Rows
from xlmarkov.cells.values.labels import word
from xlmarkov.errors import InputError
from xlmarkov.hosts import delimited, xlsx

_FILE = re.compile(r"(.+?\.(?:csv|tsv|txt|xlsx|xlsm|xls))(?::(.*))?", re.IGNORECASE | re.DOTALL)
_HEADING_ROWS = 50


def read_bytes(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the file's name.") from None


def read_table(content: bytes, name: str, reference: str = "") -> Rows:
    """The cells of a CSV or XLSX file."""
    if name.lower().endswith((".xlsx", ".xlsm", ".xls")):
        return xlsx.stored_values(content, name, reference)
    return delimited.parse(delimited.decode(content), name)


def read_argument(text: str, name: str) -> Range:
    if text.startswith("{") and text.endswith("}"):
        return [[cell.strip(' "') for cell in row.split(",")] for row in text[1:-1].split(";")]
    if not (match := _FILE.fullmatch(text)):
        return text
    path, reference = match[1], match[2] or ""
    rows = read_table(read_bytes(path), path, reference)
    if not reference or ".xls" in Path(path).suffix.lower():
        return rows
    return named_columns(rows, reference, path, name)


def named_columns(rows: Rows, wanted: str, source: str, name: str) -> Block:
    """The records under one heading, or under several separated by commas."""
    for headings in ([wanted], wanted.split(",")):
        for k, row in enumerate(rows[:_HEADING_ROWS]):
            words = [word(str(cell)) for cell in row]
            if all(word(heading) in words for heading in headings) and not _is_title(rows, k):
                if any(words.count(word(heading)) > 1 for heading in headings):
                    raise InputError(f'{source}: two columns are headed "{wanted}". Rename one.')
                places = [words.index(word(heading)) for heading in headings]
                records = _records(rows[k + 1 :], row)
                values = as_block([[line[at] for at in places] for line in records], name).values
                top = [row[at] for at in places]
                return Block(name, values, top, typed=True, origin=(k + 1, 0))
    widest = max(rows[:_HEADING_ROWS], key=_filled)
    found = ", ".join(str(cell) for cell in widest if cell is not None)
    raise InputError(f'{source}: no column is headed "{wanted}". Its columns are {found}.')


def _filled(row: list[object]) -> int:
    return sum(cell is not None and str(cell).strip() != "" for cell in row)


def _is_title(rows: Rows, k: int) -> bool:
    return _filled(rows[k]) == 1 and any(_filled(row) > 1 for row in rows[k : k + 5])


def _records(rows: Rows, heading: list[object]) -> Rows:
    """Without empty lines, repeated headings or a closing total, none of which is a record."""
    if _filled(heading) == 1:
        return rows
    rows = [row for row in rows if row != heading and (row[0] is not None or _filled(row))]
    if rows and any(word(cell) in ("total", "totals", "grand total") for cell in rows[-1][:1]):
        rows.pop()
    return rows

"""Opens .xlsx files with care, and reads the values stored in them."""

import contextlib
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from xlmarkov import limits
from xlmarkov.cells.values.cell import Rows
from xlmarkov.errors import InputError
from xlmarkov.files.a1 import bounds_of

_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_USUAL = rb"http://schemas.openxmlformats.org/\1/2006/"


@contextlib.contextmanager
def opened(content: bytes, source: str) -> Iterator[zipfile.ZipFile]:
    """The workbook's archive. Whatever goes wrong in reading it becomes one clear message."""
    if content.startswith(_OLD_OR_ENCRYPTED):
        raise InputError(
            f"{source}: it has a password, or is an old .xls file. Save it as a plain .xlsx."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = sum(part.file_size for part in archive.infolist())
            limits.require(source, size, limits.WORKBOOK_BYTES, "bytes unpacked", "Split it.")
            yield _transitional(archive)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{source}: it is damaged, or not an .xlsx workbook ({error}). Save it again as .xlsx."
        ) from None


def _transitional(archive: zipfile.ZipFile) -> zipfile.ZipFile:
    """A Strict workbook under the usual names for its XML, which are all that libraries know."""
    if b"purl.oclc.org/ooxml" not in archive.read("_rels/.rels"):
        return archive
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as usual:
        for name in archive.namelist():
            usual.writestr(name, _STRICT.sub(_USUAL, archive.read(name)))
    return zipfile.ZipFile(copy)


class Found(NamedTuple):
    rows: Rows
    top: int
    left: int
    unresolved: str
    """What the reference says beyond a sheet or a range: perhaps a heading."""
    hint: str


def contents(content: bytes, source: str) -> tuple[list[str], dict[str, str]]:
    """The titles of the sheets, and the reference that each defined name stands for."""
    import openpyxl

    with opened(content, source) as archive:
        book = openpyxl.load_workbook(archive.fp, read_only=True)
        names = {name: each.attr_text for name, each in book.defined_names.items()}
        return [sheet.title for sheet in book.worksheets], names


def stored_values(content: bytes, source: str, reference: str = "") -> Found:
    """The cells at `Sheet!A1:C9`, `Sheet`, `A1:C9` or a defined name; else a whole sheet."""
    import openpyxl

    with opened(content, source) as archive:
        values, formulas = (
            openpyxl.load_workbook(archive.fp, read_only=True, data_only=stored)
            for stored in (True, False)
        )
        title, bounds, unresolved = _locate(values, reference, source)
        rows, typed = (_rows(book[title], bounds, source) for book in (values, formulas))
    for row, typed_row in zip(rows, typed):
        for cell, formula in zip(row, typed_row):
            if cell.value is None and formula.data_type == "f" and cell.data_type != "str":
                raise InputError(
                    f"{source}: the formula in {formula.coordinate} has no stored value. "
                    "Open the workbook in a spreadsheet program and save it."
                )
    left, top, right, bottom = bounds
    width = right - left + 1 if right else max(map(len, rows), default=0)
    cells = [[cell.value for cell in row] + [None] * (width - len(row)) for row in rows]
    cells += [[None] * width for _ in range((bottom - top + 1 if bottom else 0) - len(rows))]
    others = [name for name in values.sheetnames if name != title]
    hint = f"For another sheet, write {others[0]}!{unresolved}." if others else ""
    return Found(cells, (top or 1) - 1, (left or 1) - 1, unresolved, hint)


def _locate(book: Any, reference: str, source: str) -> tuple[str, tuple[Any, ...], str]:
    names = {name.casefold(): each.attr_text for name, each in book.defined_names.items()}
    titles = {sheet.title.casefold(): sheet.title for sheet in book.worksheets}
    if reference.casefold() in titles:
        return titles[reference.casefold()], (None,) * 4, ""
    title, _, cells = names.get(reference.casefold(), reference).rpartition("!")
    title = title.strip("'").replace("''", "'").casefold() or next(iter(titles))
    if title not in titles:
        raise InputError(
            f'{source}: "{reference}" is not a range in it. Write Sheet!A1:C9. '
            f"Its sheets are {', '.join(titles.values())}."
        )
    # A lone Q1 may be a heading as well as a cell.
    bounds = bounds_of(cells) if ":" in cells or "$" in cells else None
    return titles[title], bounds or (None,) * 4, "" if bounds else cells


def _rows(sheet: Any, bounds: tuple[Any, ...], source: str) -> list[Any]:
    left, top, right, bottom = bounds
    if right and bottom:
        limits.require_cells(source, (right - left + 1) * (bottom - top + 1))
    sheet.reset_dimensions()  # Some programs store a wrong size.
    rows, width = [], 0
    for row in sheet.iter_rows(top, bottom, left, right):
        rows.append(row)
        width = max(width, len(row))
        limits.require_cells(source, len(rows) * width)
    return rows

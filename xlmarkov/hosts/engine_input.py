"""Prepares a workbook, in memory, for the embedded engine."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import formualizer

from xlmarkov.formulas import CATALOGUE

_ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)")
_WHOLE_COLUMNS = re.compile(r"(.*!)?(\$?[A-Za-z]{1,3}):(\$?[A-Za-z]{1,3})")
_CALLED_NAME = re.compile(r"(?:.*[!.]|_xldudf_[^_]+_|@)?(\w+)\($", re.IGNORECASE | re.DOTALL)


@dataclass
class SheetLayout:
    formulas: list[tuple[int, int]] = field(default_factory=list)
    last_row: int = 1
    tables: list[Any] = field(default_factory=list)
    """The engine's loader passes over tables, so they are declared to it afterwards."""


def position(address: str) -> tuple[int, int]:
    """The row and column, from 1, of an address such as C7."""
    match = _ADDRESS.fullmatch(address)
    assert match, address
    column = 0
    for letter in match[1]:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(match[2]), column


def address(row: int, column: int) -> str:
    letters = ""
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row}"


def prepare(archive: zipfile.ZipFile) -> tuple[bytes, dict[str, SheetLayout]]:
    """The workbook without the values stored under spills, which would block them."""
    parts = {name: archive.read(name) for name in archive.namelist()}
    layouts = {}
    for title, part in _sheet_parts(parts).items():
        layout = layouts[title] = SheetLayout(tables=list(_tables(parts, part)))
        last = re.match(
            rb'<(?:\w+:)?row [^>]*?r="(\d+)"', parts[part][parts[part].rfind(b"<row ") :]
        )
        layout.last_row = int(last[1]) if last else 1
        if re.search(rb"<(?:\w+:)?f[ >]", parts[part]):
            parts[part] = _open_spills(parts[part], layout)
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as prepared:
        for name, content in parts.items():
            prepared.writestr(name, content)
    return output.getvalue(), layouts


def _links(parts: dict[str, bytes], part: str) -> dict[str, str]:
    """The parts that a part refers to, by link id."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(parts.get(f"{folder}/_rels/{name}.rels", "<none/>"))
    targets = {link.attrib["Id"]: posixpath.join(folder, link.attrib["Target"]) for link in links}
    return {key: posixpath.normpath(target).lstrip("/") for key, target in targets.items()}


def _sheet_parts(parts: dict[str, bytes]) -> dict[str, str]:
    links, found = _links(parts, "xl/workbook.xml"), {}
    for sheet in ElementTree.fromstring(parts["xl/workbook.xml"]).iterfind(".//{*}sheet"):
        link = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
        found[sheet.attrib["name"]] = links[link]
    return found


def _tables(parts: dict[str, bytes], sheet: str) -> Iterator[Any]:
    for part in _links(parts, sheet).values():
        if part.startswith("xl/tables/"):
            table = ElementTree.fromstring(parts[part])
            start, _, end = table.attrib["ref"].partition(":")
            headings = [column.attrib["name"] for column in table.iterfind(".//{*}tableColumn")]
            options = {
                "header_row": table.get("headerRowCount") != "0",
                "totals_row": table.get("totalsRowCount") == "1",
            }
            extent = (*position(start), *position(end or start))
            yield table.attrib["displayName"], extent, headings, options


def _open_spills(xml: bytes, layout: SheetLayout) -> bytes:
    root = ElementTree.fromstring(xml)
    spills: list[tuple[int, int, int]] = []
    number = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        number = layout.last_row = int(row.get("r", number + 1))
        spills = [spill for spill in spills if spill[0] >= number]
        column = 0
        for cell in row:
            column = position(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
            formula = next((part for part in cell if part.tag.endswith("}f")), None)
            if any(left <= column <= right for _, left, right in spills):
                del cell[:]
                cell.attrib.pop("t", None)
            elif formula is not None:
                layout.formulas.append((number, column))
                if formula.get("t") == "array":
                    bottom, right = position(formula.get("ref", "A1").rpartition(":")[2])
                    spills.append((bottom, column, right))
                    formula.attrib.clear()
                    cell.attrib.pop("cm", None)
    return bytes(ElementTree.tostring(root))


def plain_formula(formula: str, last_row: int) -> str:
    """The formula as the engine should see it.

    Add-in prefixes go. In our own calls a skipped argument becomes "", where the engine would
    pass 0, and whole columns end on one row, where it would trim each by itself.
    """
    try:
        tokens = [token.value for token in formualizer.tokenize(formula) if token]
    except formualizer.TokenizerError:
        return formula
    pieces, ours, skipping = ["="], [False], False
    for text in tokens:
        if not text.strip():
            pieces.append(text)
            continue
        is_text = text.startswith('"')
        if ours[-1] and skipping and text in ",)" and (text == "," or pieces[-1][-1] != "("):
            pieces.append('""')
        if text.endswith(("(", "{")) and not is_text:
            called = _CALLED_NAME.match(text)
            name = called[1].upper() if called else ""
            ours.append(name in CATALOGUE)
            text = f"{name}(" if ours[-1] else "@(" if name == "SINGLE" else text
        elif text in (")", "}") and len(ours) > 1:
            ours.pop()
        elif ours[-1] and (columns := _WHOLE_COLUMNS.fullmatch(text)):
            text = f"{columns[1] or ''}{columns[2]}1:{columns[3]}{last_row}"
        skipping = text == "," or (text.endswith("(") and not is_text)
        pieces.append(text)
    return "".join(pieces)

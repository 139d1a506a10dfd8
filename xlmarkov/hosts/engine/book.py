"""Reads a workbook's formulas, names and tables, and sets its constants apart for the engine."""

import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from typing import Literal
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from openpyxl.utils.escape import unescape

from xlmarkov.cells.values.cell import Cell, CellError
from xlmarkov.hosts.engine.areas import Area, parse_area
from xlmarkov.hosts.engine.dates import DatedCells
from xlmarkov.hosts.engine.syntax import Parsed, parse

Entry = Literal["ordinary", "array", "dynamic", "data table"]
_ON, _OFF = ("1", "true"), ("0", "false")


@dataclass(eq=False)
class CellFormula:
    area: Area
    """The cells that it fills. A dynamic array may outgrow them."""
    parsed: Parsed
    entry: Entry
    stored: dict[tuple[int, int], Cell] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.area.sheet}!{self.area.corner}"


@dataclass(frozen=True)
class ExcelTable:
    area: Area
    headings: list[str]
    header_rows: int
    total_rows: int


class Book:
    """Sheets, names, tables and headings are keyed in lower case, as Excel ignores their case."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        parts = {name: archive.read(name) for name in archive.namelist()}
        root = ElementTree.fromstring(parts["xl/workbook.xml"])
        self.titles: dict[str, str] = {}
        self.formulas: list[CellFormula] = []
        self.tables: dict[str, ExcelTable] = {}
        self.merged: list[Area] = []
        self.hiding: set[str] = set()
        """The sheets that have hidden rows."""
        self.hidden: set[str] = set()
        """The sheets that are hidden whole."""
        self.last_row = 1
        links, sheets = _links(parts, "xl/workbook.xml"), {}
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            link = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
            sheets[sheet.attrib["name"]] = parts[links[link]]
            self._read_sheet(sheet.attrib["name"], parts, links[link])
            if sheet.get("state", "visible") != "visible":
                self.hidden.add(sheet.attrib["name"])
        scopes = {str(k): title for k, title in enumerate(self.titles.values())}
        self.names = {
            (scopes.get(name.get("localSheetId", "")), name.attrib["name"].lower()): name.text or ""
            for name in root.iterfind("{*}definedNames/{*}definedName")
        }
        options = {
            key: value
            for tag in ("workbookPr", "calcPr")
            for element in root.iterfind("{*}" + tag)
            for key, value in element.attrib.items()
        }
        self.dates_from_1904 = options.get("date1904") in _ON
        self.rounds_as_shown = options.get("fullPrecision") in _OFF
        self.calculated_by_excel = (
            _packed_by_excel(archive)
            and options.get("calcMode") != "manual"
            and options.get("fullCalcOnLoad") not in _ON
            and options.get("calcCompleted") not in _OFF
        )
        self.dates = DatedCells(parts.get("xl/styles.xml", b"<none/>"), self.dates_from_1904)
        for title, xml in sheets.items():
            self.dates.find(title, xml)
        # With no styles, the engine leaves dates as the numbers that they are.
        parts["xl/styles.xml"] = b"<styleSheet></styleSheet>"
        # It would also evaluate the names as it loads, and stumble on some.
        parts["xl/workbook.xml"] = re.sub(
            rb"(?s)<((?:\w+:)?definedNames)>.*</\1>", b"", parts["xl/workbook.xml"]
        )
        with zipfile.ZipFile(output := io.BytesIO(), "w") as constants:
            for name, content in parts.items():
                constants.writestr(name, content)
        self.constants = output.getvalue()

    def _read_sheet(self, title: str, parts: dict[str, bytes], part: str) -> None:
        self.titles[title.lower()] = title
        xml = parts[part]
        numbers = re.findall(rb"""<(?:\w+:)?row\b(?:[^>]*?\sr=["'](\d+))?""", xml)
        last = max(map(int, filter(None, numbers)), default=0) + numbers.count(b"")
        self.last_row = max(self.last_row, last)
        if re.search(rb"""<(?:\w+:)?row\b[^>]*\shidden=["'][1t]""", xml):
            self.hiding.add(title)
        for linked in _links(parts, part).values():
            if linked.startswith("xl/tables/"):
                table = ElementTree.fromstring(parts[linked])
                columns = table.iterfind(".//{*}tableColumn")
                self.tables[table.attrib["displayName"].lower()] = ExcelTable(
                    _area(title, table.attrib["ref"]),
                    [unescape(column.attrib["name"]).lower() for column in columns],
                    int(table.get("headerRowCount", 1)),
                    int(table.get("totalsRowCount", 0)),
                )
        if re.search(rb"<(?:\w+:)?f[\s>]", xml):
            root = ElementTree.fromstring(xml)
            self.formulas += sorted(_take_formulas(title, root), key=lambda f: f.area)
            merges = root.iterfind("{*}mergeCells/{*}mergeCell")
            self.merged += [_area(title, merge.attrib["ref"]) for merge in merges]
            parts[part] = ElementTree.tostring(root)


def _packed_by_excel(archive: zipfile.ZipFile) -> bool:
    """Whether no other program has written the file since Excel did.

    Scripts copy Excel's name and version into a workbook, and some keep its stored values while
    they change its inputs. But they do not zip it with Excel's options.
    """
    sheets = [part for part in archive.infolist() if part.filename.startswith("xl/worksheets/")]
    return all(
        (part.flag_bits, part.create_version, part.date_time[0]) == (6, 45, 1980) for part in sheets
    )


def _links(parts: dict[str, bytes], part: str) -> dict[str, str]:
    """The parts that a part refers to, by link id."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(parts.get(f"{folder}/_rels/{name}.rels", "<none/>"))
    targets = {link.attrib["Id"]: posixpath.join(folder, link.attrib["Target"]) for link in links}
    return {key: posixpath.normpath(target).lstrip("/") for key, target in targets.items()}


def _area(title: str, text: str) -> Area:
    if not (area := parse_area(title, text)):
        raise ValueError(f"{text} is not on a sheet")
    return area


def _take_formulas(title: str, root: Element) -> list[CellFormula]:
    """The sheet's formulas. They leave the XML, with the values stored for them."""
    formulas: list[CellFormula] = []
    arrays: list[CellFormula] = []
    shared: dict[str, tuple[str, int, int]] = {}
    space = root.tag.removesuffix("worksheet")
    number = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        number, column = int(row.get("r", number + 1)), 0
        arrays = [array for array in arrays if array.area.bottom >= number]
        for cell in row.findall(f"{space}c"):
            column = _area(title, cell.attrib["r"]).left if "r" in cell.attrib else column + 1
            owner = next((f for f in arrays if f.area.left <= column <= f.area.right), None)
            if not owner and (element := cell.find(f"{space}f")) is not None:
                here = Area(title, number, column, number, column)
                formulas.append(owner := _formula(element, here, "cm" in cell.attrib, shared))
                arrays += [owner] * (not owner.area.is_cell)
            if owner:
                owner.stored[number, column] = _stored(cell.get("t"), cell.findtext(f"{space}v"))
                del cell[:]
                cell.attrib.pop("t", None)
    return formulas


def _formula(
    element: Element, here: Area, dynamic: bool, shared: dict[str, tuple[str, int, int]]
) -> CellFormula:
    text, kind = unescape(element.text or "").removeprefix("="), element.get("t")
    if kind in ("array", "dataTable"):
        end = _area(here.sheet, element.get("ref", here.corner))
        area = here._replace(bottom=max(here.top, end.bottom), right=max(here.left, end.right))
        if kind == "dataTable":
            cells = (element.get(key, "") for key in ("r1", "r2"))
            return CellFormula(area, parse(f"TABLE({','.join(cells)})"), "data table")
        return CellFormula(area, parse(text), "dynamic" if dynamic else "array")
    if kind == "shared" and not text:
        text, top, left = shared[element.attrib["si"]]
        return CellFormula(here, parse(text, here.top - top, here.left - left), "ordinary")
    if kind == "shared":
        shared[element.attrib["si"]] = text, here.top, here.left
    return CellFormula(here, parse(text), "ordinary")


def _stored(kind: str | None, text: str | None) -> Cell:
    if text is None or kind not in (None, "n", "str", "b", "e"):
        return None
    if kind == "str":
        return unescape(text)
    if kind in ("b", "e"):
        return text in _ON if kind == "b" else CellError(text)
    try:
        return float(text)
    except ValueError:
        return None

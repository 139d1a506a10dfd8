"""Writes pages as a workbook with live formulas and their values stored."""

import datetime
import io
from collections import defaultdict
from functools import partial
from itertools import pairwise, product
from typing import Any

import xlsxwriter
from xlsxwriter.utility import quote_sheetname, xl_col_to_name, xl_range_abs, xl_rowcol_to_cell

from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.cell import Cell, Rows
from xlmarkov.charts.plots import HEAT, HeatMap
from xlmarkov.core import progress
from xlmarkov.errors import InputError
from xlmarkov.hosts.calls import Call, Copy, Slice
from xlmarkov.hosts.engine.recalculation import recalculate
from xlmarkov.hosts.sheets import SHEET_COLUMNS, SHEET_ROWS
from xlmarkov.workbooks.charts import CHART_WIDTH, ChartWriter
from xlmarkov.workbooks.looks import Looks, width_of
from xlmarkov.workbooks.page import DataSheet, Drawing, Item, Padded, Page, Pasted, Plain, Source
from xlmarkov.workbooks.stored import stored, without_stand_ins, write_result, write_value

_STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 16, "font_color": "#1F3864"},
    "line": {"font_color": "#595959"},
    "note": {"font_color": "#7F7F7F", "italic": True, "font_size": 9},
    "caption": {"bold": True, "font_color": "#1F3864"},
    "input": {
        "bg_color": "#FFF8E1",
        "font_color": "#0000C0",
        "border": 1,
        "border_color": "#E6DCB8",
    },
    "problem": {"bold": True, "font_color": "#C00000"},
    "room": {},
    "room heading": {"bold": True},
    "open input": {"bg_color": "#FFF8E1", "font_color": "#0000C0"},
    "result": {"border": 1, "border_color": "#D9D9D9"},
    "heading": {"bold": True, "bg_color": "#E7ECF4", "border": 1, "border_color": "#D9D9D9"},
}
_CONDITIONS: dict[str, dict[str, Any]] = {
    "heading": {"bg_color": "#E7ECF4"},
    "filled": {"border": 1, "border_color": "#D9D9D9"},
}
_HEAT = {"type": "2_color_scale", "min_color": HEAT[0], "max_color": HEAT[1]}
_SENTENCES = ("title", "line", "note", "caption", "problem")
_CALC_ID = 191029  # Current Excel's. It recalculates a file from an older one.
_LIVE = (
    "The results are stored values until xlmarkov's add-in is installed (xlmarkov excel install, "
    "or xlmarkov libreoffice install). Without it, an edit turns them into #NAME?."
)
_CLEAR = (
    "Clear the yellow cells with the Delete key, then paste at A1. Do not remove whole columns."
)
_PASTED_ROWS = 1000
_MEASURED_ROWS = 2000
_NEIGHBOURS = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}


def workbook(pages: list[Page]) -> bytes:
    """The .xlsx file. The same pages always give the same bytes."""
    content = _Writer(pages, {}).write()
    if not any(isinstance(item.content, Plain) for page in pages for item in page.items):
        return content
    outcomes = recalculate(content, "workbook")
    return _Writer(pages, {(each.sheet, each.cell): each.rows[0][0] for each in outcomes}).write()


class _Writer:
    def __init__(self, pages: list[Page], plain_values: dict[tuple[str, str], Cell]) -> None:
        self.pages, self.plain_values = pages, plain_values
        self.output = io.BytesIO()
        self.book = xlsxwriter.Workbook(
            self.output, {"in_memory": True, "use_future_functions": True}
        )
        self.book.set_properties({"created": datetime.datetime(2027, 1, 1)})
        # Recalculating on opening would show #NAME? to anyone without the add-in.
        self.book.set_calc_mode("auto", _CALC_ID)
        self.book.calc_on_load = False
        self.places = {id(item.content): (page, item) for page in pages for item in page.items}
        self.formats: dict[tuple[str, str, bool], Any] = {}
        rooms = {c.result: c for _, i in self.places.values() if isinstance(c := i.content, Padded)}
        self.places |= {id(call): self.places[id(room)] for call, room in rooms.items()}
        self.charts = ChartWriter(self.book, lambda part: self._reference(part, None), rooms)
        self.conditions = {name: self.book.add_format(look) for name, look in _CONDITIONS.items()}

    def write(self) -> bytes:
        for page, sheet in [(page, self.book.add_worksheet(page.name)) for page in self.pages]:
            self._write_page(page, sheet)
            for name, given in page.names.items():
                self.book.define_name(name, f"={self._reference(given, None)}")
        self.book.close()
        return without_stand_ins(self.output)

    def _format(self, style: str, number_format: str = "General", right: bool = False) -> Any:
        key = (style, number_format, right)
        if key not in self.formats:
            options: dict[str, Any] = {
                "num_format": number_format,
                "align": "right" if right else "left",
            }
            options["indent"] = int(not right and style not in _SENTENCES)
            self.formats[key] = self.book.add_format(_STYLES[style] | options)
        return self.formats[key]

    def _reference(self, source: Source | Plain, here: Page | None) -> str | None:
        whole = source.whole if isinstance(source, Slice) else source
        if id(whole) not in self.places:
            return None
        page, item = self.places[id(whole)]
        content = item.content
        assert not isinstance(content, Drawing)
        height, width = len(content.cells), len(content.cells[0])
        if isinstance(page, DataSheet):
            height, width = SHEET_ROWS, page.table.columns
        elif isinstance(
            content, Pasted
        ):  # With the gap beside it: any wider, and it hits the next.
            height, width = _PASTED_ROWS, content.columns + 1
        rows, columns = range(item.row, item.row + height), range(item.column, item.column + width)
        if isinstance(source, Slice):
            rows, columns = rows[source.rows], columns[source.columns]
        prefix = "" if page is here else f"{quote_sheetname(page.name)}!"
        if len(rows) == SHEET_ROWS:
            return prefix + ":".join(xl_col_to_name(k, True) for k in (columns[0], columns[-1]))
        return prefix + str(xl_range_abs(rows[0], columns[0], rows[-1], columns[-1]))

    def _other_reference(self, page: Page, item: Item, source: Source) -> str | None:
        """A padded result stands where its padding does, so there it is written out."""
        own = id(source) in self.places and self.places[id(source)][1] is item
        return None if own else self._reference(source, page)

    def _write_page(self, page: Page, sheet: Any) -> None:
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(
            1,
            int(
                all(isinstance(i.content, Drawing) or len(i.content.cells) < 40 for i in page.items)
            ),
        )
        side = page.table.columns + 1 if isinstance(page, DataSheet) else 0
        self._write_heading(page, sheet, side)
        widths: dict[int, float] = defaultdict(float)
        for item in page.items:
            if item.row:
                sheet.write_string(item.row - 1, item.column, item.caption, self._format("caption"))
            if isinstance(item.content, Drawing):
                chart = self.charts.draw(item.content)
                sheet.insert_chart(item.row, item.column, chart, {"description": item.caption})
            else:
                self._write_cells(page, sheet, item, widths)
        for column, width in (widths | _gaps(page, widths)).items():
            style = self._format("open input", right=True) if column < side - 1 else None
            sheet.set_column(column, column, min(width, 120), style)

    def _write_heading(self, page: Page, sheet: Any, column: int) -> None:
        sheet.set_row(0, 24)
        sheet.write_string(0, column, page.title, self._format("title"))
        for row, line in enumerate(page.lines, 1):
            sheet.write_string(row, column, line, self._format("line"))
        sheet.write_string(
            len(page.lines) + 1, column, _CLEAR if column else _LIVE, self._format("note")
        )
        if any(isinstance(item.content, Padded) for item in page.items):
            # Among padding, a message has no room to be read. So the first is repeated here.
            formula = '""'
            for item in reversed(page.items):
                if isinstance(item.content, Call) and len(item.content.cells[0]) > 1:
                    corner, beside = (xl_rowcol_to_cell(item.row, item.column + k) for k in (0, 1))
                    formula = f"IF(AND(ISERROR({corner}),ISTEXT({beside})),{beside},{formula})"
            sheet.write_formula(len(page.lines) + 2, 0, f"={formula}", self._format("problem"), "")

    def _mark_room(self, sheet: Any, item: Item, widths: dict[int, float], headed: int) -> None:
        """Spare cells are ready for more: yellow if they take input, and ruled once filled."""
        content, top, left = item.content, item.row, item.column
        assert isinstance(content, Pasted | Padded)
        height, width = len(content.cells), len(content.cells[0])
        if isinstance(content, Pasted):
            styles = [self._format("open input", item.number_format, k) for k in (False, True)]
            for i, j in product(range((height + 4) * bool(top)), range(content.columns)):
                if i >= height or j >= width:
                    sheet.write_blank(top + i, left + j, None, styles[j > 0])
            width = content.columns
        else:
            filled = {"type": "formula", "criteria": f'={xl_rowcol_to_cell(top, left)}<>""'}
            for look, rows in (("heading", headed), ("filled", height * (not item.heat))):
                if rows:
                    rule = filled | {"format": self.conditions[look]}
                    sheet.conditional_format(top, left, top + rows - 1, left + width - 1, rule)
        for column in range(left, left + width):
            widths[column] = max(
                widths[column], 13 if column == left else 9.5 if isinstance(content, Padded) else 7
            )

    def _write_cells(self, page: Page, sheet: Any, item: Item, widths: dict[int, float]) -> None:
        content = item.content
        assert not isinstance(content, Drawing)
        cells = content.cells
        bottom, right = item.row + len(cells) - 1, item.column + len(cells[0]) - 1
        if bottom >= SHEET_ROWS or right >= SHEET_COLUMNS:
            raise InputError(f"{item.caption}: it is larger than a sheet. Use less data.")
        looks = Looks(content, item.number_format, item.heat)
        for i, row in enumerate(cells):
            progress.report(i / len(cells))
            for j, cell in enumerate(row):
                at, look = (item.row + i, item.column + j), looks.of(i, j, cell)
                style_of_cell = self._format(*look)
                if isinstance(content, Plain) and str(cell).startswith("="):
                    value = self.plain_values.get((page.name, xl_rowcol_to_cell(*at)), 0)
                    formula = self._plain_formula(cell, content, page, at)
                    sheet.write_formula(*at, formula, style_of_cell, stored(value))
                    cell = value
                elif (
                    isinstance(content, Copy)
                    and cell == content.original.cells[i][content.columns[j]]
                ):
                    k = content.columns[j]
                    link = self._reference(
                        Slice(content.original, slice(i, i + 1), slice(k, k + 1)), page
                    )
                    value = "" if cell is None else cell
                    sheet.write_formula(*at, f'=IF({link}="","",{link})', style_of_cell, value)
                elif isinstance(content, Call) and i == j == 0:
                    formula = content.text(partial(self._other_reference, page, item))
                    sheet.write_dynamic_array_formula(
                        *at, bottom, right, f"={formula}", style_of_cell, stored(cell)
                    )
                elif isinstance(content, Call):
                    write_result(sheet, at, cell, style_of_cell)
                else:
                    write_value(sheet, at, stored(cell), style_of_cell)
                if i < _MEASURED_ROWS and (
                    looks.result is not None or not isinstance(content, Call)
                ):
                    widths[at[1]] = max(widths[at[1]], width_of(cell, look.number_format))
        if isinstance(content, Pasted | Padded):
            self._mark_room(sheet, item, widths, looks.headed)
        if item.heat and looks.result is not None:
            _shade(sheet, item, looks.result, cells)

    def _plain_formula(self, text: str, content: Plain, page: Page, at: tuple[int, int]) -> str:
        ranges = (self._reference(source, page) for source in content.sources)
        around = {
            name: xl_rowcol_to_cell(max(at[0] + down, 0), max(at[1] + across, 0))
            for name, (down, across) in _NEIGHBOURS.items()
        }
        return text.format(*ranges, **around)


def _shade(sheet: Any, item: Item, result: Table, cells: Rows) -> None:
    """A heat map is a colour scale on the result's own cells."""
    chart = None if isinstance(item.content, Padded) else result.chart
    body = (
        slice(int(result.top is not None), len(cells)),
        slice(int(result.left is not None), len(cells[0])),
    )
    for rows, columns in chart.places if isinstance(chart, HeatMap) else [body]:
        first = item.row + rows.start, item.column + columns.start
        last = item.row + rows.stop - 1, item.column + columns.stop - 1
        sheet.conditional_format(*first, *last, _HEAT)


def _gaps(page: Page, widths: dict[int, float]) -> dict[int, float]:
    """The width of the empty column after each lane, which makes room for captions and charts."""
    gaps = {}
    for start, following in pairwise(sorted({item.column for item in page.items})):
        needed = max(
            CHART_WIDTH if isinstance(item.content, Drawing) else len(item.caption)
            for item in page.items
            if item.column == start
        )
        used = sum(widths.get(column, 8.43) for column in range(start, following - 1))
        gaps[following - 1] = 3 + max(needed - used, 0)
    return gaps

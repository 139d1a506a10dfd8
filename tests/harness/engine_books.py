"""Small workbooks for the embedded engine, and their outcomes."""

import io
import zipfile

import xlsxwriter

from xlmarkov.cells.values.cell import CellError
from xlmarkov.hosts.engine.recalculation import recalculate

VALUE, NA = CellError("#VALUE!"), CellError("#N/A")


def book(cells, names=None, more=None, **options):
    """`=...` is ordinary, `{=...}` a fixed array and `#=...` a dynamic one.

    A pair gives a formula and its stored value.
    """
    with xlsxwriter.Workbook(content := io.BytesIO(), options) as workbook:
        sheet = workbook.add_worksheet("S")
        for place, cell in cells.items():
            cell, stored = cell if type(cell) is tuple else (cell, 0)
            if type(cell) is list:
                sheet.write_column(place, cell)
            elif str(cell).startswith("#="):
                sheet.write_dynamic_array_formula(place, cell[1:], None, stored)
            elif str(cell).startswith("{="):
                sheet.write_array_formula(place, cell, None, stored)
            elif str(cell).startswith("="):
                sheet.write_formula(place, cell, None, stored)
            else:
                sheet.write(place, cell)
        for name, definition in (names or {}).items():
            workbook.define_name(name, definition)
        if more:
            more(workbook, sheet)
    return content.getvalue()


def rewritten(content, *changes, by_excel=False):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(output := io.BytesIO(), "w") as new,
    ):
        for part in old.infolist():
            xml = old.read(part).decode()
            for change in changes:
                xml = xml.replace(*change)
            new.writestr(part, xml)
            if by_excel:
                part.flag_bits, part.create_version = 6, 45
    return output.getvalue()


def saved_by_excel(cells, *changes):
    return rewritten(book(cells), (' fullCalcOnLoad="1"', ""), *changes, by_excel=True)


def outcomes(content, read=recalculate, sheet=None):
    return {each.cell: each for each in read(content, "book.xlsx", sheet)}

import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from helpers import ROOT
from openpyxl.utils.datetime import to_excel
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from xlmarkov.files.output import write_file
from xlmarkov.hosts.cli import main
from xlmarkov.hosts.engine.recalculation import recalculate
from xlmarkov.workbooks.builders import BUILDERS
from xlmarkov.workbooks.writer import workbook


def committed(name):
    return (ROOT / "workbooks" / name).read_bytes()


def alike(rows):
    return [
        [pytest.approx(c, 1e-5, 1e-7) if type(c) is float else c for c in row]
        for row in plain(rows)
    ]


def plain(rows):
    return [["" if c is None else getattr(c, "text", c) for c in row] for row in rows]


def as_number(cell):
    """Calc has no booleans, and gives a date back as the serial number that it passed."""
    if isinstance(cell, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", cell):
        return float(to_excel(datetime.date.fromisoformat(cell)))
    return float(cell) if isinstance(cell, bool) else cell


def contents(content):
    book = openpyxl.load_workbook(io.BytesIO(content))
    cells = (cell for sheet in book for row in sheet.iter_rows() for cell in row)
    return [
        [
            c.coordinate,
            str(getattr(c.value, "text", c.value)) if c.data_type != "n" else c.value,
            c.number_format,
        ]
        for c in cells
    ]


def area(outcome):
    row, column = xl_cell_to_rowcol(outcome.cell)
    last = xl_rowcol_to_cell(row + len(outcome.rows) - 1, column + len(outcome.rows[0]) - 1)
    return f"{outcome.cell}:{last}"


@pytest.mark.parametrize("name", BUILDERS)
def test_committed_file_matches_its_builder_and_its_stored_values(name):
    assert plain(contents(committed(name))) == alike(contents(workbook(BUILDERS[name]())))
    stored = openpyxl.load_workbook(io.BytesIO(committed(name)), data_only=True)
    for outcome in recalculate(committed(name), name):
        assert outcome.failure in (None, *["#N/A"] * (outcome.sheet == "Chart values"))
        values = [[cell.value for cell in row] for row in stored[outcome.sheet][area(outcome)]]
        assert plain(outcome.rows) == alike(values)


@pytest.mark.parametrize("name", BUILDERS)
def test_real_calc_agrees(calc, name):
    calc.load(committed(name))
    calc.recalculate()
    outcomes = recalculate(committed(name), name)
    # The templates' test reads the charts themselves.
    for outcome in (each for each in outcomes if each.sheet != "Chart values"):
        expected = [list(map(as_number, row)) for row in plain(outcome.rows)]
        assert calc.read(f"{outcome.sheet}!{area(outcome)}") == alike(expected)


@pytest.mark.parametrize("name", BUILDERS)
def test_a_workbook_opens_on_its_stored_values_and_says_what_makes_them_live(name):
    settings = zipfile.ZipFile(io.BytesIO(committed(name))).read("xl/workbook.xml")
    assert b'<calcPr calcId="191029"/>' in settings
    for sheet in openpyxl.load_workbook(io.BytesIO(committed(name))):
        cells = [cell for row in sheet.iter_rows() for cell in row]
        assert not any(cell.value == "#N/A" and cell.data_type == "s" for cell in cells)
        notes = [cell for cell in cells if "xlmarkov excel install" in str(cell.value)]
        pasted = any(cell.value == "Your data go here" for cell in cells)
        assert notes or pasted or sheet.title == "Chart values"


def test_a_written_file_has_its_folders_usual_permissions(tmp_path):
    (tmp_path / "usual").write_bytes(b"")
    write_file(tmp_path / "ours", b"x")
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1
    assert len(list(tmp_path.iterdir())) == 2


def test_plain_averages_equal_relaxation():
    found = {
        o.cell: o.rows for o in recalculate(committed("grids-and-networks.xlsx"), "book", "Lattice")
    }
    assert found["I26"] == [[found["A19"][1][2]]] == [[0.81585693359375]]


def test_examples_overwrites_nothing(tmp_path):
    (tmp_path / "tour.xlsx").write_text("mine")
    assert main(["examples", str(tmp_path)]) == 0
    assert {path.name for path in tmp_path.iterdir()} == set(BUILDERS)
    assert (tmp_path / "tour.xlsx").read_text() == "mine"

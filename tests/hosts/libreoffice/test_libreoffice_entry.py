"""However a formula gets into Calc, it reads its arguments alike and is saved with a bare name."""

import io
import re
import time
import zipfile

import openpyxl
import pytest
from helpers import CORNER, column
from real_calc import book

from xlmarkov.hosts.engine.recalculation import recalculate

LONG = "ORG.XLMARKOV.MARKOV."
DATA = {(1, 1): column(["a", "b", "a", None, "a", "b", "b"])}
FIRST_ORDER = [[CORNER, "a", "b"], ["a", 0, 2], ["b", 1, 1]]
# A4 is #N/A, and Z1 is blank. The fifth argument is the order, which may be 0.
CASES = {
    "MC_COUNTS($A$1:$A$7)": 2,
    "MC_COUNTS($A$1:$A$7,,,,$Z$1)": 2,
    "MC_COUNTS($A$1:$A$7,,,,INDEX($Z$1:$Z$2,1))": 2,
    'MC_COUNTS($A$1:$A$7,"order=",$Z$1)': 2,
    'MC_COUNTS($A$1:$A$7, ,,,,"columns")': 2,
    'MC_COUNTS($A$1:$A$7,,,,0,"columns")': 3,
    'MC_COUNTS($A$1:$A$7,,,,1-1,"columns")': 3,
    'MC_COUNTS($A$1:$A$7,,,,$Z$1+0,"columns")': 3,
    "MC_COUNTS($A$1:$A$7,,,,,0)": -1,  # 0 is no layout, and is not taken for a skipped one.
}
FORMULAS = {f"C{k}": f"=IFERROR(INDEX({call},2,3),-1)" for k, call in enumerate(CASES, 1)}
EXPECTED = column(CASES.values())


def data_book(arrays=(), cells=(), finish=lambda workbook, sheet: None):
    def fill(workbook, sheet):
        sheet.write_formula("A4", "=NA()", None, "#N/A")
        for cell, formula in dict(cells).items():
            sheet.write_formula(cell, formula)
        finish(workbook, sheet)

    return book(DATA, dict(arrays), fill)


def results(calc, letter="C"):
    return calc.read(f"{letter}1:{letter}{len(CASES)}")


def stored(content, part="xl/worksheets/sheet1.xml"):
    return zipfile.ZipFile(io.BytesIO(content)).read(part).decode()


def prefixed(formulas, prefix):
    return {cell: formula.replace("MC_", f"{prefix}MC_") for cell, formula in formulas.items()}


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("kind", ["arrays", "cells"])
@pytest.mark.parametrize("prefix", ["", LONG, "[1]!"])  # The last is Excel's link to its add-in.
def test_loaded(calc, prefix, kind, read_only):
    calc.load(data_book(**{kind: prefixed(FORMULAS, prefix)}), read_only=read_only)
    assert calc.state() == {"modified": False, "undo": False}
    calc.recalculate()
    assert results(calc) == EXPECTED


@pytest.mark.parametrize("size", ["small", "large"])
@pytest.mark.parametrize("how", ["type", "enter"])
def test_typed_edited_filled_and_reopened(calc, how, size):
    far = {"Y5000": "=1"} if size == "large" else {}
    calc.load(data_book(cells=far))
    for cell, formula in FORMULAS.items():
        getattr(calc, how)(cell, formula)
    assert results(calc) == EXPECTED
    for cell in FORMULAS:
        getattr(calc, how)(cell, calc.formula(cell).strip("{}") + "+0")
    assert results(calc) == EXPECTED
    calc.command("Copy", f"C1:C{len(CASES)}")
    calc.command("Paste", "F1")
    assert results(calc, "F") == EXPECTED
    if how == "type":
        calc.command("FillRight", f"C1:D{len(CASES)}")
        assert results(calc, "D") == EXPECTED
    for kind in ("ods", "xlsx"):
        calc.load(calc.saved(kind), kind)
        assert results(calc) == EXPECTED
        calc.recalculate()
        assert results(calc) == EXPECTED


def test_set_by_a_script_in_a_new_workbook(calc):
    calc.open()
    calc.put("A1:A7", DATA[1, 1])
    calc.type("A4", "=NA()")
    for cell, formula in FORMULAS.items():
        calc.script(cell, formula.replace(",", ";"))
    assert results(calc) == EXPECTED


def test_an_ods_with_long_names(calc):
    calc.load(data_book(cells=FORMULAS))
    source = zipfile.ZipFile(io.BytesIO(calc.saved("ods")))
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name in source.namelist():
            part = source.read(name).replace(b"MC_", f"{LONG}MC_".encode())
            archive.writestr(name, part.replace(b"&quot;&quot;", b""))
    calc.load(output.getvalue(), "ods")
    calc.recalculate()
    assert results(calc) == EXPECTED
    assert LONG not in stored(calc.saved()).upper()


def test_in_a_defined_name(calc):
    def define(workbook, sheet):
        workbook.define_name("bare", '=MC_COUNTS(Sheet1!$A$1:$A$7,,,,,"columns")')
        workbook.define_name("Sheet1!long", f"={LONG}MC_COUNTS(Sheet1!$A$1:$A$7)")

    calc.load(data_book({"C1:E3": "=bare", "C5:E7": "=long"}, finish=define))
    calc.recalculate()
    assert calc.read("C1:E3") == calc.read("C5:E7") == FIRST_ORDER
    assert LONG not in stored(calc.saved(), "xl/workbook.xml").upper()


@pytest.mark.parametrize("how", ["type", "enter"])
def test_one_undo_takes_an_entry_back(calc, how):
    calc.load(data_book())
    getattr(calc, how)("C1", FORMULAS["C2"])
    calc.command("Undo")
    assert (calc.formula("C1"), calc.state()["undo"]) == ("", False)
    calc.command("Redo")
    assert calc.read("C1") == [[2]]


def test_replacing_text_in_many_formulas_is_one_step(calc):
    calc.load(data_book(cells=FORMULAS))
    search = {"SearchString": "IFERROR", "ReplaceString": "0+IFERROR", "Command": 3}
    calc.command("ExecuteSearch", None, {f"SearchItem.{k}": v for k, v in search.items()})
    assert calc.formula("C2").startswith("=0+")
    assert results(calc) == EXPECTED
    calc.command("Undo")
    assert results(calc) == EXPECTED
    assert not calc.state()["undo"]


@pytest.mark.parametrize(
    ("formula", "last_row"),
    [
        ("=MC_COUNTS(A1:A3)", ["b", 1, 0]),
        ("=MC_COUNTS(A1:A7)", ["b", 1, 1]),
        ("=MC_COUNTS(A1:A3,,,,Z1)", ["b", 1, 0]),
        ('=MC_COUNTS(IF(A1:A7="b","b","a"),,,,Z1)', ["b", 1, 1]),
        ("=TRANSPOSE(MC_COUNTS(A1:A7,,,,0))", ["b", 3, ""]),
    ],
)
def test_an_array_entered_in_one_cell_takes_the_size_of_its_result(calc, formula, last_row):
    calc.load(data_book())
    calc.enter("C1", formula)
    assert calc.read("C3:F4") == [[*last_row, ""], [""] * 4]
    calc.command("Undo")
    assert (calc.read("C1:E3"), calc.state()["undo"]) == ([[""] * 3] * 3, False)
    calc.command("Redo")
    assert calc.read("C3:E3") == [last_row]


def test_a_growing_array_overwrites_nothing(calc):
    calc.load(data_book(cells={"E3": '="mine"'}))
    calc.recalculate()
    calc.enter("C1", "=MC_COUNTS(A1:A7)")
    assert calc.read("C1") + calc.read("E3") == [[CORNER], ["mine"]]


def test_an_xlsx_is_saved_with_bare_names_and_reopens_live(calc):
    call = "=MC_COUNTS(A1:A7)"
    calc.load(data_book({"C1:E3": call, **prefixed({"C5:E7": call}, LONG)}, {"Y5000": "=1"}))
    calc.enter("C9:E11", call)
    calc.script("C13:E15", call)  # In a large workbook, this is first noticed on saving.
    calc.recalculate()
    content = calc.saved()
    assert re.findall(r"<f [^>]*>([^<]*MC_[^<]*)", stored(content)) == [call[1:]] * 4
    values = openpyxl.load_workbook(io.BytesIO(content), data_only=True).active
    assert [values[f"E{row}"].value for row in (2, 6, 10, 14)] == [2] * 4
    found = {outcome.cell: outcome.rows for outcome in recalculate(content, "saved.xlsx")}
    assert [found[f"C{row}"] for row in (1, 5, 9, 13)] == [FIRST_ORDER] * 4
    calc.load(content)
    calc.put("A7", [["a"]])
    assert [calc.read(f"D{row}") for row in (3, 7, 11, 15)] == [[[2]]] * 4


def test_nothing_is_changed_while_a_macro_runs(calc):
    """It might be the function of a cell that is being calculated."""
    calc.load(data_book())
    code = """Function Main(cell)
        cell.Formula = "=INDEX(MC_COUNTS(A1:A7);2;3)"
        Wait 300
        Main = cell.Formula
    End Function"""
    assert LONG in calc.macro(code, "C1").upper()
    time.sleep(0.3)
    calc.command("GoToCell", None, {"ToPoint": "A1"})
    assert calc.read("C1") == [[2]]


def test_opening_leaves_no_false_errors(calc):
    calc.load(data_book({"C1:E3": '=MC_MLE(A1:A7,,,,,,,"columns")', "G1:H60": "=MC_ERRORS()"}))
    calc.recalculate()
    assert "MC_MLE" not in str(calc.read("G1:H60"))


def test_a_protected_array_is_right_or_refused(calc):
    """Calc lets nothing change it, so it stays as it was stored."""
    arrays = {
        "C1:E3": "=MC_COUNTS(A1:A7,,,,1)",
        "C5:D5": '=MC_COUNTS(A1:A7,,,,,"columns")',
        "C7:E9": f"={LONG}MC_COUNTS(A1:A3,,,,1)",
        "C11:D11": f"={LONG}MC_COUNTS(A1:A3,,,,Z1)",
    }
    calc.load(data_book(arrays, finish=lambda workbook, sheet: sheet.protect()))
    calc.recalculate()
    assert calc.read("C1:E3") == FIRST_ORDER
    assert "order: Calc cannot tell 0 from a skipped argument" in calc.read("D5")[0][0]
    assert calc.read("D8:E9") == [[0, 1], [1, 0]]
    assert "order: Calc cannot tell 0 from a blank cell" in calc.read("D11")[0][0]


def test_a_reference_to_a_table_is_kept(calc):
    def table(workbook, sheet):
        columns = [{"header": "state"}]
        sheet.add_table("H1:H8", {"name": "Days", "columns": columns, "data": DATA[1, 1]})

    arrays = {
        "C1:E3": "=MC_COUNTS(Days[state],,,,1)",
        "C5:E7": '=MC_COUNTS(Days[state],,,,,"columns")',
    }
    calc.load(data_book(arrays, finish=table))
    calc.recalculate()
    assert calc.read("C1:E3") == FIRST_ORDER
    assert stored(calc.saved()).count("MC_COUNTS(Days[state]") == 2
    # Calc 7.4 cannot change such a formula.
    assert calc.read("C5:E7") == FIRST_ORDER or "cannot tell 0" in calc.read("D5")[0][0]

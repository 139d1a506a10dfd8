import io
import os
import re
import signal
import time
import zipfile

import pytest
import xlsxwriter
from helpers import CORNER, column

from xlmarkov import InputError
from xlmarkov.hosts.calc import recalculate
from xlmarkov.hosts.engine_input import address
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.libreoffice import setup


def span(place, rows):
    return f"{address(*place)}:{address(place[0] + len(rows) - 1, place[1] + len(rows[0]) - 1)}"


def book(inputs, formulas):
    """An .xlsx with bare names, as Excel users have them."""
    with xlsxwriter.Workbook(output := io.BytesIO(), {"strings_to_formulas": False}) as workbook:
        sheet = workbook.add_worksheet()
        for (top, left), rows in inputs.items():
            for k, row in enumerate(rows):
                sheet.write_row(top + k - 1, left - 1, row)
        for area, formula in formulas.items():
            sheet.write_dynamic_array_formula(area, formula)
    return output.getvalue()


def workers(user):
    listed = user.run("pgrep", "-f", "xlmarkov.hosts.libreoffice.worker").stdout.split()
    return [int(pid) for pid in listed if os.readlink(f"/proc/{pid}/cwd") == str(user.home)]


@pytest.mark.parametrize("route", ["from an xlsx", "typed"])
def test_every_example(calc, route):
    examples = sheet_examples()
    inputs = {place: rows for example in examples for place, rows in example.inputs.items()}
    formulas = {span(each.anchor, each.expected): each.formula for each in examples}
    calc.load(book(inputs, {} if route == "typed" else formulas))
    for area, formula in formulas.items() if route == "typed" else ():
        calc.enter(area, formula.replace(",", ";"))
    calc.recalculate()
    assert [
        each.name for each, area in zip(examples, formulas) if not each.matches(calc.read(area))
    ] == []


def test_edits_errors_blanks_and_labels(calc):
    formulas = {
        "C1:E3": "=MC_COUNTS(A:A)",
        "C5:D6": "=MC_STATIONARY(MC_MLE(A1:A9))",
        "C8:E10": '=MC_MLE(A1:A9,,,,,,,"columns")',
        "C12:E14": '=MC_MLE(A1:A9,,,,"absorb",,Z1)',
        "C16:E17": "=MC_COUNTS(A1:A9,,,,0,,,Z1)",
        "B9:B9": "=NA()",
    }
    calc.load(book({(1, 1): column(["=1+1", "=1+1", None, "=1+1", "b"])}, formulas))
    calc.recalculate()
    assert calc.read("C1:E3") == [[CORNER, "=1+1", "b"], ["=1+1", 1, 1], ["b", 0, 0]]
    assert calc.read("C5") == [["#VALUE!"]]
    assert 'row "b" is undefined' in calc.read("D5")[0][0]
    assert calc.read("C9:E10") == [["=1+1", 0.5, 0.5], ["b", "#N/A", "#N/A"]]
    assert calc.read("C14:E14") == [["b", 0, 1]]
    assert calc.read("C17:E17") == [["any", 3, 1]]
    calc.put("A6", [["=1+1"]])
    assert calc.read("C5:D6") == [["=1+1", pytest.approx(2 / 3)], ["b", pytest.approx(1 / 3)]]
    calc.enter("A2", "=NA()")
    assert calc.read("D2:E3") == [[0, 1], [1, 0]]
    calc.enter("A3", "=1/0")
    assert "row 3: it holds the error #DIV/0!" in calc.read("D1")[0][0]


@pytest.mark.parametrize("route", ["from an xlsx", "typed"])
def test_headings_and_arguments_by_name(calc, route):
    days = [[2, 45293, "b"], [1, 45293, "a"], [2, 45292, "a"], [1, 45292, "a"], [1, 45294, "b"]]
    formulas = {
        "E1:G3": '=MC_MLE(A:C,"id","day","unvisited=absorb")',
        "E5:G6": '=MC_COUNTS(C1:C6,"order=",0,"times=",B1:B6,"ids=",A1:A6)',
        "E8:F9": '=MC_STATIONARY({1,0;0,1},"start=",2)',
    }
    calc.load(book({(1, 1): [["id", "day", "s"], *days]}, {} if route == "typed" else formulas))
    for area, formula in list(formulas.items())[:2] if route == "typed" else ():
        calc.enter(area, formula.replace(",", ";"))
    calc.recalculate()
    assert calc.read("F2:G3") == [[pytest.approx(1 / 3), pytest.approx(2 / 3)], [0, 1]]
    assert calc.read("E6:G6") == [["any", 3, 2]]
    assert route == "typed" or calc.read("E8:E9") == [[0], [1]]


def test_formulas_may_depend_on_later_cells(calc):
    """Reading a range then calculates it, from inside the call."""
    for length, expected in ((100, 100), (600, "#VALUE!")):
        formulas = {
            f"A{k}:A{k}": f"=MC_SUM_TRANSFORM({{1}},A{k + 1},1)+1" for k in range(1, length)
        }
        calc.load(book({(length, 1): [[1]]}, formulas))
        calc.recalculate()
        assert calc.read("A1") == [[expected]]


def test_bare_names_survive_saving(calc):
    calc.load(book({(1, 1): column([1, 2, 2])}, {"C1:E3": '=MC_MLE(A1:A3,,,,,,,"columns")'}))
    calc.enter("G1:I3", "=MC_MLE(A1:A3)")
    calc.recalculate()
    calc.save(str(saved := calc.user.home / "saved.xlsx"))
    sheet = zipfile.ZipFile(saved).read("xl/worksheets/sheet1.xml").decode()
    assert re.search(r"<f [^>]*>MC_MLE\(A1:A3", sheet)
    loaded, typed = recalculate(saved.read_bytes(), "saved.xlsx")
    assert loaded.rows == typed.rows == calc.read("C1:E3")


def test_wizard_has_help(calc):
    summary, arguments = calc.wizard("MC_STATIONARY")
    assert summary.startswith("The long-run share")
    assert [name for name, *_ in arguments] == ["matrix", "start", "more_1", "more_2"]


def test_worker_restarts_and_leaves_with_calc_and_uninstall_keeps_own_macros(calc):
    user = calc.user
    calc.open()
    calc.enter("A1", '=BRANCH_EXTINCTION("binomial(2, 0.75)")')
    [worker] = workers(user)
    os.kill(worker, signal.SIGKILL)
    calc.recalculate()
    assert calc.read("A1") == [[pytest.approx(1 / 9)]]
    assert workers(user) not in ([], [worker])
    calc.quit()
    time.sleep(0.5)
    assert workers(user) == []
    library = user.home / ".config/libreoffice/4/user/basic/Standard"
    own = (library / "Module1.xba").read_bytes()
    assert "Removed" in user.xlmarkov("libreoffice", "uninstall")
    assert sorted(path.name for path in library.glob("*.xba")) == ["Module1.xba"]
    assert re.findall('element [^>]*name="(\\w+)"', (library / "script.xlb").read_text()) == [
        "Module1"
    ]
    assert "xlmarkov" not in user.run("unopkg", "list").stdout
    user.xlmarkov("libreoffice", "install")
    assert (library / "Module1.xba").read_bytes() == own


def test_without_libreoffice_nothing_changes(monkeypatch, tmp_path):
    monkeypatch.setattr(setup.shutil, "which", lambda *_, **__: None)
    with pytest.raises(InputError, match="not found"):
        setup.install(tmp_path)
    assert not list(tmp_path.iterdir())

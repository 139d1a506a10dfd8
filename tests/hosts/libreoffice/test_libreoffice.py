import os
import re
import signal
import time

import pytest
from helpers import CORNER, column
from real_calc import book
from xlsxwriter.utility import xl_range

from xlmarkov import InputError
from xlmarkov.hosts.examples import sheet_examples
from xlmarkov.hosts.libreoffice import extension, setup


def span(place, rows):
    top, left = place[0] - 1, place[1] - 1
    return xl_range(top, left, top + len(rows) - 1, left + len(rows[0]) - 1)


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
        calc.enter(area, formula)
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
    calc.type("A2", "=NA()")
    assert calc.read("D2:E3") == [[0, 1], [1, 0]]
    calc.type("A3", "=1/0")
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
    for area, formula in formulas.items() if route == "typed" else ():
        calc.enter(area, formula)
    calc.recalculate()
    assert calc.read("F2:G3") == [[pytest.approx(1 / 3), pytest.approx(2 / 3)], [0, 1]]
    assert calc.read("E6:G6") == [["any", 3, 2]]
    assert calc.read("E8:E9") == [[0], [1]]


@pytest.mark.parametrize("step", [1, -1])
def test_a_long_chain_of_formulas_may_be_read_from_either_end(calc, step):
    """Reading a range calculates it, from inside the call."""
    *rows, last = range(1, 601)[::step]
    formulas = {f"A{k}:A{k}": f"=MC_SUM_TRANSFORM({{1}},A{k + step},1)+1" for k in rows}
    calc.load(book({(last, 1): [[1]]}, formulas))
    calc.recalculate()
    assert calc.read(f"A{rows[0]}") == [[600]]
    calc.put(f"A{last}", [[2]])
    assert calc.read(f"A{rows[0]}") == [[601]]


def test_too_long_a_chain_across_sheets_is_refused(calc):
    def chain(workbook, sheet):
        other = workbook.add_worksheet()
        for k in range(1, 300):
            sheet.write_formula(f"A{k}", f"=MC_SUM_TRANSFORM({{1}},Sheet2!A{k},1)+1")
            other.write_formula(f"A{k}", f"=MC_SUM_TRANSFORM({{1}},Sheet1!A{k + 1},1)+1")

    calc.load(book({(300, 1): [[1]]}, {}, chain))
    calc.recalculate()
    assert calc.read("A1") == [["#VALUE!"]]


def test_an_error_in_an_array_is_not_a_missing_value(calc):
    formulas = {
        "C1:E3": "=MC_COUNTS(IF(A1:A4=3,NA(),A1:A4))",
        "C5:D5": "=MC_COUNTS(IF(A1:A4=3,1/0,A1:A4))",
    }
    calc.load(book({(1, 1): column([1, 2, 3, 2])}, formulas))
    calc.recalculate()
    assert calc.read("D2:E3") == [[0, 1], [0, 0]]
    assert "row 3: it holds the error #DIV/0!" in calc.read("D5")[0][0]


def test_the_extension_alone_answers_typed_formulas(calc):
    module = calc.user.home / ".config/libreoffice/4/user" / extension.MODULE
    aside = module.rename(calc.user.home / "aside")
    try:
        calc.open()
    finally:
        aside.rename(module)
    calc.type("A1", "=INDEX(MC_COUNTS({1;2;1;2},,,,1),2,3)")
    assert calc.read("A1") == [[2]]
    assert "ORG.XLMARKOV" in calc.formula("A1")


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

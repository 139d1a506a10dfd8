"""The worksheet functions, through xlwings' own code."""

import io
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import pytest
from helpers import CORNER, case, column

from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.sheets import sheet_result

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it mocks Windows")


def _call(name, arguments):
    import excel_harness

    return excel_harness.call_udf(name, excel_harness.com_arguments(arguments))


def _wrappers():
    import excel_harness  # noqa: F401
    from xlwings.udfs import generate_vba_wrapper

    import xlmarkov.udfs

    text = io.StringIO()
    generate_vba_wrapper("xlmarkov.udfs", xlmarkov.udfs, text, SimpleNamespace(Name="a.xlsm"))
    return text.getvalue()


@pytest.fixture(scope="module")
def excel():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def test_every_example_gives_the_same_cells(excel):
    for formula in CATALOGUE.values():
        if formula.pure:
            arguments = formula.positional(formula.example)
            assert excel(_call, formula.name, arguments) == sheet_result(formula.name, arguments)


def test_blanks_errors_and_text_stay_apart(excel):
    given, _ = case("cells")
    counts = excel(_call, "MC_COUNTS", [column(given["column"])])
    assert counts == [[CORNER, 1, 2], [1, 1, 1], [2, 1, 0]]
    spill = -2146826243
    [[error, message]] = excel(_call, "MC_COUNTS", [column([1, 2, spill, 1])])
    assert error == "#VALUE!"
    assert "row 3" in message
    assert "#SPILL!" in message


def test_headings_and_arguments_by_name(excel):
    log = [["id", "day", "s"], [1, 45293, "b"], [1, 45292, "a"], [2, 45292, "a"], [2, 45293, "a"]]
    rows = excel(_call, "MC_MLE", [log, "id", "day", "unvisited=absorb"])
    assert rows[1:] == [["a", 0.5, 0.5], ["b", 0, 1]]
    assert excel(_call, "MC_STATIONARY", [[[1, 0], [0, 1]], "start=", 2]) == [[0], [1]]


def test_undefined_is_never_blank_and_messages_pass_outwards(excel):
    assert excel(_call, "MC_MLE", [column("aab")])[2] == ["b", "#N/A", "#N/A"]
    failure = excel(_call, "MC_MLE", [[[1, -2], [3, 4]]])
    assert excel(_call, "MC_STATIONARY", [failure]) == failure


def test_import_functions_gets_a_wrapper_for_each_formula(excel):
    vba = excel(_wrappers)
    assert "Function MC_STATIONARY(matrix, Optional start, Optional more_1," in vba
    assert (vba.count("End Function"), vba.count("Controls(1).Enabled")) == (len(CATALOGUE), 0)
    assert vba.count("Application.Volatile") == 1

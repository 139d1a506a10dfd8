import dataclasses
import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import CORNER, ROOT, column, listing, refused

import xlmarkov
from xlmarkov import samples
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts import reference


@pytest.mark.parametrize("formula", CATALOGUE.values(), ids=CATALOGUE)
def test_example_gives_a_rectangle_of_plain_cells(formula):
    rows = xlmarkov.evaluate(formula.name, **formula.example)
    assert len({len(row) for row in rows}) == 1
    assert {type(cell) for row in rows for cell in row} <= {str, int, float, bool}
    result = getattr(xlmarkov, formula.name.lower())(**formula.example)
    np.testing.assert_equal(
        result.cells if isinstance(result, xlmarkov.Table) else [[result]], rows
    )


def test_ids_and_times_follow_the_required_arguments():
    for formula in CATALOGUE.values():
        names = [argument.name for argument in formula.arguments]
        if names[:1] in (["data"], ["amounts"]):
            required = sum(argument.required for argument in formula.arguments)
            required = 1 if formula.category == "Dated events" else required
            assert names[required : required + 2] == ["ids", "times"]


def test_reference_pages_are_current():
    stored = {path.name: path.read_text("utf-8") for path in (ROOT / "docs/reference").iterdir()}
    assert stored == reference.pages()


def test_python_functions_show_signatures_and_help():
    assert list(inspect.signature(xlmarkov.dirichlet_solve).parameters) == ["grid", "drift", "bias"]
    assert "Annotated" not in str(inspect.signature(xlmarkov.mc_mle))
    assert "unvisited: Fills the row" in xlmarkov.mc_mle.__doc__
    assert "mc_mle" in dir(xlmarkov)


def test_using_the_package_loads_no_notebook_or_spreadsheet_library():
    script = "import sys, xlmarkov; xlmarkov.mc_mle([1, 2, 1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"xlwings", "formualizer", "ipywidgets", "IPython", "openpyxl", "xlsxwriter", "pandas"}
    assert not heavy & set(loaded)


def test_wrong_calls_get_messages():
    refused("Did you mean MC_MLE", "MC_MEL")
    refused("data: it is missing", "MC_MLE")
    refused("too many arguments", "MC_CLASSES", 1, 2)
    refused('no argument "colour"', "MC_MLE", samples.DAYS, colour=1)
    refused("absorb, uniform", "MC_MLE", samples.DAYS, unvisited="drop")
    refused("not a whole number from 0 to 30", "MC_MLE", samples.DAYS, order=1.5)


def test_an_interrupted_kernel_stops_the_formula_as_ctrl_c_does():
    def body(*_):
        raise SystemError from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        dataclasses.replace(CATALOGUE["MC_CLASSES"], body=body)(samples.WEATHER)


def test_help_formulas():
    assert listing("MC_FORMULAS")["name"] == list(CATALOGUE)
    assert listing("MC_FORMULAS", "mc_stationary")["argument"] == ["matrix", "start"]
    refused("negative", "MC_MLE", [[1, -7], [1, 1]])
    latest = xlmarkov.evaluate("MC_ERRORS")[1]
    assert latest[0] == "MC_MLE"
    assert '"-7" is negative' in latest[1]


def test_table_views():
    table = xlmarkov.mc_mle(pd.Series(list("aabab")))
    assert table.cells == [[CORNER, "a", "b"], ["a", 1 / 3, 2 / 3], ["b", 1, 0]]
    assert np.asarray(table).dtype == float
    assert table["a", "b"] == table.to_pandas().loc["a", "b"] == 2 / 3
    assert xlmarkov.mc_stationary(table).to_pandas().to_dict() == pytest.approx(
        {"a": 0.6, "b": 0.4}
    )
    assert xlmarkov.mc_stationary(table.to_pandas())["a"] == pytest.approx(0.6)
    assert "&lt;b&gt;" in xlmarkov.mc_counts(column(["<b>", "x", "<b>"]))._repr_html_()

import json
import subprocess
import threading

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, close
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

import xlmarkov as xm
from xlmarkov import widgets
from xlmarkov.core import progress
from xlmarkov.formulas import CATALOGUE, samples
from xlmarkov.hosts import delimited
from xlmarkov.hosts.calc import recalculate
from xlmarkov.hosts.calls import Call
from xlmarkov.hosts.cli import main
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid


@pytest.mark.parametrize("name", sorted(set(widgets.__all__) - {"Panel"}))
def test_export_gives_the_panels_numbers(name, tmp_path):
    panel = getattr(widgets, name)()
    assert not panel.errors
    # A list whose value is None shows no choice at all.
    assert all(getattr(control, "index", 0) is not None for control in panel.inputs.values())
    panel.export(path := tmp_path / "panel.xlsx")
    outcomes = list(recalculate(path.read_bytes(), name))
    assert not any(outcome.failure for outcome in outcomes)
    calls = list(dict.fromkeys(call for view in panel.views() for call in view.calls))
    assert len(calls) == len(outcomes)
    for call, outcome in zip(calls, outcomes):
        numbers = [
            [c for row in rows for c in row if type(c) in (int, float) and np.isfinite(c)]
            for rows in (call.cells, outcome.rows)
        ]
        close(*numbers, 1e-9)
    with pytest.raises(xm.InputError, match="already exists"):
        panel.export(path)


def test_panels_take_the_users_data():
    days = pd.Series(list("aabab" * 4), index=pd.date_range("2024-01-01", periods=20), name="sky")
    for data in (days, days.to_numpy(), days.reset_index(), xm.mc_counts(days)):
        close(widgets.ChainPanel(data).results["Transition matrix"], xm.mc_mle(days))
    assert not widgets.RainPanel(samples.RAIN).errors
    hidden = widgets.HiddenPanel(samples.EVENTS, family="poisson")
    hidden.compare()
    hidden["stays"] = "poisson"
    hidden.fit()
    assert hidden.results["Number of states"]["best"][1]
    assert "stay_mean" in hidden["model"][0]


def test_the_formula_panel_runs_every_example():
    panel = widgets.FormulaPanel()
    for name in CATALOGUE:
        panel._choice.value = name
        assert (name, panel.errors, list(panel.results)) == (name, {}, ["Result"])


def test_a_stale_result_never_replaces_a_newer_one_and_cancel_stops_a_job():
    started, release = threading.Event(), threading.Event()

    class Slow(widgets.Panel):
        def views(self):
            return [View("Answer", (Call("BRANCH_EXTINCTION", self.given("law")),), self.picture)]

        def picture(self, value):
            started.set()
            while value == 1 and not release.wait(0.01):
                progress.report(0.5)
            return str(value)

    panel = Slow(law=Grid("law", "poisson(0.5)"))
    started.wait(60)
    panel["law"] = [0, 1]
    assert panel.results == {"Answer": 0}
    panel["law"] = "poisson(0.5)"
    panel.cancel()
    assert panel.results == {}
    assert "xm-stale" in panel._cards["Answer"].children[-1]._dom_classes


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1\t2\r\n3\t\r\n", [["1", "2"], ["3", None]]),
        ("4,2\r\n\r\n5,1\r\n", [["4,2"], [None], ["5,1"]]),
        ('"a\tb"\tc\n', [["a\tb", "c"]]),
        ("negbin(2, 0.5)", [["negbin(2, 0.5)"]]),
        ("x,y\na,b", [["x", "y"], ["a", "b"]]),
    ],
)
def test_pasted_text(text, rows):
    assert delimited.parse_pasted(text) == rows


@pytest.fixture(scope="module")
def shell():
    running = InteractiveShell()
    running.run_line_magic("load_ext", "xlmarkov")
    return running


def test_magics(shell):
    shell.user_ns["days"] = list("aabab")
    result = shell.run_line_magic("markov", '=MC_POWER(mc_mle(days,,, {"b";"a"}, prior=0), 4/2)')
    close(result, xm.mc_power(xm.mc_mle(list("aabab"), states=["b", "a"]), 2))
    close(shell.run_cell_magic("markov", "MC_MLE prior=1", "1\t1\n0\t2\n"), [[0.5, 0.5], [0, 1]])
    close(
        shell.run_cell_magic("markov", "=MC_STATIONARY(MC_MLE(table))", "1\t1\n1\t1\n"), [0.5, 0.5]
    )
    assert shell.run_line_magic("markov_panel", "chain days")["data"][0] == ["a"]
    for line, cause in [
        ("=MC_MLE(nights)", "no variable"),
        ("=MC_MLE(days", "stops short"),
        ("=MC_MLE(days.pop())", "out of place"),
        ("{" * 99, "nesting"),
    ]:
        with pytest.raises(UsageError, match=cause):
            shell.run_line_magic("markov", line)


def test_lab_never_overwrites_the_tour(tmp_path, monkeypatch):
    monkeypatch.setattr(subprocess, "call", lambda *_, **__: 0)
    (copy := tmp_path / "xlmarkov-tour.ipynb").write_text("mine")
    assert main(["lab", str(tmp_path)]) == 0
    assert copy.read_text() == "mine"


def test_the_tour_notebook_runs(shell):
    for cell in json.loads((ROOT / "workbooks" / "tour.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            assert shell.run_cell(cell["source"]).success

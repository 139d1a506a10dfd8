import json
import subprocess
import threading

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import ROOT, close
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from lab_gestures import STATUSES, chances, customers, rainfall, regimes, workbook

import xlmarkov as xm
from xlmarkov import samples, widgets
from xlmarkov.core import progress
from xlmarkov.core.hidden import fitting
from xlmarkov.files import delimited
from xlmarkov.formulas import CATALOGUE
from xlmarkov.hosts.cli import main
from xlmarkov.hosts.engine.recalculation import recalculate
from xlmarkov.widgets import keeping
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.outputs.views import View


def numbers(rows):
    return [c for row in rows for c in row if type(c) in (int, float) and np.isfinite(c)]


def send(grid, action, row=0, column=0, **more):
    place = {"top": row, "bottom": row, "left": column, "right": column, "column": column}
    grid.receive({"action": action} | place | more)


@pytest.mark.parametrize("name", sorted(set(widgets.__all__) - {"Panel"}))
def test_an_export_holds_every_formula_and_loads_back(name, tmp_path):
    panel = getattr(widgets, name)()
    assert not panel.errors
    panel.export(path := tmp_path / "panel.xlsx")
    outcomes = list(recalculate(path.read_bytes(), name))
    assert not any(outcome.failure for outcome in outcomes)
    calls = {call for view in panel.views() for call in view.calls}
    assert len(calls) == len([each for each in outcomes if each.sheet != "Chart values"])
    for call in calls:
        ours = pytest.approx(numbers(call.cells), 1e-9)
        assert any(numbers(outcome.rows) == ours for outcome in outcomes), call.formula.name
    with pytest.raises(xm.InputError, match="already exists"):
        panel.export(path)
    other = getattr(widgets, name)()
    for control in other.inputs.values():
        if isinstance(control, Grid):
            send(control, "clear")
    other.load(path)
    assert other.answer == panel.answer
    assert [other[key] for key in other.inputs] == [panel[key] for key in panel.inputs]


def test_an_export_keeps_failed_formulas_and_the_chosen_roles(tmp_path):
    log = [["kind", "state"], *zip("xxxyyy", "aabacc")]
    panel = widgets.ChainPanel(log)
    assert "Say what each column is" in panel.errors["Long run"]
    send(panel.data, "role", role="ids", column=0)
    assert "never left" in panel.errors["Long run"]
    panel.export(path := tmp_path / "panel.xlsx")
    book = openpyxl.load_workbook(path, data_only=True)
    assert any("MC_STATIONARY: " in str(c.value) for row in book["Results"].rows for c in row)
    failed = [o.formula for o in recalculate(path.read_bytes(), "export") if o.failure]
    assert any("MC_FORECAST" in formula for formula in failed)
    book["Data"].append(["y", "b"])
    book.save(path)
    other = widgets.ChainPanel()
    other.load(path)
    assert (other.data.roles, other["data"][-1]) == (["ids", "data"], ["y", "b"])
    with pytest.raises(xm.InputError, match="no export of a Rain panel"):
        widgets.RainPanel().load(path)


@pytest.mark.parametrize(
    ("headings", "roles"),
    [
        ("id month status", "ids times data"),
        ("status who month", "data ids times"),
        ("customer_id customer_name month status balance", "ids ignored times data ignored"),
        ("signup_date id month status", "ignored ids times data"),
        ("row_id who year month_number status", None),
        ("who status", "data data"),
        ("id status", "ids data"),
    ],
)
def test_proposed_roles(headings, roles):
    frame, moves = customers(30, 14)
    frame = frame.assign(who=frame.id.map("p{}".format), balance=np.arange(len(frame)) + 0.5)
    frame = frame.assign(customer_id=frame.id, customer_name=frame.who, signup_date="2020-02-03")
    frame = frame.assign(
        row_id=frame.index, year=frame.month.str[:4], month_number=frame.month.str[5:]
    )
    if "month" in headings:
        frame = frame.sample(frac=1, random_state=1).reset_index(drop=True)
    panel = widgets.ChainPanel(frame[headings.split()])
    assert roles is None or panel.data.roles == roles.split()
    if "Transition matrix" in panel.results:
        close(panel.results["Transition matrix"]["active"], chances(moves, "active", STATUSES))
    else:
        assert roles in ("data data", None)


def test_constructors_take_the_formulas_arguments():
    frame, moves = customers(30)
    frame = frame.sample(frac=1, random_state=2).set_axis(["a", "b", "c"], axis=1)
    for panel in (
        widgets.ChainPanel(frame, ids="a", times="b"),
        widgets.ChainPanel(frame.c, ids=frame.a.sort_index(), times=frame.b),
        widgets.ChainPanel(frame.c.tolist(), frame.a.to_numpy(), frame.b.tolist()),
        widgets.ChainPanel(frame.set_index(["a", "b"]), ids="a", times="b"),
    ):
        close(panel.results["Transition matrix"]["active"], chances(moves, "active", STATUSES))
    ordered = frame.c.astype(pd.CategoricalDtype(STATUSES[::-1], ordered=True))
    assert widgets.ChainPanel(ordered, frame.a, frame.b).results["Long run"].left == STATUSES[::-1]


def pasted(panel, text, grid="data"):
    send(panel.inputs[grid], "paste", text=text.replace(",", "\t").replace(" / ", "\r\n"))
    return panel


def test_tallies_of_moves_are_never_ignored_on_a_guess():
    moves = "A,A,90,1.5 / A,B,10,5.5 / B,A,20,3.1 / B,B,80,5.2"
    panel = pasted(widgets.ChainPanel(), f"From,To,Customers,Revenue / {moves}")
    assert "Say what each column is" in panel.errors["Long run"]
    send(panel.data, "role", column=2, role="weights")
    send(panel.data, "role", column=3, role="ignored")
    close(panel.results["Long run"], [2 / 3, 1 / 3])
    assert "weighted by Customers; Revenue ignored" in panel.data.reading
    close(panel.results["Is there any memory?"]["n"], 200)
    pasted(panel, "From,To,Balance / A,A,60.5 / A,A,29.5 / A,B,10 / B,A,20 / B,B,80")
    close(panel.results["Transition matrix"], [[0.9, 0.1], [0.2, 0.8]])
    rows = [
        f"{move},{side},{n}"
        for side in "NS"
        for move, n in zip(("A,A", "A,B", "B,A", "B,B"), (50, 5, 9, 70))
    ]
    pasted(panel, " / ".join(["From,To,Region,Count", *rows]))
    send(panel.data, "role", column=2, role="groups")
    assert panel.results["Do the groups differ?"]["n"] == 268


@pytest.mark.parametrize(
    "text",
    [
        "id,Status Mar-23,Status Feb-23,Status Jan-23 / 1,B,B,A / 2,B,A,A / 3,A,A,B",
        "id,jan_2023_status,feb_2023_status,mar_2023_status / 1,A,B,B / 2,A,A,B / 3,B,A,A",
        "id,Status 2024,Status 2023 / 1,B,A / 2,B,B / 3,A,A / 4,B,A / 5,A,B / 6,A,A",
        ",Acct No,As at,Bucket / 0,1,2023-03,B / 1,1,2023-02,B / 2,1,2023-01,A / 3,2,2023-01,A"
        " / 4,2,2023-02,A / 5,2,2023-03,B / 6,3,2023-01,B / 7,3,2023-02,A / 8,3,2023-03,A",
    ],
)
def test_the_same_moves_however_they_are_laid_out(text):
    assert pasted(widgets.ChainPanel(), text).results["95% intervals"]["count"].tolist() == [
        2,
        2,
        1,
        1,
    ]


def test_other_first_tries():
    frame = customers(30)[0].rename(columns={"id": "who"})
    twice = widgets.ChainPanel(pd.concat([frame, frame[:1]], ignore_index=True))
    assert "repeated within one sequence" in twice.errors["Long run"]
    sizes = "generation,cases / 0,1 / 1,3 / 2,7 / 3,12"
    assert "mean of 2 children" in pasted(widgets.BranchingPanel(), sizes, "sizes").answer
    monthly = rainfall().assign(date=pd.date_range("1990", periods=365, freq="MS"))
    assert 'read "day" as "month"' in widgets.RainPanel(monthly).answer
    edges = [["from", "to", "conductance"], ["1.10", "1.1", 1], ["2", "1.1", 1]]
    assert "one number or two codes" in widgets.NetworkPanel(edges).errors["Voltages"]
    series = regimes().assign(date=range(1, 161), store=7).rename(columns={"date": "Obs"})
    hidden = widgets.HiddenPanel(series)
    assert (hidden.errors, hidden.data.roles) == ({}, ["times", "data", "ignored"])
    send(hidden.inputs["model"], "fill", 1, 0, text="calm")
    hidden["data"] = regimes((9, 8) * 3).sales / 10
    assert "6 spells" in hidden.answer


def test_other_panels_read_dated_records(tmp_path):
    rng = np.random.default_rng(6)
    rain = pd.Series((rng.gamma(1, 5, 200) * (rng.random(200) < 0.5)).round(1) + 0.0)
    rain = rain.set_axis(pd.date_range("2024-01-01", periods=200)).drop("2024-03-03")
    panel = widgets.RainPanel(rain[::-1])
    assert not panel.errors
    close(panel.results["Model"], xm.rain_fit(rain))
    close(
        panel.results["Dry spells"]["at_risk"], xm.mc_spells(xm.rain_states(rain), "dry")["at_risk"]
    )
    panel.export(tmp_path / "rain.xlsx")
    assert not any(o.failure for o in recalculate((tmp_path / "rain.xlsx").read_bytes(), "rain"))
    hidden = widgets.HiddenPanel(rain.round()[::-1], family="poisson")
    close(hidden.results["Summary"]["loglik"], xm.hmm_loglik(rain.round(), hidden["model"]))
    assert not hidden.errors


def test_a_paste_keeps_ids_apart():
    chain = widgets.ChainPanel()
    text = "id\ts\n1.1\ta\n1.1\ta\n1.10\tb\n1.10\tb\n"
    send(chain.data, "paste", text=text)
    close(chain.results["Transition matrix"], np.eye(2))


def test_a_long_fit_in_one_panel_holds_up_no_other(monkeypatch):
    started, release = threading.Event(), threading.Event()
    real = fitting.fit
    monkeypatch.setattr(fitting, "fit", lambda *a: (started.set(), release.wait(60), real(*a))[-1])
    hidden = widgets.HiddenPanel(samples.EVENTS)
    started.wait(60)
    assert "long run" in widgets.ChainPanel(samples.DAYS, weighting="size").answer
    assert hidden._jobs.busy
    release.set()
    assert "spells" in hidden.answer
    close(xm.mc_ci(samples.DAYS, weighting="size")["se"], xm.mc_ci(samples.DAYS)["se"])


def test_chosen_roles_follow_their_columns():
    frame = customers(20)[0].assign(note="x", w=lambda f: f.id + 0.5)
    panel = widgets.ChainPanel(frame)
    send(panel.data, "role", column=4, role="weights")
    weighted = panel.results["Transition matrix"]
    for action, column, roles in (
        ("Remove column", 3, "ids times data weights"),
        ("fill", 4, "ids times data weights ignored"),
        ("undo", 0, "ids times data weights"),
        ("undo", 0, "ids times data ignored weights"),
    ):
        send(panel.data, action, column=column, text="more")
        assert panel.data.roles == roles.split()
        close(panel.results["Transition matrix"], weighted)


def test_columns_that_lie_apart_stay_live_in_an_export(tmp_path):
    frame = regimes().assign(shop=["X", "Y"] * 80, visits=lambda f: f.sales * 2 + f.index % 3)
    panel = widgets.HiddenPanel(frame.drop(columns="date").rename(columns={"shop": "id"}))
    assert "Of 2 ids, 2 ended in S2" in panel.answer
    panel.export(path := tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(path)
    assert book["Data"]["A9"].value == frame.sales[2]
    book["Data"]["A9"], book["Data"]["C9"] = 50, 100
    book.save(path)
    outcomes = recalculate(path.read_bytes(), "book")
    assert next(o for o in outcomes if o.formula.startswith("=HMM_VITERBI")).rows[2:4] == [
        ["S1"],
        ["S2"],
    ]


def test_an_own_rate_stays_with_its_reward():
    panel = widgets.CohortPanel(discount={"cost": 0.035, "QALY": 0.015})
    before, rewards = panel.answer, panel.inputs["rewards"]
    send(rewards, "Remove column", column=2)
    send(rewards, "undo")
    assert panel.answer == before
    pasted(panel, "state,cost,drug / well,1,2 / ill,3,4", "rewards")
    assert panel["own_rates"] == [["cost", 0.035], ["drug", None]]


def test_a_sheet_keeps_its_edits_and_the_list_follows_undo():
    content = workbook(one=pd.DataFrame({"x": list("aab")}), two=pd.DataFrame({"x": list("ccd")}))
    grid = widgets.ChainPanel().data
    grid.receive(
        {"action": "upload", "name": "a.xlsx", "size": len(content), "start": 0}, [content]
    )
    send(grid, "fill", 1, text="b")
    for action, name, first, chosen in (
        ("sheet", "two", "c", "two"),
        ("sheet", "one", "b", "one"),
        ("undo", "", "c", "two"),
    ):
        send(grid, action, name=name)
        assert (grid.value[1], grid.widget.view["sheets"]["chosen"]) == ([first], chosen)


def test_a_renamed_notebook_finds_its_own_edits_not_a_copys(tmp_path):
    def opened(name):
        (path := tmp_path / f"{name}.ipynb").write_text('{"nbformat_minor": 5}')
        return (keeper := keeping.Keeper(path, "chain-1")), keeper.open("data")

    for name, number in (("b", 88), ("a", 99)):
        opened(name)[0].keep({"data": {"cells": [[number]]}}).result()
    (tmp_path / "b.ipynb").unlink()
    assert opened("c")[1] == ({"data": {"cells": [[88]]}}, "They were made in b.ipynb.")


def test_state_buttons_on_tables_with_totals_and_on_models():
    table = [
        ["Title"],
        [None, "a", "b", "Total"],
        ["a", 1, 2, 3],
        ["b", 4, 5, 9],
        ["Total", 5, 7, 12],
    ]
    panel = widgets.ChainPanel(table, unvisited="absorb")
    send(panel.data, "Add state")
    close(panel.results["Transition matrix"], [[1 / 3, 2 / 3, 0], [4 / 9, 5 / 9, 0], [0, 0, 1]])
    send(panel.data, "Remove state", 2)
    assert panel["data"][1:] == [[None, "b", "S3"], ["b", 5, 0], ["S3", 0, 0]]
    hidden = widgets.HiddenPanel(samples.EVENTS, samples.REGIMES)
    send(hidden.inputs["model"], "Add state")
    assert hidden["model"][-1] == ["S3", 0, 0, 0, 1, 26.02]
    assert not hidden.errors.get("Summary")


@pytest.mark.parametrize(
    ("family", "draw"),
    [
        ("poisson", lambda rng, high: rng.poisson(20 + 15 * high)),
        ("poisson", lambda rng, high: rng.poisson(0.5 + 3 * high)),
        ("normal", lambda rng, high: rng.normal(900 + 400 * high, 90).round()),
        ("normal", lambda rng, high: rng.normal(0, 1 + 2 * high)),
        ("gamma", lambda rng, high: rng.gamma(2, 1 + 4 * high)),
        ("bernoulli", lambda rng, high: 1 * (rng.random(len(high)) < 0.1 + 0.7 * high)),
        (
            "categorical",
            lambda rng, high: np.where(rng.random(len(high)) < 0.2 + 0.6 * high, "u", "v"),
        ),
    ],
)
def test_the_family_suits_the_data(family, draw):
    series = draw(np.random.default_rng(4), np.arange(400) // 40 % 2)
    panel = widgets.HiddenPanel(series)
    assert (panel.errors, panel["model"][0][0]) == ({}, family)


def test_a_model_that_the_user_gave_is_replaced_only_by_fit():
    panel = widgets.HiddenPanel(samples.EVENTS, samples.REGIMES)
    panel["data"] = samples.EVENTS[::-1]
    assert (panel.errors, panel["model"]) == ({}, samples.REGIMES)
    panel.fit()
    fitted = panel.answer and panel["model"]
    assert fitted != samples.REGIMES
    send(panel.data, "fill", text="13")
    assert ("Press Fit" in panel.answer, panel["model"]) == (True, fitted)


def test_kept_edits_of_this_format_are_read():
    kept = json.loads((ROOT / "tests" / "stored.json").read_text("utf-8"))["panel edits"]
    states = keeping.decoded(json.dumps(kept).encode())
    assert json.loads(keeping.encoded(states)) == kept
    panel = widgets.ChainPanel()
    panel.restore(states)
    panel.refresh()
    close(panel.results["Forecast"].body[-1], [2, 0.25, 0.75])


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
        panel["formula"] = name
        assert (name, panel.errors, "Result" in panel.results) == (name, {}, True)


def test_a_stale_result_never_replaces_a_newer_one_and_cancel_stops_a_job():
    started = threading.Event()

    class Slow(widgets.Panel):
        def views(self):
            call = self.call("BRANCH_EXTINCTION", self.inputs["law"])
            started.set()
            while call.value == 1:
                progress.report(0.5)
            yield View("Answer", (call,), "table")

    panel = Slow(Grid("law", "poisson(0.5)"))
    started.wait(60)
    panel["law"] = [0, 1]
    assert panel.results == {"Answer": 0}
    panel["law"] = "poisson(0.5)"
    panel.cancel()
    assert panel.results == {}
    assert panel._shelf.cards["Answer"].status["stale"]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1\t2\r\n3\t\r\n", [["1", "2"], ["3", None]]),
        ("4,2\r\n\r\n5,1\r\n", [["4,2"], [None], ["5,1"]]),
        ('"a\tb"\tc\n', [["a\tb", "c"]]),
        ("negbin(2, 0.5)", [["negbin(2, 0.5)"]]),
        ("x,y\na,b", [["x", "y"], ["a", "b"]]),
        ("low, stable\nhigh, rising", [["low, stable"], ["high, rising"]]),
        ("from, to\na, b", [["from", "to"], ["a", "b"]]),
        ("a, 1\nb, 2", [["a", "1"], ["b", "2"]]),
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
        ("=MC_MLE(days.__class__)", "no column"),
        ("=MC_MLE(days[", "stops short"),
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

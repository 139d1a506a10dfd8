"""Larger data are pasted into each workbook in real Calc. Its results and charts must follow."""

import datetime
import io

import numpy as np
import openpyxl
import pytest
from helpers import ROOT, labelled, random_matrix
from xlsxwriter.utility import xl_range

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.workbooks.builders import BUILDERS
from xlmarkov.workbooks.page import Padded, Pasted

RNG = np.random.default_rng(0)
GRADES = ["AAA", "AA", "A", "BBB", "BB", "B", "CCC"]
PLANS = ["trial", "basic", "plus", "team", "paused", "lost"]


def serial(day):
    return (datetime.date(2001, 1, 1) - datetime.date(1899, 12, 30)).days + day


def rates():
    steps = abs(np.subtract.outer(np.arange(8), np.arange(8)))
    moves = 0.5 * 0.2**steps * (steps > 0) * (np.arange(8) < 7)[:, None]
    return labelled([*GRADES, "D"], (moves - np.diag(moves.sum(axis=1))).tolist(), "rates")


def ratings():
    top, *rows = xm.mc_from_generator(rates(), 1).cells[:-1]
    return [[*top, "NR"], *([name, *(round(94 * p, 4) for p in row), 6] for name, *row in rows)]


def rating_log():
    log = xm.ctmc_simulate(rates(), "BBB", 20, 300).cells[1:]
    return [["id", "date", "rating"], *([k, serial(int(365 * t)), state] for k, t, state in log)]


def customers():
    paths = xm.mc_simulate(labelled(PLANS, random_matrix(RNG, 6)[:5].tolist()), 14, "trial", 300)
    rows = [[k, t, path[t]] for k, path in enumerate(zip(*paths.cells)) for t in range(14)]
    return [["who", "month", "plan"], *rows]


def model_tables():
    given = samples.PREVENTION
    matrix = [[*row, cell] for row, cell in zip(given["matrix"], ["frail", "p_frail", 0.05])]
    return {
        "Matrix": [*matrix, ["frail", 0, 0, "0.1 + cycle / 100", "rest"]],
        "Rewards": [*given["rewards"], ["frail", 9000, 0.4], ["start", "0.1 * drug", 0]],
        "Parameters": [*given["parameters"], ["p_frail", 0.02, 0.01, 0.04, "beta"]],
        "Strategies": [*given["strategies"], ["both", "0.7 * rr", 4400], ["diet", 0.8, 300]],
    }


def series(family):
    levels = {"rate": [2, 9]} if family == "poisson" else {"mean": [-1, 2], "sd": [1, 1]}
    model = [[family, "a", "b", *levels]]
    model += [
        [*row, *own] for row, *own in zip([["a", 0.95, 0.05], ["b", 0.03, 0.97]], *levels.values())
    ]
    values = xm.hmm_simulate(model, 1500)["value"].tolist()
    return [["day", "value"], *([serial(k), value] for k, value in enumerate(values))]


def states(size, steps):
    return [
        ["state"],
        *xm.mc_simulate(
            labelled("abcdefghijkl"[:size], random_matrix(RNG, size).tolist()), steps
        ).cells,
    ]


PASTES = {
    "tour.xlsx": lambda: {"Ratings": ratings(), "Series": series("poisson")},
    "text-and-order.xlsx": lambda: {"Sequence": states(7, 5000)},
    "rock-facies.xlsx": lambda: {
        "Beds": labelled("abcdefghijk", (RNG.integers(5, 60, (11, 11)) * (1 - np.eye(11))).tolist())
    },
    "rainfall.xlsx": lambda: {
        "Days": [["day", "rain"]]
        + [[serial(k), mm] for k, [mm] in enumerate(xm.rain_simulate(samples.RAIN, 7300).cells)]
    },
    "grids-and-networks.xlsx": lambda: {
        "Plan": [[1] * 30, *([0, *"?" * 28, 0] for _ in range(24))],
        "Edges": [
            *samples.BRIDGE,
            ["a", "n0", 1],
            *([f"n{k}", f"n{k + 1}", 2] for k in range(200)),
        ],
    },
    "epidemics-and-pedestrians.xlsx": lambda: {
        "Generations": samples.column("cases", 2, 3, 7, 9, 15, 22, 41, 60, 85),
        "Counts": [["count"], *xm.branch_simulate("binomial(1, 0.7)", 900, immigration=2).cells],
    },
    "hidden-regimes.xlsx": lambda: {"Series": series("poisson")},
    "us-output-regimes.xlsx": lambda: {"Series": series("normal")},
    "credit-migration.xlsx": lambda: {
        "Ratings": ratings(),
        "Exposure": [[grade, 1000] for grade in GRADES],
        "Log": rating_log(),
        "Ratings, best first": samples.column(*GRADES, "D"),
    },
    "health-cohort.xlsx": model_tables,
    "churn-and-attribution.xlsx": lambda: {
        "Customers": customers(),
        "Margin a month": [[plan, 7 * k] for k, plan in enumerate(PLANS[:5])],
        "Journeys": [["path", "won", "lost", "revenue"]]
        + [[" > ".join(RNG.choice([*"abcdefghijklmn"], 4)), 2, 9, 50 + k] for k in range(400)],
    },
}


def address(page, item, rows):
    corner = (item.row, item.column)
    return (
        f"{page.name}!{xl_range(*corner, item.row + len(rows) - 1, item.column + len(rows[0]) - 1)}"
    )


def paste(calc, name):
    """The pages, with the same data in them as Calc now has."""
    pages, tables = BUILDERS[name](), PASTES[name]()
    items = [(page, item) for page in pages for item in page.items]
    calc.load((ROOT / "workbooks" / name).read_bytes())
    for page, item in items:
        if isinstance(given := item.content, Pasted) and given.name in tables:
            calc.command("ClearContents", address(page, item, given.cells).replace("!", "."))
            given.cells = tables.pop(given.name)
            calc.put(address(page, item, given.cells), given.cells)
    assert not tables
    calls = [(page, item) for page, item in items if hasattr(item.content, "formula")]
    for source in (source for _, item in calls for source in item.content.sources()):
        for each in (source, *getattr(source, "arguments", ())):
            for kept in ("_outcome", "block", *["cells"] * hasattr(each, "formula")):
                getattr(each, "__dict__", {}).pop(kept, None)
    return calls


def as_calc_shows(cell):
    if isinstance(cell, float) and not np.isfinite(cell):
        return "#N/A" if np.isnan(cell) else "#NUM!"
    return cell if isinstance(cell, str) else pytest.approx(float(cell), 1e-5, 1e-7)


@pytest.mark.parametrize("calc_user", ["system Calc"], indirect=True)
@pytest.mark.parametrize("name", BUILDERS)
def test_a_larger_paste_is_followed(calc, name):
    calls = paste(calc, name)
    for page, item in calls:
        assert item.content.failure is None, item.caption
        expected = [list(map(as_calc_shows, row)) for row in item.content.cells]
        assert calc.read(address(page, item, expected)) == expected, item.caption
    saved = openpyxl.load_workbook(io.BytesIO(calc.saved()), data_only=True)
    drawn = set()
    for chart in (chart for sheet in saved for chart in sheet._charts):
        for each in (each for part in chart._charts for each in part.series):
            points = (each.yVal or each.val).numRef.numCache.pt
            drawn |= {f"{float(point.v):.5g}" for point in points if str(point.v)[:1] not in "#"}
    pages = {page.name: page for page, _ in calls}.values()
    rooms = {i.content.result for _, i in calls if isinstance(i.content, Padded)}
    for item in (item for page in pages for item in page.items):
        for call in rooms.intersection(getattr(item.content, "calls", ())):
            plot = call.table.chart
            values = np.concatenate([trace.y for trace in plot.traces]) - (plot.base or 0)
            wanted = {f"{value:.5g}" for value in values[np.isfinite(values)]}
            assert len(wanted - drawn) <= len(wanted) // 200, item.caption  # Rounding may differ.


@pytest.mark.parametrize("calc_user", ["system Calc"], indirect=True)
def test_a_message_shows_at_the_top_of_the_sheet(calc):
    calc.load((ROOT / "workbooks" / "credit-migration.xlsx").read_bytes())
    calc.put("Ratings!C2", [["5.4x"]])
    assert '"5.4x" is not a number' in calc.read("Migration!A4")[0][0]

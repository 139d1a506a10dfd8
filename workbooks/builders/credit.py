"""Rating migration and expected loss. The data are made up or simulated."""

import datetime
from functools import partial

from xlmarkov import samples
from xlmarkov.cells.results import CORNER
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call, Slice, column_of
from xlmarkov.samples import datasets
from xlmarkov.workbooks.page import DataSheet, Page, Plain

_RATINGS: Rows = [
    [CORNER, "A", "BBB", "BB", "B", "D", "NR"],
    ["A", 89.6, 5.4, 0.4, 0.1, 0.05, 4.45],
    ["BBB", 3.6, 85.8, 3.9, 0.6, 0.2, 5.9],
    ["BB", 0.2, 5.1, 77.0, 7.4, 0.8, 9.5],
    ["B", 0.1, 0.3, 5.2, 77.6, 4.6, 12.2],
]
_SCENARIOS: Rows = [
    ["year", "Upturn", "Base", "Downturn"],
    [1, 1.0, 0.0, -1.5],
    [2, 0.8, -0.2, -2.0],
    [3, 0.5, -0.2, -1.0],
    [4, 0.2, -0.2, -0.5],
    [5, -0.2, -0.2, -0.2],
]
_STATES = 26
"""Every notch from AAA to C, default and a heading."""
_SQUARE = (_STATES, _STATES)


def pages() -> list[Page]:
    page, table, matrix = migration()
    return [page, _expected_loss(matrix), table, *_rating_history()]


def migration() -> tuple[Page, Page, Call]:
    table = DataSheet(
        "Ratings",
        _RATINGS,
        _STATES + 2,
        "A one-year table, in percent or not. This one is made up.",
    )
    page = Page(
        "Migration",
        "How likely is each grade to default within ten years?",
        "Paste an agency's table on the Ratings sheet as it comes: in percent, with NR, and no row "
        "for default.",
    )
    default, drop = page.input("Default is called", [["D"]]), page.input("Drop, if any", [["NR"]])
    matrix = Call("MC_NORMALIZE", table.table, drop)
    page.chart(
        "Default by each year", curves := Call("MC_CURVES", matrix, default, 10), x_title="year"
    )
    page.next_lane()
    page.result("Default by each year: MC_CURVES", curves, "0.00%", room=(11, _STATES))
    page.result("One year: MC_NORMALIZE", matrix, "0.00%", True, _SQUARE)
    page.result("Five years: MC_POWER", Call("MC_POWER", matrix, 5), "0.00%", True, _SQUARE)
    page.result("One quarter: MC_POWER", Call("MC_POWER", matrix, 0.25), "0.00%", True, _SQUARE)
    page.result("Rates a year: MC_GENERATOR", Call("MC_GENERATOR", matrix), "0.0000", room=_SQUARE)
    return page, table, matrix


def _expected_loss(matrix: Call) -> Page:
    page = Page(
        "Expected loss",
        "What is the lifetime expected loss, over three scenarios?",
        "z is the economy in each year, below 0 if bad; the last repeats.",
        "The loans are repaid evenly over five years. All the figures are made up.",
    )
    names = _SCENARIOS[0][1:]
    weights = page.input("Weights", [*map(list, zip(names, (0.2, 0.5, 0.3)))], "0%")
    loss = [["transition", "loss"], ["* > D", "45% * max(1 - (cycle - 1) / 5, 0)"]]
    lost, default = page.input("Loss on default", loss), page.input("Default is called", [["D"]])
    correlation = page.input("Asset correlation", [[0.12]], "0%")
    rate = page.input("Discount", [[0.04]], "0.0%")
    grades = [["A", 24e3], ["BBB", 52e3], ["BB", 18e3], ["B", 6e3]]
    exposure = page.pasted("Exposure", grades, 2, "#,##0")
    years = page.pasted("z in each year", _SCENARIOS, 4, "0.0")
    stacks = [Call("MC_STRESS", matrix, column_of(years, k), correlation) for k in (1, 2, 3)]
    losses = [Call("MC_COHORT", stack, exposure, 30, lost, rate, "end") for stack in stacks]
    totals = tuple(Slice(each, slice(-1, None), slice(1, 2)) for each in losses)
    shares = tuple(Slice(weights, slice(k, k + 1), slice(1, 2)) for k in range(3))
    answer: Rows = [[name, f"={{{k}}}"] for k, name in enumerate(names)]
    answer.append(["Weighted", "=({0}*{3}+{1}*{4}+{2}*{5})/({3}+{4}+{5})"])
    page.add("Expected loss", Plain(answer, totals + shares), "#,##0")
    curves = Call("MC_CURVES", stacks[-1], default, 10)
    page.chart("Default by each year, in the downturn", curves, x_title="year")
    for name, each in zip(names, losses):
        page.next_lane()
        page.result(f"{name}: MC_COHORT", each, "#,##0")
    page.next_lane()
    page.result("In the downturn: MC_CURVES", curves, "0.00%", room=(11, _STATES))
    return page


def _rating_history() -> list[Page]:
    log = DataSheet(
        "Log", datasets.rating_log(), 3, "Firm, date and rating. This log is simulated."
    )
    page = Page(
        "History",
        "What are the default rates, from a history of rating changes?",
        "The Log sheet has a row for each change, at any date.",
    )
    end = page.input(
        "The log is complete to", [[datetime.date.fromisoformat(datasets.RATING_LOG_END)]]
    )
    default, unknown = (
        page.input("Default is called", [["D"]]),
        page.input("Unknown, if any", [["NR"]]),
    )
    order = page.pasted("Ratings, best first", samples.column("A", "BBB", "BB", "D"), 1)
    columns = [log.column(k) for k in (2, 0, 1)]
    given = {"absorbing": default, "censored": unknown, "end": end, "states": order}
    fit = partial(Call, "CTMC_FIT", *columns, "changes", per="year", **given)
    year = Call("MC_FROM_GENERATOR", rates := fit(), 1)
    page.result("One year: MC_FROM_GENERATOR", year, "0.00%", True, _SQUARE)
    page.result("Rates a year: CTMC_FIT", rates, "0.0000", room=_SQUARE)
    cohorts = Call(
        "MC_MLE", Call("MC_SNAPSHOTS", *columns, "year", **given), "id", "time", order, "absorb"
    )
    page.result(
        "By year ends, which misses quick falls: MC_SNAPSHOTS", cohorts, "0.00%", True, _SQUARE
    )
    page.next_lane()
    page.result("The rates' 95% intervals", fit(show="intervals"), "0.0000", room=(400, 7))
    return [page, log]

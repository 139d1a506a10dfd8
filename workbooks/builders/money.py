"""Credit, health and marketing. All the data here are made up or simulated."""

import datetime
from functools import partial

from xlmarkov import samples
from xlmarkov.cells.results import CORNER
from xlmarkov.cells.values.cell import Rows
from xlmarkov.formulas import evaluate
from xlmarkov.hosts.calls import Call, Input, Slice, column_of
from xlmarkov.samples import datasets
from xlmarkov.workbooks.page import Page, Plain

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
_JOURNEYS: Rows = [
    ["path", "conversions", "nulls", "revenue"],
    ["search", 42, 910, 3360],
    ["social", 9, 780, 450],
    ["search > mail", 37, 160, 4440],
    ["social > search", 21, 240, 1260],
    ["social > search > mail", 18, 55, 2340],
    ["display > search", 11, 300, 770],
    ["display", 3, 620, 120],
    ["mail > search > mail", 14, 41, 2100],
]


def credit() -> list[Page]:
    page = Page(
        "Migration",
        "How many of a portfolio will default within ten years?",
        "Paste an agency's table as it comes: in percent, with NR, and no row for default.",
        "The table and the portfolio are made up.",
    )
    table = page.input("One-year table, in percent", _RATINGS, "0.00")
    matrix = page.result(
        "Without NR: MC_NORMALIZE", Call("MC_NORMALIZE", table, "NR"), "0.00%", True
    )
    page.result("Five years: MC_POWER", Call("MC_POWER", matrix, 5), "0.00%", True)
    rates = page.result("Rates: MC_GENERATOR", Call("MC_GENERATOR", matrix), "0.0000")
    page.result(
        "One quarter: MC_FROM_GENERATOR", Call("MC_FROM_GENERATOR", rates, 0.25), "0.00%", True
    )
    page.next_lane()
    names = page.input("Portfolio", [["A", 120], ["BBB", 260], ["BB", 90], ["B", 30]])
    trace = page.result("By year: MC_FORECAST", Call("MC_FORECAST", matrix, names, 10), "0.0")
    page.chart("Names in each rating", trace, x_title="year", y_title="names")
    return [page, _expected_loss(matrix), _rating_history()]


def _expected_loss(matrix: Call) -> Page:
    page = Page(
        "Expected loss",
        "What is the lifetime expected loss, over three scenarios?",
        "z is the economy in each year, below 0 if bad. The matrix is the Migration sheet's.",
        "The loans run for five years, and are repaid evenly. All the figures are made up.",
    )
    names = _SCENARIOS[0][1:]
    years = page.input("z in each year", _SCENARIOS, "0.0")
    weights = page.input("Weights", [*map(list, zip(names, (0.2, 0.5, 0.3)))], "0%")
    exposure = page.input(
        "Exposure", [["A", 24e3], ["BBB", 52e3], ["BB", 18e3], ["B", 6e3]], "#,##0"
    )
    loss = page.input(
        "Loss on default", [["move", "loss"], ["* > D", "45% * (1 - (cycle - 1) / 5)"]]
    )
    correlation = page.input("Asset correlation", [[0.12]], "0%")
    rate = page.input("Discount", [[0.04]], "0.0%")
    stacks = [Call("MC_STRESS", matrix, column_of(years, k), correlation) for k in (1, 2, 3)]
    page.next_lane()
    losses = [
        page.result(
            f"{name}: MC_COHORT", Call("MC_COHORT", stack, exposure, 5, loss, rate, "end"), "#,##0"
        )
        for name, stack in zip(names, stacks)
    ]
    totals = tuple(Slice(each, slice(-1, None), slice(1, 2)) for each in losses)
    shares = tuple(Slice(weights, slice(k, k + 1), slice(1, 2)) for k in range(3))
    answer = Plain([["Expected loss", "=({0}*{3}+{1}*{4}+{2}*{5})/({3}+{4}+{5})"]], totals + shares)
    page.add("Weighted over the scenarios", answer, "#,##0")
    page.next_lane()
    curves = [
        page.result(f"{name}, defaults: MC_CURVES", Call("MC_CURVES", stack, "D", 5), "0.00%")
        for name, stack in zip(names, stacks)
    ]
    page.next_lane()
    page.chart("Default by each year, in the downturn", curves[-1], x_title="year")
    return page


def _rating_history() -> Page:
    page = Page(
        "History",
        "What are the default rates, from a history of rating changes?",
        "The log has a row for each change, at any date. NR means that the rating is unknown.",
        "The log is simulated.",
    )
    end = page.input(
        "The log is complete to", [[datetime.date.fromisoformat(datasets.RATING_LOG_END)]]
    )
    order = page.input("Ratings, from best to worst", samples.column("A", "BBB", "BB", "D"))
    page.next_lane()
    log = page.input("Rating history", datasets.rating_log())
    page.next_lane()
    given = {"absorbing": "D", "censored": "NR", "end": end, "states": order}
    fit = partial(Call, "CTMC_FIT", log, "firm", "date", "changes", per="year", **given)
    rates = page.result("Rates a year: CTMC_FIT", fit(), "0.0000")
    page.result("One year: MC_FROM_GENERATOR", Call("MC_FROM_GENERATOR", rates, 1), "0.00%", True)
    yearly = Call("MC_SNAPSHOTS", log, "firm", "date", "year", **given)
    cohorts = Call("MC_MLE", yearly, "id", "time", order, "absorb")
    page.result("By year ends, which misses quick falls: MC_SNAPSHOTS", cohorts, "0.00%", True)
    page.result("The rates' 95% intervals", fit(show="intervals"), "0.0000")
    page.next_lane()
    shares = page.result("Observed and fitted shares", fit(show="prevalence"), "0.000")
    page.chart("Do constant rates fit?", shares, x_title="years since the first rating")
    return page


def health() -> list[Page]:
    page = Page(
        "Cohort",
        "Is a preventive treatment worth its cost?",
        "It halves the chance of falling ill, and costs 1,500 a year while well.",
        "All the figures are made up.",
    )
    treated_matrix = [samples.HEALTH[0], ["well", 0.91, 0.06, 0.03], samples.HEALTH[2]]
    treated_rewards = [samples.HEALTH_REWARDS[0], ["well", 1700, 0.95], *samples.HEALTH_REWARDS[2:]]
    arms = [
        (
            page.input(f"{arm}: chain", matrix, "0.00"),
            page.input(f"{arm}: rewards", rewards, "0.00"),
        )
        for arm, matrix, rewards in (
            ("Usual care", samples.HEALTH, samples.HEALTH_REWARDS),
            ("Treated", treated_matrix, treated_rewards),
        )
    ]
    start, rate = page.input("Cohort", [["well", 1000]]), page.input("Discount", [[0.035]], "0.0%")
    totals = []
    for arm, (matrix, rewards) in zip(("Usual care", "Treated"), arms):
        page.next_lane()
        earned = page.result(
            f"{arm}: MC_COHORT", Call("MC_COHORT", matrix, start, 20, rewards, rate), "#,##0"
        )
        totals += [Slice(earned, slice(-1, None), slice(k, k + 1)) for k in (1, 2)]
    page.next_lane()
    answer = [
        ["Extra cost", "={2}-{0}"],
        ["Extra QALYs", "={3}-{1}"],
        ["Cost a QALY", "=({2}-{0})/({3}-{1})"],
    ]
    page.add("The answer", Plain(answer, tuple(totals)), "#,##0")
    trace = Call("MC_FORECAST", arms[1][0], start, 20)
    page.chart("The treated cohort", trace, x_title="year", y_title="people")
    page.result("Its trace: MC_FORECAST", trace, "#,##0")
    return [*_strategies(), page]


def _strategies() -> list[Page]:
    page = Page(
        "Strategies",
        "Which strategy is worth its cost, and how sure is that?",
        "A cell may be an expression. Type it as text, with no equals sign.",
        "All the figures are made up.",
    )
    tables = samples.PREVENTION
    model: dict[str, object] = {
        name: page.input(name.capitalize(), tables[name])
        for name in ("strategies", "parameters", "matrix", "rewards")
    }
    model["start"] = page.input("Start", [["well", 1]])
    model["cycles"] = page.input("Cycles", [[20]])
    model["discount"] = page.input("Discount", [[0.035]], "0.0%")
    model["threshold"] = page.input("Threshold a QALY", [[20_000]], "#,##0")
    page.next_lane()
    totals = page.result("The choice: MC_COMPARE", Call("MC_COMPARE", **model), "#,##0.00")
    lead = page.result("The best one's lead: MC_TORNADO", Call("MC_TORNADO", **model), "#,##0.00")
    page.chart("The frontier", totals, x_title="QALYs")
    page.chart("The tornado", lead)
    doubt = Page(
        "Uncertainty",
        "How sure is the choice?",
        "Each draw takes every parameter of the Strategies sheet from its distribution.",
    )
    draws = Call("MC_PSA", **model, draws=500)
    prices = Input("Thresholds", samples.column(*range(0, 60_001, 2500)))
    chances = Call("MC_ACCEPTABILITY", draws, prices)
    doubt.chart("The cost-effectiveness plane", draws)
    doubt.chart("Acceptability curves", chances)
    doubt.next_lane()
    doubt.add(prices.name, prices, "#,##0")
    doubt.next_lane()
    doubt.result("Chance of being best: MC_ACCEPTABILITY", chances, "#,##0.00")
    doubt.next_lane()
    doubt.result("The draws: MC_PSA", draws, "#,##0.000")
    return [page, doubt]


def marketing() -> list[Page]:
    page = Page(
        "Churn",
        "What is a customer worth?",
        "One row for each customer and month, in any order. A lost customer has no later rows.",
        "The customers are simulated.",
    )
    truth = [
        [CORNER, "trial", "basic", "plus", "lost"],
        ["trial", 0.2, 0.45, 0.1, 0.25],
        ["basic", 0, 0.84, 0.08, 0.08],
        ["plus", 0, 0.06, 0.9, 0.04],
    ]
    log: Rows = [["customer", "month", "plan"]]
    for customer, path in enumerate(zip(*evaluate("MC_SIMULATE", truth, 12, "trial", 80)), 1):
        log += [[customer, k + 1, plan] for k, plan in enumerate(path) if "lost" not in path[:k]]
    record = page.input("Log", log)
    columns = column_of(record, 2), column_of(record, 0), column_of(record, 1)
    page.next_lane()
    matrix = page.result(
        "Monthly moves: MC_MLE", Call("MC_MLE", *columns, unvisited="absorb"), "0.0%", True
    )
    margin = page.input("Margin a month", [["trial", -5], ["basic", 12], ["plus", 30]])
    value = page.result(
        "Lifetime value: MC_VALUE",
        Call("MC_VALUE", matrix, margin, page.input("Discount", [[0.01]], "0.0%")),
        "#,##0",
    )
    page.result("Months until lost: MC_HIT", Call("MC_HIT", matrix, "lost"), "0.0")
    page.next_lane()
    page.chart("Lifetime value", value)
    channels = Page(
        "Attribution",
        "Which channels earn the conversions?",
        "A channel's removal effect is the share of conversions that would be lost without it.",
        "The journeys are made up.",
    )
    journeys = channels.input("Journeys", _JOURNEYS)
    credited = channels.result(
        "Credit: MC_REMOVAL",
        Call(
            "MC_REMOVAL", *(column_of(journeys, k) for k in range(3)), values=column_of(journeys, 3)
        ),
        "0.00",
    )
    channels.next_lane()
    channels.chart("Conversions credited", credited)
    return [page, channels]

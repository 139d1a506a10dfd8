"""Rainfall, populations and hidden regimes."""

from xlmarkov import samples
from xlmarkov.formulas import evaluate
from xlmarkov.hosts.calls import Call, column_of
from xlmarkov.samples import datasets
from xlmarkov.workbooks.page import Page


def rainfall() -> list[Page]:
    page = Page(
        "Totals",
        "How wet can a Seattle January get?",
        "The model is fitted to the four Januaries. The dates keep one year from joining the next.",
        datasets.SEATTLE_CREDIT,
    )
    days = [[day, mm] for day, mm in datasets.seattle_rain() if day.month == 1]
    record = page.input("January days", [["date", "mm"], *days], "0.0")
    amounts, dates = column_of(record, 1), column_of(record, 0)
    page.next_lane()
    model = page.result("Model: RAIN_FIT", Call("RAIN_FIT", amounts, times=dates))
    length = page.input("Days", [[31]])
    levels = page.input("Totals, mm", [list(range(50, 251, 50))])
    total = page.result("Chance of at most: RAIN_TOTAL", Call("RAIN_TOTAL", model, length, levels))
    peaks = page.input("Wettest day, mm", [list(range(20, 61, 10))])
    page.result("Chance of at most: RAIN_MAX", Call("RAIN_MAX", model, length, peaks))
    page.next_lane()
    page.chart("The month's total", total, x_title="mm", y_title="chance of at most")
    page.result("Moments: RAIN_MOMENTS", Call("RAIN_MOMENTS", model, length), "#,##0.0")
    weeks = Page(
        "Weeks",
        "Does a chain explain the wet days in a week?",
        "A large p-value means that the chain is good enough.",
        f"Januaries at Snoqualmie Falls, 1948-83. {datasets.BOOK_CREDIT}",
    )
    matrix = weeks.input("Chain", samples.WEATHER)
    seen = weeks.input(
        "Weeks observed",
        [["wet days", "weeks"], *map(list, enumerate([3, 5, 9, 10, 21, 25, 30, 41]))],
    )
    law = weeks.result("Law: MC_VISITS", Call("MC_VISITS", matrix, "wet", 7))
    weeks.next_lane()
    weeks.result("Test: MC_TEST_VISITS", Call("MC_TEST_VISITS", matrix, "wet", 7, seen, 2, 999))
    weeks.chart("Wet days in a week", law, x_title="wet days")
    return [page, weeks]


def populations() -> list[Page]:
    outbreak = Page(
        "Outbreak",
        "Will an outbreak die out, and how many must be vaccinated?",
        "Generation sizes give the mean. Extinction also depends on the law that you assume.",
        f"Smallpox in Vila Guarani. {datasets.BOOK_CREDIT}",
    )
    sizes = outbreak.input("Generations", datasets.SMALLPOX)
    outbreak.result("Estimates: BRANCH_FIT", Call("BRANCH_FIT", sizes))
    law, share = (
        outbreak.input("Offspring law", [["negbin(2.1, 0.55)"]]),
        outbreak.input("Vaccinated", [[0.3]], "0%"),
    )
    outbreak.result(
        "Chance of dying out, with vaccination", Call("BRANCH_EXTINCTION", law, vaccinated=share)
    )
    outbreak.next_lane()
    moments = outbreak.result(
        "With none: BRANCH_MOMENTS", Call("BRANCH_MOMENTS", law, 6), "#,##0.00"
    )
    outbreak.chart("Extinct by each generation", moments)
    street = Page(
        "Pedestrians",
        "How long do people stay on a stretch of pavement?",
        "Counts were five seconds apart. Survival is the chance of still being there.",
        f"Fürth's counts. {datasets.BOOK_CREDIT}",
    )
    counts = street.input("Each count (row) and the next (column)", datasets.PEDESTRIANS)
    street.result("Fit: IMMIGRATION_FIT", Call("IMMIGRATION_FIT", counts))
    street.next_lane()
    means = street.input("Mean counts to try", [[1.2, 1.4, 1.6, 1.8, 2.0]])
    survivals = street.input("Survival chances to try", [[0.6, 0.64, 0.68, 0.72, 0.76]])
    street.result(
        "Log-likelihood: IMMIGRATION_LOGLIK",
        Call("IMMIGRATION_LOGLIK", counts, means, survivals),
        "0.0",
        True,
    )
    return [outbreak, street]


def hidden_regimes() -> list[Page]:
    page = Page(
        "Regimes",
        "Are there quiet and busy spells behind these counts?",
        "HMM_FIT finds the regimes, and HMM_VITERBI says which one each row was in.",
        "The counts are simulated from a two-state Poisson model.",
    )
    drawn = evaluate("HMM_SIMULATE", samples.REGIMES, 100, 4)[1:]
    record = page.input(
        "Data", [["period", "count"], *([k, x] for k, (_, x) in enumerate(drawn, 1))]
    )
    counts = column_of(record, 1)
    model = Call("HMM_FIT", counts, 2, "poisson")
    page.next_lane()
    page.result("Path", Call("HMM_VITERBI", counts, model))
    page.next_lane()
    page.result("Chances", Call("HMM_POSTERIOR", counts, model), "0.00", heat=True)
    page.next_lane()
    page.result("Model: HMM_FIT", model)
    page.result("How many states? HMM_SELECT", Call("HMM_SELECT", counts, 3, "poisson"), "0.0")
    page.result("What comes next? HMM_FORECAST", Call("HMM_FORECAST", counts, model, 3), "0.00")
    split = Call("HMM_SPLIT", counts, model)
    page.chart("Counts by regime", split, x_title="period", y_title="count")
    page.next_lane()
    page.result("By regime: HMM_SPLIT", split)
    return [page]

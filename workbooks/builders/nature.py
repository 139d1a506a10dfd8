"""Rainfall and populations."""

import datetime

from xlmarkov import samples
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.samples.datasets import SEATTLE_CREDIT
from xlmarkov.workbooks.page import DataSheet, Page


def rainfall() -> list[Page]:
    days: Rows = [["date", "mm"], *map(list, datasets.seattle_rain())]
    data = DataSheet(
        "Days", days, 2, "Dates and daily amounts, for a year or more.", SEATTLE_CREDIT
    )
    page = Page(
        "Totals",
        "How wet can a month get?",
        "The model has a chain and wet-day amounts for each month of the record on the Days sheet.",
    )
    first = page.input("First day", [[datetime.date(2027, 1, 1)]])
    length = page.input("Days", [[31]])
    levels = page.input("Totals", [list(range(50, 251, 50))])
    peaks = page.input("Wettest day", [list(range(20, 61, 10))])
    model = Call("RAIN_FIT", data.column(1), times=data.column(0), groups="month")
    total = Call("RAIN_TOTAL", model, length, levels, first_date=first)
    page.chart("The total", total, x_title="total", y_title="chance of at most")
    page.next_lane()
    page.result("The total: RAIN_TOTAL", total)
    page.result(
        "The wettest day: RAIN_MAX", Call("RAIN_MAX", model, length, peaks, first_date=first)
    )
    page.result("Moments: RAIN_MOMENTS", Call("RAIN_MOMENTS", model, length, first), "#,##0.0")
    page.next_lane()
    page.result("The seasons: RAIN_SEASONS", Call("RAIN_SEASONS", model), "0.00", room=(13, 8))
    page.result("Model: RAIN_FIT", model, room=(36, 5))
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
    law = weeks.result("Distribution: MC_VISITS", Call("MC_VISITS", matrix, "wet", 7))
    weeks.next_lane()
    weeks.result("Test: MC_TEST_VISITS", Call("MC_TEST_VISITS", matrix, "wet", 7, seen, 2, 999))
    weeks.chart("Wet days in a week", law, x_title="wet days")
    return [page, data, weeks]


def populations() -> list[Page]:
    outbreak = Page(
        "Outbreak",
        "Will an outbreak die out, and how many must be vaccinated?",
        "Generation sizes give the mean. Extinction also depends on the offspring distribution.",
        f"Smallpox in Vila Guarani. {datasets.BOOK_CREDIT}",
    )
    sizes = outbreak.pasted("Generations", datasets.SMALLPOX, 1)
    outbreak.result("Estimates: BRANCH_FIT", Call("BRANCH_FIT", sizes))
    law, share = (
        outbreak.input("Offspring", [["negbin(2.1, 0.55)"]]),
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
        "The Counts sheet's are five seconds apart. Survival is the chance of still being there.",
        f"Fürth's counts. {datasets.BOOK_CREDIT}",
    )
    notes = "One column of counts in order, or a table of each count (row) and the next (column)."
    counts = (data := DataSheet("Counts", datasets.PEDESTRIANS, 41, notes)).table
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
    return [outbreak, street, data]

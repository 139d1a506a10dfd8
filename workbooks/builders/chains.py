"""Observed chains: text, stock returns, wind and rock layers."""

from xlmarkov import samples
from xlmarkov.cells.results import CORNER
from xlmarkov.cells.values.cell import Rows
from xlmarkov.formulas import evaluate
from xlmarkov.hosts.calls import Call
from xlmarkov.samples.datasets import BOOK_CREDIT
from xlmarkov.workbooks.page import Page

_P_VALUES = "[<0.00005]0.0E+00;0.0000"
_WIND: Rows = [
    ["mtd", "calm", "light", "fresh", "strong", "lag:1", "lag:2", "lag:3"],
    ["calm", 0.837, 0.163, 0, 0, 0.629, 0.206, 0.165],
    ["light", 0.058, 0.854, 0.088, 0, None, None, None],
    ["fresh", 0, 0.113, 0.847, 0.04, None, None, None],
    ["strong", 0, 0, 0.116, 0.884, None, None, None],
]
_FACIES: Rows = [
    [CORNER, "shale", "siltstone", "unsorted", "interbedded", "amalgamated", "coarse"],
    ["shale", 0, 2, 0, 2, 2, 0],
    ["siltstone", 5, 0, 23, 31, 17, 8],
    ["unsorted", 0, 21, 0, 45, 27, 8],
    ["interbedded", 1, 54, 44, 0, 66, 25],
    ["amalgamated", 0, 6, 24, 81, 0, 38],
    ["coarse", 0, 5, 8, 31, 32, 0],
]


def text_and_order() -> list[Page]:
    return [_onegin(), _stocks(), _wind()]


def _onegin() -> Page:
    page = Page(
        "Onegin",
        "Is one switching chance enough for Pushkin's vowels and consonants?",
        "The template says that both switch with the same chance p. A tiny p-value rejects that.",
        f"Markov's counts of 20,000 letters. {BOOK_CREDIT}",
    )
    counts = page.input("Pairs of letters", samples.ONEGIN, "#,##0")
    template = page.input("Template", samples.SYMMETRIC)
    page.result("Intervals: MC_CI", Call("MC_CI", counts))
    page.result("Fit: MC_FIT", Call("MC_FIT", counts, template))
    page.next_lane()
    page.result("Transition matrix: MC_MLE", Call("MC_MLE", counts), heat=True)
    page.result(
        "Test: MC_TEST_FIT", Call("MC_TEST_FIT", counts, template, replicates=999), _P_VALUES
    )
    return page


def _stocks() -> Page:
    page = Page(
        "Stocks",
        "Do two good years make a bad one likelier?",
        "Each row is two years' returns, oldest first. Quote p, the last row of each test.",
        BOOK_CREDIT,
    )
    counts = page.input("Years above and below average", samples.STOCKS)
    rows = page.input("Rows to compare", [["low > low"], ["high > high"]])
    page.result("Next year: MC_MLE", Call("MC_MLE", counts), "0.00", heat=True)
    page.result("Which order? MC_ORDER", Call("MC_ORDER", counts, 2), "0.0")
    page.next_lane()
    page.result(
        "A random walk? MC_TEST_INDEPENDENCE", Call("MC_TEST_INDEPENDENCE", counts), _P_VALUES
    )
    page.result(
        "A bubble? MC_TEST_ROWS", Call("MC_TEST_ROWS", counts, rows, greater="high"), _P_VALUES
    )
    return page


def _wind() -> Page:
    page = Page(
        "Wind",
        "How many hours does the wind remember?",
        "Each lag adds one parameter to a mixture (MTD) model, but quadruples a full chain's.",
        "The hours are simulated from the wind model in Guttorp (1995); the class names are ours.",
    )
    hours = page.input("Hours", [["wind"], *evaluate("MC_SIMULATE", _WIND, 672, seed=3)])
    page.next_lane()
    page.result("Models: MC_ORDER", Call("MC_ORDER", hours, 3), "0.0")
    model = page.result("Three lags: MTD_FIT", Call("MTD_FIT", hours, 3))
    latest = page.input("The last three hours", [["fresh > fresh > light"]])
    page.next_lane()
    law = page.result("The next hour: MC_PREDICT", Call("MC_PREDICT", model, latest))
    page.chart("Chance of each class", law)
    return page


def rock_facies() -> list[Page]:
    page = Page(
        "Facies",
        "Do rock layers follow one another in a pattern?",
        "A layer cannot follow its own kind, so the right null is quasi-independence.",
        "Residuals beyond 2 or -2 mark the moves that are unusually common or rare.",
        f"Beds of the Tournelle formation, with shortened names. {BOOK_CREDIT}",
    )
    counts = page.input("Each bed (row) and the next one up (column)", _FACIES)
    page.result(
        "Expected with no memory",
        Call("MC_TEST_INDEPENDENCE", counts, show="expected"),
        "0.0",
        True,
    )
    page.result("Residuals", Call("MC_TEST_INDEPENDENCE", counts, show="residuals"), "0.0", True)
    page.next_lane()
    page.result("Test: MC_TEST_INDEPENDENCE", Call("MC_TEST_INDEPENDENCE", counts), _P_VALUES)
    shares = page.result(
        "Share of beds: MC_STATIONARY", Call("MC_STATIONARY", Call("MC_MLE", counts))
    )
    page.chart("Share of beds", shares, y_title="share")
    return [page]

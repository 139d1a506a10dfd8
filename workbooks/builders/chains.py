"""Observed chains: text, stock returns, weather and rock layers."""

from xlmarkov import samples
from xlmarkov.cells.results import CORNER
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.samples.datasets import BOOK_CREDIT, SEATTLE_CREDIT
from xlmarkov.workbooks.page import DataSheet, Page

_P_VALUES = "[<0.00005]0.0E+00;0.0000"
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
    return [*memory(), _onegin(), _stocks()]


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


def memory() -> list[Page]:
    data = DataSheet(
        "Sequence",
        datasets.seattle_classes(),
        1,
        "One column of states, in order. A blank is a missing value.",
        "Here, days are dry, light (up to 5 mm) or heavy.",
        SEATTLE_CREDIT,
    )
    page = Page(
        "Memory",
        "What follows what, and how far back does it matter?",
        "The states are on the Sequence sheet. The best model has the lowest BIC.",
    )
    matrix = Call("MC_MLE", data.table)
    page.result("Is there any memory? Quote p", Call("MC_TEST_INDEPENDENCE", data.table), _P_VALUES)
    page.chart("Long-run shares", shares := Call("MC_STATIONARY", matrix), y_title="share", bars=20)
    page.next_lane()
    page.result("Models: MC_ORDER", Call("MC_ORDER", data.table, 3), "#,##0.0", room=(7, 7))
    page.result("Transition matrix: MC_MLE", matrix, heat=True, room=(21, 21))
    page.next_lane()
    page.result("Long run: MC_STATIONARY", shares, room=(20, 2))
    return [page, data]


def rock_facies() -> list[Page]:
    page = Page(
        "Facies",
        "Do rock layers follow one another in a pattern?",
        "A layer cannot follow its own kind, so the right null is quasi-independence.",
        "Residuals beyond 2 or -2 mark the transitions that are unusually common or rare.",
        f"The Beds sheet has the Tournelle formation, with shortened names. {BOOK_CREDIT}",
    )
    notes = "A table of each bed (row) and the next one up (column), or one column of beds."
    counts = (data := DataSheet("Beds", _FACIES, 22, notes)).table
    shares = Call("MC_STATIONARY", Call("MC_MLE", counts))
    page.result("Test: MC_TEST_INDEPENDENCE", Call("MC_TEST_INDEPENDENCE", counts), _P_VALUES)
    page.chart("Share of beds", shares, y_title="share", bars=20)
    page.result("Share of beds: MC_STATIONARY", shares, room=(20, 2))
    page.next_lane()
    for caption, show in (("Residuals", "residuals"), ("Expected with no memory", "expected")):
        page.result(caption, Call("MC_TEST_INDEPENDENCE", counts, show=show), "0.0", True, (21, 21))
    return [page, data]

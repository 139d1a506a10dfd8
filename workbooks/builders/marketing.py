"""Churn and attribution. The data are made up or simulated."""

from xlmarkov.cells.results import CORNER
from xlmarkov.cells.values.cell import Rows
from xlmarkov.formulas import evaluate
from xlmarkov.hosts.calls import Call
from xlmarkov.workbooks.page import DataSheet, Page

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


def pages() -> list[Page]:
    return [*churn(), *_attribution()]


def churn() -> list[Page]:
    truth = [
        [CORNER, "trial", "basic", "plus", "lost"],
        ["trial", 0.2, 0.45, 0.1, 0.25],
        ["basic", 0, 0.84, 0.08, 0.08],
        ["plus", 0, 0.06, 0.9, 0.04],
    ]
    log: Rows = [["customer", "month", "plan"]]
    for customer, path in enumerate(zip(*evaluate("MC_SIMULATE", truth, 12, "trial", 80)), 1):
        log += [[customer, k + 1, plan] for k, plan in enumerate(path) if "lost" not in path[:k]]
    data = DataSheet(
        "Customers",
        log,
        3,
        "Customer, month and plan, in any order. A lost customer has no later rows.",
        "These customers are simulated.",
    )
    page = Page(
        "Churn",
        "What is a customer worth?",
        "The log is on the Customers sheet. A plan with no margin earns 0.",
    )
    rate, lost = (
        page.input("Discount a month", [[0.01]], "0.0%"),
        page.input("Lost is called", [["lost"]]),
    )
    margin = page.pasted("Margin a month", [["trial", -5], ["basic", 12], ["plus", 30]], 2)
    matrix = Call("MC_MLE", *(data.column(k) for k in (2, 0, 1)), unvisited="absorb")
    page.chart("Lifetime value", value := Call("MC_VALUE", matrix, margin, rate), bars=15)
    page.result("Lifetime value: MC_VALUE", value, "#,##0", room=(15, 2))
    page.next_lane()
    page.result("Monthly transitions: MC_MLE", matrix, "0.0%", True, (16, 16))
    page.result("Months until lost: MC_HIT", Call("MC_HIT", matrix, lost), "0.0", room=(16, 4))
    return [page, data]


def _attribution() -> list[Page]:
    data = DataSheet(
        "Journeys", _JOURNEYS, 4, "Path, conversions, nulls and revenue. These are made up."
    )
    page = Page(
        "Attribution",
        "Which channels earn the conversions?",
        "A channel's removal effect is the share of conversions that would be lost without it.",
        "The paths are on the Journeys sheet. With no revenue, remove the formula's last range.",
    )
    credited = Call("MC_REMOVAL", *(data.column(k) for k in range(3)), values=data.column(3))
    page.chart("Conversions credited", credited, bars=30)
    page.next_lane()
    page.result("Credit: MC_REMOVAL", credited, "#,##0.00", room=(31, 7))
    return [page, data]

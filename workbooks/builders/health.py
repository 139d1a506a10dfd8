"""Strategies and cohorts. All the figures are made up."""

from xlmarkov import samples
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.workbooks.page import Page

_STRATEGIES = 8


def pages() -> list[Page]:
    model_page, choice, model = strategies()
    return [choice, model_page, _uncertainty(model), _trace(model)]


def strategies() -> tuple[Page, Page, dict[str, object]]:
    inputs = Page(
        "Model",
        "The model: four small tables",
        "A cell may be an expression. Type it as text, with no equals sign.",
        "Each table may grow across its yellow columns, and downwards. The figures are made up.",
    )
    tables: dict[str, Rows] = samples.PREVENTION | {
        "start": [["well", 1]],
        "tables": [["key", "unused"], [1, 0]],
    }
    widths = {"strategies": 6, "parameters": 5, "rewards": 4, "matrix": 16, "start": 2, "tables": 8}
    model: dict[str, object] = {
        name: inputs.pasted(name.capitalize(), tables[name], width)
        for name, width in widths.items()
    }
    page = Page(
        "Choice",
        "Which strategy is worth its cost?",
        "The strategies, their parameters, the matrix and the rewards are on the Model sheet.",
    )
    model["threshold"] = page.input("Threshold", [[20_000]], "#,##0")
    model["cycles"], model["timing"] = (
        page.input("Cycles", [[20]]),
        page.input("Timing", [["half"]]),
    )
    model["discount"] = page.input("Discount costs, effects", [[0.035, 0.035]], "0.0%")
    totals, lead = Call("MC_COMPARE", **model), Call("MC_TORNADO", **model)
    page.chart("The frontier", totals)
    page.next_lane()
    page.result("The choice: MC_COMPARE", totals, "#,##0.00", room=(_STRATEGIES + 1, 10))
    page.chart("The tornado: the 12 widest", lead, bars=12)
    page.result("The best one's lead: MC_TORNADO", lead, "#,##0.00", room=(61, 6))
    return inputs, page, model


def _uncertainty(model: dict[str, object]) -> Page:
    page = Page(
        "Uncertainty",
        "How sure is the choice?",
        "Each draw takes the parameters from their distributions.",
    )
    draws = Call("MC_PSA", **model, draws=500)
    prices = Input("Thresholds", samples.column(*range(0, 60_001, 2500)))
    chances, plane = Call("MC_ACCEPTABILITY", draws, prices), Call("MC_PLANE", draws)
    page.chart("The cost-effectiveness plane", plane)
    page.chart("Acceptability curves", chances)
    page.next_lane()
    page.add(prices.name, prices, "#,##0")
    page.next_lane()
    room = (len(prices.cells) + 1, _STRATEGIES + 2)
    page.result("Chance of being best: MC_ACCEPTABILITY", chances, "#,##0.00", room=room)
    page.next_lane()
    page.result("Over the first: MC_PLANE", plane, "#,##0.00", room=(501, 2 * _STRATEGIES + 1))
    return page


def _trace(model: dict[str, object]) -> Page:
    page = Page("Trace", "Where is the cohort in each cycle?")
    trace = Call("MC_COMPARE", **model, show="trace")
    page.result("Head counts: MC_COMPARE", trace, "#,##0.000", room=(1000, 17))
    return page

"""Hidden regimes in weekly counts, and in the growth of US output."""

from xlmarkov.hosts.calls import Call
from xlmarkov.samples import datasets
from xlmarkov.samples.datasets import SEATTLE_CREDIT
from xlmarkov.workbooks.page import DataSheet, Page

_ROWS, _STATES = 3001, 4


def counts() -> list[Page]:
    days = [day for day, _ in datasets.seattle_rain()][::7]
    weeks = [[day, *count] for day, count in zip(days, datasets.seattle_wet_weeks()[1:])]
    data = DataSheet(
        "Series",
        [["week", "wet days"], *weeks],
        2,
        "Times and values, under headings.",
        SEATTLE_CREDIT,
    )
    page = Page(
        "Regimes",
        "Are there quiet and busy spells behind these counts?",
        "HMM_FIT finds the regimes in the Series sheet. For measurements, use the family normal.",
    )
    states, family = page.input("Regimes, up to 4", [[2]]), page.input("Family", [["poisson"]])
    values, times = data.column(1), data.column(0)
    model = Call("HMM_FIT", values, states, family, times=times)
    sizes = Call("HMM_SELECT", values, 3, family, times=times)
    return [_filled(page, data, model, ("How many regimes? HMM_SELECT", sizes, (4, 6))), data]


def output() -> list[Page]:
    notes = "Times and values, under headings.", datasets.OUTPUT_CREDIT
    data = DataSheet("Series", datasets.us_growth(), 2, *notes, number_format="0.00")
    page = Page(
        "Regimes",
        "When was the US economy in recession?",
        "Growth switches between two levels. S1 is the lower, and marks the deeper recessions.",
        "To see when growth became steadier, set the lags to 1, and what switches to sd.",
    )
    lags, switching = page.input("Lags", [[0]]), page.input("What switches", [["level"]])
    values, times = data.column(1), data.column(0)
    model = Call("HMM_REGRESS", values, 2, times=times, lags=lags, switching=switching)
    limits = Call("HMM_CI", values, model, times=times)
    return [_filled(page, data, model, ("Intervals: HMM_CI", limits, (24, 6))), data]


def _filled(
    page: Page, data: DataSheet, model: Call, more: tuple[str, Call, tuple[int, int]]
) -> Page:
    def on_data(name: str, **others: int) -> Call:
        return Call(name, data.column(1), model, times=data.column(0), **others)

    page.chart("The series, by regime", split := on_data("HMM_SPLIT"), times=data.column(0))
    page.next_lane()
    page.result(f"Model: {model.formula.name}", model, room=(_STATES + 1, 12))
    page.result(
        "What comes next? HMM_FORECAST", on_data("HMM_FORECAST", steps=4), "0.00", room=(5, 12)
    )
    page.result(more[0], more[1], "0.00", room=more[2])
    page.result("Spells: HMM_SPELLS", on_data("HMM_SPELLS"), "0", room=(500, 5))
    page.next_lane()
    page.result("Chances: HMM_POSTERIOR", on_data("HMM_POSTERIOR"), "0.00", True, (_ROWS, _STATES))
    page.next_lane()
    page.result("By regime: HMM_SPLIT", split, "0.00", room=(_ROWS, _STATES + 1))
    return page

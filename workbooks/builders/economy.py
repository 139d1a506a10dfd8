"""Regimes in the growth of US output."""

from xlmarkov.hosts.calls import Call, column_of
from xlmarkov.samples import datasets
from xlmarkov.workbooks.page import Page


def pages() -> list[Page]:
    recessions = Page(
        "Recessions",
        "When was the US economy in recession?",
        "Growth switches between two levels. S1 is the lower, and marks the deeper recessions.",
        datasets.OUTPUT_CREDIT,
    )
    calm = Page(
        "Volatility",
        "When did growth become steadier?",
        "Growth depends on the quarter before, and only its spread switches. S1 is the calm state.",
        datasets.OUTPUT_CREDIT,
    )
    return [_filled(recessions, 0, "level"), _filled(calm, 1, "sd")]


def _filled(page: Page, lags: int, switching: str) -> Page:
    record = page.input("Growth, % a quarter", datasets.us_growth(), "0.00")
    growth, quarters = column_of(record, 1), column_of(record, 0)
    model = Call("HMM_REGRESS", growth, 2, times=quarters, lags=lags, switching=switching)

    def on_data(name: str, **more: int) -> Call:
        return Call(name, growth, model, times=quarters, **more)

    page.next_lane()
    page.result("Chances", on_data("HMM_POSTERIOR"), "0.00", heat=True)
    page.next_lane()
    page.result("Model: HMM_REGRESS", model)
    page.chart("Growth by regime", split := on_data("HMM_SPLIT"), x_title="quarter", y_title="%")
    page.result("Spells: HMM_SPELLS", on_data("HMM_SPELLS"), "0")
    page.result("The next year: HMM_FORECAST", on_data("HMM_FORECAST", steps=4), "0.00")
    page.result("Intervals: HMM_CI", on_data("HMM_CI"))
    page.result("Summary: HMM_SUMMARY", on_data("HMM_SUMMARY"), "0.0")
    page.next_lane()
    page.result("By regime: HMM_SPLIT", split, "0.00")
    return page

"""The data that the workbooks and panels share. Published tables are from Guttorp (1995)."""

import datetime
import functools
import itertools
import math
import random
from importlib import resources

from xlmarkov.cells.values.cell import Rows

SEATTLE_CREDIT = (
    "Data: daily precipitation in Seattle, 2012-15. NOAA, public domain, via vega_datasets."
)
OUTPUT_CREDIT = (
    "Data: US real GDP, 1959-2009. Bureau of Economic Analysis, public domain, via statsmodels."
)
BOOK_CREDIT = "Data from Guttorp (1995), Stochastic Modeling of Scientific Data."
CLASSES = ["dry", "light", "heavy"]
SMALLPOX: Rows = [["cases"], [1], [5], [3], [12], [24]]
PEDESTRIANS: Rows = [
    ["from \\ to", *range(8)],
    [0, 67, 24, 6, 1, 0, 0, 0, 0],
    [1, 23, 83, 46, 11, 2, 0, 0, 0],
    [2, 7, 41, 58, 25, 5, 0, 0, 0],
    [3, 1, 16, 18, 23, 7, 5, 0, 0],
    [4, 0, 1, 7, 8, 7, 2, 0, 1],
    [5, 0, 0, 1, 1, 5, 0, 1, 0],
    [6, 0, 0, 0, 1, 0, 0, 0, 0],
    [7, 0, 0, 0, 0, 0, 1, 0, 0],
]
ROOM: Rows = [
    [{".": None, "#": "#", "0": 0, "1": 1}[mark] for mark in row]
    for row in (
        "0...#.......", "0...#.......", "0...#...#...", "0.......#...",
        "0.......#..1", "....#...#..1", "....#.......",
    )
]  # fmt: skip
WET_WEEKS_MODEL: Rows = [
    ["poisson", "fair", "wet", "rate"],
    ["fair", 0.8, 0.2, 0.65],
    ["wet", 0.07, 0.93, 3.89],
]


def _numbers(name: str) -> list[float]:
    text = (resources.files("xlmarkov.samples") / "data" / name).read_text("utf-8")
    return list(map(float, text.split()))


def us_growth() -> Rows:
    """Each quarter's growth in real output, in percent, with headings."""
    levels = itertools.pairwise(_numbers("us_real_gdp.txt"))
    return [
        ["quarter", "growth"],
        *(
            [f"{1959 + k // 4}Q{k % 4 + 1}", round(100 * math.log(now / before), 3)]
            for k, (before, now) in enumerate(levels, 1)
        ),
    ]


def seattle_rain() -> list[tuple[datetime.date, float]]:
    """Each day with its millimetres of precipitation."""
    start = datetime.date(2012, 1, 1)
    return [
        (start + datetime.timedelta(day), mm) for day, mm in enumerate(_numbers("seattle_mm.txt"))
    ]


def seattle_classes() -> Rows:
    """A headed column of days: dry, light (up to 5 mm) or heavy."""
    return [["weather"], *([CLASSES[(mm > 0) + (mm > 5)]] for _, mm in seattle_rain())]


def seattle_wet_weeks() -> Rows:
    """A headed column with the number of wet days in each week."""
    wet = [mm > 0 for _, mm in seattle_rain()]
    return [["wet days"], *([sum(wet[day : day + 7])] for day in range(0, len(wet) - 6, 7))]


RATING_LOG_END = "2024-12-31"
_RATING_RATES = {
    "A": {"BBB": 0.12, "BB": 0.01, "NR": 0.04},
    "BBB": {"A": 0.08, "BB": 0.12, "D": 0.01, "NR": 0.05},
    "BB": {"BBB": 0.14, "D": 0.09, "NR": 0.07},
}


@functools.cache
def rating_log() -> Rows:
    """A simulated history of 120 firms, with a row for each first rating and each change."""
    draw = random.Random(3).random
    rows: Rows = [["firm", "date", "rating"]]
    for firm in range(1, 121):
        day = datetime.date(2015, 1, 1) + datetime.timedelta(int(2000 * draw()))
        rating = list(_RATING_RATES)[int(3 * draw())]
        while day.isoformat() <= RATING_LOG_END:
            rows.append([f"F{firm:03}", day, rating])
            if rating not in _RATING_RATES:
                break
            waits = {to: -math.log(1 - draw()) / rate for to, rate in _RATING_RATES[rating].items()}
            rating = min(waits, key=waits.__getitem__)
            day += datetime.timedelta(1 + int(365.25 * waits[rating]))
    return rows

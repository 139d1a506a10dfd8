"""Rain by season, against enumeration, simulation and plain counting."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused
from scipy import stats

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.samples.datasets import seattle_rain

SEATTLE = pd.Series([mm for _, mm in seattle_rain()], pd.date_range("2012", periods=1461))
# Slow chains, so that the start matters. One scale makes every total a gamma amount.
WET = np.array([[0.02, 0.97], [0.01, 0.9]])
SHAPES = np.array([[0.8, 1.7], [2.5, 0.6]])


def stack(names=("Sep-Feb", "Mar-Aug")):
    rows = []
    for name, wet, shape in zip(names, WET.tolist(), SHAPES.tolist()):
        rows += [[f"rain ({name})", "dry", "wet", "shape", "scale"]]
        rows += [[state, 1 - p, p, a, 3] for state, p, a in zip(("dry", "wet"), wet, shape)]
    return rows


@pytest.fixture(scope="module")
def months():
    return xm.rain_fit(SEATTLE, groups="month")


@pytest.mark.parametrize("date", ["2024-02-26", "2025-02-26", "2100-02-26", "1950-08-30"])
def test_exact_laws_by_enumeration(date):
    seasons = [int(3 <= day.month <= 8) for day in pd.date_range(end=date, periods=3000)[:-1]]
    wet = 0.5
    for season in seasons:
        wet = WET[season] @ [1 - wet, wet]
    seasons = [int(3 <= day.month <= 8) for day in pd.date_range(date, periods=6)]
    total = most = mean = square = 0
    for path in itertools.product((0, 1), repeat=7):
        moves = list(zip(seasons, path, path[1:]))
        chance = [1 - wet, wet][path[0]]
        chance *= np.prod([WET[s, i] if j else 1 - WET[s, i] for s, i, j in moves])
        shapes = [SHAPES[s, i] for s, i, j in moves if j]
        total += chance * (stats.gamma.cdf(9, sum(shapes), scale=3) if shapes else 1)
        most += chance * stats.gamma.cdf(4, shapes, scale=3).prod()
        mean += chance * 3 * sum(shapes)
        square += chance * 9 * sum(shapes) * (sum(shapes) + 1)
    law = xm.rain_total(stack(), 6, 9, first_date=date)
    close(law["exact"], [total])
    close(law["normal"], [stats.norm.cdf(9, mean, (square - mean**2) ** 0.5)])
    close(xm.rain_max(stack(), 6, 4, first_date=date)["exact"], [most])
    moments = xm.rain_moments(stack(), 6, date)
    close([moments["total_mean"], moments["total_variance"]], [mean, square - mean**2])


def test_simulation_agrees_with_the_exact_laws(months):
    given = {"n": 90, "first_date": "2024-07-15"}
    paths = xm.rain_simulate(months, paths=8000, **given).body[:, 1:].astype(float)
    total, most = (
        law(months, x=x, **given) for law, x in ((xm.rain_total, 150), (xm.rain_max, 40))
    )
    close((paths.sum(axis=0) <= 150).mean(), total["exact"][0], 0, 0.02)
    close((paths.max(axis=0) <= 40).mean(), most["exact"][0], 0, 0.02)
    close(most["gumbel"], most["exact"], 0, 0.03)
    close(paths.var(), xm.rain_moments(months, **given)["variance"], 0.04)


def test_seasons_that_are_alike_are_one_block():
    alike = [[f"rain ({k})", *samples.RAIN[0][1:]] for k in range(1, 13)]
    alike = [row for top in alike for row in (top, *samples.RAIN[1:])]
    close(xm.rain_max(alike, 800, 300, first_date=45000), xm.rain_max(samples.RAIN, 800, 300))
    seasonal = xm.rain_total(alike, 800, 23000, first_date=45000)
    close(seasonal["exact"], xm.rain_total(samples.RAIN, 800, 23000)["exact"])


def test_centuries_of_seattle(months):
    days = xm.rain_simulate(months, 36524, 10, first_date="2001-01-01").to_pandas()
    dates = pd.DatetimeIndex(days.pop("date"))
    assert (dates == pd.date_range("2001-01-01", "2100-12-31")).all()
    july = days[dates.month == 7].to_numpy()
    close((july > 0).mean(), 0.089, 0, 0.006)
    close(31 * july.mean(), 12, 0, 1.5)
    close(xm.rain_seasons(months)["total"], SEATTLE.groupby(SEATTLE.index.month).sum() / 4, 0.05)


def test_a_move_belongs_to_the_day_that_it_enters(months):
    chosen = SEATTLE[(SEATTLE.index.month == 3) & (SEATTLE.shift() > 0)]
    shape, _, scale = stats.gamma.fit(chosen[chosen > 0], floc=0)
    close(xm.mc_at(months, "Mar")["wet"][1:], [(chosen > 0).mean(), shape, scale], 1e-6)


def test_the_stack_reads_back(months):
    july = months.layers[6]
    assert july.corner == "rain (Jul; few days: shape borrowed)"
    for form in (months, months.cells, months.to_pandas()):
        for name in ("Jul", "july", 7):
            close(xm.rain_total(xm.mc_at(form, name), 9, 5), xm.rain_total(july, 9, 5))
        close(xm.rain_moments(form, 99, 45000), xm.rain_moments(months, 99, "2023-03-15"))


def test_columns_of_months(months):
    dates = SEATTLE.index
    for labels in (dates.month, dates.month_name(), dates.strftime("%m"), dates.strftime("%Y-%m")):
        frame = pd.DataFrame({"date": dates, "month": labels, "mm": SEATTLE.to_numpy()})
        fit = xm.rain_fit(frame[::-1], groups="month")
        close(xm.rain_moments(fit, 200, 45000), xm.rain_moments(months, 200, 45000))


def test_a_desert():
    desert = SEATTLE.where(SEATTLE.index.month == 1, 0.0)
    desert["2013-08-30":"2013-08-31"] = 4.0
    fit = xm.rain_fit(desert, groups="month")
    assert "a move added" in fit.layers[7].corner
    close(xm.rain_total(fit, 31, [0, 1], first_date="2025-05-01").body[:, 1:], 1)
    close(xm.rain_seasons(fit)["total"][7], 2, 0.1)


def test_stations_that_share_their_dates():
    frames = [SEATTLE.rename("mm").reset_index().assign(station=name) for name in ("A", "B")]
    both = pd.concat(frames, ignore_index=True)
    for ids in (None, "station"):
        fit = xm.rain_fit(both, ids, groups="station")
        close(xm.mc_at(fit, "B"), xm.rain_fit(SEATTLE), 1e-9)


def test_a_block_for_each_day():
    model = stack(("cold", "warm"))
    days = xm.mc_at(model, ["cold"] * 5)
    close(xm.rain_max(days.cells, 5, 4)["exact"], xm.rain_max(model[:3], 5, 4)["exact"])
    refused("for 5 days", "RAIN_TOTAL", days.cells, 6, 1)


def test_dates_beside_a_plain_block_keep_its_draws():
    dated = xm.rain_simulate(samples.RAIN, 3, first_date="28 Feb 2024")
    assert dated["date"].tolist() == ["2024-02-28", "2024-02-29", "2024-03-01"]
    close(dated["amount"], xm.rain_simulate(samples.RAIN, 3))


def test_one_window_a_year():
    record = SEATTLE.drop(pd.Timestamp("2013-07-09"))
    julys = xm.rain_windows(record, 31, first_date="2030-07-01")["total"]
    close(julys, [SEATTLE.loc[f"{year}-07"].sum() for year in (2012, 2014, 2015)])
    leap = xm.rain_windows(SEATTLE, 1, first_date="2024-02-29")["total"]
    close(leap, SEATTLE[["2012-02-29", "2013-03-01", "2014-03-01", "2015-03-01"]])


def test_advice():
    refused("needs the date of day 1", "RAIN_SIMULATE", stack(), 5)
    refused("year 9999", "RAIN_SIMULATE", stack(), 2, 1, 0, "9999-12-31")
    refused("not clearly a date", "RAIN_MOMENTS", stack(), 5, "01/07/2025")
    refused("names no months", "RAIN_MOMENTS", stack(("winter", "summer")), 5, 45000)
    refused('no block for "Mar"', "RAIN_MOMENTS", stack(("Jan", "Feb")), 5, 45000)
    refused("repeated or unnamed", "RAIN_MOMENTS", stack(("Jan", "Jan")), 2, 45000)
    refused("write each corner", "RAIN_MOMENTS", samples.RAIN * 12, 5, 45000)
    refused("needs each day's date", "RAIN_FIT", SEATTLE.tolist(), None, None, 0, "month")

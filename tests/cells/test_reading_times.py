"""Times however they are spelled: the calendar's order, or a message."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import body, close, column, data_column, refused, report

import xlmarkov as xm
from xlmarkov import InputError

RNG = np.random.default_rng(0)
STATES = RNG.choice(["dry", "wet"], 800).tolist()


def consecutive(times, shuffle=True):
    """The rows, in order and out of it, give the moves of the states as they were drawn."""
    rows = list(zip(STATES, times))
    clean = body("MC_COUNTS", np.array(STATES[: len(rows)]))
    for order in [rows, rows[::-1]] + [[rows[k] for k in RNG.permutation(len(rows))]] * shuffle:
        states, when = map(column, zip(*order))
        assert body("MC_COUNTS", [["sky"], *states], None, [["when"], *when]) == clean
    return report("MC_READ", np.array(STATES[: len(rows)]), None, column(times))["step"]


@pytest.mark.parametrize("year", [2023, 2024])
@pytest.mark.parametrize(
    "form",
    [
        "%y-%m-%d", "%b %d", "%d.%m", "%d.%m.", "%m/%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y",
        "%d-%b", "%d/%m/%y", "%a %d %B %Y", "%d%b%Y", "%Y%m%d", "%m/%d/%Y %I:%M %p",
    ],
)  # fmt: skip
def test_a_year_of_days(form, year):
    texts = pd.date_range(f"{year}-01-01", f"{year}-12-31").strftime(form).tolist()
    assert consecutive(texts) == "day"
    if texts[0].replace(".", "", 1).isdecimal():  # A sheet makes numbers of these.
        assert consecutive(list(map(float, texts))) == "day"


MONTHS = pd.period_range("2022-08", periods=30, freq="M")


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (MONTHS.strftime("%Y.%m"), "month"),
        (MONTHS.strftime("%Y.%m").astype(float), "month"),
        ([f"{m.year}.{m.month}" for m in MONTHS], "month"),
        (MONTHS.strftime("%b-%y"), "month"),
        ([round(2015 + k / 12, 3) for k in range(30)], pytest.approx(1 / 12, 0.01)),
        ([round(2015 + k / 12, 2) for k in range(30)], pytest.approx(1 / 12, 0.01)),
        ([20211, 20212, 20221], "half-year"),
        ([10 * year + term for year in range(2020, 2024) for term in (1, 2, 3)], "term"),
        ([202251, 202252, 202301, 202302], "week"),
        ([f"FY{year}" for year in range(2018, 2025)], 1),
        ([f"{year}/{(year + 1) % 100:02}" for year in range(1995, 2015)], "year"),
        ([f"Wave {k}" for k in range(1, 13)], 1),
        (["FY23 Q3", "FY23 Q4", "FY24 Q1"], "quarter"),
        (["2023-H2", "2024-H1", "2024-H2"], "half-year"),
        (["21:00", "22:00", "23:00", "00:00", "01:00"], "hour"),
        ([datetime.time(hour) for hour in (22, 23, 0, 1)], "hour"),
        (["Nov", "Dec", "Jan", "Feb"], "month"),
        (pd.date_range("2023-11-01", "2024-01-31").strftime("%d-%b"), "day"),
        (pd.date_range("2024-03-25 09:00", periods=12, tz="Europe/Berlin"), "day"),
        (pd.date_range("2024-03-25 09:00", periods=12, tz="Europe/Berlin").astype(str), "day"),
        (pd.date_range("2024-03-25 09:00", periods=12, tz="Europe/Berlin").tz_convert(None), "day"),
        (pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin"), "hour"),
        (pd.bdate_range("2024-03-25 09:00", periods=12, tz="Europe/Berlin"), "weekday"),
    ],
)
def test_consecutive_times(times, step):
    assert consecutive(list(times)) == step


@pytest.mark.parametrize(
    "times",
    [
        [hour % 24 / 24 for hour in range(21, 28)],
        [f"{hour % 24:02}:00" for hour in range(18, 70)],
        [11, 12, 1, 2, 3],
        ["Thu", "Fri", "Mon", "Tue"],
        pd.date_range("2022-07-01", "2023-06-30").strftime("%b %d").tolist(),
    ],
)
def test_times_that_come_round_again(times):
    assert consecutive(times, shuffle=False)


def test_times_in_several_columns():
    days = pd.date_range("2023-12-20", periods=80)
    clean, order = body("MC_COUNTS", np.array(STATES[:80])), RNG.permutation(80)
    rows = [[days[k].day, days[k].month, days[k].year, STATES[k]] for k in order]
    sheet = [["d", "m", "y", "sky"], *rows]
    for times in ("y,m,d", "d, m, y", [["y", "m", "d"]]):
        assert body("MC_COUNTS", sheet, None, times) == clean
    assert body("MC_COUNTS", [row[3:] for row in sheet], None, [row[:3] for row in sheet]) == clean
    frame = pd.DataFrame(rows, columns=sheet[0])
    close(xm.mc_counts(frame.sky, times=frame[["y", "m", "d"]]), clean)
    for part in (MONTHS.month, MONTHS.strftime("%B")):
        frame = pd.DataFrame({"year": MONTHS.year, "month": part, "sky": STATES[:30]})
        close(xm.mc_counts(frame[::-1], times=["year", "month"]), xm.mc_counts(STATES[:30]))
    refused(
        "do not all make dates",
        "MC_COUNTS",
        column("aba"),
        None,
        [[2023, 2, k] for k in (27, 28, 29)],
    )


def test_the_rows_as_they_stand():
    sheet = [["day", "sky"], ["2024-01-09", "a"], ["2024-01-02", "a"], ["2024-01-05", "b"]]
    assert body("MC_COUNTS", sheet, None, "rows") == [[1, 1], [0, 0]]


def test_two_readings_are_both_named():
    refused(
        "3 terms, or 4 quarters", "MC_COUNTS", column("abab"), None, [20211, 20212, 20213, 20221]
    )
    terms = column(["term", 20211, 20212, 20213, 20221])
    assert report("MC_READ", column("sabab"), None, terms)["moves"] == 3
    refused(
        'running on from 12 to 1.*"rows"',
        "MC_COUNTS",
        STATES[:12],
        None,
        [*range(7, 13), *range(1, 7)],
    )


def test_a_log_of_events_is_no_record_with_gaps():
    log = [
        ["id", "date", "state"], [1, "2024-01-01", "trial"], [1, "2024-02-01", "paid"],
        [1, "2024-12-01", "churned"], [2, "2024-01-01", "paid"], [2, "2024-02-01", "churned"],
    ]  # fmt: skip
    refused('row 4.*each row is a change.*`layout` to "records"', "MC_MLE", log, "id", "date")
    assert report("MC_READ", log, "id", "date", layout="records")["moves_lost"] == 1
    refused("3 of 4 transitions skip steps", "MC_MLE", column("aabba"), None, [1, 2, 5, 9, 12])


def test_irregular_visits_get_no_advice_that_would_bias_them():
    with pytest.raises(InputError, match=r"irregular.*visits.*CTMC_FIT.*MC_SNAPSHOTS") as caught:
        xm.mc_mle(*(data_column("cav_panel.csv", h) for h in ("state", "id", "years")))
    assert not any(word in str(caught.value).lower() for word in ("round", "leave", '"rows"'))


def test_messages_show_dates_and_the_rows_at_fault():
    serials = column(["date", 45292, 45293, 45294, 45293])
    refused('row 5: "2024-01-02" is repeated.*row 3', "MC_MLE", column("sabab"), None, serials)
    months = [datetime.date(2024, month, 17 if month == 5 else 1) for month in range(1, 10)]
    refused('row 5: "2024-05-17" is 46 days after row 4', "MC_MLE", STATES[:9], None, months)
    refused('row 4: "3.5" is', "MC_MLE", STATES[:12], None, [1, 2, 3, 3.5, *range(5, 13)])
    days = pd.Series(list("aba"), pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-02"]))
    refused('"2024-01-02" is repeated', "MC_MLE", days)
    refused(
        'row 1: "soon" is not a time',
        "MC_MLE",
        np.array([1, 2, 1]),
        None,
        ["soon", "2024-01-01", "2024-01-02"],
    )


@pytest.mark.parametrize(
    "times",
    [
        *(MONTHS.strftime(form) for form in ("%m/%y", "%m-%y", "%y-%m")),
        *(MONTHS.strftime(form).astype(float) for form in ("%m.%Y", "%m%Y", "%y%m", "%m.%y")),
        MONTHS.to_timestamp().astype("datetime64[s]").astype(int),
        pd.date_range("2023-12-20", periods=30).strftime("%Y%j").astype(int),
        pd.date_range("2023-12-31", periods=60, freq="h").strftime("%Y%m%d%H").astype(int),
        [100 * year + term for year in range(2019, 2024) for term in (10, 20, 30)],
        [830, 845, 900, 915, 930, 945, 1000],
        ["FY98", "FY99", "FY00", "FY01", "FY02"],
        ["3Q19", "4Q19", "1Q20"],
    ],
)
def test_rarer_spellings(times):
    assert consecutive(list(times))


def test_plain_numbers_stay_plain():
    assert consecutive(list(range(2001, 2013))) == 1
    assert consecutive(list(range(1900, 1960, 5))) == 5

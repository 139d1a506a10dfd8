"""Logs as users save them: ties, stamps, ends and units. Each has a value worked out by hand."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import close, refused

import xlmarkov as xm
from xlmarkov import evaluate, samples

HEAD = ["id", "t", "state"]
PLANS = [
    [1, "2023-01-01", "trial"],
    [1, "2023-01-01", "paid"],
    [1, "2023-01-11", "lost"],
    [2, "2023-02-01", "trial"],
    [2, "2023-02-05", "paid"],
    [3, "2023-02-23", "trial"],
    [3, "2023-02-23", "paid"],
]
DEFAULTS = [[1, "2023-01-01", "A"], [1, "2023-12-15", "D"], [2, "2023-01-01", "A"]]


def fit(rows, observed="changes", head=HEAD, **given):
    return xm.ctmc_fit([head, *rows], *head[:2], observed, **{"end": "last"} | given)


def one_stay(begin, stop, heading="t", **given):
    return fit([[1, begin, "a"], [1, stop, "b"]], head=["id", heading, "state"], **given)


@pytest.mark.parametrize(
    "order",
    [
        range(7),
        range(6, -1, -1),
        [2, 1, 0, 4, 3, 6, 5],
        [2, 1, 0, 3, 4, 5, 6],  # Only the first id runs backwards.
    ],
)
def test_ties_follow_the_files_direction(order):
    found = fit([PLANS[k] for k in order], end="2023-02-25")
    close([found["trial", "paid"], found["paid", "lost"]], [1 / 4, 1 / 32])


def test_the_whole_file_shows_the_direction_if_no_id_does():
    rows = [[2, 5, "b"], [2, 5, "a"], [1, 3, "b"], [1, 3, "a"]]
    assert xm.mc_snapshots([HEAD, *rows], "id", "t", "event")["state"].tolist() == ["b", "b"]


@pytest.mark.parametrize("absorbing", ["dead", None])
def test_a_visit_on_the_day_of_death_does_not_erase_it(absorbing):
    before = [[1, 0, "well"], [1, 1, "ill"], [1, 2, "dead"]]
    after = [
        [2, 0, "well"],
        [2, 1, "well"],
        [2, 2, "ill"],
        [2, 3, "dead"],
        [3, 0, "ill"],
        [3, 2, "ill"],
    ]
    found = fit([*before, [1, 2, "ill"], *after], "deaths", absorbing=absorbing)
    close(found, fit(before + after, "deaths", absorbing=absorbing))
    assert "1 repeated time" in found.corner


def test_a_withdrawal_on_the_day_of_default_does_not_erase_it():
    log = [HEAD, [1, 0, "B"], [1, 2, "D"], [1, 2, "NR"], [2, 0, "B"], [2, 3, "B"]]
    close(xm.ctmc_empirical(log, "id", "t", 0, 3, "D", "NR")["B", "D"], 0.5)
    found = xm.mc_snapshots(log, "id", "t", 3, absorbing="D", censored="NR")
    assert found["state"].tolist() == ["B", "D", "B", "B"]


@pytest.mark.parametrize("serial", [False, True])
@pytest.mark.parametrize(
    "end",
    [
        "2023-12", "Dec 2023", "2023Q4", "2023-H2", "FY23", "2023-W52", 202312, 20231231,
        pd.Period("2023-12"), pd.Period("2023Q4"), np.datetime64("2023-12"),
    ],
)  # fmt: skip
def test_a_period_as_the_end_counts_in_full(end, serial):
    days = [44927.0, 45275.0, 44927.0]
    rows = [[a, day if serial else text, b] for (a, text, b), day in zip(DEFAULTS, days)]
    close(fit(rows, head=["id", "date", "state"], end=end)["A", "D"], 1 / (348 + 364))


@pytest.mark.parametrize(
    "spell",
    [str, lambda m: m, lambda m: int(m.strftime("%Y%m")), lambda m: m.start_time],
)
def test_a_monthly_log_keeps_its_last_month(spell):
    months = [spell(pd.Period(f"2023-{k:02}")) for k in (1, 3, 1, 4)]
    log = pd.DataFrame({"id": [1, 1, 2, 2], "t": months, "state": list("abab")})
    for end in (None, "2023-04", months[-1]):
        found = xm.mc_snapshots(log, "id", "t", "month", end=end)
        assert ("".join(found["state"]), found["time"][-1]) == ("aabbaaab", "2023-04-30")


def test_midnight_is_a_moment_and_a_date_is_a_day():
    rows = [
        [1, "2024-03-01 06:00", "a"],
        [1, "2024-03-01 18:00", "b"],
        [2, "2024-03-01 12:00", "a"],
    ]
    midnight = datetime.datetime(2024, 3, 2)
    for end in ("2024-03-02 00:00", "2024-03-02T00:00:00", midnight, 202403020000, "2024-03-01"):
        close(fit(rows, end=end)["a", "b"], 1)
    for end in ("2024-03-02", midnight.date(), 45353):
        close(fit(rows, end=end)["a", "b"], 1 / 2)
    close(
        evaluate("CTMC_FIT", [HEAD, *rows], "id", "t", "changes", "end=2024-03-02 00:00")[1][2], 1
    )


@pytest.mark.parametrize(
    ("begin", "stop", "minutes"),
    [
        (202301312359, 202302010001, 2),
        ("20230131235950", "20230201000020", 0.5),
        (20230131235950.0, 202302010001.0, 7 / 6),
        (2023013123, 2023020101, 120),
        ("2023-01-31 23:59:00 UTC", "2023-02-01 00:01:00 UTC", 2),
        ("31/01/2023 23:59 GMT", "01/02/2023 00:01 GMT", 2),
        (44957 + 1439 / 1440, 44958 + 1 / 1440, 2),
    ],
)
def test_timestamps(begin, stop, minutes):
    close(one_stay(begin, stop, per="minute", end=stop)["a", "b"], 1 / minutes, 1e-6)
    close(one_stay(begin, stop, per="hours")["a", "b"], 60 / minutes, 1e-6)


def test_a_slip_among_compact_timestamps_is_named():
    times = [202301311530, 202301311630, 202301321530, 202302011530]
    refused("row 3: .* not a date and time", "MC_SNAPSHOTS", list("abab"), "", times, "event")


@pytest.mark.parametrize("order", [range(7), range(6, -1, -1), [1, 0, 2, 3, 4, 6, 5]])
@pytest.mark.parametrize(
    "spell",
    [str, datetime.time.fromisoformat, lambda text: pd.Timedelta(text) / pd.Timedelta("1D")],
)
def test_times_of_day_pass_midnight(spell, order):
    times = ["23:59:27", "00:00:12", *["10:00:00"] * 2, "10:01:00", "11:00:00", "11:00:15"]
    states = ["cart", "exit", "cart", "cart", "exit", "cart", "exit"]
    rows = list(zip([1, 1, 2, 2, 2, 3, 3], map(spell, times), states))
    close(fit([rows[k] for k in order], per="minute"), [[-1.5, 1.5], [0, 0]])


def test_a_nights_log_and_a_doubtful_one():
    night = [[1, "23:00", "a"], [1, "01:00", "b"], [2, "00:30", "a"]]
    close(fit(night, end="02:00", per="hour")["a", "b"], 1 / 3.5)
    rows = [
        [1, "21:00", "a"],
        [1, "06:00", "b"],
        [2, "10:00", "a"],
        [2, "09:00", "b"],
        [2, "11:00", "a"],
    ]
    refused("may or may not pass midnight", "MC_SNAPSHOTS", [HEAD, *rows], "id", "t", "event")


def test_hourly_snapshots():
    times = ["2024-03-01 21:30", "2024-03-01 23:00", "2024-03-02 00:00"]
    found = xm.mc_snapshots(list("abc"), "", times, "hour")
    assert found.cells[1:] == [
        [1, "2024-03-01 22:00:00", "a"],
        [1, "2024-03-01 23:00:00", "b"],
        [1, "2024-03-02 00:00:00", "c"],
    ]
    assert xm.mc_read(found, "id", "time")["step"] == "hour"
    assert len(xm.mc_snapshots(list("abc"), "", times, "minute", end="2024-03-01")["time"]) == 150
    autumn = ["2024-10-27T02:40+02:00", "2024-10-27T02:10+01:00", "2024-10-27T03:00+01:00"]
    found = xm.mc_snapshots(list("abc"), "", autumn, "hour")
    assert ("".join(found["state"]), found["time"][0]) == ("ac", "2024-10-27 03:00:00+02:00")


def test_plain_numbers_are_not_called_days():
    assert one_stay(36000, 36030, per=60).corner.startswith("rates (per 60;")
    assert "per" not in one_stay(36000, 36030).corner
    assert "per day" in one_stay(36000, 36030, "Date").corner
    assert "per second" in one_stay(36000, 36030, "seconds_of_day").corner
    close(one_stay(36000, 36030, "seconds", per="minute")["a", "b"], 2)
    close(one_stay(100110, 100320, "secs")["a", "b"], 1 / 210)
    given = list("ab"), "", [36000, 36030]
    assert xm.mc_snapshots(*given, 30)["time"].tolist() == [36000, 36030]
    refused("could be dates or not", "CTMC_FIT", *given, "changes", end="last", per="minute")
    advice = "units make one day: 1 if they count days"
    refused(advice, "CTMC_FIT", list("ab"), "", [0, 3], "changes", end="last", per="day")


def test_years_as_numbers():
    close(one_stay(2019, 2021, per="year")["a", "b"], 1 / 2)
    close(one_stay(2019, 2021, per="month")["a", "b"], 1 / 24)
    found = xm.mc_snapshots(list("ab"), "", [2019, 2021], "year")
    assert found.cells[1:] == [[1, 2019, "a"], [1, 2020, "a"], [1, 2021, "b"]]


def test_the_empirical_matrix_stays_within_the_log():
    given = "CTMC_EMPIRICAL", samples.RATING_LOG, "id", "date"
    refused("start: no row falls after", *given, "2025-12-31", "2026-12-31")
    refused("end: it is long after", *given, "2021-12-31", "2030-12-31")
    refused("start: it is long before the log begins, at row 2", *given, "2010-12-31", "2022-12-31")
    log = [*samples.RATING_LOG, ["Birch", "2030-12-31", "B"]]
    found = xm.ctmc_empirical(log, "id", "date", "2021-12-31", "2030-12-31")
    close(found, xm.ctmc_empirical(*given[1:], "2021-12-31", "2024-01-31"))


@pytest.mark.parametrize("observed", ["changes", "deaths"])
def test_a_state_that_is_never_seen_is_not_absorbing(observed):
    given = {"head": samples.RATING_LOG[0], "end": "2023-12-31"}
    found = fit(samples.RATING_LOG[1:], observed, states="AA,A,B,D", **given)
    close(found, fit(samples.RATING_LOG[1:], observed, **given))
    assert "never seen, so left out: AA" in found.corner


def test_the_corner_names_each_state_that_is_never_left():
    rows = [row for k in range(3) for row in ([k, 0, "a"], [k, 1, "xyz"[k]])]
    assert fit(rows).corner == "rates (never left: x, y, z)"


def test_censored_labels_that_the_log_lacks():
    rows = [[1, 0, "a"], [1, 1, "b"], [2, 0, "a"], [2, 3, "NR"]]
    close(fit(rows, censored="NR,WR"), [[-0.25, 0.25], [0, 0]])
    given = [HEAD, *rows], "id", "t", "changes"
    refused('"WR" is not one of', "CTMC_FIT", *given, end="last", censored="WR,NA")


def test_allowed_as_a_list():
    moves = [["A", "B"], ["B", "A"], ["B", "D"], ["A", "D"]]
    given = samples.RATING_LOG, "id", "date", "changes"
    table = xm.ctmc_fit(*given, "all", absorbing="D", end="last", show="intervals")
    for allowed in (
        moves,
        [["From", "To"], *moves, [None, None]],
        [["to", "from"], *(move[::-1] for move in moves)],
        pd.DataFrame(moves, columns=["from", "to"]),
    ):
        assert xm.ctmc_fit(*given, allowed, end="last", show="intervals").cells[1] == table.cells[1]
        assert "at zero: A > D" in xm.ctmc_fit(*given, allowed, end="last").corner
    numbered = [[1, 0, 1], [1, 2, 2]]
    for allowed in ([["from", "to"], [1, 2]], [[0, 1], [0, 0]]):
        close(fit(numbered, allowed=allowed)[1, 2], 0.5)


def test_a_series_indexed_by_id_and_date():
    series = pd.DataFrame(DEFAULTS, columns=["id", "date", "state"]).set_index(["id", "date"]).state
    close(xm.ctmc_fit(series, observed="changes", end="2023-12-31")["A", "D"], 1 / 712)
    assert xm.mc_snapshots(series, None, None, "year", end="2023-12")["state"].tolist() == [
        "D",
        "A",
    ]
    refused("need their real times", "MC_SNAPSHOTS", series.tolist(), None, None, "year")


def subscribers(*plans):
    rows = [[0, 0, "paid", plans[0]]]
    for k, (plan, stay) in enumerate([(1, 2), (2, 4), (2, 4)], 1):
        rows += [[k, 0, "paid", plans[plan]], [k, stay, "lost", plans[plan]]]
    return pd.DataFrame(rows, columns=[*HEAD, "plan"])


def by_plan(log):
    return "CTMC_FIT", log, "id", "t", "changes", None, "plan", None, None, 12


def test_the_commonest_category_is_the_reference():
    log = subscribers("academic", "basic", "gold")
    found = xm.ctmc_fit(*by_plan(log)[1:])
    close([found["paid", "lost"], found["at:plan=gold"][0]], [1 / 4, 1], 1e-6)
    close(xm.mc_at(found, {"plan": "basic"})["paid", "lost"], 1 / 2, 1e-6)
    assert xm.ctmc_fit(*by_plan(log[:5])[1:])["at:plan=basic"][0] == 1


def test_a_categorical_of_numbers_is_a_category():
    log = subscribers(1, 2, 3).astype({"plan": "category"})
    beside = log.state, log.id, log.t, "changes", None, log.plan, None, None, 12
    for given in (by_plan(log)[1:], beside):
        close(xm.mc_at(xm.ctmc_fit(*given), {"plan": 2})["paid", "lost"], 1 / 2, 1e-6)


def test_advice_on_covariates_and_typed_blocks():
    refused('"unknown" is not a number. Put a number', *by_plan(subscribers("unknown", 2, 3)))
    refused('"NA" could be a category of "plan"', *by_plan(subscribers("NA", "EU", "US")))
    block = [["rates", "well", "dead"], ["well", None, 0.5]]
    refused('"dead" has no row.* add a row', "CTMC_STAYS", block, "well")
    close(xm.ctmc_stays([*block, ["dead", None, None]], "well")["mean_stay"][0], 2)

"""Snapshots and the Aalen-Johansen matrix, against row-by-row calculations."""

import datetime

import numpy as np
import pandas as pd
import pytest
from helpers import close, data_rows, refused

import xlmarkov as xm
from xlmarkov import evaluate, samples

STATES = ["A", "B", "D"]


def random_log(seed, ids=25):
    """Shuffled, with repeated times, censoring and rows after default."""
    rng = np.random.default_rng(seed)
    count = 5 * ids
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(40, size=count) * 29, "D")
    states = rng.choice([*STATES, "NR"], count, p=[0.4, 0.4, 0.08, 0.12])
    return pd.DataFrame({"id": rng.integers(ids, size=count), "date": days, "state": states})


def state_on(log, member, day):
    rows = log[(log.id == member) & (log.date <= day)]
    withdrawn = (rows.state == "NR") & rows.date.isin(rows.date[rows.state == "D"])
    states = (
        rows[~withdrawn].drop_duplicates("date", keep="last").sort_values("date").state.tolist()
    )
    return "D" if "D" in states else states[-1] if states else None


@pytest.mark.parametrize(
    ("step", "frequency"), [("year", "YE"), ("Quarterly", "QE"), ("month", "ME"), ("week", "W")]
)
def test_snapshots_are_each_ids_last_state(step, frequency):
    log = random_log(len(step), 6 if step == "week" else 15)
    found = evaluate("MC_SNAPSHOTS", log, "id", "date", step, None, None, "D", "NR", STATES)
    expected = [
        [member, str(day.date()), state.replace("NR", "")]
        for member in log.id.unique().tolist()
        for day in pd.date_range(log.date.min(), log.date.max(), freq=frequency)
        if (state := state_on(log, member, day))
    ]
    assert found == [["id", "time", "state"], *expected]
    assert dict(evaluate("MC_READ", found, "id", "time"))["step"] == step.lower().removesuffix("ly")


def test_numbered_steps_and_events():
    times, states = [0.3, 0.1, 0.45, 0.7], ["b", "a", "c", "a"]
    found = xm.mc_snapshots(states, "", times, 0.1, 0.2)
    assert (found["time"].tolist(), "".join(found["state"])) == (
        [0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
        "abbcca",
    )
    found = xm.mc_snapshots(states, [1, 2, 2, 1], times, "event")
    assert found.cells[1:] == [[1, 1, "b"], [1, 2, "a"], [2, 1, "a"], [2, 2, "c"]]
    refused("needs dates", "MC_SNAPSHOTS", states, "", times, "year")
    refused("no period ends", "MC_SNAPSHOTS", states, "", times, 1)


def test_times_of_day_count_in_their_day():
    times = ["2024-03-01 09:00", "2024-03-01 23:59", "2024-03-02 00:00", "2024-03-03 15:00"]
    assert xm.mc_snapshots(list("abca"), "", times, "day")["state"].tolist() == ["b", "c"]
    closed = xm.mc_snapshots(list("abca"), "", times, "day", end="2024-03-03")
    assert closed["state"].tolist() == ["b", "c", "a"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: day,
        lambda day: day.strftime("%d/%m/%Y"),
        lambda day: day.strftime("%m/%d/%y"),
        lambda day: day.strftime("%d %b %Y"),
        lambda day: int(day.strftime("%Y%m%d")),
        lambda day: float((day - datetime.date(1899, 12, 30)).days),
    ],
)
def test_any_spelling_of_the_dates(spell):
    head, *rows = samples.RATING_LOG
    log = [head, *([a, spell(datetime.date.fromisoformat(day)), b] for a, day, b in rows[::-1])]
    log = [["Rating actions", None, None], [None] * 3, *log, [None] * 3]
    end = spell(datetime.date(2024, 1, 25))
    for given in (end, "2024-01-25"):
        found = xm.ctmc_fit(log, "id", "date", "changes", end=given, per="year")
        close(
            found,
            xm.ctmc_fit(samples.RATING_LOG, "id", "date", "changes", end="2024-01-25", per="year"),
        )


def test_doubtful_dates_are_refused():
    dates = ["01/02/2020", "03/07/2020", "05/11/2021"]
    refused("could be day-first or month-first", "MC_SNAPSHOTS", list("aba"), "", dates, "month")
    refused(
        "end: .* not clearly a time",
        "MC_SNAPSHOTS",
        samples.RATING_LOG,
        "id",
        "date",
        "year",
        end=2023,
    )


def test_a_rating_history():
    log = [row[:3] for row in data_rows("rating_history.csv")]
    yearly = xm.mc_snapshots(log, "CustomerId", "Date", "year", end="31-12-2005")
    counts = xm.mc_counts(yearly.cells, "id", "time")
    assert counts.values.sum() == 7775
    ends = ["A+", "BBB+", "BB+", "B+", "CCC+", "D", "NR"]
    assert [counts["BBB+", end] for end in ends] == [55, 1437, 86, 13, 2, 1, 51]
    repeats = len(log) - len({(member, day) for member, day, _ in log})
    assert xm.mc_read(log, "CustomerId", "Date", layout="events")["repeated_times"] == repeats
    assert f"{repeats} rows replaced" in yearly.notes.warning
    refused("MC_SNAPSHOTS", "MC_MLE", samples.RATING_LOG, "id", "date")


@pytest.mark.parametrize("seed", range(3))
def test_aalen_johansen_is_the_product_over_the_days(seed):
    log, product = random_log(seed), np.eye(3)
    start, end = pd.Timestamp("2020-07-22"), pd.Timestamp("2022-06-01")
    for day in sorted({day for day in log.date if start < day <= end}):
        counts = np.zeros((3, 3))
        for member in log.id.unique():
            before, after = (state_on(log, member, at) for at in (day - pd.Timedelta("1h"), day))
            if before in STATES:
                counts[STATES.index(before), STATES.index(before if after == "NR" else after)] += 1
        counts += np.diag(counts.sum(axis=1) == 0)
        product = product @ (counts / counts.sum(axis=1, keepdims=True))
    close(xm.ctmc_empirical(log, "id", "date", start, end, "D", "NR"), product)


def test_with_no_censoring_it_is_the_cohort_matrix():
    log = xm.ctmc_simulate(samples.ILLNESS_RATES, [["well", 0.5], ["ill", 0.5]], 4, 300)
    cohort = xm.mc_mle(
        xm.mc_snapshots(log, "id", "time", 4, end=4), "id", "time", unvisited="absorb"
    )
    found = xm.ctmc_empirical(log, "id", "time", 0, 4)
    starts = pd.Series(log["state"][log["time"] == 0]).value_counts()
    close(*(starts @ each.to_pandas().loc[starts.index] for each in (found, cohort)))


def test_a_state_that_nobody_is_in_has_no_row():
    found = xm.ctmc_empirical(samples.RATING_LOG, "id", "date", "2021-12-31", "2022-12-31")
    assert np.isnan(found["D"]).all()
    close(found["B"], [0.25, 0.75, 0])

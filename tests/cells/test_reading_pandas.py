"""pandas objects mean what their users take them to mean."""

import sys
import types

import numpy as np
import pandas as pd
from helpers import close, labelled, panel, random_matrix, refused

import xlmarkov as xm
from xlmarkov import samples

ROWS, MOVES = panel(np.random.default_rng(0))
FRAME = pd.DataFrame(ROWS, columns=["id", "month", "status"])
FRAME["month"] = pd.period_range("2023-06", periods=14, freq="M")[FRAME.month]
SHUFFLED = FRAME.sample(frac=1, random_state=1)


def test_series_are_matched_by_index():
    d = FRAME.sort_values("month", kind="stable").reset_index(drop=True)
    close(xm.mc_counts(d.sort_values("id", kind="stable").status, ids=d.id), MOVES)
    numbered = d.assign(id=d.id.str[1:].astype(int))
    close(xm.mc_counts(numbered.sort_values("id").status, ids=numbered.id), MOVES)
    close(xm.mc_counts(SHUFFLED.sort_values(["id", "month"]).status, ids=SHUFFLED.id), MOVES)
    close(xm.mc_counts(SHUFFLED.status, FRAME.id, FRAME.month[::-1]), MOVES)
    early = d[d.month < d.month.max()]
    close(xm.mc_counts(early.status, d.id), xm.mc_counts(early.status, early.id))
    refused("index does not match", "MC_COUNTS", d.status, d.id.set_axis(d.index + 1))
    refused("index does not match", "MC_COUNTS", d.status.to_numpy(), d.id, SHUFFLED.month)


def test_an_index_gives_ids_and_times():
    close(xm.mc_counts(SHUFFLED, ids="id", times="month"), MOVES)
    numbered = SHUFFLED.assign(month=SHUFFLED.month.astype(int), id=SHUFFLED.id.str[1:].astype(int))
    for frame in (SHUFFLED, numbered, SHUFFLED.astype({"month": str})):
        for keys in (["id", "month"], ["month", "id"]):
            close(xm.mc_counts(frame.set_index(keys).status), MOVES)
            close(xm.mc_counts(frame.set_index(keys)), MOVES)
        close(xm.mc_counts(frame.set_index("month"), ids="id"), MOVES)
        close(xm.mc_counts(frame.set_index("id"), times="month"), MOVES)
    close(xm.mc_counts(numbered.set_index(["id", "month"]).status.rename_axis([None, None])), MOVES)
    close(xm.mc_counts(FRAME.set_index("id").status), MOVES)
    wide = SHUFFLED.pivot(index="id", columns="month", values="status")
    close(xm.mc_counts(wide.iloc[:, ::-1], layout="rows"), MOVES)
    close(xm.mc_counts(wide.T[::-1], layout="columns"), MOVES)


def test_a_newest_first_series_is_counted_by_date():
    days = pd.Series(list("aabbc"), pd.date_range("2024-01-01", periods=5))
    forward = xm.mc_counts(days.to_numpy())
    for series in (days, days.to_period(), days.tz_localize("UTC"), days.set_axis(days.index.date)):
        close(xm.mc_counts(series[::-1]), forward)
    close(xm.mc_counts(days[::-1], times="rows"), np.transpose(forward))


def test_an_ordered_categorical_orders_the_states():
    kind = pd.CategoricalDtype(["lost", "unseen", "active", "late"], ordered=True)
    frame = SHUFFLED.astype({"status": kind})
    for counts in (
        xm.mc_counts(frame, "id", "month"),
        xm.mc_counts(frame.status, frame.id, frame.month),
    ):
        assert counts.top == ["lost", "active", "late"]
        close(counts, MOVES[np.ix_([2, 0, 1], [2, 0, 1])])


def test_a_frames_labels_are_labels():
    matrix = np.array([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]])
    hits = xm.mc_hit(pd.DataFrame(matrix), 2)
    assert hits["state"].tolist() == [0, 1, 2]
    close(hits["mean_steps"], [4, 2, 0])
    close(xm.mc_hit(pd.DataFrame(matrix)[[2, 0, 1]], 2)["mean_steps"].sum(), 6)
    start = pd.Series([1.0, 0, 0])
    close(
        xm.mc_forecast(pd.DataFrame(matrix).iloc[::-1], start, 1).to_pandas()[[0, 1, 2]].iloc[1],
        matrix[0],
    )
    assert xm.mc_stationary(pd.DataFrame(matrix, columns=list("abc"))).left == list("abc")


def test_series_results_keep_the_index():
    counts = pd.Series([12, 30, 14, 28], pd.date_range("2024-01-01", periods=4))[::-1]
    for formula in (xm.hmm_viterbi, xm.hmm_posterior, xm.hmm_residuals):
        result = formula(counts, samples.REGIMES).to_pandas()
        assert result.index.equals(counts.index)
        expected = np.asarray(formula(counts.to_numpy()[::-1], samples.REGIMES))
        assert result.sort_index().to_numpy().tolist() == expected.tolist()
    rain = pd.Series([0, 0, 3.0, 1.0], counts.index[::-1])[::-1]
    close(xm.mc_counts(xm.rain_states(rain)), [[1, 1], [0, 1]])


def test_several_frames_or_a_cube_are_steps_in_time():
    rng = np.random.default_rng(1)
    cube = np.array([random_matrix(rng, 3) for _ in range(3)])
    expected = (cube[0] @ cube[1] @ cube[2] @ cube[2])[0]
    frames = [pd.DataFrame(matrix, list("abc"), list("abc")) for matrix in cube]
    frames[1] = frames[1].iloc[::-1, [1, 2, 0]]
    cells = [labelled("abc", matrix.tolist()) for matrix in cube]
    for chain, start in (
        (cube, 1),
        (list(cube), 1),
        (cube.tolist(), 1),
        (frames, "a"),
        (cells, "a"),
    ):
        close(xm.mc_forecast(chain, start, 4).cells[-1][1:], expected)
    refused("3 stacked tables", "DIRICHLET_SOLVE", cube)
    refused("MC_AT", "MC_FORECAST", pd.concat(dict(zip("xyz", frames))), "a", 2)


def test_moves_counted_by_pandas():
    pairs = FRAME.assign(next=FRAME.groupby("id").status.shift(-1))
    close(xm.mc_counts(pairs.groupby(["status", "next"]).size()), MOVES)
    close(xm.mc_counts(pairs.value_counts(["status", "next"]).reset_index()), MOVES)
    close(xm.mc_counts(pairs[["status", "next"]].dropna()), MOVES)
    close(xm.mc_counts(pd.crosstab(pairs.status, pairs.next, margins=True)), MOVES)
    shares = pd.crosstab(pairs.status, pairs.next, margins=True, normalize="index")
    close(xm.mc_power(shares, 1), MOVES / MOVES.sum(axis=1, keepdims=True))


def test_messages_name_the_index():
    refused('index 11: "-1" is negative', "RAIN_FIT", pd.Series([0, -1, 3], [10, 11, 12]))


def test_unnamed_indexes():
    joined = pd.concat({"x": pd.Series(list("aab")), "y": pd.Series(list("bba"))})
    for ids in (None, [1, 1, 1, 2, 2, 2]):
        close(xm.mc_counts(joined, ids), [[1, 1], [1, 1]])
    years = pd.Series(list("aabb"), range(1990, 1994))[::-1]
    refused("could be years", "MC_COUNTS", years)
    close(xm.mc_counts(years.rename_axis("year")), [[1, 1], [0, 1]])
    months = pd.Series(list("aaaaaabbbbbb" * 3), pd.date_range("2020", periods=36, freq="MS"))
    grouped = months.groupby([months.index.year, months.index.month]).first()
    close(xm.mc_counts(grouped), [[15, 3], [2, 15]])
    by_parts = pd.MultiIndex.from_tuples(
        [(2024, 1), (2023, 12), (2023, 11)], names=["year", "month"]
    )
    close(xm.mc_counts(pd.Series(list("baa"), by_parts)), [[1, 1], [0, 0]])


def test_formulas_run_while_another_thread_imports_a_library(monkeypatch):
    for name in ("pandas", "joblib"):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    assert xm.hmm_fit(samples.EVENTS, 2, "poisson")["rate"][0] < 15

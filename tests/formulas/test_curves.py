"""The formulas behind the panels' curves, against figures worked out separately."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from helpers import close
from lab_gestures import rainfall, regimes
from scipy import stats

import xlmarkov as xm
from xlmarkov import samples

LEVELS = [["normal", "a", "b", "mean", "sd"], ["a", 0.9, 0.1, 10, 2], ["b", 0.2, 0.8, 50, 2]]


def test_spells_by_id_and_date():
    frame = pd.concat([regimes().assign(id="p"), regimes((3, 9)).assign(id="q")]).drop(
        index=[39, 70]
    )
    expected = []
    for (name, high), run in groupby(frame.itertuples(), lambda row: (row.id, row.sales > 30)):
        days = [row.date for row in run]
        ends = [str(day.date()) for day in (days[0], days[-1])]
        expected.append([name, "ab"[high], *ends, (days[-1] - days[0]).days + 1])
    ordered = frame.sample(frac=1, random_state=0).sort_values("id", kind="stable")
    assert xm.hmm_spells(ordered.reset_index(drop=True), LEVELS, "id", "date").cells[1:] == expected
    assert xm.hmm_spells([10, 10, 50, 50, 10], LEVELS, [1, 1, 1, 2, 2]).cells[1:] == [
        [1, "a", 1, 2, 2], [1, "b", 3, 3, 1], [2, "b", 1, 1, 1], [2, "a", 2, 2, 1],
    ]  # fmt: skip


def test_a_split_series_and_its_histogram():
    x = regimes().sales.to_numpy()
    split = xm.hmm_split(x, LEVELS)
    np.testing.assert_equal(split["b"], np.where(x > 30, x, np.nan))
    bars = xm.hmm_histogram(x, LEVELS)
    assert set(np.diff(bars["value"])) == {2}
    counts, edges = np.histogram(x, [*(bars["value"] - 1), bars["value"][-1] + 1])
    assert counts.sum() == len(x)
    close(bars["observed"], counts / len(x))
    close(bars["a"], np.diff(stats.norm.cdf(edges, 10, 2)) * (x < 30).mean())
    counted = xm.hmm_histogram(samples.EVENTS, samples.REGIMES)
    share = xm.hmm_posterior(samples.EVENTS, samples.REGIMES)["S2"].mean()
    close(counted["S2"], share * stats.poisson.pmf(counted["value"], 26.02))
    close(counted["observed"], np.bincount(np.ravel(samples.EVENTS))[10:] / 24)


def test_stays():
    close(xm.hmm_stays(LEVELS, 9)["b"], stats.geom.pmf(range(1, 10), 0.2))
    timed = [["poisson", "a", "b", "rate", "stay_mean"], ["a", 0, 1, 1, 4], ["b", 1, 0, 5, 2]]
    close(xm.hmm_stays(timed, 9)["a"], stats.poisson.pmf(range(9), 3))
    ending = [["poisson", "a", "b", "rate"], ["a", 0, 1, 1], ["b", 0, 1, 5]]
    close(xm.hmm_stays(ending, 2), [[1, 1, 0], [2, 0, 0]])


@pytest.mark.parametrize(("mean", "survival"), [(2, 0.05), (50, 0.95), (1000, 0.6), (20_000, 0.3)])
def test_contours_lie_at_their_levels_round_the_peak(mean, survival):
    rng, counts = np.random.default_rng(3), [mean]
    for _ in range(150):
        counts.append(rng.binomial(counts[-1], survival) + rng.poisson(mean * (1 - survival)))
    region, fit = xm.immigration_region(counts).to_pandas(), xm.immigration_fit(counts)
    close(region.iloc[0, 1:].tolist(), [fit["survival"], fit["mean"]])
    before, after = np.array(counts[:-1])[:, None], np.array(counts[1:])[:, None]
    stayers = np.arange(max(counts) + 1)
    for level in (50, 95, 99):
        curve = region[region.region == f"{level}% region"]
        assert curve["mean"].min() < fit["mean"] < curve["mean"].max()
        assert curve.survival.min() <= fit["survival"] < curve.survival.max()
        inner = curve[curve.survival.between(1e-9, 0.9999)]
        for _, p, centre in inner.iloc[:: 11 if mean < 5000 else 48].to_numpy():
            chances = stats.binom.pmf(stayers, before, p) * stats.poisson.pmf(
                after - stayers, centre * (1 - p)
            )
            drop = 2 * (fit["loglik"] - np.log(chances.sum(axis=1)).sum())
            assert drop == pytest.approx(stats.chi2.ppf(level / 100, 2), 1e-3)


def test_the_gap_the_generating_function_and_the_record():
    gaps = xm.dirichlet_gap([[0, "?", "?", 3]], 2)
    close(gaps, [[0, 2], [1, 2 - 3 / 4], [2, 2 - (3 / 16 + 3 + 2 * 3 / 4) / 4]])
    assert xm.dirichlet_gap(samples.LATTICE, 1234)["sweep"][[0, -1]].tolist() == [0, 1234]
    curve = xm.branch_pgf([0.25, 0.25, 0.5], vaccinated=0.2)
    close(curve["g(s)"], 0.2 + 0.8 * (0.25 + 0.25 * curve["s"] + 0.5 * curve["s"] ** 2))
    close(
        xm.branch_pgf([0.5, 0, 0.5], 2), [[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 0.625], [0.625] * 2]
    )
    amounts = rainfall().rain.to_numpy()
    weeks = np.where(amounts > 1, amounts, 0)[:364].reshape(-1, 7)
    found = xm.rain_record(
        xm.rain_windows(amounts, 7, threshold=1), [0, 20], "maximum", "more than"
    )
    close(found["record"], [(weeks.max(axis=1) > x).mean() for x in (0, 20)])
    assert xm.rain_record(xm.rain_windows([0.1, 0.2], 2).cells, 0.3)["record"] == [1]
    both = [
        xm.rain_total(samples.RAIN, 20, 500, tail)["exact"] for tail in ("at most", "more than")
    ]
    close(sum(both), [1])
    close(xm.mc_windows(list("aabb"), "a", 2, shares=True)["share"], [0.5, 0, 0.5])

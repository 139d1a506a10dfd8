import itertools

import numpy as np
import pytest
from helpers import (
    case,
    close,
    column,
    data_column,
    joined,
    labelled,
    listing,
    number,
    random_matrix,
    refused,
    report,
)
from hidden_cases import block
from scipy import special, stats

import xlmarkov as xm
from xlmarkov import samples


def rain_model(given):
    means, variances = np.array([given["mean_after_dry_wet"], given["variance_after_dry_wet"]])
    rows = np.column_stack([given["P"], means**2 / variances, variances / means]).tolist()
    return labelled(["dry", "wet", "shape", "scale"], rows, "rain")


def test_wet_days_in_a_week():
    given, expected = case("weekly_wet_days")
    for start, key in ((None, "pmf"), ("dry", "pmf_after_dry"), ("wet", "pmf_after_wet")):
        close(listing("MC_VISITS", samples.WEATHER, "wet", 7, start)["probability"], expected[key])
    arguments = ("MC_TEST_VISITS", samples.WEATHER, "wet", 7, given["observed"], 2)
    found, pooled = report(*arguments, replicates=999), expected["first_two_pooled"]
    close([found[key] for key in pooled], list(pooled.values()))
    assert found["p_simulated"] > found["p_G2"]
    close(listing(*arguments, show="expected")["expected"], expected["expected_counts"])
    week, fortnight = (report("MC_SUM_MOMENTS", given["P"], [0, 1], n=n) for n in (7, 14))
    close([week["total_mean"], week["total_variance"]], [expected["mean"], expected["variance"]])
    correlation = fortnight["total_variance"] / (2 * week["total_variance"]) - 1
    close(correlation, case("weekly_correlation")[1]["correlation_adjacent_blocks"])


def test_snoqualmie_weeks():
    wet, year = (data_column("snoqualmie_january.csv", heading) for heading in ("wet", "year"))
    weeks = np.array(wet[1:], int).reshape(36, 31)[:, :28].reshape(-1, 7).sum(axis=1)
    windows = xm.evaluate("MC_WINDOWS", wet, 1, 7, year)
    assert [row[1] for row in windows[1:]] == np.bincount(weeks).tolist()
    assert xm.mc_test_visits(xm.mc_mle(wet, year), 1, 7, windows, 2)["n"] == 144


def test_sums_equal_enumeration():
    rng = np.random.default_rng(0)
    matrix, scores = random_matrix(rng, 3, 0.2), rng.normal(size=(3, 3))
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    moves = (paths[:, :-1], paths[:, 1:])
    chances = np.asarray(xm.mc_stationary(matrix))[paths[:, 0]] * matrix[moves].prod(axis=1)
    totals = scores[moves].sum(axis=1)
    found = xm.mc_sum_moments(matrix, scores, n=5)
    close(
        [found["total_mean"], found["total_variance"]],
        [chances @ totals, np.cov(totals, aweights=chances, ddof=0)],
    )
    close(
        xm.mc_sum_moments(matrix, scores, n=10**8)["total_variance"] / 1e8,
        found["asymptotic_variance"],
        1e-6,
    )
    close(xm.mc_sum_transform(matrix, np.exp(scores), 5), chances @ np.exp(totals))
    close(
        xm.mc_visits(matrix, [2, 3], 5)["probability"],
        np.bincount((paths[:, 1:] > 0).sum(axis=1), chances),
    )


def test_rain_moments():
    given, expected = case("rain_amount_moments")
    tables = (
        [[0, value] for value in given[key]]
        for key in ("mean_after_dry_wet", "variance_after_dry_wet")
    )
    for found in (
        report("RAIN_MOMENTS", rain_model(given), 20),
        report("MC_SUM_MOMENTS", given["P"], *tables, 20),
    ):
        close(
            [found[key] for key in ("mean", "variance", "asymptotic_variance", "total_variance")],
            [
                expected[key]
                for key in ("mean", "variance", "asymptotic_variance", "variance_of_total_n20")
            ],
        )


def test_total_and_maximum():
    given, expected = case("rain_total_law")
    found = listing("RAIN_TOTAL", rain_model(given), 20, [-1, 0, *given["x"], 1e9])
    close(found["exact"], [0, expected["prob_zero"], *expected["cdf"], 1])
    close(found["normal"][2:-1], expected["normal_cdf"])
    factors = [
        [1, (1 + 0.01 * s) ** -a] for a, s in zip(given["gamma_shape"], given["gamma_scale"])
    ]
    close(number("MC_SUM_TRANSFORM", given["P"], factors, 20), expected["laplace_at_0p01"])
    given, expected = case("rain_maximum_law")
    found = listing("RAIN_MAX", rain_model(given), 20, given["x"])
    close([found["exact"], found["gumbel"]], [expected["cdf"], expected["gumbel_cdf"]])


@pytest.mark.parametrize(("days", "shape"), [(1, 0.05), (3, 400), (30, 900), (365, 0.7), (3650, 2)])
def test_total_of_independent_days_is_a_binomial_mixture(days, shape):
    model = labelled(["dry", "wet", "shape", "scale"], [[0.6, 0.4, shape, 2]] * 2, "rain")
    x, wet = np.geomspace(1e-3, 3, 80) * days * shape, np.arange(1, days + 1)[:, None]
    exact = 0.6**days + (
        stats.binom.pmf(wet, days, 0.4) * special.gammainc(wet * shape, x / 2)
    ).sum(axis=0)
    close(xm.rain_total(model, days, x)["exact"], exact, 0, 2e-11)


def test_a_year_agrees_with_simulation_and_the_fit_recovers_the_model():
    years = np.asarray(xm.rain_simulate(samples.RAIN, 365, 4000))
    assert (
        stats.kstest(
            years.sum(axis=0), lambda x: xm.rain_total(samples.RAIN, 365, x)["exact"]
        ).pvalue
        > 0.01
    )
    assert (
        stats.kstest(years.max(axis=0), lambda x: xm.rain_max(samples.RAIN, 365, x)["exact"]).pvalue
        > 0.01
    )
    close(
        xm.rain_fit(years.T.ravel(), np.arange(years.size) // 365),
        [row[1:] for row in samples.RAIN[1:]],
        0.02,
    )


def test_rain_fit_equals_scipy():
    amounts = [0, 2, 7, 0, 0, 1, None, 9, 3, 0.1, 4, 5]
    fit = xm.rain_fit(amounts, threshold=0.2)
    close([fit["dry", "shape"], 0, fit["dry", "scale"]], stats.gamma.fit([2, 1, 4], floc=0))
    close([fit["wet", "shape"], 0, fit["wet", "scale"]], stats.gamma.fit([7, 3, 5], floc=0))
    refused('row 2: "-1" is negative', "RAIN_FIT", column([1, -1]))
    refused("two different amounts", "RAIN_FIT", column([0, 1, 0]))


def test_kaplan_meier():
    given, expected = case("spell_survival_small")
    data, ids = joined(
        [1, *[0] * length, seen] for length, seen in zip(given["length"], given["end_seen"])
    )
    found = listing("MC_SPELLS", data, 0, ids)
    close(found["longer_than"][:6], expected["prob_longer_than_1_to_6"])
    close(found["se"][:6], expected["greenwood_se"])
    # With no spell cut off, each limit is that of a plain share.
    whole = listing("MC_SPELLS", [1, *([0, 1] * 30), *([0, 0, 1] * 20)], 0)
    plain = stats.binomtest(20, 50).proportion_ci(method="wilson")
    close([whole["lower"][0], whole["upper"][0]], plain)
    assert whole["longer_than"][1] == 0 < whole["upper"][1]


def test_spells_under_models():
    given, expected = case("snoqualmie_hmm")
    data = [1, *[0] * 9, 1]
    hidden = block("bernoulli", given["Gamma"], p=given["wet_prob"])
    close(
        listing("MC_SPELLS", data, 0, model=hidden)["model"],
        expected["dry_spell_at_least_1_to_10"][1:],
    )
    close(
        listing("MC_SPELLS", data, 0, model=[[0.6, 0.4], [0.2, 0.8]])["model"],
        0.6 ** np.arange(1, 10),
    )
    timed = block("bernoulli", [[0, 1], [1, 0]], p=[0.1, 0.8], stay_mean=[5, 3])
    second = xm.mc_mle(
        labelled(
            [0, 1], [[8, 2], [3, 7], [4, 6], [2, 8]], left=["0 > 0", "0 > 1", "1 > 0", "1 > 1"]
        )
    )
    for model, path in (
        (timed, xm.hmm_simulate(timed, 200_000)["value"]),
        (second, xm.mc_simulate(second, 200_000)),
    ):
        found = xm.mc_spells(path, 0, model=model)
        close(found["longer_than"], found["model"], 0, 0.012)

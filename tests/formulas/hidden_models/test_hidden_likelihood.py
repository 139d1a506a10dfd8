import numpy as np
import pandas as pd
import pytest
from helpers import case, close, column, data_column, number, random_matrix, refused
from hidden_cases import block
from scipy import special, stats

from xlmarkov import hmm_loglik, samples


def forward_in_logs(initial, transition, logs):
    with np.errstate(divide="ignore"):
        weights = np.log(initial) + logs[0]
        for row in logs[1:]:
            weights = special.logsumexp(weights[:, None] + np.log(transition), axis=0) + row
    return special.logsumexp(weights)


def test_earthquakes_equal_hmmlearn():
    from hmmlearn.hmm import PoissonHMM

    counts = data_column("earthquakes.csv", "count")
    peer = PoissonHMM(2)
    peer.startprob_, peer.lambdas_ = np.array([1.0, 0]), np.array([[15.42], [26.02]])
    peer.transmat_ = np.array([[0.928, 0.072], [0.119, 0.881]])
    close(
        number("HMM_LOGLIK", counts, samples.REGIMES), peer.score(np.array(counts[1:], int)), 1e-13
    )


def test_outlier_does_not_erase_a_state():
    given, expected = case("hmm-underflow")
    model = block("normal", given["P"], given["start"], mean=given["means"], sd=given["sd"])
    close(number("HMM_LOGLIK", column(given["x"]), model), expected["loglik"], 1e-13)


def test_stationary_start_for_bernoulli_and_categorical():
    given, expected = case("hmm_forward_small")
    wet = np.array(given["wet_prob"])
    close(
        hmm_loglik(given["observations"], block("bernoulli", given["Gamma"], p=wet)),
        expected["loglik"],
    )
    words = ["sky", *(["dry", "WET"][x] for x in given["observations"])]
    model = block("categorical", given["Gamma"], **{"p:wet": wet, "p:dry": 1 - wet})
    close(hmm_loglik(words, model), expected["loglik"])


@pytest.mark.parametrize("seed", range(12))
def test_outliers_gaps_and_forbidden_moves_match_a_log_recursion(seed):
    rng = np.random.default_rng(seed)
    size = 2 + seed % 5
    transition = random_matrix(rng, size, zeros=0.7 * (seed % 3 > 0))
    initial, means = np.eye(size)[0], 10 * rng.normal(size=size)
    x = rng.standard_cauchy(150) * 8
    x[rng.random(150) < 0.1] = np.nan
    logs = np.nan_to_num(stats.norm.logpdf(x[:, None], means))
    expected = sum(forward_in_logs(initial, transition, part) for part in np.split(logs, 3))
    model = block("normal", transition, initial, mean=means, sd=np.ones(size))
    close(hmm_loglik(x, model, np.arange(150) // 50), expected, 1e-12)


def test_long_series_in_blocks_equal_the_sum_of_their_parts():
    x = np.random.default_rng(0).poisson(20, 70_000)
    parts = sum(hmm_loglik(part, samples.REGIMES) for part in np.split(x, 14))
    close(hmm_loglik(x, samples.REGIMES, np.arange(70_000) // 5000), parts, 1e-12)
    independent = block("poisson", [[0.3, 0.7]] * 2, rate=[15, 25])
    expected = np.log(stats.poisson.pmf(x[:, None], [15, 25]) @ [0.3, 0.7]).sum()
    close(hmm_loglik(x, independent), expected, 1e-12)


def test_series_are_matched_by_heading():
    model = block("poisson", [[1]], **{"rate:a": [2], "rate:b": [9]})
    expected = stats.poisson.logpmf([1, 3, 8], [2, 2, 9]).sum()
    close(hmm_loglik(pd.DataFrame({"b": [8, None], "a": [1, 3]}), model), expected)
    close(hmm_loglik([["B", "a"], [8, 1], [None, 3]], model), expected)
    refused('"c" does not match', "HMM_LOGLIK", [["c", "a"], [8, 1]], model)


def test_impossible_data_and_bad_input():
    assert hmm_loglik([0, 1], block("bernoulli", [[1]], p=[0])) == -np.inf
    refused('row 2: "2.5" does not fit a poisson', "HMM_LOGLIK", [1, 2.5], samples.REGIMES)
    refused(
        '"sd" of "S1" must be a number above 0',
        "HMM_LOGLIK",
        [1],
        block("normal", [[1]], mean=[0], sd=[0]),
    )
    refused('"intial" is neither', "HMM_LOGLIK", [1], block("poisson", [[1]], rate=[1], intial=[1]))
    refused("corner cell must name", "HMM_LOGLIK", [1], samples.WEATHER)

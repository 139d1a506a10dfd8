import itertools
import tracemalloc

import numpy as np
import pytest
from helpers import case, close, column, listing, random_matrix, refused, values
from hidden_cases import block, enumerate_paths, path_chance, random_emission, random_stays
from scipy import special, stats

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.cells.models.hidden import read_hidden_model
from xlmarkov.cells.records.series import read_series
from xlmarkov.core.hidden import forward_backward, passes
from xlmarkov.core.hidden.families import FAMILIES


def codes(table):
    return [int(label[1:]) - 1 for label in table]


@pytest.mark.parametrize("stay", [None, "free", "poisson", "negbin"])
@pytest.mark.parametrize("family", FAMILIES)
def test_everything_equals_enumeration(family, stay):
    rng = np.random.default_rng(list(f"{family}{stay}".encode()))
    initial, transition = np.array([0.3, 0.7, 0]), random_matrix(rng, 3, 0.3)
    columns, x, logs = random_emission(family, rng, 3, 6)
    lengths = None
    if stay:
        transition = np.array([[0, 1, 0], [0.4, 0, 0.6], [0.2, 0.8, 0]])
        stay_columns, lengths = random_stays(stay, rng, 3, 7)
        columns |= stay_columns
    model = block(family, transition, initial, **columns)
    loglik, smoothed, joint = enumerate_paths(logs, initial, transition, lengths)
    twice, ids = np.vstack([x, x]), np.repeat([1, 2], 6)
    close(xm.hmm_loglik(twice, model, ids), 2 * loglik, 1e-12)
    close(xm.hmm_posterior(twice, model, ids), np.vstack([smoothed] * 2), 1e-9)
    close(joint[tuple(codes(xm.hmm_viterbi(twice, model, ids))[6:])], max(joint.values()), 1e-13)
    close(
        xm.hmm_posterior(x, model, kind="filtered")["S2"][3],
        enumerate_paths(logs[:4], initial, transition, lengths)[1][3, 1],
    )
    ahead = enumerate_paths(np.vstack([logs[:4], np.zeros((2, 3))]), initial, transition, lengths)[
        1
    ]
    close(np.asarray(xm.hmm_posterior(x, model, kind="predicted"))[4], ahead[4])
    if not np.isnan(x[:4]).all(axis=0).any():
        close(np.asarray(xm.hmm_forecast(x[:4], model, 2))[:, 1:4], ahead[4:])


def test_outlier_does_not_erase_a_state():
    given, expected = case("hmm-underflow")
    model = block("normal", given["P"], given["start"], mean=given["means"], sd=given["sd"])
    close(xm.hmm_posterior(given["x"], model)["S2"][1], expected["p_state_2_at_time_2"], 1e-10, 0)
    assert [code + 1 for code in codes(xm.hmm_viterbi(given["x"], model))] == expected["viterbi"]


def test_small_bernoulli_case():
    given, expected = case("hmm_forward_small")
    model = block("bernoulli", given["Gamma"], p=given["wet_prob"])
    close(xm.hmm_posterior(given["observations"], model)["S2"], expected["smoothed_state_1"])
    assert codes(xm.hmm_viterbi(given["observations"], model)) == expected["viterbi"]


def test_ion_channel():
    given, expected = case("ion_channel_small")
    x, model = (
        given["observations"],
        block("normal", [[0.9, 0.1], [0.1, 0.9]], mean=[0, 1], sd=[0.4, 0.4]),
    )
    assert codes(xm.hmm_threshold(x, model)) == expected["threshold"]
    assert codes(xm.hmm_viterbi(x, model)) == expected["viterbi"]
    close(xm.hmm_loglik(x, model), expected["loglik"])
    close(xm.hmm_posterior(x, model)["S2"], expected["smoothed_open"])


def test_observations_are_not_markov():
    given, expected = case("hmm_not_markov")
    model = block("bernoulli", given["Gamma"], **{"p:1": [0.9, 0.1], "p:2": [0.9, 0.1]})
    for start, key in (([1, 1], "p_11_after_11_11"), ([0, 0], "p_11_after_00_11")):
        history = [start, [1, 1]]
        close(
            np.exp(xm.hmm_loglik([*history, [1, 1]], model) - xm.hmm_loglik(history, model)),
            expected[key],
        )


def test_great_plains_patterns():
    given, expected = case("great_plains_hmm")
    seasons = zip(
        given["leave_prob_state_0_1"],
        given["wet_prob_season_state_site"],
        expected["pattern_probs_000_to_111"],
        expected["stationary"],
    )
    for (a, b), wet, patterns, shares in seasons:
        model = block(
            "bernoulli",
            [[1 - a, a], [b, 1 - b]],
            **dict(zip(["p:A", "p:B", "p:C"], np.transpose(wet))),
        )
        close(listing("HMM_PATTERNS", model)["probability"], patterns)
        close(values("MC_STATIONARY", model), shares)
    given, expected = case("great_plains_chain_row")
    counts = expected["observed_patterns_000_to_111"]
    days = np.repeat([[k >> 2, k >> 1 & 1, k & 1] for k in range(8)], counts, axis=0)
    found = listing("HMM_PATTERNS", model, days)
    assert (found["pattern"][1], found["observed"]) == ("001", counts)
    assert days.sum(axis=0).tolist() == given["observed"][1:4]
    close(sum(found["expected"]), 2160)


def semi_markov(given, kind="semi-markov", **more):
    stays = {
        f"stay:{u + 1}": chances
        for u, chances in enumerate(np.transpose(given["sojourn_pmf_1_to_3"]))
    }
    return block(kind, given["jump_matrix"], given["initial"], **stays, **more)


def test_small_semi_markov_cases():
    given, expected = case("hsmm_small")
    x, model = given["observations"], semi_markov(given, "bernoulli", p=given["prob_of_1"])
    close(xm.hmm_loglik(x, model), expected["loglik"])
    close(xm.hmm_posterior(x, model), expected["smoothed"])
    assert codes(xm.hmm_viterbi(x, model)) == expected["viterbi"]
    given, expected = case("semi_markov_small")
    model, start = semi_markov(given), dict(zip(["S1", "S2", "S3"], given["initial"]))
    close(xm.mc_stationary(model), expected["time_share"])
    close(np.asarray(xm.mc_forecast(model, start, 7))[7, 1:], expected["state_law_at_time_8"])
    path = np.array([f"S{k + 1}" for k in given["path"]])
    close(np.exp(xm.mc_loglik(path, model, initial=start)), expected["path_probability"])
    close(
        path_chance(
            given["path"], given["initial"], given["jump_matrix"], given["sojourn_pmf_1_to_3"]
        ),
        0.02352,
    )
    refused("has stays", "MC_POWER", model, 2)


def test_geometric_stays_are_a_markov_chain_however_long_they_last():
    x = np.random.default_rng(0).normal(np.repeat([0, 1, 0, 40, 0], [30_000, 900, 50, 3, 2000]))
    emission = {"mean": [0, 1], "sd": [1, 1]}
    markov = block("normal", [[0.8, 0.2], [0.5, 0.5]], [0.5, 0.5], **emission)
    timed = block(
        "normal", [[0, 1], [1, 0]], [0.5, 0.5], **emission, stay_mean=[5, 2], stay_size=[1, 1]
    )
    close(xm.hmm_loglik(x, timed), xm.hmm_loglik(x, markov), 1e-12)
    close(xm.hmm_posterior(x, timed), xm.hmm_posterior(x, markov), atol=1e-9)
    assert codes(xm.hmm_viterbi(x, timed)) == codes(xm.hmm_viterbi(x, markov))


def test_a_stay_far_in_the_tail_is_not_capped():
    model = block("bernoulli", [[0, 1], [1, 0]], [1, 0], p=[0, 1], stay_mean=[3, 3])
    unfinished = special.logsumexp(stats.poisson.logpmf(np.arange(699, 900), 2))
    close(
        xm.hmm_loglik([0] * 2000 + [1] * 700, model),
        stats.poisson.logpmf(1999, 2) + unfinished,
        1e-12,
    )


def test_ten_million_observations_need_little_memory():
    x = np.random.default_rng(0).normal(size=10_000_000)
    model = block("normal", np.full((8, 8), 1 / 8), mean=np.arange(8), sd=np.ones(8))
    xm.hmm_loglik(x[:9], model)
    tracemalloc.start()
    xm.hmm_loglik(x, model)
    assert tracemalloc.get_traced_memory()[1] < x.nbytes
    tracemalloc.stop()


def test_forecast_intervals_and_residuals():
    for model, law in [
        (block("poisson", [[1]], rate=[2.5]), stats.poisson(2.5)),
        (block("gamma", [[1]], shape=[0.7], scale=[3]), stats.gamma(0.7, scale=3)),
        (block("normal", [[1]], mean=[-4], sd=[2]), stats.norm(-4, 2)),
        (block("bernoulli", [[1]], p=[0.4]), stats.bernoulli(0.4)),
    ]:
        close(np.asarray(xm.hmm_forecast([1], model, 1))[0, 2:], [law.mean(), *law.interval(0.95)])
        close(xm.hmm_residuals([1], model), [stats.norm.ppf((law.cdf(1) + law.cdf(1 - 1e-12)) / 2)])
    close(
        xm.hmm_residuals([100, None, 0], block("normal", [[1]], mean=[0], sd=[1])), [100, None, 0]
    )
    assert 50 < xm.hmm_residuals([1000], block("poisson", [[1]], rate=[2.5]))[0] < 200
    model = block("gamma", [[0.9, 0.1], [0.2, 0.8]], shape=[2, 9], scale=[1, 1])
    scores = np.asarray(xm.hmm_residuals(xm.hmm_simulate(model, 20_000)["value"], model))
    assert stats.kstest(scores, "norm").pvalue > 0.01
    assert abs(np.corrcoef(scores[1:], scores[:-1])[0, 1]) < 0.02


def test_series_stand_beside_their_rows():
    rows = xm.evaluate(
        "HMM_VITERBI",
        column(["Counts", None, "n", 35, 9, 9]),
        samples.REGIMES,
        None,
        column([None, None, "t", 3, 1, 2]),
    )
    assert rows == column(["", "", "state", "S2", "S1", "S1"])


@pytest.mark.parametrize(
    "name", ["HMM_VITERBI", "HMM_POSTERIOR", "HMM_RESIDUALS", "HMM_SUMMARY", "HMM_CI"]
)
def test_impossible_row_is_named(name):
    model = block("bernoulli", [[0.5, 0.5], [0, 1]], [1, 0], p=[0, 1])
    refused("data, row 4: the model makes this row impossible", name, ["wet", 0, 1, 0, 1], model)


@pytest.mark.parametrize("size", [2, 3, 5, 20, 70])
@pytest.mark.parametrize("zeros", [0, 0.7])
def test_two_threads_and_small_blocks_change_nothing(size, zeros, monkeypatch):
    rng = np.random.default_rng(size)
    transition, x = random_matrix(rng, size, zeros), np.rint(abs(rng.standard_cauchy(2500)) * 20)
    rates = rng.uniform(1, 60, size)
    models = [
        block("normal", transition, np.eye(size)[0], mean=rates, sd=np.ones(size)),
        block("poisson", transition, np.eye(size)[0], rate=rates),
    ]

    def answers():
        for model, ids in itertools.product(models, (None, np.arange(2500) // 700)):
            hidden, naming = read_hidden_model(model)
            with np.errstate(all="ignore"):
                found = passes.expected(
                    hidden, read_series(x, ids, None, naming.family).observations
                )
            yield from (found.loglik, found.weights, found.firsts, found.moves)
            yield from (xm.hmm_posterior(x, model, ids), codes(xm.hmm_viterbi(x, model, ids)))

    plain = list(answers())
    close(plain[3].sum(), 2499)
    for module in (forward_backward, passes):
        monkeypatch.setattr(module, "THREADED_ENTRIES", 0)
    monkeypatch.setattr(forward_backward, "BLOCK_ENTRIES", 0)
    for found, expected in zip(answers(), plain):
        close(found, expected, 1e-9, 1e-6)
    model = block("bernoulli", [[0.5, 0.5], [0, 1]], [1, 0], p=[0, 1])
    refused("row 3: the model makes", "HMM_POSTERIOR", [0, 1, 0, 0, 0, 0, 1, 0], model)

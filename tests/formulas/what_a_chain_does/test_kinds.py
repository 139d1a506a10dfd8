"""Semi-Markov and higher-order models in formulas about chains, against every path."""

import itertools

import numpy as np
import pytest
from helpers import close, column, labelled, refused
from hidden_cases import block, path_chance, random_stays
from scipy import stats

import xlmarkov as xm
from xlmarkov import samples

JUMPS = np.array([[0, 0.7, 0.3], [0.4, 0, 0.6], [0.5, 0.5, 0]])
STATES, STEPS = ["S1", "S2", "S3"], 6
PATHS = np.array([(0, *rest) for rest in itertools.product(range(3), repeat=STEPS)])
REWARDS = [["S1", 2], ["S2", 30], ["S1 > S2", 100], ["S2 > S2", 7]]
ILLNESS = [
    ["semi-markov", "well", "ill", "dead", "stay:1", "stay:2", "stay:3"],
    ["well", 0, 0.8, 0.2, 0.1, 0.3, 0.6],
    ["ill", 0.5, 0, 0.5, 0, 1, 0],
    ["dead", 0, 0, 1, None, None, None],
]


@pytest.fixture(params=["free", "poisson", "negbin"])
def timed(request):
    """A block, and the chance of each of PATHS."""
    columns, lengths = random_stays(request.param, np.random.default_rng(4), 3, STEPS + 2)
    chances = [path_chance(path, [1, 0, 0], JUMPS, lengths) for path in PATHS.tolist()]
    return block("semi-markov", JUMPS, **columns), np.array(chances)


def test_a_cohort_and_its_hitting_times(timed):
    model, chances = timed
    close(
        np.asarray(xm.mc_forecast(model, "S1", STEPS))[:, 1:].T,
        chances @ (np.arange(3)[:, None, None] == PATHS),
    )
    reached = np.maximum.accumulate(PATHS == 2, axis=1)
    close(xm.mc_hit_times(model, "S1", "S3", STEPS)["cumulative"], chances @ reached)
    now, then = PATHS[:, :-1], PATHS[:, 1:]
    earned = np.array([2, 30, 0])[now] + (then == 1) * np.array([100, 7, 0])[now]
    found = xm.mc_cohort(model, "S1", STEPS, REWARDS, 0.1, "start")["reward"][:-1]
    close(found, chances @ earned / 1.1 ** np.arange(STEPS))
    visits = np.bincount((then == 1).sum(axis=1), chances)
    close(xm.mc_visits(model, "S2", STEPS, "S1")["probability"], visits)
    close(xm.mc_sum_transform(model, [["S2", 0.5]], STEPS, "S1"), visits @ 0.5 ** np.arange(7))


def test_limits_agree_with_long_horizons(timed):
    model = timed[0]
    total = xm.mc_cohort(model, "S1", 600, REWARDS, 0.1, "start")["reward"][-1]
    close(xm.mc_value(model, REWARDS, 0.1)["S1"], total)
    times = xm.mc_hit_times(model, "S1", "S3", 2000)
    close(xm.mc_hit(model, "S3")["mean_steps"][0], times["step"] @ times["probability"])
    close(xm.mc_passage(model)["S1", "S3"], times["step"] @ times["probability"])
    close(np.asarray(xm.mc_forecast(model, "S1", 2000))[-1, 1:], xm.mc_stationary(model))
    close(xm.mc_sum_moments(model, [["S2", 1]])["mean"], xm.mc_stationary(model)["S2"])


def test_each_step_of_a_path(timed):
    model, chances = timed
    path = [0, 0, 1, 1, 2, 0, 0]
    so_far = [chances[(PATHS[:, : t + 1] == path[: t + 1]).all(axis=1)].sum() for t in range(7)]
    data = column(STATES[state] for state in path)
    with np.errstate(divide="ignore"):
        close(xm.mc_density(data, model, "S1"), np.log(so_far) + np.log(3) * np.arange(1, 8))
    if so_far[3]:
        close(xm.mc_predict(model, data[:4])["S3"], so_far[4] / so_far[3])
        close(np.asarray(xm.mc_innovations(data, model))[4, 2], 1 - so_far[4] / so_far[3])


def test_an_absorbing_state_needs_no_stays():
    """Visits to well are 1 / (1 - 0.8 * 0.5), of 2.5 steps each; 0.8 of them lead to 2 ill."""
    close(xm.mc_fundamental(ILLNESS)["well"], np.array([2.5, 1.6]) / 0.6)
    close(xm.mc_value(ILLNESS, [["well", 1], ["ill", 1]], 0), [4.1 / 0.6, 2 + 2.05 / 0.6, 0])
    close(xm.mc_loglik(["well", "well", "dead", "dead", "dead"], ILLNESS), np.log(0.3 * 0.2))
    assert xm.mc_loglik(["well", "dead", "well"], ILLNESS) == -np.inf
    assert list(xm.mc_simulate(ILLNESS, 300, "well"))[-1] == "dead"
    tunnels = xm.mc_lift(ILLNESS)
    assert tunnels.left[2:] == ["well (step 3)", "ill (step 1)", "ill (step 2)", "dead"]
    close(tunnels["well (step 2)", "dead"], 0.3 / 0.9 * 0.2)
    close(
        xm.mc_forecast(tunnels.cells, "well (step 1)", 9)["dead"],
        xm.mc_forecast(ILLNESS, "well", 9)["dead"],
    )
    refused("Wrap it in MC_LIFT", "MC_POWER", ILLNESS, 2)


def test_geometric_stays_are_the_markov_chain():
    means = np.array([2.0, 400, 5])
    model = block("semi-markov", JUMPS, stay_mean=means, stay_size=np.ones(3))
    plain = labelled(STATES, (np.diag(1 - 1 / means) + JUMPS / means[:, None]).tolist())
    close(xm.mc_lift(model), np.array(plain)[1:, 1:].astype(float))
    for one in (
        lambda m: xm.mc_cohort(m, [["S1", 9]], 50, REWARDS, 0.03, inflow=[["S2", 2]])["reward"],
        lambda m: xm.mc_value(m, REWARDS, 1e-9),
        lambda m: xm.mc_harmonic(m, [["S2", 1], ["S3", 0]]),
    ):
        close(one(model), one(plain))


def test_a_longer_memory():
    def chance(path):
        matrix, full = np.array([[0.7, 0.3], [0.2, 0.8]]), (0, 1, *path)
        return np.prod(
            [0.8 * matrix[b, c] + 0.2 * matrix[a, c] for a, b, c in zip(full, full[1:], path)]
        )

    paths = np.array(list(itertools.product((0, 1), repeat=5)))
    chances, start = np.array(list(map(chance, paths))), "dry > wet"
    close(xm.mc_forecast(samples.MTD, start, 5)["wet"][1:], chances @ paths)
    close(
        xm.mc_visits(samples.MTD, "wet", 5, start)["probability"],
        np.bincount(paths.sum(1), chances),
    )
    dried = chances @ np.maximum.accumulate(1 - paths, axis=1)
    close(xm.mc_hit_times(samples.MTD, start, "dry", 5)["cumulative"][1:], dried)
    onsets = chances @ (np.diff(paths, prepend=1) == 1)
    close(xm.mc_cohort(samples.MTD, start, 5, [["dry > wet", 1]])["reward"][:-1], onsets)
    second = xm.mc_mle(samples.STOCKS)
    close(xm.mc_stationary(second), np.asarray(xm.mc_forecast(second, "low > low", 300))[-1, 1:])
    refused("dry > dry.*starts from a history", "MC_FORECAST", samples.MTD, "dry", 5)
    rewards = [["dry > wet", 100], ["wet", 3]]
    total = xm.mc_cohort(samples.MTD, start, 400, rewards, 0.1, "start")["reward"][-1]
    close(xm.mc_value(samples.MTD, rewards, 0.1)[start], total)
    times = xm.mc_hit_times(samples.MTD, start, "dry", 400)
    close(xm.mc_hit(samples.MTD, "dry")["mean_steps"][1], times["step"] @ times["probability"])


@pytest.mark.parametrize("stay", ["poisson", "negbin", 3])
def test_a_fit_finds_the_absorbing_state(stay):
    paths = np.asarray(xm.mc_simulate(ILLNESS, 40, "well", 1500))
    fit = xm.smc_fit(paths, stay, layout="columns")
    close([fit["dead", "dead"], fit["well", "dead"]], [1, 0.2], 0.1)
    close(xm.mc_hit(fit.cells, "dead")["mean_steps"].max(), 4.1 / 0.6, 0.06)
    close(xm.hmm_stays(fit, 3)["dead"], 0)


def test_a_short_window_of_long_stays():
    model = block("semi-markov", [[0, 1], [1, 0]], stay_mean=[300, 20], stay_size=[2, 1])
    close(xm.mc_visits(model, "S2", 7, "S1")["probability"][0], stats.nbinom(2, 2 / 301).sf(6))

"""One seed gives different models independent luck, and the same model the same."""

import numpy as np
import pytest
from helpers import close
from scipy import integrate, stats

import xlmarkov as xm
from xlmarkov import evaluate, samples
from xlmarkov.formulas import CATALOGUE

RANDOM = ["MC_DRAW", "MC_SIMULATE", "HMM_SIMULATE", "RAIN_SIMULATE", "BRANCH_SIMULATE"]


def test_two_arms_drawn_with_one_seed():
    arms = [[80, 20], [30, 70]], [[85, 15], [35, 65]]
    one, other = ([xm.mc_draw(arm, seed)[0, 0] for seed in range(1000)] for arm in arms)
    wins = integrate.quad(lambda x: stats.beta.pdf(x, 85, 15) * stats.beta.cdf(x, 80, 20), 0, 1)[0]
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.1
    close(np.mean(np.greater(other, one)), wins, 0, 0.04)


def test_twelve_months_of_rain_with_the_default_seed():
    months = [[samples.RAIN[0], [*samples.RAIN[1][:4], 25 + k], samples.RAIN[2]] for k in range(12)]
    years = sum(np.asarray(xm.rain_simulate(month, 30, 2000)).sum(axis=0) for month in months)
    variance = sum(xm.rain_moments(month, 30)["total_variance"] for month in months)
    close(years.std(), variance**0.5, 0.06)


@pytest.mark.parametrize(
    "simulate",
    [
        lambda x: xm.mc_simulate([[0.5 + x, 0.5 - x], [0.5, 0.5]], 3000),
        lambda x: xm.mc_simulate([[0.5, 0.5]] * 2, 3000, 1 + (x > 0)),
        lambda x: xm.hmm_simulate([["normal", "s", "mean", "sd"], ["s", 1, x, 1]], 3000)["value"],
        lambda x: np.asarray(xm.branch_simulate(f"poisson({2 + x})", 1, paths=3000))[1],
        lambda x: np.asarray(xm.dirichlet_walk([[0] * 3000, [None] * 3000, [1 + x] * 3000], 1))[1],
    ],
)
def test_models_that_differ_a_little_are_independent(simulate):
    assert abs(np.corrcoef(np.ravel(simulate(0)), np.ravel(simulate(0.001)))[0, 1]) < 0.08


@pytest.mark.parametrize(
    ("name", "given"),
    [
        *((name, CATALOGUE[name].example) for name in RANDOM),
        ("MC_SIMULATE", {"matrix": [[0.1, 0.4, 0.25, 0.25]] * 4, "n": 200}),
        ("MC_SIMULATE", {"matrix": samples.MTD, "n": 200}),
        ("HMM_SIMULATE", {"model": [["poisson", "s", "rate"], ["s", 1, 10.0]], "n": 200}),
        ("BRANCH_SIMULATE", {"offspring": [[0.25], [0.25], [0.5]], "generations": 9, "paths": 9}),
    ],
)
def test_noise_in_the_last_digits_changes_nothing(name, given):
    rng, first = np.random.default_rng(0), next(iter(given))
    for size in (1e-16, 1e-15, 1e-13) if isinstance(given[first], list) else [0]:
        noisy = (
            given[first]
            if not size
            else [
                [c * (1 + size * rng.normal()) if type(c) in (int, float) else c for c in row]
                for row in given[first]
            ]
        )
        assert evaluate(name, **given | {first: noisy}) == evaluate(name, **given)


def test_a_seed_gives_the_same_path_on_every_machine():
    """Pinned from a run: what matters is that it never changes."""
    assert (
        "".join(state[0] for state in xm.mc_simulate(samples.WEATHER, 24, seed=5))
        == "dwwddwwwwwwwwwwwdddddddw"
    )

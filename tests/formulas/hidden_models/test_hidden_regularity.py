import numpy as np
import pytest
from helpers import close, refused
from scipy import stats

import xlmarkov as xm
from xlmarkov.core.hidden.families.gamma import Gamma, _shape_for
from xlmarkov.core.hidden.families.mvnormal import MultivariateNormal
from xlmarkov.samples.datasets import seattle_rain


def returns(seed, steps=750):
    rng, volatile = np.random.default_rng(seed), [False]
    for uniform in rng.random(steps - 1):
        volatile.append(uniform < (0.96 if volatile[-1] else 0.02))
    return rng.normal(0, np.where(volatile, 2, 0.7))


def runs(*levels):
    means = np.array(levels)[np.arange(240) // 10 % len(levels)]
    return means * np.random.default_rng(0).normal(1, 0.05, 240)


@pytest.mark.parametrize(
    ("name", "size", "levels"),
    [
        ("HMM_FIT", 2, (0, 100)),
        ("HMM_SELECT", 3, (0, 100)),
        ("HMM_FIT", 3, (0, 50, 100)),
        ("HMM_SELECT", 3, (0, 50, 100)),
    ],
)
def test_a_regime_of_one_value_is_named(name, size, levels):
    message = f"data: 0 occurs {240 // len(levels)} times"
    refused(message, name, runs(*levels).tolist(), size, "normal")


def test_the_repeated_value_is_named_in_every_family():
    x = runs(0, 100)
    refused("data: 7 occurs 120 times", "HMM_SELECT", (x + 7).tolist(), 2, "gamma")
    pairs = np.column_stack([returns(0, 240), x]).tolist()
    refused("data: 0 occurs 120 times in series 2", "HMM_SELECT", pairs, 2, "mvnormal")


def test_the_remedies_for_a_repeated_value_work():
    x = runs(0, 100)
    assert xm.hmm_select(np.where(x > 0, "on", "off"), 2, "categorical")["best"][1]
    close(xm.hmm_fit(np.where(x > 0, x, np.nan), 1, "normal")["mean"], [x[x > 0].mean()])
    rain = np.array([mm for _, mm in seattle_rain()])
    refused("data: 0 occurs 838 times", "HMM_SELECT", rain.tolist(), 3, "normal")
    assert xm.hmm_select(np.digitize(rain, [0.01, 5]), 2, "categorical")["best"][1]
    assert xm.hmm_select(np.where(rain > 0, rain, np.nan), 2, "gamma")["best"][1]


def test_one_state_does_not_win_because_of_an_outlier():
    x = np.random.default_rng(0).normal(size=100)
    assert xm.hmm_select(x, 2, "normal")["best"][0]
    refused("data: every fit of 2 states collapsed", "HMM_SELECT", [*x.tolist(), 50], 2, "normal")


def test_rounding_is_no_reason_to_refuse():
    assert xm.hmm_select(returns(0).round(), 3, "normal")["best"].tolist() == [False, True, False]


@pytest.mark.parametrize("seed", range(6))
def test_a_spare_state_is_not_a_spike(seed):
    x = returns(seed)
    fit = xm.hmm_fit(x, 3, "normal")
    assert fit["sd"].min() > 0.15
    assert xm.hmm_loglik(x, fit) > xm.hmm_loglik(x, xm.hmm_fit(x, 2, "normal"))


@pytest.mark.parametrize(
    ("places", "mean", "sd"),
    [(np.arange(40, 750, 90), 9, 0.2), (np.arange(300, 320), 0, 0.03)],
    ids=["apart", "persistent"],
)
def test_a_real_rare_regime_is_kept(places, mean, sd):
    x = returns(0)
    x[places] = np.random.default_rng(0).normal(mean, sd, len(places))
    fit = xm.hmm_fit(x, 3, "normal")
    rare = np.argmin(fit["sd"])
    close([fit["mean"][rare], fit["sd"][rare]], [x[places].mean(), x[places].std()], 0.1, 0.01)


def test_blurring_adds_variance_and_keeps_the_mean():
    shape, scale = Gamma(np.array([[4.0, 2.0]])).blurred(np.array([3.0])).values[0]
    close(stats.gamma.stats(shape, scale=scale), [8, 25])
    joint = MultivariateNormal(np.array([[1, 2, 3, 4, 0.5]])).blurred(np.array([4.0, 3.0]))
    close(joint.values, [[1, 2, 5, 5, 6 / 25]])


def test_the_gamma_shape_of_a_collapsing_state():
    gaps = np.logspace(-15, -5, 500)
    close(_shape_for(gaps), 0.5 / gaps, 1e-4)

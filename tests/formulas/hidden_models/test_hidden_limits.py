import numpy as np
import pytest
from helpers import close, refused
from hidden_cases import block
from scipy import stats

import xlmarkov as xm
from xlmarkov.core.hidden import predictions
from xlmarkov.core.hidden.families import mvnormal
from xlmarkov.core.hidden.families.normal import Normal
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations


def limits(table):
    frame = table.to_pandas().set_index(["state", "parameter"])
    return frame[["lower", "upper"]].astype(float)


def roots(peak, logliks):
    return np.sqrt(2 * (peak - np.array(logliks)))


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e6, 1e-3)])
def test_one_state_limits_are_those_of_the_profile(offset, scale):
    x = offset + scale * np.random.default_rng(0).normal(size=12)
    found = limits(xm.hmm_ci(x, xm.hmm_fit(x, 1, "normal")))
    logliks = [
        *(
            stats.norm.logpdf(x, m, np.hypot(x.std(), x.mean() - m))
            for m in found.loc["S1", "mean"]
        ),
        *(stats.norm.logpdf(x, x.mean(), sd) for sd in found.loc["S1", "sd"]),
    ]
    peak = stats.norm.logpdf(x, x.mean(), x.std()).sum()
    close(roots(peak, np.sum(logliks, axis=1)), stats.t.ppf(0.975, 6), 0.03)


def test_entries_on_the_boundary_have_limits():
    x = np.tile([0] * 4 + [40], 30)  # The high state never lasts, and the low one has only zeros.
    found = limits(xm.hmm_ci(x, xm.hmm_fit(x, 2, "poisson")))
    (no_rate, rate), (no_stay, stay) = found.loc["S1", "rate"], found.loc["S2", "S2"]
    assert no_rate == no_stay == 0
    close(roots(0, [-120 * rate, 29 * np.log1p(-stay)]), stats.t.ppf(0.975, [60, 15]), 0.03)
    close(found.loc["S2", "S1"], [1 - stay, 1])


def test_held_entries_have_no_limits_and_leave_less_room():
    rng = np.random.default_rng(0)
    x = rng.choice(["x", "y", "z"], 40)
    guess = block("categorical", [[1]], [1], **{"p:x": [0.5], "p:y": [0.25], "p:z": [0.25]})
    marks = [[None, None, "x", None, None]]
    fit = xm.hmm_fit(x, 1, "categorical", guess=guess, fixed=marks)
    found = limits(xm.hmm_ci(x, fit, fixed=marks))
    assert found.loc["S1", "p:x"].isna().all()
    close(found.loc["S1", "p:y"], 0.5 - found.loc["S1", "p:z"].to_numpy()[::-1])
    seen, chances = [(x == "y").sum(), (x != "x").sum()], 2 * found.loc["S1", "p:y"].to_numpy()
    peak = stats.binom.logpmf(*seen, seen[0] / seen[1])
    close(roots(peak, stats.binom.logpmf(*seen, chances)), stats.t.ppf(0.975, 20), 0.03)


@pytest.mark.parametrize("stay", ["poisson", "negbin", 6])
def test_stays_have_limits(stay):
    rng = np.random.default_rng(0)
    x = rng.normal(6 * np.repeat(np.arange(60) % 2, rng.integers(1, 7, 60)))
    found = xm.hmm_ci(x, xm.hsmm_fit(x, 2, "normal", stay, restarts=1)).to_pandas()
    stays = found[found.parameter.str.startswith("stay")]
    assert ((stays.lower <= stays.estimate) & (stays.estimate <= stays.upper)).all()
    means = stays[~stays.parameter.str.endswith("size")]
    assert (means.upper - means.lower).between(0.05, 2.2).all()


def test_limits_need_a_fit_whose_states_the_data_support():
    x = np.random.default_rng(0).poisson(4, 100)
    refused("not at a clear maximum", "HMM_CI", x.tolist(), block("poisson", [[1]], rate=[5]))
    x[40:60] += 1
    fit = xm.hmm_fit(x, 2, "poisson")
    refused("model: 1 state.s. explain these data almost as well", "HMM_CI", x.tolist(), fit.cells)


def test_a_fitted_forecast_has_students_limits_and_a_given_one_does_not():
    x = np.random.default_rng(0).normal(size=10)
    data, certain = Observations(x[None], np.array([0, 10])), np.ones((1, 1))

    def lower(mean, sd):
        law = Normal(np.array([[mean, sd]]))
        tails = predictions.tail_chances(
            HiddenModel.of(certain[0], certain, (law,)), data, certain, 0.95
        )
        return predictions.quantiles(law, certain, tails)

    reach = stats.t.ppf(0.975, 9) * x.std(ddof=1) * np.sqrt(1.1)
    close(lower(x.mean(), x.std()), [x.mean() - reach])
    close(lower(3, 1), [3 + stats.norm.ppf(0.025)])


@pytest.mark.parametrize("entry", range(9))
def test_one_held_entry_of_a_joint_law_in_closed_form(entry):
    row = np.array([0.5, -0.3, 0.2, 1.2, 1.6, 0.9, 0.2, -0.1, 0.3])
    mean, scatter = np.zeros(3), np.array([[1, 0.6, 0.2], [0.6, 2, -0.3], [0.2, -0.3, 1]])
    searched = mvnormal._best_around(row, np.arange(9) == entry, mean, scatter)
    close(mvnormal._best_around_one(row, entry, mean, scatter), searched, 0, 1e-5)

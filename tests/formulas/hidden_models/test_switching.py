"""Switching regressions, against published fits and a sum over every path."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import close, data_path, labelled, random_matrix, refused
from scipy import optimize, special, stats

import xlmarkov as xm
from xlmarkov import evaluate

EFFECTS = ["at:z", "effect:z:S1", "effect:z:S2"]
HAMILTON = {"lags": 4, "switching": "level", "form": "mean"}


def frame(name):
    return pd.read_csv(data_path(f"{name}.csv"))


def loglik(*args, **kwargs):
    return xm.hmm_regress(*args, **kwargs, show="summary")["loglik"]


def stationary(matrix):
    return np.linalg.matrix_power(matrix, 2**14)[0]


def test_hamilton():
    growth = frame("hamilton_gnp").growth
    fit = xm.hmm_regress(growth, 2, **HAMILTON)
    close(fit["mean"], [-0.3588, 1.1635], atol=1e-4)
    close([fit["S1"][0], fit["S2"][1], fit["sd"][0] ** 2], [0.7547, 0.9041, 0.5914], atol=1e-4)
    close([loglik(growth, 2, **HAMILTON), xm.hmm_loglik(growth, fit)], -181.26339, atol=1e-5)
    assert xm.hmm_summary(growth, fit)["parameters"] == 9


def test_federal_funds():
    rate = frame("fedfunds").fedfunds
    close(loglik(rate, 2, switching="level"), -508.63592, atol=1e-5)
    close(xm.hmm_regress(rate, 2, switching="level")["intercept"], [3.7088, 9.5568], atol=1e-4)
    form = {"lags": 1, "switching": "level, lags"}
    close(loglik(rate, 2, **form), -264.71069, atol=1e-5)
    table = xm.hmm_regress(rate, 2, **form, show="intervals").to_pandas()
    lags = table[table.parameter == "lag:1"]
    close(lags[["estimate", "se"]], [[1.0612, 0.0185], [0.7631, 0.0337]], atol=1e-4)
    again = xm.hmm_ci(rate, xm.hmm_regress(rate, 2, **form)).to_pandas()
    close(again[["se", "lower", "upper"]], table[["se", "lower", "upper"]], 1e-5)


def filardo_filter(point, y, z, start):
    """A plain filter. The first state is stationary under the covariate value `start`."""
    odds, effects, means, sd, lags = point[:2], point[2:4], point[4:6], point[6], point[7:]

    def matrix(value):
        first = special.expit(odds + effects * value)
        return np.column_stack([first, 1 - first])

    joint, total = stationary(matrix(start)), 0.0
    centres = means[np.array(list(itertools.product([0, 1], repeat=5)))]
    for t in range(len(y)):
        if t >= 4:
            misses = (y[t - 4 : t + 1] - centres) @ np.r_[-lags[::-1], 1]
            joint = joint * np.exp(-((misses / sd) ** 2) / 2).reshape(joint.shape)
            total += np.log(joint.sum() / sd / np.sqrt(2 * np.pi))
            joint = joint.sum(axis=0) / joint.sum()
        joint = joint[..., None] * matrix(z[t])
    return total


def test_filardo():
    """The published figure starts from the covariate of row 1, which the data leave out."""
    whole = frame("filardo")
    y, z = whole.iloc[1:].to_numpy().T
    published = [4.35941747, -1.6493936, 1.7702123, 0.9945672, 0.517298, -0.865888, 0.695956]
    published = np.array([*published, 0.189474, 0.079344, 0.110944, 0.122251])
    close(filardo_filter(published, y, z, whole.dmdlleading[0]), -586.5718, atol=1e-4)
    form = HAMILTON | {"covariates": whole[["dmdlleading"]][1:]}
    fit = xm.hmm_regress(whole.dlip[1:], 2, **form)
    start = fit["at:dmdlleading"][0]
    best = optimize.minimize(lambda at: -filardo_filter(at, y, z, start), published, tol=0.01)
    close(loglik(whole.dlip[1:], 2, **form), -best.fun, atol=1e-4)
    close(-best.fun, -586.5718, atol=0.5)
    close(fit["mean"], [-0.866, 0.517], atol=0.02)


def tiny(seed, form, steps=6):
    """A typed block with its data, and each path's chance and conditional means."""
    rng = np.random.default_rng(seed)
    matrix, (level, slope, effect) = random_matrix(rng, 2), rng.normal(size=(3, 2))
    lags, sd, (y, x, z) = (
        rng.uniform(-0.5, 0.5, (2, 2)),
        rng.uniform(0.5, 2, 2),
        rng.normal(size=(3, steps)),
    )
    headings = ["S1", "S2", form, "lag:1", "lag:2", "slope:x", "sd", *EFFECTS]
    effects = np.array([[0, effect[0]], [effect[1], 0]])
    rows = np.column_stack([matrix, level, lags, slope, sd, [0, 0], effects]).tolist()
    paths = np.array(list(itertools.product([0, 1], repeat=steps)))
    stack = special.softmax(np.log(matrix) + z[:, None, None] * effects, axis=2)
    chances = stack[np.arange(steps - 1), paths[:, :-1], paths[:, 1:]].prod(axis=1)
    own = level[paths] + slope[paths] * x
    gaps = y - own * (form == "mean")
    means = own + sum(lags[paths, k] * np.roll(gaps, k + 1, axis=1) for k in range(2))
    model = labelled(headings, rows, "regression", ["S1", "S2"])
    table = pd.DataFrame({"z": z, "x": x})
    return model, y, table, paths, stationary(matrix)[paths[:, 0]] * chances, means, sd[paths]


@pytest.mark.parametrize("form", ["intercept", "mean"])
@pytest.mark.parametrize("seed", range(4))
def test_everything_equals_enumeration(seed, form):
    model, y, table, paths, chances, means, sds = tiny(seed, form)
    densities = stats.norm.pdf(y, means, sds)
    joint, before = (chances * densities[:, 2:end].prod(axis=1) for end in (None, -1))
    close(xm.hmm_loglik(y, model, covariates=table), np.log(joint.sum()))
    close(xm.hmm_posterior(y, model, covariates=table)["S2"], joint @ paths / joint.sum())
    decoded = np.asarray(xm.hmm_viterbi(y, model, covariates=table)).ravel() == "S2"
    assert decoded.tolist() == paths[joint.argmax()].tolist()

    def below(value):
        return before @ stats.norm.cdf(value, means[:, -1], sds[:, -1]) / before.sum()

    residuals = np.asarray(xm.hmm_residuals(y, model, covariates=table)).ravel()
    close(residuals[-1], stats.norm.ppf(below(y[-1])))
    ahead = xm.hmm_forecast(y[:-1], model, 1, covariates=table)
    close(ahead["mean"], [before @ means[:, -1] / before.sum()])
    close([below(ahead["lower"][0]), below(ahead["upper"][0])], [0.025, 0.975], 1e-6)


@pytest.mark.parametrize("form", ["intercept", "mean"])
def test_a_long_simulation_is_refitted_and_forecast(form):
    headings = ["S1", "S2", form, "lag:1", "slope:x", "sd", *EFFECTS]
    truth = [[0.9, 0.1, -1, 0.5, 1, 0.5, 0, 0, 1], [0.2, 0.8, 2, 0.1, -1, 1, 0, -0.5, 0]]
    model = labelled(headings, truth, "regression", ["S1", "S2"])
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(20_000, 2)), columns=["x", "z"])
    y = xm.hmm_simulate(model, len(table), covariates=table)["value"]
    given = {"lags": 1, "regressors": table[["x"]], "covariates": table[["z"]], "form": form}
    fit = xm.hmm_regress(y, 2, **given)
    close(np.nan_to_num(np.asarray(fit)), truth, atol=0.09)
    close(loglik(y, 2, **given), xm.hmm_loglik(y, fit, covariates=table))
    residuals = np.asarray(xm.hmm_residuals(y, model, covariates=table)).ravel()[1:]
    assert stats.kstest(residuals, "norm").pvalue > 0.01
    futures = [
        xm.hmm_forecast(y[t - 50 : t], model, 3, covariates=table[t - 50 : t + 3])
        for t in range(100, 20_000, 200)
    ]
    later = y[102::200]
    assert (
        np.mean([f["lower"][2] < value < f["upper"][2] for f, value in zip(futures, later)]) > 0.88
    )


def test_one_state_is_least_squares():
    rng = np.random.default_rng(2)
    x, y = 1e6 + rng.normal(size=80), rng.normal(size=80).cumsum()
    fit = xm.hmm_regress(y, 1, lags=1, regressors=pd.DataFrame({"x": x}))
    design = np.column_stack([np.ones(79), y[:-1], x[1:] - 1e6])
    (_, lag, slope), [squares], *_ = np.linalg.lstsq(design, y[1:])
    close([fit["lag:1"][0], fit["slope:x"][0], fit["sd"][0] ** 2], [lag, slope, squares / 79], 1e-5)


def test_lags_stay_within_their_sequence_and_skip_gaps():
    model, y, table, *_ = tiny(0, "intercept", 12)
    parts = [
        xm.hmm_loglik(y[own], model, covariates=table[own]) for own in (slice(7), slice(7, 12))
    ]
    close(xm.hmm_loglik(y, model, [1] * 7 + [2] * 5, covariates=table), sum(parts))
    y = np.random.default_rng(0).normal(size=100)
    y[50] = np.nan
    assert xm.hmm_regress(y, 1, lags=2, show="summary")["n"] == 95


def test_the_number_of_regimes_is_chosen():
    rate = frame("fedfunds").fedfunds
    table = xm.hmm_select(rate, 2, "regression", lags=1, switching="level, lags")
    close(table["loglik"][1], -264.71069, atol=1e-5)
    assert table["best"].tolist() == [False, True]


def test_bad_input_is_named():
    rng = np.random.default_rng(3)
    y, table = rng.normal(size=60), pd.DataFrame({"a": rng.normal(size=60)})
    refused('"variances" is not one of', "HMM_REGRESS", y, 2, switching="variances")
    refused("twice", "HMM_REGRESS", y, 2, regressors=table.assign(twice=2 * table.a))
    refused(
        '"a" is missing',
        "HMM_REGRESS",
        y,
        2,
        regressors=table.mask(table.index.to_frame()[0] == 9, axis=0),
    )
    refused("cannot support", "HMM_REGRESS", y[:12], 2, lags=2)
    model = evaluate("HMM_REGRESS", y, 1, regressors=table)
    refused("depends on a", "HMM_LOGLIK", y, model)


@pytest.mark.parametrize("time", [4, None])
@pytest.mark.parametrize("member", ["b", None])
def test_rows_ahead_need_no_time_or_id(time, member):
    same = [0, 1, 1]
    model = labelled(
        ["S1", "S2", "intercept", "slope:x", "sd"],
        [[0.9, 0.1, *same], [0.1, 0.9, *same]],
        "regression",
        ["S1", "S2"],
    )
    rows = [["id", "t", "sales", "x"], *([k, t, t + 0.1, t] for k in "ab" for t in (1, 2, 3))]
    given = {"ids": "id", "times": "t", "covariates": "x"}
    close(xm.hmm_forecast([*rows, [member, time, None, 100]], model, 2, **given)["mean"], 100)
    refused("only others", "HMM_FORECAST", [*rows, ["a", 4, None, 100]], model, 1, **given)
    refused(
        "no id or time",
        "HMM_FORECAST",
        [*rows[:4], [None, None, None, 9], *rows[4:]],
        model,
        1,
        **given,
    )

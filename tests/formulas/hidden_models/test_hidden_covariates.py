"""Hidden moves that depend on covariates, shared parameters, and a family for each series."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import close, data_path, random_matrix, refused
from hidden_cases import block
from scipy import optimize, special, stats

import xlmarkov as xm
from xlmarkov import evaluate

MIXED = "normal, categorical"
STICKY = [[0.9, 0.1], [0.2, 0.8]]


@pytest.mark.parametrize(
    ("names", "loglik", "count"), [([], -296.10778, 9), (["Pacc"], -248.9722, 11)]
)
def test_speed_agrees_with_depmixs4(names, loglik, count):
    speed = pd.read_csv(data_path("speed.csv"))
    data, given = speed[["rt", "corr"]], {"covariates": speed[names] if names else None}
    fit = xm.hmm_fit(data, 2, MIXED, speed.series, **given)
    summary = xm.hmm_summary(data, fit, speed.series, **given)
    close([summary["loglik"], summary["parameters"]], [loglik, count], atol=1e-5)
    close(xm.hmm_loglik(data[["corr", "rt"]], fit, speed.series, **given), loglik, atol=1e-5)
    close(xm.hmm_select(data, 2, MIXED, speed.series, **given)["loglik"][1], loglik, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_everything_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    matrix, first, effects = (
        random_matrix(rng, 3, 0.2),
        rng.dirichlet([1] * 3),
        rng.normal(size=(3, 3)),
    )
    (mean, rate), z = rng.uniform(1, 4, (2, 3)), rng.normal(5, 1, 6)
    columns = {"mean:a": mean, "sd:a": np.ones(3), "rate:b": rate, "at:z": [5] * 3}
    columns |= {f"effect:z:S{j + 1}": effects[:, j] for j in range(3)}
    model = block("normal, poisson", matrix, first, **columns)
    data = pd.DataFrame({"a": rng.normal(2, 1, 6), "b": rng.poisson(2, 6)})
    given = {"covariates": pd.DataFrame({"z": z})}
    stack = matrix * np.exp((z - 5)[:, None, None] * effects)
    stack /= stack.sum(axis=2, keepdims=True)
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    densities = stats.norm.pdf(data.a, mean[paths]) * stats.poisson.pmf(data.b, rate[paths])
    chances = first[paths[:, 0]] * stack[np.arange(5), paths[:, :-1], paths[:, 1:]].prod(axis=1)
    joint, early = (chances * densities[:, :end].prod(axis=1) for end in (6, 4))
    close(xm.hmm_loglik(data, model, **given), np.log(joint.sum()))
    close(xm.hmm_posterior(data, model, **given)["S3"], joint @ (paths == 2) / joint.sum())
    decoded = np.asarray(xm.hmm_viterbi(data, model, **given)).ravel()
    assert decoded.tolist() == [f"S{k + 1}" for k in paths[joint.argmax()]]
    ahead = xm.hmm_forecast(data[:4], model, 2, **given)
    close(ahead["mean:b"], early @ rate[paths[:, 4:]] / early.sum())


@pytest.mark.parametrize("initial", ["free", "stationary"])
def test_a_fit_is_the_maximum_of_a_plain_filter(initial):
    rng = np.random.default_rng(4)
    table = pd.DataFrame({"z": rng.normal(size=300)})
    effects = {"at:z": [0, 0], "effect:z:S1": [0, -1], "effect:z:S2": [1, 0]}
    truth = block("normal", STICKY, mean=[0, 2.5], sd=[1, 1], **effects)
    y = xm.hmm_simulate(truth, 300, covariates=table)["value"]
    fit = xm.hmm_fit(y, 2, "normal", initial=initial, covariates=table, shared="sd")
    z = table.z.to_numpy() - fit["at:z"][0]

    def loss(point):
        leave = special.expit(point[:2] + point[2:4] * z[:, None])
        densities = stats.norm.pdf(y[:, None], point[4:6], point[6])
        law = special.expit(point[1::-1])
        law, total = (np.array(fit["initial"]) if initial == "free" else law / law.sum()), 0.0
        for density, away in zip(densities, leave):
            total += np.log(law @ density)
            law = law * density / (law @ density)
            law = law * (1 - away) + (law * away)[::-1]
        return -total

    best = optimize.minimize(loss, [-2, -1.5, 1, -1, 0, 2.5, 1])
    close(xm.hmm_loglik(y, fit, covariates=table), -best.fun, atol=1e-4)
    close(fit["sd"], best.x[6], 1e-3)
    assert xm.hmm_summary(y, fit, covariates=table)["parameters"] == 7 + (initial == "free")
    found = xm.hmm_ci(y, fit, covariates=table).to_pandas().set_index(["state", "parameter"])
    bends = optimize.approx_fprime(best.x, lambda at: optimize.approx_fprime(at, loss, 1e-5), 1e-4)
    errors = np.sqrt(np.linalg.inv(bends).diagonal())
    close(found.se[[("S1", "effect:z:S2"), ("S2", "sd")]], errors[[2, 6]], 0.01)


@pytest.mark.parametrize(
    ("family", "truth", "shared"),
    [
        ("negbin", {"mean": [2, 20], "size": [3, 8]}, None),
        ("negbin", {"mean": [2, 20], "size": [4, 4]}, "size"),
        ("lognormal", {"meanlog": [0, 2], "sdlog": [0.5, 0.7]}, None),
        ("zigamma", {"shape": [1, 4], "scale": [1, 3], "zero": [0.7, 0.1]}, None),
        ("gamma", {"shape": [3, 3], "scale": [1, 6]}, "shape"),
        ("normal", {"mean": [1, 1], "sd": [1, 4]}, "mean"),
        ("student", {"mean": [1, 6], "scale": [1, 1], "df": [4, 4]}, "scale, df"),
    ],
)
def test_a_fit_recovers_the_truth_and_cannot_be_improved(family, truth, shared):
    y = xm.hmm_simulate(block(family, STICKY, **truth), 6000)["value"]
    fit = xm.hmm_fit(y, 2, family, shared=shared)
    for name, values in truth.items():
        close(np.sort(fit[name]), np.sort(values), 0.17, 0.03)
    rows, best = evaluate("HMM_FIT", y, 2, family, shared=shared), xm.hmm_loglik(y, fit)
    for name, factor in itertools.product(truth, (0.995, 1.005)):
        k, moved = rows[0].index(name), [list(row) for row in rows]
        for row in moved[1:] if name in (shared or "") else moved[1:2]:
            row[k] *= factor
        assert xm.hmm_loglik(y, moved) < best + 1e-6


def test_separation_is_finite_and_named():
    z = np.random.default_rng(5).normal(size=200)
    y = np.r_[0, z[:-1] > 0] * 9 + np.random.default_rng(6).normal(size=200)
    rows = evaluate("HMM_FIT", y, 2, "normal", covariates=pd.DataFrame({"price": z}))
    assert "price" in rows[0][0]
    assert np.isfinite(xm.hmm_loglik(y, rows, covariates=pd.DataFrame({"price": z})))


def test_bad_input_is_named():
    y = np.random.default_rng(7).normal(size=50)
    refused("Use mean, sd", "HMM_FIT", y, 2, "normal", shared="rate")
    refused("nothing to differ", "HMM_FIT", y, 2, "normal", shared="mean, sd")
    refused("2 for 1 series|1 column", "HMM_FIT", y, 2, MIXED)
    gappy = pd.DataFrame({"z": np.where(np.arange(50) == 7, np.nan, y[::-1])})
    refused("covariates", "HMM_FIT", y, 2, "normal", covariates=gappy)

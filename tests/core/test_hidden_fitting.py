"""The shortcuts of a fit, each beside the long way round."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import close, random_matrix, refused
from hidden_cases import block, random_emission, random_stays
from scipy import special

import xlmarkov as xm
from xlmarkov.cells.models.hidden import read_hidden_model
from xlmarkov.cells.records.series import read_series
from xlmarkov.core.hidden import fitting, passes
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.core.hidden.families.polygamma import polygammas
from xlmarkov.core.hidden.observations import _exponentials

JUMPS = np.array([[0, 0.7, 0.3], [0.4, 0, 0.6], [0.2, 0.8, 0]])


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def read(model, x, ids=None):
    hidden, naming = read_hidden_model(model)
    return hidden, read_series(x, ids, None, naming.family, naming).observations


def gapped(x, gap):
    return np.concatenate([x[:20], np.full((gap, *x.shape[1:]), np.nan), x[20:]])


@pytest.mark.parametrize(
    ("family", "twist"),
    [(family, "") for family in FAMILIES]
    + [("normal", each) for each in ("stationary", "gap", "effects", "free", "poisson", "negbin")],
)
def test_gradient_equals_differences_of_the_likelihood(family, twist):
    rng = np.random.default_rng(1)
    (columns, x, _), matrix = random_emission(family, rng, 3, 40), random_matrix(rng, 3)
    if twist in ("free", "poisson", "negbin"):
        columns, matrix = columns | random_stays(twist, rng, 3, 7)[0], JUMPS
    if twist == "gap":
        x, matrix = gapped(x, 1500), 0.999 * np.eye(3) + 0.001 * matrix
    start = None if twist == "stationary" else [0.2, 0.3, 0.5]
    model, data = read(block(family, matrix, start, **columns), x)
    if twist == "effects":
        model = model.with_effects(MoveEffects.of(rng.normal(size=(2, 3, 3)), np.ones(2)))
        data = replace(data, covariates=rng.normal(size=(40, 2)))
    problem = Problem(data.bridged(), model, np.zeros(len(data.values)))
    found = problem.survey(problem.run_from(model).point)
    close(found.loglik, passes.loglik(model, data), 1e-12)
    move = 1e-6 * found.point * rng.normal(size=len(found.point))
    ends = [problem.model(found.point + sign * move) for sign in (1, -1)]
    change = problem.run_from(ends[0]).point - problem.run_from(ends[1]).point
    rise = passes.loglik(ends[0], data) - passes.loglik(ends[1], data)
    close(np.nan_to_num(found.gradient, posinf=0) @ change, rise, 1e-5, 0)


@pytest.mark.parametrize("stay", ["free", "poisson", "negbin"])
@pytest.mark.parametrize("outlier", [0, 20, 300])
def test_rescaled_stays_equal_those_in_logs(stay, outlier):
    rng = np.random.default_rng(2)
    stays = random_stays(stay, rng, 3, 7)[0]
    if stay == "free":
        stays = {f"stay:{u + 1}": each for u, each in enumerate(rng.dirichlet(np.ones(11), 3).T)}
    model = block("normal", JUMPS, [1, 0, 0], mean=[0, 2, 5], sd=[1, 0.7, 1.5], **stays)
    x = np.array(xm.hmm_simulate(model, 900)["value"], float)
    x[[100, 101, 450]] += outlier
    x[200:260] = np.nan
    model, data = read(model, x, np.searchsorted([1, 3, 500], np.arange(900), "right"))
    assert outlier or passes._rescaled_expected(model, data)
    found, exact = (
        passes.expected(model, data),
        passes._expected_with_stays(model, data, data.columns),
    )
    for one, other in zip(found[:4], exact):
        close(one, other, 1e-10, 1e-10)
    shared = min(found.lengths.shape[2], exact.lengths.shape[2])
    close(found.lengths[:, :, :shared], exact.lengths[:, :, :shared], 1e-10, 1e-10)


def test_a_long_gap_is_as_good_as_a_fresh_stationary_start():
    model = block("normal", [[0.9, 0.1], [0.2, 0.8]], mean=[0, 3], sd=[1, 1])
    x = np.array(xm.hmm_simulate(model, 300)["value"], float)
    options = {"initial": "stationary", "restarts": 3}
    close(
        xm.hmm_fit(gapped(x, 1_000_000), 2, "normal", **options),
        xm.hmm_fit(x, 2, "normal", np.arange(300) >= 20, **options),
        1e-4,
    )


def test_a_sample_finds_a_rare_regime_and_the_optimum_of_the_whole(monkeypatch):
    model = block("normal", [[0.9, 0.1], [0.2, 0.8]], mean=[0, 3], sd=[1, 1])
    x = np.array(xm.hmm_simulate(model, 9000)["value"], float)
    x[4070:4110] += 9
    quick = xm.hmm_fit(x, 3, "normal")
    monkeypatch.setattr(fitting, "subsamples", lambda *_: ())
    close(xm.hmm_loglik(x, quick), xm.hmm_loglik(x, xm.hmm_fit(x, 3, "normal")), 1e-9)
    assert quick["S3", "mean"] > 8


def test_a_repeated_value_in_a_long_series_is_still_refused():
    rng = np.random.default_rng(0)
    x = rng.gamma(2, 3, 9000) * np.repeat(rng.random(900) < 0.5, 10)
    refused("0 occurs", "HMM_FIT", x, 2, "normal")


def test_polygammas_equal_scipys():
    x = np.geomspace(1e-3, 1e9, 99)
    close([polygammas(each) for each in x], special.polygamma([0, 1], x[:, None]), 1e-13)


def test_exponentials_equal_numpys():
    logs = -529 * np.random.default_rng(0).random((3, 999)) ** 4
    close(_exponentials(logs), np.exp(logs), 5e-16, 0)
    close(_exponentials(np.array([[0, -600, -np.inf, np.nan]])), [[1, 0, 0, np.nan]], 0, 0)


@pytest.mark.parametrize("size", [2, 3, 7, 9, 16, 33])
def test_every_width_of_the_recursions_equals_hmmlearn(size):
    from hmmlearn.hmm import PoissonHMM

    rng, peer = np.random.default_rng(size), PoissonHMM(size)
    peer.startprob_, peer.transmat_ = rng.dirichlet(np.ones(size)), random_matrix(rng, size, 0.3)
    peer.lambdas_, x = rng.uniform(1, 60, (size, 1)), rng.integers(70, size=(400, 1))
    model = block("poisson", peer.transmat_, peer.startprob_, rate=peer.lambdas_[:, 0])
    close(xm.hmm_loglik(x, model), peer.score(x), 1e-12)
    close(xm.hmm_posterior(x, model), peer.predict_proba(x), atol=1e-9)
    path = xm.hmm_viterbi(x, model)
    assert len(path) == 400 and "values" not in vars(path)
    assert list(path) == [f"S{k + 1}" for k in peer.predict(x)]

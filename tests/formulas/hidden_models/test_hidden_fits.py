import numpy as np
import pandas as pd
import pytest
from helpers import case, close, data_column, listing, refused, report
from hidden_cases import block
from scipy import optimize, stats

import xlmarkov as xm
from xlmarkov import samples
from xlmarkov.core import progress
from xlmarkov.core.inference import chi_square_tail, criteria
from xlmarkov.core.squarem import Squarem

STICKY = [[0.9, 0.1], [0.2, 0.8]]
JUMPS = [[0, 0.7, 0.3], [0.5, 0, 0.5], [0.8, 0.2, 0]]


def simulated(model, n, seed=0):
    return xm.hmm_simulate(model, n, seed).to_pandas().iloc[:, 1:]


@pytest.mark.parametrize(
    ("file", "heading", "family", "initial", "published"),
    [
        ("earthquakes.csv", "count", "poisson", "free", [341.878701, 328.527483]),
        ("earthquakes.csv", "count", "poisson", "stationary", [342.318267, 329.460279]),
        ("old_faithful.csv", "waiting_min", "normal", "stationary", [1092.7941, 1051.1374]),
        ("old_faithful.csv", "waiting_min", "normal", "free", [1092.3995, 1050.3262]),
    ],
)
def test_published_optima(file, heading, family, initial, published):
    data = data_column(file, heading)
    fits = [xm.evaluate("HMM_FIT", data, size, family, initial=initial) for size in (2, 3)]
    close(
        [-xm.hmm_loglik(data, fit) for fit in fits],
        published,
        0,
        6e-5 if family == "normal" else 5e-6,
    )
    assert ("initial" in fits[0][0]) == (initial == "free")
    close(
        listing("HMM_SELECT", data, 3, family, initial=initial)["loglik"][1:],
        np.negative(published),
        0,
        1e-4,
    )


def test_collapsed_states_are_never_returned():
    durations = data_column("old_faithful.csv", "duration_min")
    for size in (2, 3, 4):
        assert xm.hmm_fit(durations, size, "normal")["sd"].min() > 0.03
    refused("collapsed", "HMM_FIT", case("hmm-last")[0]["x"], 2, "normal")
    refused("collapsed", "HMM_FIT", [3.0] * 9, 1, "gamma")


MODELS = {
    "poisson": {"rate:a": [2, 9], "rate:b": [5, 6]},
    "normal": {"mean": [0, 1], "sd": [1, 4]},
    "student": {"mean": [0, 4], "scale": [1, 2], "df": [3, 5]},
    "gamma": {"shape": [2, 12], "scale": [1, 1]},
    "bernoulli": {"p:a": [0.1, 0.8], "p:b": [0.2, 0.9], "p:c": [0.1, 0.7]},
    "categorical": {"p:x": [0.8, 0.1], "p:y": [0.15, 0.2], "p:z": [0.05, 0.7]},
    "mvnormal": {
        "mean:a": [0, 3],
        "mean:b": [1, 2],
        "sd:a": [1, 2],
        "sd:b": [2, 1],
        "corr:a:b": [0.6, -0.4],
    },
}


@pytest.mark.parametrize("family", MODELS)
def test_parameters_are_recovered_within_their_standard_errors(family):
    truth = block(family, STICKY, **MODELS[family])
    data = simulated(truth, 3000)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.1)
    fit = xm.hmm_fit(data, 2, family, ids=np.arange(3000) // 300, initial="stationary")
    assert xm.hmm_loglik(data, fit) > xm.hmm_loglik(data, truth) - 3
    found = xm.hmm_ci(data, fit.cells, np.arange(3000) // 300).to_pandas()
    true = [truth[int(s[1])][truth[0].index(p)] for s, p in zip(found.state, found.parameter)]
    assert (abs(found.estimate - true) < 3.5 * found.se).all()
    assert ((found.lower < found.estimate) & (found.estimate < found.upper)).all()


def test_one_state_errors_have_closed_forms():
    x = np.random.default_rng(0).normal(5, 2, 400)
    close(xm.hmm_ci(x, xm.hmm_fit(x, 1, "normal"))["se"][2:], x.std() / np.sqrt([400, 800]), 1e-5)
    shape, _, scale = stats.gamma.fit(abs(x), floc=0)
    close(np.asarray(xm.hmm_fit(abs(x), 1, "gamma"))[0, 2:], [shape, scale])


@pytest.mark.parametrize("df", [1.5, 4, 20])
def test_one_student_state_is_scipys_fit(df):
    x = stats.t(df, 1e4, 30).rvs(2000, np.random.default_rng(1))
    fit, theirs = xm.hmm_fit(x, 1, "student"), stats.t.fit(x, df, loc=1e4, scale=30)
    assert xm.hmm_loglik(x, fit) > stats.t.logpdf(x, *theirs).sum() - 1e-7
    close([fit["S1", name] for name in ("df", "mean", "scale")], theirs, 1e-3)
    close(xm.hmm_residuals(x, fit), stats.norm.ppf(stats.t.cdf(x, *theirs)), 0, 1e-3)


def test_heavy_tails_do_not_make_a_calm_regime_a_spike():
    x = [
        22, -71, -11, 84, 16, 75, -15, -9, 51, -165, 111, 38, -57, 34,
        67, -4, 219, 276, -177, -97, -174, 70, 481, 365, -201, 170, 326, -159,
        135, -120, -128, 254, -99, 90, 30, -322, 335, -289, -107, 43,
    ]  # fmt: skip
    normal, student = (xm.hmm_loglik(x, xm.hmm_fit(x, 2, each)) for each in ("normal", "student"))
    assert student > normal


def test_an_outlier_counts_in_the_end_bar():
    x = np.append(np.random.default_rng(0).standard_t(3, 999), 1e4)
    bars = xm.hmm_histogram(x, xm.hmm_fit(x, 1, "student"))
    assert bars["observed"].max() < 0.25
    close([bars["observed"].sum(), bars["S1"].sum()], 1, 0.005)


def test_light_tails_make_student_normal():
    x = np.random.default_rng(1).random(300)
    fit = xm.hmm_fit(x, 1, "student")
    close(np.asarray(fit)[0, 2:], [x.mean(), x.std(), 1e6], 1e-5)
    assert xm.hmm_ci(x, fit)["upper"][-1] == np.inf
    close(xm.hmm_residuals([x.mean() + 60 * x.std()], fit), [60], 1e-2)


def test_fit_does_not_depend_on_unit_or_offset():
    x = simulated(block("normal", STICKY, mean=[0, 2], sd=[1, 1]), 400)["value"].to_numpy()
    plain = np.asarray(xm.hmm_fit(x, 2, "normal"))
    assert np.array_equal(plain, xm.hmm_fit(x, 2, "normal"))
    for offset, scale in ((1e9, 1e3), (0, 1e-12)):
        moved = np.asarray(xm.hmm_fit(offset + scale * x, 2, "normal"))
        close((moved - [0, 0, 0, offset, 0]) / [1, 1, 1, scale, scale], plain, 0, 1e-5)


@pytest.mark.parametrize(
    ("family", "column"),
    [
        ("normal", "mean"),
        ("gamma", "scale"),
        ("student", "df"),
        ("mvnormal", "corr:a:b"),
        ("categorical", "p:y"),
    ],
)
def test_held_entries_stay_and_the_rest_is_a_maximum(family, column):
    guess = block(family, STICKY, [0.5, 0.5], **MODELS[family])
    data = simulated(guess, 300)
    marks = [[None] * (len(guess[0]) - 1) for _ in range(2)]
    marks[0][guess[0].index(column) - 1] = marks[1][0] = "x"
    fit = xm.hmm_fit(data, 2, family, restarts=3, guess=guess, fixed=marks)
    assert (fit["S1", column], fit["S2", "S1"]) == (MODELS[family][column][0], 0.2)
    free, held = xm.hmm_summary(data, fit), xm.hmm_summary(data, fit, fixed=marks)
    assert held["parameters"] == free["parameters"] - 2
    for heading in {
        "normal": ["sd"],
        "gamma": ["shape"],
        "student": ["mean", "scale"],
        "mvnormal": ["sd:a", "mean:b"],
    }.get(family, []):
        for factor in (0.995, 1.005):
            nudged = fit.to_pandas()
            nudged.loc["S1", heading] *= factor
            assert xm.hmm_loglik(data, nudged) < held["loglik"]


def test_likelihood_never_falls(monkeypatch):
    trails = []
    climb = Squarem.climb

    def watched(self, cycles, tolerance):
        trails.append(trail := [])
        while len(trail) < min(cycles, 60) and not (trail and self.converged):
            trail.append(self.step(self.point)[0])
            climb(self, 1, tolerance)
        return climb(self, cycles, tolerance)

    monkeypatch.setattr(Squarem, "climb", watched)
    xm.hmm_fit(samples.EVENTS, 3, "poisson", initial="stationary", restarts=4)
    xm.hsmm_fit(samples.EVENTS, 2, "poisson", "negbin", restarts=3)
    assert min(np.diff(trail).min(initial=0) for trail in trails) > -1e-9


@pytest.mark.parametrize(
    ("stay", "columns"),
    [
        ("poisson", {"stay_mean": [4, 9, 6]}),
        ("negbin", {"stay_mean": [4, 9, 6], "stay_size": [2, 3, 0.8]}),
        (3, {"stay:1": [0.2, 0.6, 0.1], "stay:2": [0.5, 0.3, 0.2], "stay:3": [0.3, 0.1, 0.7]}),
    ],
)
def test_semi_markov_parameters_are_recovered(stay, columns):
    truth = block("normal", JUMPS, [1, 0, 0], mean=[0, 3, 6], sd=[1, 1, 1], **columns)
    path = xm.hmm_simulate(truth, 6000)
    hidden, observed = (
        xm.hsmm_fit(path["value"], 3, "normal", stay, restarts=2),
        xm.smc_fit(path["state"], stay),
    )
    assert xm.hmm_loglik(path["value"], hidden) > xm.hmm_loglik(path["value"], truth)
    for fit in (hidden, observed):
        close(np.asarray(fit)[:, 1:4], JUMPS, 0, 0.07)
        for name, expected in columns.items():
            close(fit[name], expected, 0.4 if name == "stay_size" else 0.1, 0.04)
    shares = (
        pd.Series(xm.mc_simulate(observed, 50_000).values).value_counts(normalize=True).sort_index()
    )
    close(shares, xm.mc_stationary(observed), 0, 0.02)


def test_unfinished_stays_count():
    path = np.array(list("aabaaabbabbb"))
    close(np.asarray(xm.smc_fit(path, 3))[:, 3:], np.full((2, 3), 1 / 3))
    best = optimize.minimize_scalar(
        lambda m: -stats.poisson.logpmf([0, 1], m).sum() - stats.poisson.logsf(1, m), (0.5, 2)
    )
    close(xm.smc_fit(path, "poisson")["stay_mean"], [2, 1 + best.x], 1e-6)
    refused('"a" lasts 3 steps', "SMC_FIT", path, 2)
    refused('no whole stay in "b"', "SMC_FIT", np.array(list("aabb")), "poisson")


def test_summary():
    found = report("HMM_SUMMARY", samples.EVENTS, samples.REGIMES)
    assert (found["parameters"], found["n"]) == (5, 24)
    close(found["BIC"], 5 * np.log(24) - 2 * found["loglik"])
    given, expected = case("snoqualmie_hmm_vs_chain")
    gap = (
        criteria(given["loglik_chain"], 2, given["n"])[1]
        - criteria(given["loglik_hmm"], 4, given["n"])[1]
    )
    close(
        [gap, chi_square_tail(expected["G2"], 2)],
        [expected["bic_hmm_minus_chain"], expected["p_nominal"]],
    )


def test_a_fit_reports_progress_and_can_be_stopped():
    shares = []

    def stop_halfway(share):
        shares.append(share)
        if share > 0.5:
            raise KeyboardInterrupt

    with progress.watched(stop_halfway), pytest.raises(KeyboardInterrupt):
        xm.hmm_fit(samples.EVENTS, 2, "poisson")
    assert shares == sorted(shares)

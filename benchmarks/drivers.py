"""Times HMM_REGRESS and MC_REGRESS beside statsmodels, and HMM_FIT beside R's depmixS4.

Usage: python benchmarks/drivers.py switching [SEED] | logit | depmix SPEED_CSV [RSCRIPT]
"""

import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special
from timing import best_time

import xlmarkov

DEPMIX = """
suppressMessages(library(depmixS4))
speed <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
for (moves in c(~1, ~Pacc)) {
  laws <- list(gaussian(), multinomial("identity"))
  model <- depmix(list(rt ~ 1, corr ~ 1), speed, 2, moves, laws, ntimes = rle(speed$series)$lengths)
  run <- function(seed) { set.seed(seed); capture.output(m <<- fit(model, verbose = FALSE)) }
  seconds <- median(sapply(1:5, function(seed) system.time(run(seed))[3]))
  cat(format(logLik(m)[1], digits = 12), seconds, "\\n")
}
"""


def problem(rng):
    """A series, how we are asked to fit it, and the same model in statsmodels."""
    size, steps, order = rng.choice([2, 2, 3]), rng.choice([120, 250, 500]), rng.choice([0, 1, 2])
    own_sd, own_lags, regressed, about_mean = rng.random(4) < [0.5, 0.4, 0.3, 0.4]
    about_mean = about_mean and order > 0 and not regressed
    levels, sds = rng.normal(0, 1.5, size), np.exp(rng.normal(0, 0.5, size) * own_sd)
    lags = rng.uniform(-0.2, 0.45, (size, order))[np.arange(size) * own_lags]
    matrix = 0.75 * np.eye(size) + 0.25 * rng.dirichlet(np.ones(size), size)
    x, slopes = rng.normal(size=steps), rng.normal(size=size) * regressed
    state, past, y = 0, np.zeros(order), []
    for t in range(steps):
        y.append(
            levels[state] + slopes[state] * x[t] + lags[state] @ past + rng.normal(0, sds[state])
        )
        past = np.append(y[-1] - levels[state] * about_mean, past)[:order]
        state = rng.choice(size, p=matrix[state])
    y = np.array(y)
    ours = {
        "lags": order,
        "regressors": pd.DataFrame({"x": x}) if regressed else None,
        "switching": "level, slopes" + ", sd" * int(own_sd) + ", lags" * int(own_lags),
        "form": "mean" if about_mean else "intercept",
    }
    if about_mean:
        peer = sm.tsa.MarkovAutoregression(
            y, size, order, switching_ar=bool(own_lags), switching_variance=own_sd
        )
    else:
        columns = [np.roll(y, k + 1) for k in range(order)] + [x] * int(regressed)
        exog = np.transpose(columns)[order:] if columns else None
        flags = [bool(own_lags)] * order + [True] * int(regressed) or True
        peer = sm.tsa.MarkovRegression(
            y[order:], size, exog=exog, switching_exog=flags, switching_variance=own_sd
        )
    return partial(xlmarkov.hmm_regress, y, size, **ours, show="summary"), peer


def switching(seed=1):
    """A peer's fit is no rival if a state is under a twentieth as wide as another."""
    rng, ratios, gaps = np.random.default_rng(int(seed)), [], []
    warnings.simplefilter("ignore")
    for _ in range(30):
        fit, peer = problem(rng)
        try:
            summary, seconds = best_time(fit)
        except xlmarkov.InputError as error:
            print(error)
            continue
        start = time.perf_counter()
        try:
            found = peer.fit(search_reps=20, rng=np.random.default_rng(0), cov_type="none")
            variances = found.params[peer.parameters["variance"]]
            height = found.llf if variances.min() > variances.max() / 400 else -np.inf
        except np.linalg.LinAlgError, RuntimeError:
            print("statsmodels failed", flush=True)
            continue
        ratios.append((time.perf_counter() - start) / seconds)
        gaps.append(summary["loglik"] - height)
        print(
            f"{peer.k_regimes} states, {peer.nobs} steps, {peer.k_params} parameters: "
            f"{1000 * seconds:.0f} ms, {ratios[-1]:.0f}x, log-likelihood {gaps[-1]:+.3f}",
            flush=True,
        )
    worse, better = np.less(gaps, -0.01).sum(), np.greater(gaps, 0.01).sum()
    print(
        f"Median {np.median(ratios):.0f}x, worst {min(ratios):.0f}x; "
        f"better in {better}, worse in {worse}, of {len(gaps)}."
    )


def logit():
    rng, members = np.random.default_rng(0), 100_000
    x, coefficients = rng.normal(size=(10, members, 3)), rng.normal(0, 0.5, (4, 4, 4))
    states = [rng.integers(4, size=members)]
    for own in x[:-1]:
        logs = np.einsum("nju,nu->nj", coefficients[states[-1]], sm.add_constant(own))
        chances = special.softmax(logs, axis=1).cumsum(axis=1)
        states.append((chances[:, :3] < rng.random((members, 1))).sum(axis=1))
    log = pd.DataFrame(x.swapaxes(0, 1).reshape(-1, 3), columns=[*"abc"])
    log = log.assign(id=np.arange(len(log)) // 10, state=np.ravel(states, "F"))

    def by_origin():
        moves = log.assign(to=log.groupby("id").state.shift(-1)).dropna().groupby("state")
        return sum(
            sm.MNLogit(own.to, sm.add_constant(own[[*"abc"]])).fit(disp=0).llf for _, own in moves
        )

    summary, ours = best_time(
        partial(xlmarkov.mc_regress, log.state, log[[*"abc"]], log.id, show="summary")
    )
    loglik, theirs = best_time(by_origin)
    np.testing.assert_allclose(summary["loglik"], loglik, 1e-9)
    print(f"A million rows: {1000 * ours:,.0f} ms, {1000 * theirs:,.0f} ms, {theirs / ours:.1f}x")


def depmix(path, rscript="Rscript"):
    speed = pd.read_csv(path)
    printed = subprocess.check_output([rscript, "-", path], input=DEPMIX, text=True)
    for line, covariates in zip(printed.splitlines(), (None, speed[["Pacc"]])):
        loglik, theirs = map(float, line.split())
        given = {"data": speed[["rt", "corr"]], "ids": speed.series, "covariates": covariates}
        fit = partial(xlmarkov.hmm_fit, n_states=2, family="normal, categorical", **given)
        (model, one), (_, default) = best_time(partial(fit, restarts=1)), best_time(fit)
        np.testing.assert_allclose(xlmarkov.hmm_loglik(model=model, **given), loglik, atol=1e-3)
        print(
            f"{1000 * one:.0f} ms (all starts {1000 * default:.0f}), "
            f"{1000 * theirs:.0f} ms, {theirs / one:.0f}x"
        )


if __name__ == "__main__":
    {"switching": switching, "logit": logit, "depmix": depmix}[sys.argv[1]](*sys.argv[2:])

"""Hidden-model jobs, drawn from a seed. The semi-Markov peer needs R's mhsmm; RSCRIPT names R."""

import logging
import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from deeptime.markov.hmm import DiscreteOutputModel, GaussianOutputModel, HiddenMarkovModel
from dynamax.hidden_markov_model import hmm_filter, hmm_posterior_mode, hmm_smoother
from hmmlearn import hmm
from timing import Timed

import xlmarkov

jax.config.update("jax_enable_x64", True)
logging.getLogger("hmmlearn").setLevel(logging.ERROR)

RSCRIPT = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
FAMILIES = ("normal", "normal", "poisson", "categorical")
MHSMM = """
suppressMessages(library(mhsmm))
given <- commandArgs(TRUE); x <- scan(given[1], quiet = TRUE)
x <- list(x = x, N = length(x))
guess <- as.matrix(read.csv(given[2])); n <- nrow(guess)
start <- hsmmspec(guess[, "initial"], guess[, 1:n],
  list(mu = guess[, "mean"], sigma = guess[, "sd"]^2),
  list(lambda = guess[, "stay_mean"] - 1, shift = rep(1, n), type = "poisson"), dnorm.hsmm)
seconds <- system.time(
  fit <- hsmmfit(x, start, mstep.norm, M = as.integer(given[3]), maxit = 1000))[["elapsed"]]
cat(sprintf("%.6f", c(tail(fit$loglik, 1), seconds)))
"""


def spread_over(rng, low, high, count):
    """One whole number from each of `count` equal parts of a logarithmic scale."""
    shares = (np.arange(count) + rng.random(count)) / count
    return (low * ((high + 1) / low) ** shares).astype(int).tolist()


def drawn_matrix(rng, size, zeros=False):
    moves = rng.dirichlet(np.ones(size), size)
    if zeros:
        moves *= (rng.random((size, size)) < 0.5) | np.roll(np.eye(size, dtype=bool), 1, axis=1)
    staying = rng.uniform(0.5, 0.95)
    return staying * np.eye(size) + (1 - staying) * moves / moves.sum(axis=1, keepdims=True)


def drawn_columns(rng, family, size):
    levels = np.cumsum(rng.uniform(1.5, 3, size))
    if family == "normal":
        return {"mean": levels, "sd": rng.uniform(0.6, 1.3, size)}
    if family == "poisson":
        return {"rate": (1 + levels / 2) ** 2}
    laws = rng.dirichlet(np.full(rng.integers(4, 30), 0.5), size)
    return {f"p:{symbol}": chances for symbol, chances in enumerate(laws.T)}


def block_of(family, matrix, columns, named=True):
    states = [f"S{k}" if named else k for k in range(1, len(matrix) + 1)]
    block = pd.DataFrame(matrix, pd.Index(states, name=family), states)
    return block.assign(initial=1 / len(matrix), **columns)


def simulated(rng, block, steps):
    x = xlmarkov.hmm_simulate(block, steps, int(rng.integers(1e6)))["value"]
    return np.array(x, float if block.index.name == "normal" else int)


def as_hmmlearn(block, **options):
    size, family = len(block), block.index.name
    options |= {"implementation": "scaling", "init_params": ""}
    if family == "normal":
        peer = hmm.GaussianHMM(size, covars_prior=0, **options)
        peer.means_, peer.covars_ = block[["mean"]].to_numpy(), block[["sd"]].to_numpy() ** 2
    elif family == "poisson":
        peer = hmm.PoissonHMM(size, **options)
        peer.lambdas_ = block[["rate"]].to_numpy()
    else:
        peer = hmm.CategoricalHMM(size, **options)
        peer.emissionprob_ = block.filter(like="p:").to_numpy()
    peer.startprob_, peer.transmat_ = np.array(block.initial), np.array(block.iloc[:, :size])
    return peer


def as_dynamax(block, function, x):
    peer, laws = as_hmmlearn(block), jax.scipy.stats

    @jax.jit
    def run(x):
        if block.index.name == "normal":
            logs = laws.norm.logpdf(x[:, None], block["mean"].to_numpy(), block.sd.to_numpy())
        elif block.index.name == "poisson":
            logs = laws.poisson.logpmf(x[:, None], block.rate.to_numpy())
        else:
            logs = jnp.log(peer.emissionprob_.T)[x]
        return function(jnp.asarray(peer.startprob_), jnp.asarray(peer.transmat_), logs)

    return lambda: np.asarray(run(x))


def inference(job, family, size, steps, named, zeros, rng):
    block = block_of(
        family, drawn_matrix(rng, size, zeros), drawn_columns(rng, family, size), named
    )
    x, peer = simulated(rng, block, steps), as_hmmlearn(block)
    if job == "likelihood":
        peers = {
            "hmmlearn": lambda: peer.score(x[:, None]),
            "dynamax": as_dynamax(block, lambda *given: hmm_filter(*given).marginal_loglik, x),
        }
        if family != "poisson":
            outputs = (
                GaussianOutputModel(size, np.array(block["mean"]), np.array(block.sd))
                if family == "normal"
                else DiscreteOutputModel(peer.emissionprob_.copy())
            )
            deep = HiddenMarkovModel(peer.transmat_, outputs, peer.startprob_)
            peers["deeptime"] = lambda: deep.compute_observation_likelihood(x)

        # deeptime adds up in single precision.
        allowed = {"hmmlearn": 1e-10, "dynamax": 1e-10, "deeptime": 1e-2}
        return lambda: xlmarkov.hmm_loglik(x, block), peers, allowed
    if job == "Viterbi":
        peers = {
            "hmmlearn": lambda: peer.predict(x[:, None]),
            "dynamax": as_dynamax(block, hmm_posterior_mode, x),
        }

        def as_likely(ours, theirs):
            """Discrete data have tied paths, so compare their chances."""
            logs = peer._compute_log_likelihood(x[:, None])
            one, other = (
                logs[np.arange(steps), path].sum()
                + np.log(peer.transmat_[path[:-1], path[1:]]).sum()
                for path in (block.index.get_indexer(np.asarray(ours)), theirs)
            )
            return abs(one - other) < 1e-6

        return lambda: xlmarkov.hmm_viterbi(x, block), peers, as_likely
    peers = {
        "hmmlearn": lambda: peer.predict_proba(x[:, None]),
        "dynamax": as_dynamax(block, lambda *given: hmm_smoother(*given).smoothed_probs, x),
    }
    allowed = {"hmmlearn": 1e-9, "dynamax": 1e-4}  # dynamax puts a floor under tiny chances.
    return lambda: np.asarray(xlmarkov.hmm_posterior(x, block)), peers, allowed


def quantile_columns(rng, family, size, x):
    middles = np.quantile(x, (np.arange(size) + rng.uniform(0.4, 0.6, size)) / size)
    if family == "poisson":
        return {"rate": middles + np.linspace(0.1, 0.2, size)}
    return {"mean": middles, "sd": x.std() * rng.uniform(1 / size, 1)}


def no_worse(x, model, loglik):
    return xlmarkov.hmm_loglik(x, model) > loglik - 0.01


def fit(guessed, family, size, steps, rng):
    """hmmlearn starts from quantile means and a flat matrix. If `guessed`, so do we."""
    x = simulated(
        rng, block_of(family, drawn_matrix(rng, size), drawn_columns(rng, family, size)), steps
    )
    flat = np.full((size, size), 1 / size)
    guess = block_of(family, flat, quantile_columns(rng, family, size, x))

    def by_hmmlearn():
        began, peer = time.perf_counter(), as_hmmlearn(guess, n_iter=10_000, tol=1e-4)
        loglik = peer.fit(x[:, None]).monitor_.history[-1]
        return Timed(loglik, seconds) if (seconds := time.perf_counter() - began) > 2 else loglik

    start = {"restarts": 1, "guess": guess} if guessed else {}
    ours = partial(xlmarkov.hmm_fit, x, size, family, **start)
    return ours, {"hmmlearn": by_hmmlearn}, partial(no_worse, x)


def semi_markov_fit(size, steps, rng):
    """From one guess. mhsmm needs a longest stay, and gets one that only just loses nothing."""
    jumps, stays = rng.uniform(0.2, 1, (size, size)) * (1 - np.eye(size)), rng.uniform(3, 30, size)
    columns = drawn_columns(rng, "normal", size) | {"stay_mean": stays}
    x = simulated(rng, block_of("normal", jumps / jumps.sum(axis=1)[:, None], columns), steps)
    columns = quantile_columns(rng, "normal", size, x) | {"stay_mean": stays.mean()}
    guess = block_of("normal", (1 - np.eye(size)) / (size - 1), columns)
    longest = int(stays.max() + 10 * stays.max() ** 0.5)

    def by_mhsmm():
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(data := Path(folder, "x"), x)
            guess.to_csv(start := Path(folder, "guess"), index=False)
            command = [RSCRIPT, "-", data, start, str(longest)]
            return Timed(
                *map(float, subprocess.check_output(command, input=MHSMM.encode()).split())
            )

    ours = partial(xlmarkov.hsmm_fit, x, size, "normal", "poisson", restarts=1, guess=guess)
    return ours, {"mhsmm": by_mhsmm}, partial(no_worse, x)


def contests(rng):
    """Each job's name, its drawn input in words, its goal, and a call that prepares it."""
    for job, goal, count in (("likelihood", 4, 12), ("Viterbi", 4, 12), ("posteriors", 3, 6)):
        for size in spread_over(rng, 2, 100, count):
            family, named, zeros = rng.choice(FAMILIES), rng.random() < 0.5, rng.random() < 0.25
            steps = int(2e6 / size * 3 ** rng.uniform(-1, 0.5))
            case = f"{size} {'named' if named else 'numbered'} states, {family}, {steps:,} steps"
            drawn = (job, str(family), size, steps, named, zeros, *rng.spawn(1))
            yield f"HMM {job}", case + ", zeros" * zeros, goal, partial(inference, *drawn)
    for size in spread_over(rng, 3, 7, 6):
        family, steps = str(rng.choice(FAMILIES[:3])), int(rng.integers(15_000, 60_000))
        case, seed = f"{size} states, {family}, {steps:,} steps", rng.integers(2**32)
        for work, goal, guessed in (
            ("HMM fit from a guess", 10, True),
            ("HMM default fit", 2, False),
        ):
            drawn = (guessed, family, size, steps, np.random.default_rng(seed))
            yield work, case, goal, partial(fit, *drawn)
    for steps in spread_over(rng, 5_000, 100_000, 4):
        size = int(rng.integers(2, 6))
        prepare = partial(semi_markov_fit, size, steps, *rng.spawn(1))
        if RSCRIPT:
            yield "HSMM fit from a guess", f"{size} states, {steps:,} steps", 10, prepare

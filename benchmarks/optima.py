"""Compares one default fit with the best of 20 hmmlearn starts, on varied simulated problems.

Usage: python benchmarks/optima.py [SEED]
"""

import logging
import sys
import time

import numpy as np
from hmmlearn import hmm
from threadpoolctl import threadpool_limits

import xlmarkov

FAMILIES = ("normal", "poisson", "categorical", "normal", "mvnormal", "poisson")
PEER_OPTIONS = {"n_iter": 500, "tol": 1e-4, "implementation": "scaling"}


def problem(number, rng):
    family, size = FAMILIES[number % 6], int(rng.integers(2, 6))
    stickiness = rng.choice([0, 0.5, 0.8, 0.95])
    matrix = stickiness * np.eye(size) + (1 - stickiness) * rng.dirichlet(np.ones(size), size)
    states = np.asarray(xlmarkov.mc_simulate(matrix, rng.choice([300, 600, 1200]), seed=number)) - 1
    if family == "poisson":
        return family, size, rng.poisson(rng.uniform(1, 30, size)[states])[:, None]
    if family == "categorical":
        laws = rng.dirichlet(np.full(6, 0.5), size).cumsum(axis=1)
        return family, size, (rng.random((len(states), 1)) > laws[states]).sum(axis=1)[:, None]
    shape = (size, 2 if family == "mvnormal" else 1)
    return (
        family,
        size,
        rng.normal(rng.normal(0, 3, shape)[states], rng.uniform(0.4, 2, shape)[states]),
    )


def peer_loglik(family, size, x, seed):
    kind = {"poisson": hmm.PoissonHMM, "categorical": hmm.CategoricalHMM}.get(family)
    if kind:
        peer = kind(size, random_state=seed, **PEER_OPTIONS)
    else:
        peer = hmm.GaussianHMM(size, "full", random_state=seed, **PEER_OPTIONS)
    try:
        loglik, chances = peer.fit(x).score_samples(x)
    except ValueError:
        return -np.inf
    # A normal state on two points has collapsed: that is no optimum to match.
    return loglik if kind or chances.sum(axis=0).min() > 1.5 + x.shape[1] else -np.inf


def main(seed=0):
    logging.disable()
    rng, matched = np.random.default_rng(int(seed)), 0
    for number in range(30):
        family, size, x = problem(number, rng)
        start = time.perf_counter()
        ours = xlmarkov.hmm_loglik(x, xlmarkov.hmm_fit(x, size, family))
        seconds = time.perf_counter() - start
        with threadpool_limits(1):
            lead = ours - max(peer_loglik(family, size, x, k) for k in range(20))
        matched += lead > -0.01
        print(
            f"{family:12} {size} states {len(x):5} rows {seconds:6.2f} s  lead {lead:+.3f}",
            flush=True,
        )
    print(f"As good as the best of 20 hmmlearn starts in {matched} of 30.")


if __name__ == "__main__":
    main(*sys.argv[1:])

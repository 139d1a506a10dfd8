"""The jobs that peers.py times. Each gives our call, the peers' calls, and a tolerance."""

import numpy as np
import pyamg
import scipy.sparse
from deeptime.markov.tools.estimation import count_matrix
from hmmlearn.hmm import GaussianHMM

import xlmarkov


def counting():
    states = np.random.default_rng(0).integers(10, size=10_000_000)
    peers = {"deeptime": lambda: count_matrix(states, 1, sparse_return=False)}
    return lambda: np.asarray(xlmarkov.mc_counts(states)), peers, 0


def grid():
    rng = np.random.default_rng(0)
    cells = np.full((1000, 1000), np.nan)
    cells[0], cells[-1], cells[:, 0], cells[:, -1] = 1, 0, 0, 0
    for row, column in rng.integers(10, 960, (100, 2)):
        cells[row : row + 20, column : column + 20] = rng.random()
    unknown = np.isnan(cells).ravel()
    rows = scipy.sparse.csr_matrix(pyamg.gallery.poisson(cells.shape))[unknown]
    system, right = rows[:, unknown], -rows[:, ~unknown] @ cells.ravel()[~unknown]
    peers = {"pyamg": lambda: pyamg.ruge_stuben_solver(system).solve(right, tol=1e-11, accel="cg")}
    return lambda: np.asarray(xlmarkov.dirichlet_solve(cells)).ravel()[unknown], peers, 1e-9


def likelihood():
    peer = GaussianHMM(2, implementation="scaling")
    peer.startprob_, peer.transmat_ = np.array([0.5, 0.5]), np.array([[0.9, 0.1], [0.1, 0.9]])
    peer.means_, peer.covars_ = np.array([[0.0], [2.0]]), np.ones((2, 1))
    model = [["normal", 1, 2, "mean", "sd"], [1, 0.9, 0.1, 0, 1], [2, 0.1, 0.9, 2, 1]]
    x = np.random.default_rng(0).normal(1, 1.4, (1_000_000, 1))
    return lambda: xlmarkov.hmm_loglik(x, model), {"hmmlearn": lambda: peer.score(x)}, 1e-10


CONTESTS = [
    ("Counting 10 million integers", 5, counting),
    ("1000 x 1000 grid with obstacles", 5, grid),
    ("HMM likelihood, 2 states", 3, likelihood),
]

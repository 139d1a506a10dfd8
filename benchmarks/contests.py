"""The jobs that peers.py times. Each gives our call, the peers' calls, and a tolerance."""

from functools import partial

import numpy as np
import pandas as pd
import pyamg
import pydtmc
import quantecon
import scipy.sparse
from deeptime.markov.tools.estimation import count_matrix
from hidden_contests import fit, hidden

import xlmarkov


def random_matrix(size):
    return np.random.default_rng(size).dirichlet(np.ones(size), size)


def counting():
    states = np.random.default_rng(0).integers(10, size=10_000_000)
    peers = {"deeptime": lambda: count_matrix(states, 1, sparse_return=False)}
    return lambda: np.asarray(xlmarkov.mc_counts(states)), peers, 0


def text_cells():
    names = ["cloud", "fog", "rain", "snow", "sun"]
    # Each cell is its own string, as when a spreadsheet sends them.
    cells = [[word] for word in np.random.default_rng(0).choice(names, 1_000_000).tolist()]

    def crosstab():
        days = pd.Series([word for [word] in cells])
        return pd.crosstab(days.to_numpy()[:-1], days.to_numpy()[1:], normalize="index")

    def by_pydtmc():
        return pydtmc.MarkovChain.fit_sequence("mle", names, [word for [word] in cells]).p

    def ours():
        return [row[1:] for row in xlmarkov.evaluate("MC_MLE", cells)[1:]]

    return ours, {"pandas": crosstab, "PyDTMC": by_pydtmc}, 1e-12


def shuffled_panel():
    rng, months = np.random.default_rng(0), pd.date_range("2020-01-01", periods=20, freq="MS")
    rows = rng.permutation(1_000_000)
    status = rng.choice(["active", "late", "lost"], len(rows))
    frame = pd.DataFrame({"id": rows // 20, "month": months[rows % 20], "status": status})

    def by_pandas():
        ordered = frame.sort_values(["id", "month"])
        following = ordered.groupby("id").status.shift(-1)
        return ordered.groupby(["status", following]).size().unstack()

    return lambda: np.asarray(xlmarkov.mc_counts(frame, "id", "month")), {"pandas": by_pandas}, 0


def simulation(size):
    matrix, steps = random_matrix(size), 5_000_000

    def sample_shares(path):
        return np.bincount(path[::100]) / (steps / 100)

    peers = {"quantecon": lambda: sample_shares(quantecon.MarkovChain(matrix).simulate(steps, 0))}
    return (
        lambda: sample_shares(np.asarray(xlmarkov.mc_simulate(matrix, steps, 1)))[1:],
        peers,
        0.01,
    )


def stationary():
    matrix = random_matrix(1500)
    peers = {"quantecon": lambda: quantecon.gth_solve(matrix)}
    return lambda: np.asarray(xlmarkov.mc_stationary(matrix)), peers, 1e-15


def grid():
    rng = np.random.default_rng(0)
    cells = np.full((1000, 1000), np.nan)
    cells[0], cells[-1], cells[:, 0], cells[:, -1] = 1, 0, 0, 0
    for row, column in rng.integers(10, 960, (100, 2)):
        cells[row : row + 20, column : column + 20] = rng.random()
    unknown = np.isnan(cells).ravel()
    rows = scipy.sparse.csr_matrix(pyamg.gallery.poisson(cells.shape))[unknown]
    system, right = rows[:, unknown], -rows[:, ~unknown] @ cells.ravel()[~unknown]
    peers = {
        "pyamg": lambda: pyamg.ruge_stuben_solver(system).solve(right, tol=1e-11, accel="cg"),
        "SciPy LU": lambda: scipy.sparse.linalg.spsolve(system.tocsc(), right, "MMD_AT_PLUS_A"),
    }
    return lambda: np.asarray(xlmarkov.dirichlet_solve(cells)).ravel()[unknown], peers, 1e-9


CONTESTS = [
    *(
        (f"HMM {job}, {size} states", 3, partial(hidden, job, size))
        for job in ("likelihood", "Viterbi", "posteriors")
        for size in (2, 4, 16, 64)
    ),
    *((f"HMM fit, {size} states", 10, partial(fit, size)) for size in (3, 8)),
    ("Counting 10 million integers", 5, counting),
    ("MC_MLE on a million text cells", 2, text_cells),
    ("A shuffled frame of a million ids, months and states", 4, shuffled_panel),
    *((f"Simulation, {size} states", 3, partial(simulation, size)) for size in (8, 200)),
    ("Stationary law, 1,500 states", 5, stationary),
    ("1000 x 1000 grid with obstacles", 5, grid),
]

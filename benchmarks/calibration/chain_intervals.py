"""Coverage of MC_CI, MC_FIT, MC_BOOTSTRAP and MC_SPELLS."""

from functools import partial

import numpy as np

import xlmarkov as xm
from benchmarks.calibration.cases import Case

MIXING = np.array([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3], [0.1, 0.2, 0.7]])
STICKY = np.array([[0.95, 0.05], [0.1, 0.9]])
CREDIT = np.array([[0.938, 0.06, 0.002], [0.1, 0.85, 0.05], [0, 0, 1]])
RARE = np.array([[0.9983, 0.0017], [0.3, 0.7]])


def paths(rng, matrix, count, length, start=None):
    """A path in each row, from `start` or from anywhere."""
    states = np.empty((count, length), int)
    states[:, 0] = rng.integers(len(matrix), size=count) if start is None else start
    cumulative, uniforms = matrix.cumsum(axis=1), rng.random((length, count, 1))
    for t in range(1, length):
        states[:, t] = (uniforms[t] > cumulative[states[:, t - 1], :-1]).sum(axis=1)
    return states


def records(rng, matrix, count, length, start=None):
    """The arguments for such paths, with every state listed."""
    data = paths(rng, matrix, count, length, start).ravel()
    return {"data": data, "ids": np.arange(count).repeat(length), "states": range(len(matrix))}


def table(rng, matrix, total):
    return {"data": rng.multinomial(total, matrix)}


def balances(rng, tied):
    """Loans with skewed balances. If `tied`, large ones move differently."""
    sizes = rng.lognormal(8, 1, 240).round()
    large = sizes > np.exp(9)
    moved = rng.random(240) < np.where(large & tied, 0.4, 0.2)
    return {
        "data": np.column_stack([np.zeros(240, int), moved]),
        "layout": "pairs",
        "weights": sizes,
    }


def held(found, truth):
    """Whether each interval holds its true value; NaN where there is none."""
    lower, upper, truth = found["lower"], found["upper"], np.ravel(truth)
    count = min(len(truth), len(lower))
    inside = (lower[:count] <= truth[:count] + 1e-12) & (truth[:count] <= upper[:count] + 1e-12)
    flags = np.where(np.isnan(lower[:count]), np.nan, inside)
    return np.append(flags, np.full(len(truth) - count, np.nan))


def ci(draw, truth, rng):
    return held(xm.mc_ci(**draw(rng)), truth)


def joint_ci(rng):
    return held(xm.mc_ci(**table(rng, MIXING, 25), joint=True), MIXING).all()


def fit(template, matrix, truth, total, rng):
    return held(xm.mc_fit(rng.multinomial(total, matrix), template), truth)


def bootstrap(quantity, draw, truth, rng):
    given = {"unvisited": "absorb", "replicates": 399, "seed": rng.integers(2**31)} | draw(rng)
    return held(xm.mc_bootstrap(quantity=quantity, **given), truth)


def two_kinds(rng, count):
    """Members that differ, in a population whose long-run shares are equal."""
    kinds = np.array([[[0.95, 0.05], [0.45, 0.55]], [[0.55, 0.45], [0.05, 0.95]]])
    mix = rng.binomial(count, 0.5)
    data = np.vstack([paths(rng, kind, n, 30) for kind, n in zip(kinds, (mix, count - mix))])
    return {"data": data.ravel(), "ids": np.arange(count).repeat(30)}


def seldom_left(rng):
    return records(rng, SELDOM, 20, 12, 0) | {"unvisited": None}


def weighted_panel(rng):
    return records(rng, MIXING, 60, 5) | {"weights": rng.lognormal(8, 1, 60).repeat(5)}


def spells(count, length, rng):
    given = records(rng, np.array([[0.7, 0.3], [0.4, 0.6]]), count, length)
    return held(xm.mc_spells(state=0, **given), 0.7 ** np.arange(1, 7))


def stationary(matrix):
    return np.linalg.matrix_power(matrix, 1000)[0]


def passage(matrix):
    law = stationary(matrix)
    fundamental = np.linalg.inv(np.eye(len(matrix)) - matrix + law)
    return (fundamental.diagonal() - fundamental) / law


FREE = [["1-p", "p"], ["q", "1-q"]]
GENES = [["(1-a)^2", "2*a*(1-a)", "a^2"], ["b", "1-b-c", "c"], ["c", "b", "1-b-c"]]
GENETIC = np.array([[0.81, 0.18, 0.01], [0.05, 0.65, 0.3], [0.3, 0.05, 0.65]])
ENDS = np.array([[0.7, 0.2, 0.098, 0.002], [0.1, 0.7, 0.19, 0.01], [0, 0, 1, 0], [0, 0, 0, 1]])
SELDOM = np.array([[0.95, 0.045, 0.005], [0.3, 0.67, 0.03], [0.05, 0.05, 0.9]])
ABSORBED = np.linalg.solve(np.eye(2) - ENDS[:2, :2], ENDS[:2, 2:])
TIED = 0.3  # Half of a lognormal(8, 1) total lies above exp(9).
WIDE = 0.5 * np.eye(12) + 0.5 * np.random.default_rng(0).dirichlet(np.full(12, 0.5), 12)


def drawing(function, *arguments, **named):
    return lambda rng: function(rng, *arguments, **named)


def _ci(setting, draw, truth, quick=0):
    return Case("MC_CI", "coverage", setting, partial(ci, draw, truth), 4000, quick)


def _fit(setting, *given, quick=0):
    return Case("MC_FIT", "coverage", setting, partial(fit, *given), 1000, quick)


def _bootstrap(setting, *given, quick=0):
    return Case("MC_BOOTSTRAP", "coverage", setting, partial(bootstrap, *given), 500, quick)


CASES = [
    _ci("3 states, one path of 20", drawing(records, MIXING, 1, 20), MIXING),
    _ci("3 states, 10,000 moves a row", drawing(table, MIXING, 10_000), MIXING),
    _ci("12 states, 30 moves a row", drawing(table, WIDE, 30), WIDE),
    _ci("A chance of 0.0017, 100 moves", drawing(table, RARE, 100), RARE, 400),
    _ci("240 loans weighted by balance", drawing(balances, False), [0.8, 0.2], 300),
    _ci("The same; large loans differ", drawing(balances, True), [1 - TIED, TIED]),
    Case("MC_CI", "coverage", "All at once, 25 moves a row", joint_ci, 4000),
    _fit("2 states, 10 moves a row", FREE, STICKY, [0.05, 0.1], 10, quick=150),
    _fit("2 states, 5,000 moves a row", FREE, STICKY, [0.05, 0.1], 5000),
    _fit("A chance of 0.0017, 1,200 moves", FREE, RARE, [0.0017, 0.3], 1200),
    _fit("Nonlinear and shared, 20 moves a row", GENES, GENETIC, [0.1, 0.05, 0.3], 20),
    _bootstrap(
        "One step; a chance of 0.002; 60 ids of 8",
        "power(1)",
        drawing(records, CREDIT, 60, 8, 0),
        CREDIT,
        quick=60,
    ),
    _bootstrap(
        "Five steps of the same",
        "power(5)",
        drawing(records, CREDIT, 60, 8, 0),
        np.linalg.matrix_power(CREDIT, 5),
    ),
    _bootstrap(
        "Long run, one sticky path of 100",
        "stationary",
        drawing(records, STICKY, 1, 100),
        stationary(STICKY),
    ),
    _bootstrap(
        "Long run, 5,000 moves a row",
        "stationary",
        drawing(table, MIXING, 5000),
        stationary(MIXING),
    ),
    _bootstrap(
        "Long run, 12 states, 30 moves a row",
        "stationary",
        drawing(table, WIDE, 30),
        stationary(WIDE),
    ),
    _bootstrap(
        "Long run, a state seldom seen to leave", "stationary", seldom_left, stationary(SELDOM)
    ),
    _bootstrap("Long run, 6 ids that differ", "stationary", drawing(two_kinds, 6), [0.5, 0.5]),
    _bootstrap("Long run, 40 ids that differ", "stationary", drawing(two_kinds, 40), [0.5, 0.5]),
    _bootstrap("Long run, 60 weighted ids", "stationary", weighted_panel, stationary(MIXING)),
    _bootstrap(
        "Passage, one path of 40", "passage", drawing(records, MIXING, 1, 40), passage(MIXING)
    ),
    _bootstrap(
        "Absorption by a rare exit, 100 moves a row", "absorb", drawing(table, ENDS, 100), ABSORBED
    ),
    Case("MC_SPELLS", "coverage", "One path of 100", partial(spells, 1, 100), 2000, 200),
    Case("MC_SPELLS", "coverage", "One path of 3,000", partial(spells, 1, 3000), 500),
    Case("MC_SPELLS", "coverage", "100 ids of 9 steps", partial(spells, 100, 9), 2000),
]

"""Cases for the intervals of hidden models, each fitted to the series that it is given."""

from dataclasses import dataclass
from functools import partial

import numpy as np

import xlmarkov as xm
from benchmarks.calibration.cases import Case, within


@dataclass(frozen=True)
class Truth:
    """`laws` has a row of parameters for each state, by rising mean as a fit has them."""

    family: str
    transition: list
    laws: list

    def ahead(self, steps):
        return np.linalg.matrix_power(self.transition, steps)

    def path(self, steps, rng):
        cuts = np.cumsum(self.transition, axis=1)[:, :-1]
        states = [rng.choice(len(self.laws), p=self.ahead(4096)[0])]
        for uniform in rng.random(steps - 1):
            states.append(np.searchsorted(cuts[states[-1]], uniform))
        return np.array(states)

    def values(self, states, rng):
        laws = np.array(self.laws)[states]
        if self.family == "bernoulli":
            return 1 * (rng.random(laws.shape) < laws)
        if self.family == "categorical":
            return rng.multinomial(1, laws).argmax(axis=1)
        if self.family == "mvnormal":  # Two means, two sds and their correlation.
            first, second = rng.normal(size=(2, len(laws)))
            second = laws[:, 4] * first + np.sqrt(1 - laws[:, 4] ** 2) * second
            return laws[:, :2] + laws[:, 2:4] * np.column_stack([first, second])
        if self.family == "student":
            return laws[:, 0] + laws[:, 1] * rng.standard_t(laws[:, 2])
        if self.family == "negbin":
            return rng.negative_binomial(laws[:, 1], laws[:, 1] / laws.sum(axis=1))
        if self.family == "zigamma":
            return rng.gamma(laws[:, 0], laws[:, 1]) * (rng.random(len(laws)) > laws[:, 2])
        return getattr(rng, self.family)(*laws.T)

    def fit(self, values):
        return xm.hmm_fit(values, len(self.laws), self.family)


def _within(table, states, truth):
    """One sequence has no limits for its start, which is each state's first row."""
    return within(table, np.pad(truth, ((0, 0), (1, 0))).ravel()).reshape(states, -1)[:, 1:]


def entries(truth, steps, rng):
    values = truth.values(truth.path(steps, rng), rng)
    table = xm.hmm_ci(values, truth.fit(values))
    return _within(table, len(truth.laws), np.hstack([truth.transition, truth.laws]))


def stay_entries(steps, rng):
    states = np.repeat(np.arange(steps) % 2, 1 + rng.poisson(np.resize([4, 9], steps)))[:steps]
    values = rng.poisson(np.array([2, 8])[states])
    table = xm.hmm_ci(values, xm.hsmm_fit(values, 2, "poisson", "poisson", restarts=1))
    return _within(table, 2, [[0, 1, 2, 5], [1, 0, 8, 10]])


def forecasts(truth, steps, rng):
    """The share of 200 futures within the limits, one and five steps ahead."""
    states = truth.path(steps, rng)
    values = truth.values(states, rng)
    table, shares = xm.hmm_forecast(values, truth.fit(values), 5), []
    for step in (0, 4):
        later = rng.choice(len(truth.laws), 200, p=truth.ahead(step + 1)[states[-1]])
        future = truth.values(later, rng)
        shares.append(np.mean((table["lower"][step] <= future) & (future <= table["upper"][step])))
    return shares


_CHAIN = [[0.9, 0.1], [0.2, 0.8]]
_ONE = Truth("normal", [[1.0]], [[0, 1]])
_APART = Truth("normal", _CHAIN, [[0, 1], [3, 1]])
_CLOSE = Truth("normal", _CHAIN, [[0, 1], [1.5, 1]])
_BLURRED = Truth("normal", _CHAIN, [[0, 1], [1, 1]])
_RARE = Truth("normal", [[0.98, 0.02], [0.5, 0.5]], [[0, 1], [5, 1]])
_STICKY = Truth("normal", [[0.99, 0.01], [0.02, 0.98]], [[0, 1], [3, 1]])
_COUNTS = Truth("poisson", _CHAIN, [[2], [8]])
_EDGES = Truth("poisson", [[0.8, 0.2], [0.99, 0.01]], [[0.02], [10]])
_THREE = Truth(
    "poisson", [[0.94, 0.03, 0.03], [0.04, 0.9, 0.06], [0.01, 0.19, 0.8]], [[13], [20], [30]]
)
_AMOUNTS = Truth("gamma", _CHAIN, [[2, 1], [12, 1]])
_TAILED = Truth("student", _CHAIN, [[0, 1, 3], [4, 1, 8]])
_CLAIMS = Truth("negbin", _CHAIN, [[2, 3], [20, 5]])
_SIZES = Truth("lognormal", _CHAIN, [[0, 0.5], [2, 0.7]])
_RAIN = Truth("zigamma", _CHAIN, [[1, 1, 0.7], [3, 4, 0.1]])
_STATIONS = Truth("bernoulli", _CHAIN, [[0.02, 0.2, 0.3], [0.8, 0.7, 0.97]])
_SYMBOLS = Truth("categorical", _CHAIN, [[0.7, 0.25, 0.05], [0.1, 0.2, 0.7]])
_PAIRS = Truth("mvnormal", _CHAIN, [[0, 0, 1, 1, 0.7], [2.5, 2, 1, 2, -0.3]])

# Each row: the setting, the truth, the steps, the trials, and how many of them CI runs.
_ENTRIES = [
    ("1 normal state, 8 steps", _ONE, 8, 400, 100),
    ("2 normal states 3 sd apart, 50 steps", _APART, 50, 200, 0),
    ("2 normal states 3 sd apart, 2,000 steps", _APART, 2000, 300, 0),
    ("2 normal states 1.5 sd apart, 150 steps", _CLOSE, 150, 200, 30),
    ("2 normal states 1 sd apart, 300 steps", _BLURRED, 300, 300, 0),
    ("A state seen about 8 times in 200 steps", _RARE, 200, 250, 0),
    ("About 3 switches in 200 steps", _STICKY, 200, 300, 0),
    ("2 Poisson states, 50 steps", _COUNTS, 50, 200, 0),
    ("A rate of 0.02 and a chance of 0.01, 100 steps", _EDGES, 100, 200, 80),
    ("3 overlapping Poisson states, 110 steps", _THREE, 110, 120, 0),
    ("2 gamma states, 80 steps", _AMOUNTS, 80, 200, 0),
    ("2 Student states, 3 and 8 df, 300 steps", _TAILED, 300, 200, 0),
    ("2 negbin states, 200 steps", _CLAIMS, 200, 200, 0),
    ("2 lognormal states, 100 steps", _SIZES, 100, 200, 0),
    ("2 zigamma states, 200 steps", _RAIN, 200, 200, 0),
    ("2 Bernoulli states, 3 columns, 100 steps", _STATIONS, 100, 300, 0),
    ("2 categorical states, 3 symbols, 120 steps", _SYMBOLS, 120, 300, 0),
    ("2 categorical states, 3 symbols, 1,000 steps", _SYMBOLS, 1000, 300, 0),
    ("2 mvnormal states, 2 columns, 80 steps", _PAIRS, 80, 200, 0),
]
_FORECASTS = [
    ("1 normal state, 8 steps", _ONE, 8, 400, 200),
    ("2 normal states, 30 steps", _APART, 30, 150, 0),
    ("2 normal states, 1,000 steps", _APART, 1000, 50, 0),
    ("About 3 switches in 200 steps", _STICKY, 200, 100, 0),
    ("A rate of 0.02 and a chance of 0.01, 100 steps", _EDGES, 100, 100, 0),
]

CASES = [
    Case(formula, "coverage", setting, partial(trial, truth, steps), trials, quick)
    for formula, trial, rows in (
        ("HMM_CI", entries, _ENTRIES),
        ("HMM_FORECAST", forecasts, _FORECASTS),
    )
    for setting, truth, steps, trials, quick in rows
]
CASES.insert(
    len(_ENTRIES),
    Case("HMM_CI", "coverage", "Poisson stays, 150 steps", partial(stay_entries, 150), 100),
)


def paired_stay_entries(steps, rng):
    """Each of three states has two jumps, and a mean stay before each."""
    jumps = np.array([[0, 0.6, 0.4], [0.5, 0, 0.5], [0.7, 0.3, 0]])
    means, rates = np.array([[1, 3, 8], [7, 1, 4], [3, 6, 1]]), np.array([2, 9, 22])
    states, state = [], 0
    while len(states) < steps:
        following = rng.choice(3, p=jumps[state])
        states += [state] * (1 + rng.poisson(means[state, following] - 1))
        state = following
    values = rng.poisson(rates[states[:steps]])
    table = xm.hmm_ci(
        values, xm.hsmm_fit(values, 3, "poisson", "poisson", restarts=1, depends="next")
    )
    limits = dict(zip(zip(table["state"], table["parameter"]), zip(table["lower"], table["upper"])))
    truth = {(f"S{i + 1}", "rate"): rate for i, rate in enumerate(rates)}
    for i, j in np.argwhere(jumps):
        truth[f"S{i + 1}", f"S{j + 1}"] = jumps[i, j]
        truth[f"S{i + 1}", f"stay_mean:next:S{j + 1}"] = means[i, j]
    lower, upper = np.array([limits.get(entry, (np.nan, np.nan)) for entry in truth], float).T
    true = np.array(list(truth.values()))
    return np.where(np.isnan(lower), np.nan, (lower <= true) & (true <= upper))


CASES.append(
    Case(
        "HMM_CI",
        "coverage",
        "Stays by next state, 3 states, 400 steps",
        partial(paired_stay_entries, 400),
        200,
    )
)

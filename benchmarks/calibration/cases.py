"""What a calibration case is, and how it is scored."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from xlmarkov import InputError

MOST_SIZE, LEAST_COVERAGE = 0.07, 0.92


@dataclass(frozen=True)
class Case:
    """`trial(rng)` draws data from a known truth and calls the formula with its defaults.

    For a test it returns the p-value; or several, with the one to quote first and NaN for those
    not shown. For intervals it returns whether each holds the truth: a flag, or an array of them
    with NaN where the formula gave no interval.
    """

    formula: str
    kind: str  # "size" or "coverage"
    setting: str
    trial: Callable
    trials: int = 1000
    quick: int = 0  # How many trials CI runs.


@dataclass(frozen=True)
class Score:
    case: Case
    rate: float  # Of rejection at 5%, or the coverage of the worst interval.
    answered: int
    trials: int
    others: tuple[Score, ...] = ()  # A test's further p-values, where they were ever shown.

    @property
    def error(self):
        bound = MOST_SIZE if self.case.kind == "size" else LEAST_COVERAGE
        return math.sqrt(bound * (1 - bound) / max(self.answered, 1))

    @property
    def holds(self):
        """Within the bound, give or take two standard errors of the simulation."""
        if self.case.kind == "size":
            return self.rate <= MOST_SIZE + 2 * self.error and all(o.holds for o in self.others)
        return self.rate >= LEAST_COVERAGE - 2 * self.error


def within(table, truth):
    """Whether each row's limits hold the truth; NaN where it has none."""
    lower, upper = (np.array(table[end], float) for end in ("lower", "upper"))
    return np.where(np.isnan(lower), np.nan, (lower <= truth) & (truth <= upper))


def score(case, trials=None, seed=0):
    """A refusal is no answer, so it counts neither way; the table shows how many there were."""
    rng = np.random.default_rng([seed, zlib.crc32(f"{case.formula} {case.setting}".encode())])
    outcomes, trials = [], trials or case.trials
    for _ in range(trials):
        try:
            outcomes.append(np.ravel(np.asarray(case.trial(rng), float)))
        except InputError:
            continue
    values = np.array(outcomes)
    given = ~np.isnan(values)
    if not given.any():
        return Score(case, math.nan, 0, trials)
    answered = given.sum(axis=0)
    if case.kind == "size":
        quoted, *others = (
            Score(case, float(rejected / shown) if shown else math.nan, int(shown), trials)
            for rejected, shown in zip((values <= 0.05).sum(axis=0), answered)
        )
        return replace(quoted, others=tuple(other for other in others if other.answered))
    rates = np.nansum(values, axis=0) / np.where(answered, answered, np.nan)
    worst = np.nanargmin(rates)
    return Score(case, float(rates[worst]), int(answered[worst]), trials)

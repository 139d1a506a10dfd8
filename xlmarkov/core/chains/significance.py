"""P-values that keep their size: from the chi-square law where it holds, or by Monte Carlo."""

import math
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import scipy

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats
from xlmarkov.core.inference import chi_square_tail
from xlmarkov.core.parallel import shares, spread

# The columns of a scheme's statistics. If there is a third, `p` rests on it, and not on G2.
G2, X2, OWN = range(3)
FEWEST_REPLICATES = 19  # With fewer, no rank reaches 5%.
_BUDGET = 4e7  # About half a second.
_LEVELS = (0.01, 0.05, 0.1)
_WORST_SIZE = 0.1
_WORST_SHIFT = 0.4  # Of the mean, in standard deviations; a little more for few df.


class Scheme(Protocol):
    """A way to draw data sets under the null."""

    @property
    def work(self) -> float:
        """The cost of one data set, in simulated moves."""

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        """A row of statistics for each data set."""


def salted(seed: int, counts: Floats) -> int:
    """A seed that varies with the data, or one unlucky stream would bias every test alike."""
    return seed << 32 | zlib.crc32(counts.astype("<f8").tobytes())


def simulate(scheme: Scheme, replicates: int, seed: int) -> Floats:
    return np.vstack(spread(partial(_lot, scheme), shares(replicates, seed)))


def _lot(scheme: Scheme, lot: tuple[int, np.random.Generator]) -> Floats:
    replicates, rng = lot
    batch, drawn = max(int(_BUDGET / 4 / scheme.work), 1), []
    for done in range(0, replicates, batch):
        progress.report(done / replicates)
        drawn.append(scheme.statistics(min(batch, replicates - done), rng))
    return np.vstack(drawn)


def simulate_as_needed(scheme: Scheme, observed: Floats, seed: int) -> Floats:
    """As many replicates as time allows, stopping once the data are plainly not significant."""
    affordable = [n for n in (39, 99, 199, 499, 999, 9999) if n * scheme.work <= _BUDGET]
    most, column = max(affordable, default=FEWEST_REPLICATES), quoted_column(observed)
    drawn = simulate(scheme, min(most, _first_stage(scheme)), 3 * seed)
    for stage, (total, plain) in enumerate([(min(most, 999), 0.15), (most, 0.075)], 1):
        if total > len(drawn) and rank_p(drawn[:, column], observed[column]) <= plain:
            drawn = np.vstack([drawn, simulate(scheme, total - len(drawn), 3 * seed + stage)])
    return drawn


def quoted_column(statistics: Floats) -> int:
    return OWN if len(statistics) > OWN else G2


def _first_stage(scheme: Scheme) -> int:
    return 999 if scheme.work < 300 else 199 if scheme.work < 10_000 else 99


def rank_p(simulated: Floats, observed: float) -> float:
    """Ties count as exceeding, and so does a data set that could not be scored."""
    slack = 1e-7 * max(10.0, abs(observed))
    return (1 + int(np.count_nonzero(~(simulated < observed - slack)))) / (len(simulated) + 1)


def quoted_p(simulated: Floats, observed: float) -> float:
    """The rank's p-value, continued past the largest of a few replicates by an exponential tail.

    That tail is heavier than the statistic's on the large tables that afford few replicates.
    """
    p = rank_p(simulated, observed)
    if len(simulated) >= 999 or p > 1 / (len(simulated) + 1) or not simulated.std() > 1e-6:
        return p
    return min(p, math.exp(-1 - (observed - simulated.mean()) / simulated.std(ddof=1)))


def asymptotic_p(statistic: float, df: int, column: int) -> float:
    """A third statistic is the signed root of a one-sided test."""
    if column == OWN:
        return 0.5 * math.erfc(statistic / math.sqrt(2))
    return chi_square_tail(statistic, df)


@dataclass(frozen=True)
class Simulation:
    scheme: Scheme
    observed: Floats
    drawn: Floats

    def rank(self, column: int) -> float:
        return rank_p(self.drawn[:, column], self.observed[column])

    @property
    def p(self) -> float:
        column = quoted_column(self.observed)
        return quoted_p(self.drawn[:, column], self.observed[column])

    def bears_out(self, claimed: float, df: int, column: int) -> bool:
        """Whether an asymptotic law is roughly right, and its p-value gives the right verdict."""
        # Later replicates exist only for a small p, on which the first question must not depend.
        first = self.drawn[: _first_stage(self.scheme), column]
        if column == OWN:
            mean, deviation, critical = 0, 1.0, scipy.special.ndtri(0.95)
        else:
            mean, deviation, critical = df, math.sqrt(2 * df), scipy.special.chdtri(df, 0.05)
        found = quoted_p(self.drawn[:, column], self.observed[column])
        error = math.sqrt(_WORST_SIZE * (1 - _WORST_SIZE) / len(first))
        return bool(
            abs(first.mean() - mean) <= _WORST_SHIFT * (deviation + 1)
            and np.mean(first > critical) <= _WORST_SIZE + 2 * error
            and not any(claimed <= level < found for level in _LEVELS)
        )

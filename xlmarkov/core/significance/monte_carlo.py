"""P-values that keep their size: from the chi-square law where it holds, or by Monte Carlo."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats
from xlmarkov.core.inference import chi_square_tail
from xlmarkov.core.parallel import Lot, lots, spread
from xlmarkov.errors import About

# The columns of a scheme's statistics. If there is a third, `p` rests on it, and not on G2.
G2, X2, SIGNED_ROOT = range(3)
FEWEST_REPLICATES = 19  # With fewer, no rank reaches 5%.
_ENOUGH_FOR_P = 99
_BUDGET = 4e7  # About half a second.
_LEVELS = (0.01, 0.05, 0.1)
_WORST_SIZE = 0.1
_WORST_SHIFT = 0.4  # Of the mean, in standard deviations; a little more for few df.


class Scheme(Protocol):
    """A resampling scheme: a way to draw data sets under the null."""

    @property
    def work(self) -> float:
        """The cost of one data set, in simulated moves."""

    def statistics(self, replicates: int, rng: np.random.Generator) -> Floats:
        """The statistics of fresh data sets, `(replicates, statistics)`."""


def salted(seed: int, counts: Floats) -> int:
    """A seed that varies with the data, or one unlucky stream would bias every test alike."""
    return seed << 32 | zlib.crc32(counts.astype("<f8").tobytes())


def simulate(scheme: Scheme, replicates: int, seed: int) -> Floats:
    """The null sample, `(replicates, statistics)`, which does not depend on the workers."""
    return np.vstack(spread(partial(_lot, scheme), lots(replicates, seed)))


def _lot(scheme: Scheme, lot: Lot) -> Floats:
    replicates, rng = lot
    batch, drawn = max(int(_BUDGET / 4 / scheme.work), 1), []
    for done in range(0, replicates, batch):
        progress.report(done / replicates)
        drawn.append(scheme.statistics(min(batch, replicates - done), rng))
    return np.vstack(drawn)


def simulate_as_needed(scheme: Scheme, observed: Floats, seed: int) -> Floats:
    """A sequential Monte Carlo test's null sample, `(replicates, statistics)`.

    It draws as many as time allows, but stops once the data are plainly not significant.
    """
    affordable = [n for n in (39, 99, 199, 499, 999, 9999) if n * scheme.work <= _BUDGET]
    most, column = max(affordable, default=FEWEST_REPLICATES), quoted_column(observed)
    drawn = simulate(scheme, min(most, _first_stage(scheme)), 3 * seed)
    for stage, (total, plain) in enumerate([(min(most, 999), 0.15), (most, 0.075)], 1):
        if total > len(drawn) and rank_p(drawn[:, column], observed[column]) <= plain:
            drawn = np.vstack([drawn, simulate(scheme, total - len(drawn), 3 * seed + stage)])
    return drawn


def quoted_column(statistics: Floats) -> int:
    """Which of the `(statistics,)` decides `p`."""
    return SIGNED_ROOT if len(statistics) > SIGNED_ROOT else G2


def _first_stage(scheme: Scheme) -> int:
    return 999 if scheme.work < 300 else 199 if scheme.work < 10_000 else 99


def rank_p(simulated: Floats, observed: float) -> float:
    """The Monte Carlo p-value: the rank of `observed` among `simulated`, `(replicates,)`.

    Ties count as exceeding, and so does a data set that could not be scored.
    """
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
    """The chi-square tail of G2 or X2, or the normal tail of a one-sided test's signed root."""
    if column == SIGNED_ROOT:
        return 0.5 * math.erfc(statistic / math.sqrt(2))
    return chi_square_tail(statistic, df)


@dataclass(frozen=True)
class MonteCarloTest:
    """The `observed` statistics, and those `drawn` under the null, `(replicates, statistics)`."""

    scheme: Scheme
    observed: Floats
    drawn: Floats

    def rank(self, column: int) -> float:
        """The Monte Carlo p-value of one statistic."""
        return rank_p(self.drawn[:, column], self.observed[column])

    @property
    def p(self) -> float:
        """The p-value to quote."""
        column = quoted_column(self.observed)
        return quoted_p(self.drawn[:, column], self.observed[column])

    def bears_out(self, claimed: float, df: int, column: int) -> bool:
        """Whether an asymptotic law is roughly right, and its p-value gives the right verdict."""
        # Later replicates exist only for a small p, on which the first question must not depend.
        first = self.drawn[: _first_stage(self.scheme), column]
        if column == SIGNED_ROOT:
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


class Replication(NamedTuple):
    """The Monte Carlo tests under one scheme. Either may be absent, and one may serve as both."""

    deciding: MonteCarloTest | None
    """The one that `p` rests on."""
    requested: MonteCarloTest | None
    """The one with as many replicates as were asked for."""


def replicate(
    scheme: Scheme, observed: Floats, replicates: int | None, seed: int, needed: bool = True
) -> Replication:
    """Draw the `replicates` asked for, and others if `p` is `needed` and those are too few."""
    asked = None
    if replicates:
        limits.require_work(About.EFFORT, 20 * replicates * scheme.work)
        asked = MonteCarloTest(scheme, observed, simulate(scheme, replicates, seed))
    if not needed or (replicates or 0) >= _ENOUGH_FOR_P:
        return Replication(asked if needed else None, asked)
    limits.require_work(About.DATA, 20 * FEWEST_REPLICATES * scheme.work)
    own = MonteCarloTest(scheme, observed, simulate_as_needed(scheme, observed, seed))
    return Replication(own, own if replicates is None else asked)


class Significance(NamedTuple):
    """A test's result. Its lists have a p-value for each of the `(statistics,)`."""

    statistics: Floats
    df: int
    p: float
    asymptotic: list[float]
    """NaN where the replicates contradict the asymptotic law."""
    simulated: list[float]
    law_holds: bool
    deciding: MonteCarloTest | None
    """The Monte Carlo test behind `p`, if the asymptotic law was in doubt."""
    requested: list[MonteCarloTest]
    """Those behind `simulated`."""


def significance(
    statistics: Floats, df: int, replications: Sequence[Replication] = ()
) -> Significance:
    """The p-values that hold under every scheme: the largest. With none, the asymptotic ones."""
    columns = range(len(statistics))
    tails = [asymptotic_p(statistics[k], df, k) for k in columns]
    checks = [each.deciding for each in replications if each.deciding]
    deciding = max(checks, key=lambda check: check.p, default=None)
    p = deciding.p if deciding else tails[quoted_column(statistics)]
    borne_out = [all(check.bears_out(tails[k], df, k) for check in checks) for k in columns]
    tails = [tail if good else np.nan for tail, good in zip(tails, borne_out)]
    requested = [each.requested for each in replications if each.requested]
    unranked = 0.0 if statistics[G2] == np.inf else np.nan
    ranks = [max((each.rank(k) for each in requested), default=unranked) for k in columns]
    return Significance(statistics, df, p, tails, ranks, all(borne_out), deciding, requested)

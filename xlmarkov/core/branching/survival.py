"""The survival chance of counts with arrivals, and its limits, whatever the law of arrivals.

The Poisson likelihood reads survival partly from how much the counts vary, so arrivals that vary
more or less than Poisson ones bias it. The slope of each count on the last has no such bias.
"""

import math
from dataclasses import dataclass

import numpy as np

from xlmarkov.core.branching.immigration import CountMoves
from xlmarkov.core.inference import ConfidenceLimits, critical_t, critical_z
from xlmarkov.errors import About, CoreError

_MISFIT_LEVEL = 0.99
# A dispersion too mild to prove still biases the likelihood by several standard errors. So past
# these scores, the limit on the side of the bias is that of least squares, if it is the wider.
_UNDERDISPERSED, _OVERDISPERSED = -0.6, 0.0
# Limits this much narrower than those of least squares rest mostly on the Poisson assumption.
_MOST_GAIN = 2.0


class ImpossibleSurvival(CoreError):
    """Counts whose slope on the last count is no chance."""


@dataclass(frozen=True)
class Estimate:
    """The survival chance with its limits, and the mean arrivals in a step."""

    survival: float
    lower: float
    upper: float
    arrivals: float
    loglik: float
    """The peak of the Poisson likelihood, whichever the method."""
    poisson: bool


@dataclass(frozen=True)
class Slope:
    """The least-squares slope of each count on the last."""

    value: float
    error: float
    steps: float
    df: float

    def reach(self, level: float) -> float:
        """Half the width of Student's interval."""
        return critical_t(level, self.df) * self.error

    def limits(self, level: float) -> ConfidenceLimits[float]:
        """The upper one allows for the slope's downward bias in a short series."""
        centre = min(max(self.value, 0.0), 1.0)
        reach, bias = self.reach(level), (1 + 3 * centre) / self.steps
        return ConfidenceLimits(centre - reach, centre + reach + bias)


def estimate(moves: CountMoves, level: float) -> Estimate:
    """By maximum likelihood, unless the data reject Poisson arrivals."""
    survival, arrivals = moves.fit()
    loglik = moves.loglik(survival, arrivals)
    slope, score = least_squares(moves), dispersion_score(moves, survival, arrivals)
    if slope is None and abs(score) > critical_z(_MISFIT_LEVEL):
        raise CoreError(
            About.DATA,
            "the arrivals are not Poisson, and the counts take too few values to estimate "
            "survival without assuming so. Give a longer series.",
        )
    if slope is not None:
        least, most = slope.limits(_MISFIT_LEVEL)
        if abs(score) > critical_z(_MISFIT_LEVEL) or not least <= survival <= most:
            return _by_slope(moves, slope, level, loglik)
    lower, upper = moves.profile_limits(survival, loglik - critical_z(level) ** 2 / 2)
    if slope is not None:
        least, most = slope.limits(level)
        assumed = most - least > _MOST_GAIN * (upper - lower)
        if assumed or score < _UNDERDISPERSED:
            lower = max(min(lower, least), 0.0)
        if assumed or score > _OVERDISPERSED:
            upper = min(max(upper, most), 1.0)
    return Estimate(survival, lower, upper, arrivals, loglik, True)


def _by_slope(moves: CountMoves, slope: Slope, level: float, loglik: float) -> Estimate:
    reach = slope.reach(0.9999)
    if not -reach - 1 / slope.steps <= slope.value <= 1 + reach:
        raise ImpossibleSurvival(
            About.DATA,
            f"each individual adds {slope.value:.3g} to the next count, which no chance of "
            "survival can give. Check the order of the counts.",
        )
    present, following = moves.counts @ moves.before, moves.counts @ moves.after
    survival = float(np.clip(slope.value, 0.0, 1.0))
    arrivals = max(float(following - survival * present) / slope.steps, 0.0)
    lower, upper = slope.limits(level)
    return Estimate(survival, max(lower, 0.0), min(upper, 1.0), arrivals, loglik, False)


def least_squares(moves: CountMoves) -> Slope | None:
    """With the jackknife (HC3) standard error, or the usual one if that is larger.

    There is none if the counts before a step are all equal, or the moves lie exactly in line.
    """
    counts, steps = moves.counts, float(moves.counts.sum())
    before, after = (x - counts @ x / steps for x in (moves.before, moves.after))
    if steps < 3 or np.ptp(moves.before) == 0:
        return None
    spread = counts @ before**2
    slope = float(counts @ (before * after) / spread)
    residuals = after - slope * before
    if abs(residuals).max() < 1e-7:
        return None
    leverage = np.minimum(1 / steps + before**2 / spread, 1 - 1e-6)
    jackknife = counts @ (before * residuals / (1 - leverage)) ** 2 / spread**2
    usual = counts @ residuals**2 / (steps - 2) / spread
    # Satterthwaite's degrees of freedom: a few large counts can carry the whole slope.
    df = min(float(3 * spread**2 / (counts @ before**4)), steps - 2)
    return Slope(slope, math.sqrt(max(jackknife, usual)), steps, df)


def dispersion_score(moves: CountMoves, survival: float, arrivals: float) -> float:
    """Standard normal if arrivals are Poisson, and positive if they vary more.

    It is the excess of the squared residuals, less what the fitted parameters could absorb.
    """
    counts, before, chance = moves.counts, moves.before * 1.0, survival * (1 - survival)
    centred = before - counts @ before / counts.sum()
    residuals = moves.after - survival * before - arrivals
    # The cumulants of a binomial number of stayers and a Poisson number of arrivals.
    second, third, fourth = (
        before * chance * factor + arrivals for factor in (1, 1 - 2 * survival, 1 - 6 * chance)
    )
    spread = counts @ centred**2
    absorbed = 1 - 2 * survival * (counts @ before) * (centred / spread if spread else centred)
    excess = counts @ (residuals**2 - second - absorbed * residuals)
    variance = counts @ (fourth + 2 * second**2 - 2 * absorbed * third + absorbed**2 * second)
    return float(excess / math.sqrt(variance)) if variance > 1e-12 else 0.0

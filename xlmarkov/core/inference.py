"""Standard pieces of inference: intervals, chi-square tails and information criteria."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats


class ConfidenceLimits[Value: (float, Floats)](NamedTuple):
    """The ends of an interval, or of an array of intervals."""

    lower: Value
    upper: Value


class MeanVariance[Value: (float, Floats)](NamedTuple):
    """The first two moments of a law, or of an array of laws."""

    mean: Value
    variance: Value


class InformationCriteria(NamedTuple):
    """Akaike's and Schwarz's criteria. Smaller is better."""

    aic: float
    bic: float


def critical_z(level: float, intervals: int = 1) -> float:
    """The normal quantile for that many two-sided intervals to hold together (Bonferroni)."""
    return -NormalDist().inv_cdf((1 - level) / (2 * intervals))


def critical_t(level: float, df: float) -> float:
    """Student's quantile for a two-sided interval."""
    return -float(scipy.special.stdtrit(df, (1 - level) / 2))


def wilson(share: Floats, trials: Floats, z: float) -> ConfidenceLimits[Floats]:
    """Wilson's score interval for binomial shares, in the shape of `share`."""
    pull = z * z / trials
    reach = z * np.sqrt(share * (1 - share) / trials + pull / (4 * trials))
    lower, upper = ((share + pull / 2 + sign * reach) / (1 + pull) for sign in (-1, 1))
    return ConfidenceLimits(np.where(share == 0, 0.0, lower), np.where(share == 1, 1.0, upper))


def adjusted_wilson(share: Floats, trials: Floats, z: float) -> ConfidenceLimits[Floats]:
    """Wilson's limits, but exact ones on the near side of under a dozen events.

    Plain Wilson limits miss a rare chance 16% of the time (Brown, Cai and DasGupta). These
    hold 92% at worst for a nominal 95%, whatever the chance and the number of trials.
    """
    trials, tail = np.broadcast_to(trials, share.shape), 1.3 * NormalDist().cdf(-z)
    lower, upper = wilson(share, trials, z)
    for events, flipped in ((share * trials, False), ((1 - share) * trials, True)):
        few = (events > 0) & (events < 11.5)
        exact = scipy.special.betaincinv(events[few], trials[few] - events[few] + 1, tail)
        if flipped:
            upper[few] = np.maximum(upper[few], 1 - exact)
        else:
            lower[few] = np.minimum(lower[few], exact)
    return ConfidenceLimits(lower, upper)


def chi_square_tail(statistic: float, df: float) -> float:
    """The upper tail of the chi-square law."""
    return 0.0 if statistic == np.inf else float(scipy.special.chdtrc(df, statistic))


def criteria(loglik: float, parameters: float, observations: float) -> InformationCriteria:
    """AIC and BIC."""
    return InformationCriteria(
        2 * parameters - 2 * loglik, parameters * math.log(observations) - 2 * loglik
    )


def loglik_of(counts: Floats, chances: Floats) -> float:
    """The multinomial log-likelihood, less its constant. The two arrays have one shape."""
    seen = counts > 0
    return float(counts[seen] @ np.log(chances[seen]))


def null_space(matrix: Floats, tolerance: float = 1e-8) -> Floats:
    """`(directions, parameters)` along which a Jacobian or information shows no change, by SVD."""
    sizes = np.linalg.norm(matrix, axis=0)
    scaled = matrix / np.where(sizes > 0, sizes, 1.0)
    padded = np.vstack([scaled, np.zeros((matrix.shape[1],) * 2)])
    _, singular, directions = np.linalg.svd(padded, full_matrices=False)
    return np.asarray(directions[singular <= tolerance])

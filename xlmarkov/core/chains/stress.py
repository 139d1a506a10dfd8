"""Rating matrices in good and bad years."""

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, floats, tail_sums


def stressed(matrix: Floats, factors: Floats, correlation: float) -> Floats:
    """Vasicek's one-factor model: the matrices given each of `factors`, (factors, states, states).

    The states run from best to worst, and a negative factor is a bad year.
    """
    normal, quantile = scipy.special.ndtr, scipy.special.ndtri
    edge = np.zeros((len(matrix), 1))
    better = np.hstack([edge, np.cumsum(matrix, axis=1)])
    worse = np.hstack([tail_sums(matrix), edge])
    # Each threshold and each chance comes from the nearer tail, which keeps small ones exact.
    thresholds = np.where(worse < better, quantile(worse), -quantile(better))
    moved = (thresholds - np.sqrt(correlation) * factors[:, None, None]) / np.sqrt(1 - correlation)
    upper, lower = moved[..., :-1], moved[..., 1:]
    chances = np.where(lower > 0, normal(-lower) - normal(-upper), normal(upper) - normal(lower))
    return floats(np.where(matrix > 0, np.maximum(chances, 0.0), 0.0))

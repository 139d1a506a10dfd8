"""Continuous time: the generator behind a transition matrix, and the matrices that it gives."""

import math
import warnings

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.chains import evolution
from xlmarkov.errors import InputError


def balanced(rates: Floats) -> Floats:
    """With each diagonal entry set so that its row sums to 0."""
    leaving = rates - np.diag(rates.diagonal())
    return np.asarray(leaving - np.diag(leaving.sum(axis=1)) + 0.0)


def generator(matrix: Floats, weighted: bool) -> Floats:
    """The principal logarithm, with its negative rates removed (Israel, Rosenthal and Wei)."""
    roots = np.linalg.eigvals(matrix)
    if ((roots.real < 1e-12) & (abs(roots.imag) < 1e-12)).any():
        raise InputError(
            "matrix: it has a zero or negative eigenvalue, so it has no real principal logarithm. "
            "Estimate from data at a shorter cycle."
        )
    with warnings.catch_warnings(action="ignore"):
        logarithm = floats(scipy.linalg.logm(matrix).real)
    logarithm[abs(logarithm) < 1e-15] = 0.0
    elsewhere = logarithm - np.diag(logarithm.diagonal())
    rates = np.maximum(elsewhere, 0)
    if weighted:
        removed = (rates - elsewhere).sum(axis=1)
        kept = 1 - np.nan_to_num(removed / (rates.sum(axis=1) + abs(logarithm.diagonal())))
        rates *= np.maximum(kept, 0)[:, None]
    return balanced(rates)


def after(rates: Floats, time: float) -> Floats:
    """exp(time * rates), from sums of non-negative terms, so that it is always a valid matrix."""
    fastest = float(-rates.diagonal().min())
    if fastest * time == 0:
        return np.eye(len(rates))
    halvings = max(math.ceil(math.log2(fastest) + math.log2(time)) + 4, 4)
    jumps = (rates / fastest + np.eye(len(rates))) * 2 ** (
        math.log2(fastest) + math.log2(time) - halvings
    )
    series = np.eye(len(rates))
    for k in range(12, 0, -1):
        series = np.eye(len(rates)) + jumps @ series / k
    return evolution.whole_power(normalized(series), 2**halvings)

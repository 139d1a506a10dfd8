"""Continuous time: the generator behind a transition matrix, and the matrices that it gives."""

import math
from typing import Literal

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.chains import round_trip
from xlmarkov.core.chains.matrix_functions import logarithm, real_logarithms, whole_power
from xlmarkov.core.chains.round_trip import RoundTrip

Method = Literal["weighted", "diagonal", "nearest"]


def balanced(rates: Floats) -> Floats:
    """With each diagonal entry set so that its row sums to 0."""
    leaving = rates - np.diag(rates.diagonal())
    return np.asarray(leaving - np.diag(leaving.sum(axis=1)) + 0.0)


def generator(
    matrix: Floats, method: Method | None = None, tolerance: float = round_trip.TOLERANCE
) -> RoundTrip:
    """Valid rates that give `matrix`, or nearly, in one unit of time.

    With no `method`: the weighted adjustment if the default tolerance accepts it, else the nearest.
    """
    principal = floats(np.nan_to_num(logarithm(matrix).real))
    adjusted = _fit(_adjusted(principal, weighted=method != "diagonal"))
    strict = min(tolerance, round_trip.TOLERANCE)
    if (
        method in ("weighted", "diagonal")
        or _is_exact(matrix, adjusted)
        or (method is None and round_trip.accepted(matrix, adjusted, strict))
    ):
        return adjusted
    starts = [adjusted.answer, balanced(matrix)]
    for branch in real_logarithms(matrix):
        starts.append(_adjusted(branch, weighted=True))
        if abs(starts[-1] - branch).max() < 1e-9 and _is_exact(matrix, fit := _fit(starts[-1])):
            return fit
    search = round_trip.RoundTripSearch(
        matrix, scipy.linalg.expm, row_sum=0.0, unit=1.0, products=10
    )
    return _fit(balanced(search.nearest(starts, tolerance).answer))


def _fit(rates: Floats) -> RoundTrip:
    return RoundTrip(rates, after(rates, 1.0))


def _is_exact(matrix: Floats, fit: RoundTrip) -> bool:
    return bool(abs(fit.back - matrix).max() < 1e-11)


def _adjusted(log: Floats, weighted: bool) -> Floats:
    """With its negative rates removed (Israel, Rosenthal and Wei)."""
    log = np.where(abs(log) < 1e-15, 0.0, log)
    elsewhere = log - np.diag(log.diagonal())
    rates = np.maximum(elsewhere, 0)
    if weighted:
        removed = (rates - elsewhere).sum(axis=1)
        kept = 1 - np.nan_to_num(removed / (rates.sum(axis=1) + abs(log.diagonal())))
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
    return whole_power(normalized(series), 2**halvings)

"""A chain over a fraction of a step: valid roots and other fractional powers."""

from fractions import Fraction

import numpy as np

from xlmarkov.core.arrays import Array, Floats, floats, normalized
from xlmarkov.core.chains import generators, round_trip
from xlmarkov.core.chains.matrix_functions import (
    power_by_logarithm,
    principal_power,
    real_roots,
    whole_power,
)
from xlmarkov.core.chains.round_trip import RoundTrip

_INSTANT = 1e-6  # Over less time, the moves are lost in the rounding of a root: use rates.
_ROUNDING = 1e-12


def nearest_power(matrix: Floats, n: float, tolerance: float = round_trip.TOLERANCE) -> RoundTrip:
    """A valid `(states, states)` matrix for `n` steps: exact, or nearest on the round trip."""
    if n == int(n):
        return RoundTrip(whole_power(matrix, int(n)), matrix)
    if n < _INSTANT:
        rates, back = generators.generator(matrix, "nearest", tolerance)
        return RoundTrip(generators.after(rates, n), back)
    principal = _principal(matrix, n)
    if _is_valid(principal):
        return RoundTrip(nearest_valid(principal.real), matrix)
    steps, order = _as_ratio(n)
    branches = list(real_roots(matrix, order)) if order > 1 else []
    # The root of a small eigenvalue magnifies its rounding, so it is the round trip that decides.
    for root in (nearest_valid(branch) for branch in branches if branch.min() > -1e-6):
        if abs((back := whole_power(root, order)) - matrix).max() < 1e-9:
            return RoundTrip(whole_power(root, steps), back)
    if steps == 1:
        search = round_trip.RoundTripSearch(
            matrix, lambda root: np.linalg.matrix_power(root, order), 1.0, n, 2 * np.log2(2 * order)
        )
    else:
        search, branches = (
            round_trip.RoundTripSearch(matrix, lambda it: _undone(it, n), 1.0, n, 100),
            [],
        )
    starts = map(nearest_valid, [principal.real, _interpolated(matrix, n), *branches[1:]])
    fit = search.nearest(starts, tolerance)
    strict = min(tolerance, round_trip.TOLERANCE)
    if n > 1 and not round_trip.accepted(matrix, fit, strict):
        # A long power forgets too much to be undone. Then only its part of a step makes the trip.
        part, back = nearest_power(matrix, n % 1, tolerance)
        return round_trip.nearer(matrix, fit, RoundTrip(whole_power(matrix, int(n)) @ part, back))
    return fit


def repaired_power(matrix: Floats, n: float) -> Floats:
    """The principal power, `(states, states)`, made valid row by row, with no search or check."""
    if n == int(n):
        return whole_power(matrix, int(n))
    power = _principal(matrix, n)
    steps, order = _as_ratio(n)
    if order % 2 and abs(power.imag).max() > _ROUNDING:
        for root in real_roots(matrix, order):  # An odd root of a negative number is real.
            return whole_power(nearest_valid(root), steps)
    return nearest_valid(power.real)


def nearest_valid(rows: Array) -> Floats:
    """The Euclidean projection of each row of `(rows, states)` onto the probability simplex."""
    rows = np.where(abs(rows) < 1e-15, 0.0, rows)
    falling = -np.sort(-rows, axis=1)
    shifts = ((np.cumsum(falling, axis=1) - 1) / np.arange(1, rows.shape[1] + 1)).max(axis=1)
    shifts[abs(shifts) < 1e-13] = 0.0
    return normalized(np.maximum(rows - shifts[:, None], 0.0))


def _principal(matrix: Floats, n: float) -> Array:
    """The principal power. Where there is none, a stand-in that is complex, so never valid."""
    power = principal_power(matrix, n % 1)
    power = whole_power(matrix, int(n)) @ power if n > 1 else power
    return power if abs(power).max() < 1e6 else _interpolated(matrix, n) + 1j


def _interpolated(matrix: Floats, n: float) -> Floats:
    whole = whole_power(matrix, int(n))
    return (1 - n % 1) * whole + n % 1 * whole @ matrix


def _undone(power: Floats, n: float) -> Floats:
    back = power_by_logarithm(power, 1 / n)
    return floats(back.real if abs(back.imag).max() < 1e-9 else np.full(back.shape, np.nan))


def _as_ratio(n: float) -> tuple[int, int]:
    """`n` as steps of a root and the order of that root, or zeros if it is no simple fraction."""
    ratio = Fraction(n).limit_denominator(max(100, round(1 / n)))
    return ratio.as_integer_ratio() if abs(ratio - n) < 1e-9 * min(n, 1) else (0, 0)


def _is_valid(power: Array) -> bool:
    return bool(
        power.real.min() > -_ROUNDING
        and abs(power.imag).max() < _ROUNDING
        and abs(power.sum(axis=1) - 1).max() < 1e-9
    )

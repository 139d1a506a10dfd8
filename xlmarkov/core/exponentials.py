"""Exponentials with no branch or call, so that a loop over them becomes vector instructions."""

import math

import numpy as np

from xlmarkov.core.backend.compiling import inlined

_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest whole number in the last bits.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(k) for k in range(13, 1, -1))


@inlined
def _reduced(x: float) -> tuple[float, int]:
    """Cody and Waite's reduction: `q` and `k` with exp(x) = (1 + q) 2^k."""
    x = -750.0 if x < -750.0 else 750.0 if x > 750.0 else x
    rounded = x * (1 / math.log(2)) + _ROUNDER
    k = rounded - _ROUNDER
    r, series = x - k * _LOG_2_HIGH - k * _LOG_2_LOW, 0.0
    for term in _TAYLOR:
        series = series * r + term
    bits: int = np.float64(rounded).view(np.int64) - np.float64(_ROUNDER).view(np.int64)  # type: ignore[assignment]
    return r + r * r * series, bits


@inlined
def _scaled(value: float, k: int) -> float:
    """`value` times 2^k, in two factors so that neither overflows."""
    half = k >> 1
    one, other = np.int64((half + 1023) << 52), np.int64((k - half + 1023) << 52)
    return value * one.view(np.float64) * other.view(np.float64)


@inlined
def exp(x: float) -> float:
    """e^x, to the last digit or so."""
    q, k = _reduced(x)
    return _scaled(1 + q, k)


@inlined
def expm1(x: float) -> float:
    """e^x - 1, without cancellation near 0."""
    q, k = _reduced(x)
    return q if k == 0 else _scaled(1 + q, k) - 1

"""The Aalen-Johansen estimator, which assumes no constant rates."""

from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.continuous.histories import Episodes
from xlmarkov.errors import About


class _Sweep(NamedTuple):
    """Spells by rising start, and again by rising stop."""

    begins: Floats
    entered: Ints
    stops: Floats
    origins: Ints
    ends: Ints


def aalen_johansen(spells: Episodes, initial: Floats, start: float, times: Floats) -> Floats:
    """The product integral from `start` to each rising time, (times, rows, states).

    `initial` is (rows, states). A spell is at risk after it begins, and until it stops.
    """
    spells = spells.chosen((spells.stops > start) & (spells.begins < times[-1]))
    limits.require_work(About.DATA, 4.0 * len(spells.rows) * len(initial))
    by_begin, by_stop = np.argsort(spells.begins), np.argsort(spells.stops)
    sweep = _Sweep(
        spells.begins[by_begin],
        spells.origins[by_begin],
        spells.stops[by_stop],
        spells.origins[by_stop],
        spells.ends[by_stop],
    )
    return _product(sweep, floats(initial.T).copy(), floats(times)).swapaxes(1, 2).clip(0, 1)


@kernel
def _product(sweep: _Sweep, shares: Floats, times: Floats) -> Floats:
    begins, entered, stops, origins, ends = sweep
    size, width = shares.shape
    found, each = np.empty((len(times), size, width)), np.empty((size, width))
    at_risk, staying = np.zeros(size), np.zeros(size)
    joined = first = 0
    for k in range(len(times)):
        while first < len(stops) and stops[first] <= times[k]:
            while joined < len(begins) and begins[joined] < stops[first]:
                at_risk[entered[joined]] += 1
                joined += 1
            last = first
            while last < len(stops) and stops[last] == stops[first]:
                staying[origins[last]] = at_risk[origins[last]]
                last += 1
            # Moves at one time all draw on the shares from before it.
            for n in range(first, last):
                i = origins[n]
                if i != ends[n]:
                    if staying[i] == at_risk[i]:
                        for r in range(width):
                            each[i, r] = shares[i, r] / at_risk[i]
                    staying[i] -= 1
                    for r in range(width):
                        shares[i, r] = each[i, r] * staying[i]
            for n in range(first, last):
                at_risk[origins[n]] -= 1
                if origins[n] != ends[n]:
                    for r in range(width):
                        shares[ends[n], r] += each[origins[n], r]
            first = last
        for i in range(size):
            for r in range(width):
                found[k, i, r] = shares[i, r]
    return found

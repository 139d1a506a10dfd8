"""A series' histogram, and the part of each bar that a model gives to each state."""

from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.hidden.families import Emission

_BINS = 40


class Histogram(NamedTuple):
    """The bins' centres and shares of the data, (bins,), and each state's, (states, bins)."""

    centres: Floats
    observed: Floats
    by_state: Floats


def binned(emission: Emission, x: Floats) -> Histogram:
    """In bins of a round width, or one for each symbol. `x` is (observations,)."""
    low, high = float(x.min()), float(x.max())
    count = int(np.clip(np.sqrt(len(x)) * 1.5, 8, _BINS))
    if emission.sums_to_one:
        symbols = emission.values.shape[1]
        shares = np.bincount(x.astype(np.int64), minlength=symbols) / len(x)
        return Histogram(floats(np.arange(symbols)), shares, emission.values)
    if emission.discrete:
        width = np.ceil((high - low + 1) / _BINS)
        edges = low + width * np.arange((high - low) // width + 2)
        centres, counts = edges[:-1] + (width - 1) / 2, np.histogram(x, edges - 0.5)[0]
    else:
        near, far = np.quantile(x, [0.05, 0.95])
        reach = 2 * (far - near) or np.inf  # An outlier must not squeeze the rest into one bar.
        centres, width = _round_centres(max(low, near - reach), min(high, far + reach), count)
        edges = np.append(centres - width / 2, centres[-1] + width / 2)
        counts = np.histogram(np.clip(x, edges[0], edges[-1]), edges)[0]
    below = np.nan_to_num(np.exp(emission.log_tails(floats(edges))[0]))
    below[:, 0], below[:, -1] = (
        below[:, 0] * (low >= edges[0]),
        np.maximum(below[:, -1], high > edges[-1]),
    )
    return Histogram(centres, counts / len(x), np.maximum(np.diff(below), 0))


def _round_centres(low: float, high: float, count: int) -> tuple[Floats, float]:
    """At least `count` or so multiples of 1, 2 or 5 times a power of ten, and that width."""
    rough = ((high - low) or abs(high) or 1.0) / count
    power = int(np.floor(np.log10(rough)))
    width = 10.0**power * max(size for size in (1, 2, 5) if size * 10.0**power <= rough * 1.4)
    multiples = np.arange(np.floor(low / width + 0.5), np.floor(high / width + 0.5) + 1)
    return np.round(multiples * width, -power), width

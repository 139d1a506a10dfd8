"""A series' histogram, and the part of each bar that a model gives to each state."""

import numpy as np

from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.hidden.families import Law

_BINS = 40


def binned(law: Law, x: Floats) -> tuple[Floats, Floats, Floats]:
    """The bins' centres, the share of `x` in each, and each state's chance of each."""
    low, high = float(x.min()), float(x.max())
    count = int(np.clip(np.sqrt(len(x)) * 1.5, 8, _BINS))
    if law.sums_to_one:
        symbols = law.values.shape[1]
        shares = np.bincount(x.astype(np.int64), minlength=symbols) / len(x)
        return floats(np.arange(symbols)), shares, law.values
    if law.discrete:
        width = np.ceil((high - low + 1) / _BINS)
        edges = low + width * np.arange((high - low) // width + 2)
        centres, counts = edges[:-1] + (width - 1) / 2, np.histogram(x, edges - 0.5)[0]
    else:
        counts, edges = np.histogram(x, count)
        centres = (edges[1:] + edges[:-1]) / 2
    below = np.nan_to_num(np.exp(law.log_tails(floats(edges))[0]))
    return centres, counts / len(x), np.maximum(np.diff(below), 0)

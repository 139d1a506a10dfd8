"""Rows of probabilities as people type them: rounded, and perhaps in percent."""

import numpy as np

from xlmarkov.core.arrays import Flags, Floats

_LARGEST_GAP = 0.002
_NOISE = 1e-7  # Single precision.


def explained_by_rounding(rows: Floats) -> Flags:
    """Whether each row sums to 1, to within half its last digit times its number of entries."""
    gaps = abs(rows.sum(axis=1) - 1)
    explained = gaps <= _NOISE
    doubtful = np.flatnonzero(~explained & (gaps <= _LARGEST_GAP + _NOISE))
    for digits in range(1, 9) if len(doubtful) else ():
        scaled = rows[doubtful] * 10.0**digits
        rounded = (abs(scaled - np.rint(scaled)) < 1e-6).all(axis=1)
        slack = 0.5 * 10.0**-digits * rows.shape[1]
        explained[doubtful] |= rounded & (gaps[doubtful] <= slack + _NOISE)
        # Or to as many significant digits: 0.9284 and 0.07163.
        units = 10.0 ** (np.ceil(np.log10(np.maximum(rows[doubtful], 1e-300))) - digits)
        rounded = (abs(rows[doubtful] / units - np.rint(rows[doubtful] / units)) < 1e-6).all(axis=1)
        explained[doubtful] |= rounded & (gaps[doubtful] <= units.sum(axis=1) / 2 + _NOISE)
    return np.asarray(explained)


def rescaled_rows(rows: Floats) -> tuple[Floats, float, Flags]:
    """The rows scaled to sum to 1, the largest repair, and which rows rounding cannot explain."""
    sums = rows.sum(axis=1)
    percent = 2 * np.count_nonzero(abs(sums - 100) < 10) > len(sums)
    wrong = ~explained_by_rounding(rows / 100 if percent else rows)
    repair = float(abs(sums / (100 if percent else 1) - 1).max())
    return rows / np.where(wrong, 1.0, sums)[:, None], repair if repair > 1e-14 else 0.0, wrong

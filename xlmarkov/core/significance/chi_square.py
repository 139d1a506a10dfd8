"""The statistics G2 and X2, and when their chi-square law can be trusted."""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel


@kernel
def g2_and_x2(counts: Floats, fitted: Floats, expected: Floats) -> Floats:
    """The likelihood-ratio and Pearson statistics, `(tables, 2)`, of `fitted` against `expected`.

    All three arrays are `(tables, rows, columns)`.
    """
    result = np.zeros((len(counts), 2))
    for k in range(len(counts)):
        ratio = pearson = 0.0
        for i in range(counts.shape[1]):
            for j in range(counts.shape[2]):
                gap = fitted[k, i, j] - expected[k, i, j]
                if counts[k, i, j] > 0:
                    ratio += 2 * counts[k, i, j] * math.log1p(gap / expected[k, i, j])
                if expected[k, i, j] > 0 or counts[k, i, j] > 0:
                    pearson += gap * gap / expected[k, i, j]
        result[k, 0], result[k, 1] = max(ratio, 0.0), pearson
    return result


def is_asymptotic(expected: Floats, df: int) -> bool:
    """Whether the chi-square law can be trusted unseen, for `expected` counts of any shape.

    Each cell raises the mean of G2 by about 1 / (6 expected), and the sum must be small beside the
    law's standard deviation. So the more cells there are, the more each must expect.
    """
    least, reciprocals = _thinness(floats(expected).ravel())
    return least >= (25 if df == 1 else 10) and reciprocals <= 0.25 * math.sqrt(df)


class StoppingBias(NamedTuple):
    """The error in the mean of G2, and the variance of G2 to judge it by."""

    bias: float
    variance: float


@kernel
def stopping_bias(expected: Floats) -> StoppingBias:
    """Roughly, how far fixing the row totals misjudges G2, for `(histories, states)` counts.

    In a chain, a row's total depends on its own moves. That counts where few of them fall outside
    its commonest cell, or many fall in cells of their own.
    """
    bias = variance = 0.0
    for row in expected:
        total = most = alone = squares = 0.0
        for count in row:
            total, most = total + count, max(most, count)
            alone, squares = alone + min(count, 1.0), squares + min(count, 1.0) ** 2
        if total > most:
            bias += min(1 / (total - most) + 5 * alone / total, 1.0)
            variance += squares
    return StoppingBias(bias, variance)


@kernel
def _thinness(expected: Floats) -> tuple[float, float]:
    least, reciprocals = np.inf, 0.0
    for count in expected:
        if count > 0:
            least, reciprocals = min(least, count), reciprocals + 1 / count
    return least, reciprocals


def pool_thin_cells(expected: Floats) -> Ints:
    """The pool of each of the `(cells,)`: neighbours are joined until each expects 5 or more."""
    groups, group, total = np.zeros(len(expected), np.int64), 0, 0.0
    for cell, count in enumerate(expected):
        groups[cell], total = group, total + count
        if total >= 5:
            group, total = group + 1, 0.0
    return np.minimum(groups, max(group - 1, 0))


def pearson_residuals(counts: Floats, expected: Floats) -> Floats:
    """Each cell's signed share of the root of X2, in the shape of `counts`."""
    return (counts - expected) / np.sqrt(expected)

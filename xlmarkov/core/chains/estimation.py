"""Transition probabilities from counts."""

from typing import Literal, TypeAlias

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, normalized
from xlmarkov.core.chains.counting import Counts

Unvisited: TypeAlias = Literal["absorb", "uniform"]


def staying(counts: Counts) -> Flags:
    """The cells in which the newest state repeats."""
    return np.asarray((counts.histories[:, -1:] == np.arange(counts.size)).reshape(-1, counts.size))


def with_prior(counts: Counts, prior: Floats | float | None) -> Counts:
    """Add pseudo-counts. One number spares absorbing states, so that the dead stay dead."""
    if prior is None:
        return counts
    if np.ndim(prior) == 0 and counts.order:
        moves = ((counts.table > 0) & ~staying(counts)).reshape(-1, *counts.table.shape[-2:])
        newest = counts.histories[:, -1]
        leaves = np.bincount(newest, moves.any(axis=(0, 2)), counts.size) > 0
        prior = np.where(leaves[newest, None], prior, 0.0)
    return Counts(counts.histories, counts.table + prior)


def estimate(counts: Counts, unvisited: Unvisited | None = None) -> Floats:
    """The maximum-likelihood matrix. Rows with no counts are NaN, unless a rule fills them."""
    matrix = normalized(counts.table)
    if unvisited is None or counts.order == 0:
        return matrix
    filler = staying(counts) if unvisited == "absorb" else 1 / counts.size
    return np.where(np.isnan(matrix), filler, matrix)

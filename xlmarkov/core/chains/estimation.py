"""Transition probabilities from counts."""

from typing import Literal

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, normalized
from xlmarkov.core.chains.counting import Counts
from xlmarkov.core.streams import steadied
from xlmarkov.errors import About, CoreError

type Unvisited = Literal["absorb", "uniform"]


def staying(counts: Counts) -> Flags:
    """The cells in which the newest state repeats, `(histories, states)`."""
    return np.asarray((counts.histories[:, -1:] == np.arange(counts.size)).reshape(-1, counts.size))


def with_prior(counts: Counts, prior: Floats | float | None) -> Counts:
    """Add a Dirichlet prior's pseudo-counts: `(histories, states)`, or one number.

    One number spares absorbing states, so that the dead stay dead.
    """
    if prior is None:
        return counts
    if np.ndim(prior) == 0 and counts.order:
        moves = ((counts.table > 0) & ~staying(counts)).reshape(-1, *counts.table.shape[-2:])
        newest = counts.histories[:, -1]
        leaves = np.bincount(newest, moves.any(axis=(0, 2)), counts.size) > 0
        prior = np.where(leaves[newest, None], prior, 0.0)
    return Counts(counts.histories, counts.table + prior)


def estimate(counts: Counts, unvisited: Unvisited | None = None) -> Floats:
    """The maximum-likelihood `(histories, states)` matrix. Empty rows are NaN or follow a rule."""
    matrix = normalized(counts.table)
    if unvisited is None or counts.order == 0:
        return matrix
    filler = staying(counts) if unvisited == "absorb" else 1 / counts.size
    return np.where(np.isnan(matrix), filler, matrix)


def posterior_draw(counts: Counts, rng: np.random.Generator) -> Counts:
    """Weights whose shares within each row are one draw from its Dirichlet law."""
    counts = steadied(counts)
    # A gamma variate with a tiny shape underflows; its logarithm does not.
    logs = (
        np.log(rng.gamma(counts.table + 1))
        - rng.exponential(size=counts.table.shape) / counts.table
    )
    return Counts(counts.histories, np.nan_to_num(np.exp(logs - logs.max(axis=1, keepdims=True))))


def from_shares(before: Floats, after: Floats) -> Floats:
    """The `(states, states)` matrix that best carries shares, `(periods, states)`, to the next.

    It is the restricted least-squares estimate, by non-negative least squares.
    """
    size = before.shape[1]
    singular = np.linalg.svd(before, compute_uv=False)
    if len(singular) < size or singular[-1] < 1e-9 * singular[0]:
        raise CoreError(
            About.DATA,
            f"they do not identify the matrix. {size} states need at least {size + 1} "
            "periods in a row in which the shares really vary. Add periods, or merge states.",
        )
    basis, triangle = np.linalg.qr(before)
    firmly = 1e5 * singular[0]  # The weight that holds each row's sum at 1.
    system = np.vstack(
        [firmly * np.kron(np.eye(size), np.ones(size)), np.kron(triangle, np.eye(size))]
    )
    target = np.append(np.full(size, firmly), basis.T @ after)
    solution = scipy.optimize.nnls(system, target, maxiter=100 * size**2)[0]
    return normalized(solution.reshape(size, size))

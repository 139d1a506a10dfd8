"""Sums of scores along a chain, over steps 1 to n."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats
from xlmarkov.core.chains import linear


@dataclass(frozen=True)
class Moments:
    """Of one step's score and of the total. The asymptotic variance is the total's, per step."""

    mean: float
    variance: float
    asymptotic_variance: float
    total_mean: float
    total_variance: float


def visit_law(matrix: Floats, targets: Flags, steps: int, start: Floats) -> Floats:
    """The chance of each number of visits, `(steps + 1,)`, to the `(states,)` `targets`."""
    joint = np.zeros((steps + 2, len(matrix)))
    joint[1] = start
    for step in range(steps):
        moved = joint[: step + 3] @ matrix
        joint[1 : step + 3] = np.where(targets, moved[:-1], moved[1:])
    return np.asarray(joint[1:].sum(axis=1))


def moments(matrix: Floats, law: Floats, means: Floats, variances: Floats, steps: int) -> Moments:
    """For a stationary chain whose move from i to j scores with that mean and variance.

    `matrix`, `means` and `variances` are `(states, states)`, and `law` is `(states,)`.
    """
    size, flows = len(matrix), law[:, None] * matrix
    mean = float((flows * means).sum())
    centred = means - mean
    variance = float((flows * (variances + centred**2)).sum())
    arriving, leaving = (flows * centred).sum(axis=0), (matrix * centred).sum(axis=1)
    future = linear.accumulated(matrix, np.arange(size) == np.argmax(law), leaving[:, None])[:, 0]
    # The corner of this matrix's power is the sum over lags j of (steps - j) P^(j-1) leaving.
    counter = np.eye(size + 2, k=1)
    counter[:size, :size], counter[:size, size] = matrix, leaving
    counter[size, size] = counter[-1, -1] = 1.0
    lagged = np.linalg.matrix_power(counter, steps)[:size, -1]
    return Moments(
        mean,
        variance,
        max(variance + 2 * float(arriving @ future), 0.0),
        steps * mean,
        max(steps * variance + 2 * float(arriving @ lagged), 0.0),
    )


def transform(weighted: Array, steps: int, start: Floats) -> Array:
    """The expected product of factors, `(...)`.

    `weighted` is the matrix times the factors, `(..., states, states)`.
    """
    return np.asarray(np.linalg.matrix_power(weighted, steps).sum(axis=-1) @ start)

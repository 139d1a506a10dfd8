"""A chain over many steps, and over fractions of a step."""

import numpy as np

from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.backend.compiling import summing_kernel
from xlmarkov.core.chains import roots, round_trip
from xlmarkov.errors import InputError


def forecast(stack: Floats, start: Floats, steps: int, inflow: Floats | None = None) -> Floats:
    """The amounts at steps 0 to `steps`. Move k follows `stack[k]`, and the last repeats."""
    amounts = np.zeros((steps + 1, len(start)))
    amounts[0], amounts[1:] = start, 0.0 if inflow is None else inflow
    _advance(floats(stack), amounts)
    return amounts


@summing_kernel
def _advance(stack: Floats, amounts: Floats) -> None:
    for t in range(1, len(amounts)):
        matrix = stack[min(t, len(stack)) - 1]
        for i in range(len(matrix)):
            amount = amounts[t - 1, i]
            if amount != 0.0:
                for j in range(len(matrix)):
                    amounts[t, j] += amount * matrix[i, j]


def power(matrix: Floats, n: float) -> Floats:
    """A valid transition matrix for `n` steps, whole or not, within the default tolerance."""
    fit = roots.nearest_power(matrix, n)
    if not round_trip.accepted(matrix, fit, round_trip.TOLERANCE):
        raise InputError(
            f"matrix: no valid matrix was found for {n:.4g} steps. MC_POWER shows which entry "
            "its round trip misses. Estimate from data at that cycle."
        )
    return fit.answer


def mixing_time(matrix: Floats, law: Floats) -> float:
    """The fewest steps after which every start is within 1/4 of `law`, in total variation."""

    def mixed(steps: Floats) -> bool:
        return bool(abs(steps - law).sum(axis=1).max() <= 0.5 + 1e-14)

    unmixed, steps = np.eye(len(matrix)), 0
    if mixed(unmixed):
        return 0.0
    squares = [matrix]
    while not mixed(squares[-1]):
        if len(squares) * matrix.size > 3e8 or len(squares) > 1000:
            return np.nan
        squares.append(normalized(squares[-1] @ squares[-1]))
    for doublings, square in reversed(list(enumerate(squares[:-1]))):
        if not mixed(further := unmixed @ square):
            unmixed, steps = further, steps + 2**doublings
    return float(steps + 1)

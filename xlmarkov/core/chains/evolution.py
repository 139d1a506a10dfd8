"""A chain over many steps, and over fractions of a step."""

import warnings

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.compiling import summing_kernel
from xlmarkov.errors import InputError

_ROUND_TRIP = 0.01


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


def whole_power(matrix: Floats, n: int) -> Floats:
    """Rows are rescaled after each product, or rounding would compound over a huge `n`."""
    result = np.eye(len(matrix))
    for bit in f"{n:b}":
        result = result @ result
        result = normalized(result @ matrix if bit == "1" else result)
    return result


def power(matrix: Floats, n: float) -> Floats:
    """A valid transition matrix for `n` steps, whole or not."""
    if n == int(n):
        return whole_power(matrix, int(n))
    principal = _real_power(matrix, n)
    if n > 1:
        if (
            principal.min() > -1e-12
            and abs(principal.sum(axis=1) - 1).max() < 1e-9
            and _is_real(matrix)
        ):
            return nearest_valid(principal)
        return whole_power(matrix, int(n)) @ power(matrix, n % 1)
    root = nearest_valid(np.nan_to_num(principal))
    miss = abs(_real_power(root, 1 / n) - matrix).max()
    if not miss <= _ROUND_TRIP:
        raise InputError(
            f"matrix: no valid matrix was found for {n:.4g} of a step: the nearest one misses an "
            f"entry by {miss:.3g} on the round trip. Estimate from data at the shorter cycle."
        )
    return root


def _is_real(matrix: Floats) -> bool:
    """Whether the principal powers are real: no eigenvalue is negative."""
    roots = np.linalg.eigvals(matrix)
    return not ((roots.real < -1e-12) & (abs(roots.imag) < 1e-12)).any()


def _real_power(matrix: Floats, n: float) -> Floats:
    if abs(n - round(n)) < 1e-9 * n:
        return whole_power(matrix, round(n))
    roots, vectors = np.linalg.eig(matrix)
    if np.linalg.cond(vectors) < 1e4:
        roots = np.where(abs(roots) < 1e-14, 0, roots).astype(complex)
        powers = roots**n
        if abs(1 / n % 2 - 1) < 1e-9:  # An odd root of a negative number is real.
            powers = np.where((roots.imag == 0) & (roots.real < 0), -abs(powers), powers)
        return floats((vectors * powers @ np.linalg.inv(vectors)).real)
    with warnings.catch_warnings(action="ignore"):
        return floats(scipy.linalg.fractional_matrix_power(matrix, n).real)


def nearest_valid(rows: Floats) -> Floats:
    """Each row's nearest law, in least squares."""
    rows = np.where(abs(rows) < 1e-15, 0.0, rows)
    falling = -np.sort(-rows, axis=1)
    shifts = ((np.cumsum(falling, axis=1) - 1) / np.arange(1, rows.shape[1] + 1)).max(axis=1)
    shifts[abs(shifts) < 1e-13] = 0.0
    return normalized(np.maximum(rows - shifts[:, None], 0.0))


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

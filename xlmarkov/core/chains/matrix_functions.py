"""Powers and logarithms of a matrix, on the principal branch and on the other real ones."""

import itertools
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import scipy

from xlmarkov.core.arrays import Array, Floats, floats, normalized

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(7)
_WORST_BASIS = 1e4  # Past this condition number, eigenvectors lose too many digits.
_ZERO = 1e-14
_MOST_BRANCHES = 256
_BRANCH_WORK = 1e8


def whole_power(matrix: Floats, n: int) -> Floats:
    """A whole power of a `(states, states)` chain, by repeated squaring.

    Rows are rescaled after each product, or rounding would compound over a huge `n`.
    """
    result = np.eye(len(matrix))
    for bit in f"{n:b}":
        result = result @ result
        result = normalized(result @ matrix if bit == "1" else result)
    return result


def logarithm(matrix: Floats) -> Array:
    """The principal logarithm, `(states, states)`.

    It is complex if an eigenvalue is negative, and finite if one is 0. By inverse scaling and
    squaring. SciPy's `logm` draws random numbers to choose its degree.
    """
    triangle, basis = scipy.linalg.schur(matrix)
    eye = np.eye(len(matrix))
    paired = np.pad(triangle.diagonal(-1) != 0, 1)
    real = ~paired[1:] & ~paired[:-1]
    triangle += np.diag(_ZERO * 2 * (real & (abs(triangle.diagonal()) < _ZERO)))
    halvings = 0
    with warnings.catch_warnings(action="ignore"):
        while (size := np.linalg.norm(triangle - eye, 1)) > 0.25:
            if not size < 1e15 or halvings == 64:
                return np.full(matrix.shape, np.nan)
            triangle, halvings = scipy.linalg.sqrtm(triangle), halvings + 1
    step = triangle - eye
    series = sum(
        weight / 2 * np.linalg.solve(eye + (node + 1) / 2 * step, step)
        for node, weight in zip(_NODES, _WEIGHTS)
    )
    return np.asarray(basis @ (2.0**halvings * series) @ basis.T)


def principal_power(matrix: Floats, n: float) -> Array:
    """The principal power, `(states, states)`, by eigenvalues. Complex if one is negative."""
    values, vectors = np.linalg.eig(matrix)
    if np.linalg.cond(vectors) > _WORST_BASIS:
        return power_by_logarithm(matrix, n)
    values = np.where(abs(values) < _ZERO, 0, values).astype(complex)
    return np.asarray(vectors * values**n @ np.linalg.inv(vectors))


def power_by_logarithm(matrix: Floats, n: float) -> Array:
    """The principal power, `(states, states)`, even without a full set of eigenvectors."""
    exponent = n * logarithm(matrix)
    return np.asarray(scipy.linalg.expm(exponent) if np.isfinite(exponent).all() else exponent)


def real_roots(matrix: Floats, order: int) -> Iterator[Floats]:
    """Real `(states, states)` roots of this order, the nearest to principal first."""

    def choices(value: complex) -> list[complex]:
        size = abs(value) ** (1 / order)
        if value.imag:
            turns = (0, -1, 1, -2, 2)[:order]
            return [size * np.exp(1j * (np.angle(value) + 2 * np.pi * k) / order) for k in turns]
        if order % 2:
            return [np.sign(value.real) * size]
        if value.real < 0:
            return [0]  # It has no real root, and 0 comes nearest.
        return [size, -size] if 0 < value.real < 1 - 1e-12 else [size]

    return _branches(matrix, choices)


def real_logarithms(matrix: Floats) -> Iterator[Floats]:
    """Real `(states, states)` logarithms, the nearest to principal first."""

    def choices(value: complex) -> list[complex]:
        if value.imag:
            return [np.log(value) + 2j * np.pi * k for k in (0, -1, 1)]
        return [np.log(max(value.real, 1e-4))]  # Stands in where there is no real logarithm.

    return _branches(matrix, choices)


def _branches(matrix: Floats, choices: Callable[[complex], list[complex]]) -> Iterator[Floats]:
    """Replaces each eigenvalue by one of its `choices`, in as many ways as is cheap."""
    values, vectors = np.linalg.eig(matrix)
    if np.linalg.cond(vectors) > _WORST_BASIS:
        return
    values = np.where(abs(values) < _ZERO, 0, values).astype(complex)
    # One of a conjugate pair stands for both. Small eigenvalues go last, so that they vary first.
    kept = [k for k in np.argsort(-abs(values), kind="stable") if values[k].imag >= 0]
    left = vectors[:, kept] * np.where(values[kept].imag > 0, 2, 1)
    right = np.linalg.inv(vectors)[kept]
    most = min(_MOST_BRANCHES, 1 + int(_BRANCH_WORK / len(matrix) ** 3))
    for chosen in itertools.islice(itertools.product(*map(choices, values[kept])), most):
        yield floats((left * chosen @ right).real)

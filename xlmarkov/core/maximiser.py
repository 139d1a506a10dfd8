"""The maximiser behind every likelihood that has no closed form and is not left to EM.

It is Newton's method with Levenberg-Marquardt damping, a backtracking line search and box bounds.
Python calls `maximise`. A kernel calls `newton`, which is the same code.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, floats
from xlmarkov.core.backend.compiling import inlined, interpreted, kernel

type Derivatives = tuple[Floats, Floats]
"""The gradient, (parameters,), and the observed information, (parameters, parameters)."""


class Objective(NamedTuple):
    """A log-likelihood, which is -inf at a point that is not valid, and its derivatives."""

    value: Callable[[Floats], float]
    derivatives: Callable[[Floats], Derivatives]


class Maximum(NamedTuple):
    """Where a search ended. It has `converged` unless it ran out of steps."""

    point: Floats
    value: float
    converged: bool


def maximise(
    objective: Objective,
    start: Floats,
    lower: Floats | float = -np.inf,
    upper: Floats | float = np.inf,
    tolerance: float = 1e-14,
    steps: int = 500,
    reach: float = np.inf,
) -> Maximum:
    """The peak that is reached from `start`, (parameters,). Equal bounds hold a parameter.

    No step moves a parameter by more than `reach`.
    """
    found = interpreted(newton)(
        lambda _, point: objective.value(point),
        lambda _, point: tuple(map(floats, objective.derivatives(point))),
        None,
        floats(start),
        np.full(len(start), lower, float),
        np.full(len(start), upper, float),
        tolerance,
        steps,
        reach,
    )
    return Maximum(*found)


@inlined
def newton(
    value_at: Callable[[Any, Floats], float],
    derivatives_at: Callable[[Any, Floats], Any],
    data: Any,
    start: Floats,
    lower: Floats,
    upper: Floats,
    tolerance: float,
    steps: int,
    reach: float,
) -> tuple[Floats, float, bool]:
    """The fields of `Maximum`. It stops when a step promises to gain under half the tolerance."""
    point, value, converged = start, value_at(data, start), False
    for _ in range(steps):
        gradient, information = derivatives_at(data, point)
        step, promise = _direction(gradient, information, point, lower, upper)
        length, trial, reached = _first_length(step, reach), point, -np.inf
        shortest = 1e-15 * length
        while length > shortest and promise > 0:
            trial, expected = _advanced(point, length, step, gradient, lower, upper)
            reached = value_at(data, trial)
            if reached >= value + 1e-4 * max(expected, 0.0) - 1e-15 * abs(value):
                break
            length, reached = length / 2, -np.inf
        if reached > -np.inf:
            point, value = trial, reached
        if reached == -np.inf or promise < tolerance + 1e-20 * abs(value):
            converged = True
            break
    return point, value, converged


@kernel
def _first_length(step: Floats, reach: float) -> float:
    longest = 0.0
    for k in range(len(step)):
        longest = max(longest, abs(step[k]))
    return reach / longest if longest > reach else 1.0


@kernel
def _advanced(
    point: Floats, length: float, step: Floats, gradient: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, float]:
    """The trial point within the bounds, and the gain that the gradient expects there."""
    trial, expected = point.copy(), 0.0
    for k in range(len(point)):
        trial[k] = min(max(point[k] + length * step[k], lower[k]), upper[k])
        expected += gradient[k] * (trial[k] - point[k])
    return trial, expected


@kernel
def _direction(
    gradient: Floats, information: Floats, point: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, float]:
    """Newton's step for the parameters that no bound stops, and gradient . step."""
    stopped, step = np.zeros(len(point), np.bool_), np.zeros(len(point))
    pull, promise = gradient, 0.0
    for attempt in range(len(point) + 1):
        more = attempt == 0
        for k in range(len(point)):
            outward = (point[k] <= lower[k] and pull[k] < 0) or (
                point[k] >= upper[k] and pull[k] > 0
            )
            if not stopped[k] and (outward or lower[k] == upper[k]):
                stopped[k] = more = True
        if not more:
            break
        damping, promise = 1e-13, np.nan
        while not promise >= 0 and damping < 1e12:
            promise = _solve_damped(information, gradient, stopped, damping, step)
            damping *= 30
        pull = step
    return step, promise


@kernel
def _solve_damped(
    information: Floats, gradient: Floats, stopped: Flags, damping: float, step: Floats
) -> float:
    """Cholesky's method. Returns gradient . step, or NaN if it is not positive definite."""
    size = len(gradient)
    root, promise = np.zeros((size, size)), 0.0
    for i in range(size):
        for j in range(i + 1):
            rest = information[i, j] + (i == j) * (damping * abs(information[i, i]) + 1e-200)
            if stopped[i] or stopped[j]:
                rest = 1.0 if i == j else 0.0
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = math.sqrt(rest) if i == j else rest / root[j, j]
        step[i] = 0.0 if stopped[i] else gradient[i]
        for k in range(i):
            step[i] -= root[i, k] * step[k]
        step[i] /= root[i, i]
        promise += step[i] ** 2
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            step[i] -= root[k, i] * step[k]
        step[i] /= root[i, i]
    return promise


def with_differences(
    score: Callable[[Floats], tuple[float, Floats]], scales: Floats, share: float = 1e-6
) -> Objective:
    """From a value and its gradient. The information comes from forward differences.

    `scales`, (parameters,), says how far each can move before the likelihood changes shape.
    """

    def derivatives(point: Floats) -> Derivatives:
        gradient, moves = score(point)[1], share * scales
        rows = [(gradient - score(point + move)[1]) / move.sum() for move in np.diag(moves)]
        return gradient, (np.array(rows) + np.transpose(rows)) / 2

    return Objective(lambda point: score(point)[0], derivatives)


def covariance(information: Floats) -> Floats:
    """The pseudo-inverse of an information matrix, scaled first as parameters differ in size."""
    scale = 1 / np.sqrt(abs(information.diagonal()))
    scaled = np.nan_to_num(information * scale * scale[:, None], posinf=0, neginf=0)
    return np.asarray(np.linalg.pinv(scaled, 1e-15, hermitian=True) * scale * scale[:, None])

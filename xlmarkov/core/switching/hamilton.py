"""Hamilton's filter with its derivatives: the whole of a fit's inner loop, in one kernel."""

import math
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.maximiser import newton

_RIDGE = 0.05  # Without it, a parameter that hardly matters would take up each whole step.


class Problem(NamedTuple):
    """The data, and where each parameter is in the point. Shared ones have the same place."""

    values: Floats
    regressors: Floats
    terms: Floats
    """1 and the covariates, (steps, terms). An extra last row holds the reference values."""
    bounds: Ints
    usable: Flags
    levels: Ints
    lags: Ints
    slopes: Ints
    log_sds: Ints
    log_odds: Ints
    """Against staying, (states, states, terms). The diagonal is not read."""
    histories: Ints
    """The latest states, newest first: (histories, memory)."""
    about_mean: bool


@kernel
def _fill_matrix(problem: Problem, point: Floats, step: int, matrix: Floats) -> None:
    for i in range(len(matrix)):
        total = 0.0
        for j in range(len(matrix)):
            odds = 0.0
            for u in range(problem.terms.shape[1] * (i != j)):
                odds += point[problem.log_odds[i, j, u]] * problem.terms[step, u]
            matrix[i, j] = math.exp(min(odds, 300.0)) if i != j else 1.0
            total += matrix[i, j]
        for j in range(len(matrix)):
            matrix[i, j] /= total


@kernel
def _stationary(problem: Problem, matrix: Floats, width: int) -> tuple[Floats, Floats]:
    """The stationary law and its slopes, by squaring, which never subtracts before the end."""
    size = len(matrix)
    power, sums, spare = 0.5 * (matrix + np.eye(size)), np.eye(size), np.empty((2, size, size))
    for _ in range(48):  # `sums` becomes a generalised inverse of I - matrix, up to a factor of 2.
        change = 0.0
        for i in range(size):
            for j in range(size):
                spare[0, i, j] = spare[1, i, j] = 0.0
                for k in range(size):
                    spare[0, i, j] += power[i, k] * power[k, j]
                    spare[1, i, j] += power[i, k] * (sums[k, j] - sums[0, j])
                change = max(change, abs(power[i, j] - power[0, j]))
        for i in range(size):
            total = spare[0, i].sum()
            for j in range(size):
                power[i, j], sums[i, j] = spare[0, i, j] / total, sums[i, j] + spare[1, i, j]
        if change < 1e-15:
            break
    law, slopes = power[0].copy(), np.zeros((size, width))
    for i in range(size * (width > 0)):
        for k in range(size):
            for j in range(size * (k != i)):
                pull = sums[k, j]
                for m in range(size):
                    pull -= matrix[i, m] * sums[m, j]
                slopes[j, problem.log_odds[i, k, 0]] += law[i] * matrix[i, k] * pull / 2
    return law, slopes


@summing_kernel
def evaluate(problem: Problem, point: Floats, width: int) -> tuple[float, Floats, Floats, Floats]:
    """The log-likelihood, its gradient, the scores' outer product, and each state's filtered mass.

    `width` is the number of parameters, or 0 for no derivatives.
    """
    y, x, terms, bounds, usable, levels, lags, slopes, log_sds, log_odds, histories, about = problem
    size, order, count = len(levels), lags.shape[1], len(histories)
    heads, product = np.arange(count) * size % count, 1.0
    value, gradient, outer = 0.0, np.zeros(width), np.zeros((width, width))
    matrix, masses, score = np.empty((size, size)), np.zeros(size), np.empty(width)
    gaps, scores, weights = (
        np.empty((order + 1, size)),
        np.zeros((count, size)),
        np.ones((count, size)),
    )
    precisions, logs = np.empty(size), np.empty(size)
    for j in range(size):
        logs[j] = point[log_sds[j]]
        precisions[j] = math.exp(-logs[j])
    _fill_matrix(problem, point, len(y), matrix)
    law, law_slopes = _stationary(problem, matrix, width)
    chances, slants = np.empty(count), np.empty((count, width))
    scored = np.empty((width, len(y)))
    joint, pulls = np.empty(count), np.empty((count, width))
    for sequence in range(len(bounds) - 1):
        for h in range(count):
            chances[h] = law[h] if h < size else 0.0
            for n in range(width):
                slants[h, n] = law_slopes[h, n] if h < size else 0.0
        for t in range(bounds[sequence], bounds[sequence + 1]):
            leaving = t - 1 if t > bounds[sequence] else len(y)
            if terms.shape[1] > 1:
                _fill_matrix(problem, point, leaving, matrix)
            top = -np.inf
            if usable[t]:
                for lag in range(order + 1):
                    for j in range(size):
                        gaps[lag, j] = y[t - lag]
                        if about or lag == 0:
                            gaps[lag, j] -= point[levels[j]]
                            for q in range(x.shape[1]):
                                gaps[lag, j] -= point[slopes[j, q]] * x[t - lag, q]
                for h in range(count if about else 1):
                    for j in range(size):
                        miss = gaps[0, j]
                        for lag in range(order):
                            miss -= point[lags[j, lag]] * gaps[lag + 1, histories[h, lag * about]]
                        scores[h, j] = miss * precisions[j]
                        weights[h, j] = -0.5 * scores[h, j] ** 2 - logs[j]
                        top = max(top, weights[h, j])
                for h in range(count if about else 1):
                    for j in range(size):
                        weights[h, j] = math.exp(weights[h, j] - top)
                value += top - 0.9189385332046727
            for h in range(count):
                joint[h] = 0.0
                for n in range(width):
                    pulls[h, n] = 0.0
            for h in range(count):
                i, own, head = histories[h, 0], h * about, heads[h]
                for j in range(size):
                    to = head + j
                    passing = matrix[i, j] * (weights[own, j] if usable[t] else 1.0)
                    share = chances[h] * passing
                    joint[to] += share
                    if not width:
                        continue
                    for n in range(width):
                        pulls[to, n] += passing * slants[h, n]
                    for k in range(size):
                        for u in range(terms.shape[1] * (k != i)):
                            surprise = (k == j) - matrix[i, k]
                            pulls[to, log_odds[i, k, u]] += share * surprise * terms[leaving, u]
                    if not usable[t]:
                        continue
                    force = share * scores[own, j] * precisions[j]
                    pulls[to, log_sds[j]] += share * (scores[own, j] ** 2 - 1)
                    for lag in range(order):
                        pulls[to, lags[j, lag]] += force * gaps[lag + 1, histories[h, lag * about]]
                    for lag in range(order * about + 1):
                        state = histories[h, lag - 1] if lag else j
                        through = -force * point[lags[j, lag - 1]] if lag else force
                        pulls[to, levels[state]] += through
                        for q in range(x.shape[1]):
                            pulls[to, slopes[state, q]] += through * x[t - lag, q]
            total = 0.0
            for h in range(count):
                total += joint[h]
            if not total > 1e-300:
                return -np.inf, gradient, outer, masses
            if product < 1e-100 or total < 1e-100:  # A logarithm at each step would be slow.
                value, product = value + math.log(product), 1.0
            product, total = product * total, 1 / total
            for n in range(width):
                score[n] = 0.0
                for h in range(count):
                    score[n] += pulls[h, n] * total
            for h in range(count):
                chances[h] = joint[h] * total
                masses[histories[h, 0]] += chances[h] * usable[t]
                for n in range(width):
                    slants[h, n] = pulls[h, n] * total - chances[h] * score[n]
            for n in range(width):
                gradient[n] += score[n]
                scored[n, t] = score[n]
    for n in range(width):
        for m in range(n + 1):
            inner = 0.0
            for t in range(len(y)):
                inner += scored[n, t] * scored[m, t]
            outer[n, m] = outer[m, n] = inner
    return value + math.log(product), gradient, outer, masses


@kernel
def _value(problem: Problem, point: Floats) -> float:
    return evaluate(problem, point, 0 * len(point))[0]


@kernel
def _scoring(problem: Problem, point: Floats) -> tuple[Floats, Floats]:
    _, gradient, outer, _ = evaluate(problem, point, len(point))
    for n in range(len(point)):
        outer[n, n] += _RIDGE
    return gradient, outer


@kernel
def climbed(
    problem: Problem, start: Floats, lower: Floats, upper: Floats, tolerance: float, steps: int
) -> tuple[Floats, float]:
    """Towards a maximum, by the outer product of the scores (BHHH): the point, and its height."""
    point, value, _ = newton(_value, _scoring, problem, start, lower, upper, tolerance, steps, 1.0)
    return point, value

"""Profile-likelihood limits for the parameters of a template."""

import math

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.chains.parametric import Fit, covariance, peak, score_at
from xlmarkov.core.expressions import Program

_BARRIER = 1e-9
_FEW = 5
_QUADRATIC = 0.02  # How nearly the likelihood must fall as a normal one would.


def limits(fit: Fit, counts: Floats, z: float) -> tuple[Floats, Floats]:
    """The lower and upper limit of each parameter. Every matrix within them is valid.

    Profile limits run short for a cell with under five moves, so they are also found with half a
    move added to such cells, and the wider is taken.
    """
    varying = (fit.template.varying & counts.any(axis=1, keepdims=True)).ravel()
    flat, thin = counts.ravel(), varying & (counts.ravel() < _FEW)
    barrier = _BARRIER * fit.template.varying.ravel()
    tables = [np.maximum(flat * varying, barrier)]
    tables += [tables[0] + 0.5 * thin] * bool(thin.any())
    ends = np.array([_limits(fit.template.program, floats(t), fit.point, z) for t in tables])
    return np.minimum(ends[:, 0].min(axis=0), fit.point), np.maximum(
        ends[:, 1].max(axis=0), fit.point
    )


def _limits(program: Program, weights: Floats, start: Floats, z: float) -> Floats:
    best, height = peak(program, weights, start, -1)
    ends = np.empty((2, len(best)))
    for k in range(len(best)):
        progress.report(k / len(best))
        path, error = _path(program, weights, best, k)
        drops = [height - score_at(program, weights, best + s * z * error * path) for s in (-1, 1)]
        if all(abs(2 * drop / z**2 - 1) < _QUADRATIC for drop in drops):
            ends[:, k] = best[k] - z * error, best[k] + z * error
        else:
            ends[:, k] = [_end(program, weights, best, k, sign * error, z) for sign in (-1, 1)]
    return ends


def _path(program: Program, weights: Floats, point: Floats, k: int) -> tuple[Floats, float]:
    """How the parameters best move as the kth rises by 1, and its standard error."""
    column = covariance(program, weights, point)[k]
    if not 0 < column[k] < np.inf or not np.isfinite(column).all():
        return np.eye(len(point))[k], 1e-3 * abs(point[k]) + 1e-9
    return column / column[k], math.sqrt(column[k])


def _end(program: Program, weights: Floats, point: Floats, k: int, step: float, z: float) -> float:
    """Walk from the peak, staying inside, until the root of the deviance reaches z."""
    height, root, origin = score_at(program, weights, point), 0.0, point[k]
    path = _path(program, weights, point, k)[0]
    for _ in range(200):
        trial, reached = point + step * path, np.inf
        if score_at(program, weights, trial) > -np.inf:
            trial, score = peak(program, weights, trial, k)
            reached = math.sqrt(max(2 * (height - score), 0.0))
        share = (z - root) / (reached - root) if reached > root else np.inf
        if abs(reached - z) < 1e-7:
            return float(trial[k])
        if reached > z:
            step *= max(share, 0.25)
        else:
            point, root, step = trial, reached, step * min(share - 1, 8.0)
            path = _path(program, weights, point, k)[0]
        if abs(point[k]) > 1e15 * (1 + abs(origin)):
            break
        if abs(step) <= 1e-9 * abs(point[k] - origin) + 1e-15:
            # The edge of the valid matrices, or as far as the likelihood can be followed.
            return round(float(point[k]), 8) + 0.0 if root < z - 1e-3 else float(point[k])
    return math.copysign(np.inf, step)

"""Maximum likelihood for a matrix whose entries are expressions in a few parameters.

Empty cells get a small pseudo-count that shrinks towards 0. It acts as a barrier, so Newton's
method stays among valid matrices and can still approach an optimum on their boundary.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from xlmarkov.core import maximiser
from xlmarkov.core.arrays import Flags, Floats, floats, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.expressions import CONSTANT, Program, derivatives, values_at
from xlmarkov.core.inference import null_space
from xlmarkov.core.maximiser import newton
from xlmarkov.errors import About, CoreError

_BARRIERS = (0.3, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10)
_STARTS = 8
_ON_BOUNDARY = 1e-4  # An expected count that only the barrier keeps above 0.


@dataclass(frozen=True)
class Template:
    """A matrix of this shape whose entries, flat, are the program's outputs."""

    program: Program
    shape: tuple[int, int]
    parameters: int

    @property
    def varying(self) -> Flags:
        """Which entries depend on a parameter."""
        operations = self.program.operations[self.program.outputs]
        return np.asarray(operations != CONSTANT).reshape(self.shape)

    def matrix(self, point: Floats) -> Floats:
        """At a point, (parameters,)."""
        return values_at(self.program, point)[self.program.outputs].reshape(self.shape)

    def jacobian(self, point: Floats) -> Floats:
        """The slope of each entry (rows, flat) in each parameter."""
        nodes, size = len(self.program.operations), self.parameters
        slopes = np.zeros((nodes, size))
        derivatives(
            self.program, values_at(self.program, point), slopes, np.zeros((nodes, size, size))
        )
        return slopes[self.program.outputs]

    def feasible(self, point: Floats) -> bool:
        """Whether every varying entry is a positive probability."""
        entries = self.matrix(point)[self.varying]
        return bool(((entries > 0) & (entries <= 1 + 1e-12)).all())


@dataclass(frozen=True)
class Fit:
    """A template at its maximum. `interior` is a point nearby with no entry at 0."""

    template: Template
    point: Floats
    interior: Floats
    """A nearby point at which no entry is 0."""
    matrix: Floats
    unidentified: Flags
    rank: int

    def refitted(self, tables: Floats) -> Floats:
        """The fitted matrix of each table, for simulated tables that resemble the data."""
        template = self.template
        flat, varying = floats(tables.reshape(len(tables), -1)), template.varying.ravel()
        points = [_maximize(template.program, varying, table, self.interior)[0] for table in flat]
        return np.array([template.matrix(point) for point in points])

    def errors(self, counts: Floats) -> tuple[Floats, Flags]:
        """Standard errors from the observed information, and which parameters have none."""
        template = self.template
        pinned = template.varying & (counts == 0) & (self.matrix * counts.sum() < _ON_BOUNDARY)
        on_boundary = self._pinning(pinned.ravel(), counts.ravel() > 0)
        weights = floats(np.where(pinned, _BARRIERS[-1], counts * template.varying).ravel())
        errors = np.sqrt(covariance(template.program, weights, self.point).diagonal())
        return np.where(on_boundary, np.nan, errors), on_boundary

    def _pinning(self, pinned: Flags, seen: Flags) -> Flags:
        """The parameters that hold a cell at 0. In `p*k` with k at 0, p moves only other cells."""
        here, inside = (abs(self.template.jacobian(at)) for at in (self.point, self.interior))
        kept = np.divide(here, inside, out=np.zeros_like(here), where=inside > 0)
        on_pinned, on_seen = (kept[cells].max(axis=0, initial=0) for cells in (pinned, seen))
        return np.asarray(inside[pinned].any(axis=0) & ~(on_pinned < 1e-3 * on_seen))


def covariance(program: Program, weights: Floats, point: Floats) -> Floats:
    """The inverse of the observed information, (parameters, parameters)."""
    return maximiser.covariance(slope_and_information(program, weights, point)[1])


def feasible_points(template: Template, counts: Floats) -> list[Floats]:
    """Some points at which every varying entry is a positive probability."""
    rng, size = np.random.default_rng(0), template.parameters
    guesses = [np.full(size, scale) for scale in (0.3, 0.1, 0.02, 0.7, 1e-3, 2.0, 10.0, 1e-6)]
    guesses = [guess * rng.uniform(0.8, 1.2, size) for guess in guesses]
    guesses += list(rng.random((40, size))) + list(10 ** rng.uniform(-4, 3, (100, size)))
    guesses += list(rng.normal(size=(60, size)) * 10 ** rng.uniform(-2, 2, (60, 1)))
    found = [guess for guess in guesses if template.feasible(guess)]
    if found:
        return found[:2] + found[2 :: max(len(found) // (_STARTS - 2), 1)]
    varying = template.varying
    target = normalized(np.where(varying, counts + counts.mean() + 1, 0))
    target *= 1 - np.where(varying, 0, template.matrix(guesses[0])).sum(axis=1, keepdims=True)

    def shortfall(point: Floats, weight: float) -> Floats:
        gaps = (template.matrix(point) - weight * target)[varying]
        return gaps if weight == 1 else np.minimum(gaps, 0)

    finite = [guess for guess in guesses if np.isfinite(template.matrix(guess)).all()]
    for point in finite[:: max(len(finite) // 12, 1)]:
        for weight in (1, 1e-2, 1e-5):
            point = scipy.optimize.least_squares(shortfall, point, args=(weight,), max_nfev=100).x
            if template.feasible(point):
                return [point]
    raise CoreError(
        About.MODEL,
        "no values of its parameters were found that put every entry "
        "between 0 and 1. Check the expressions.",
    )


def fit(template: Template, counts: Floats, starts: list[Floats]) -> Fit:
    """Maximum likelihood for counts in the template's shape, from each of the starts."""
    varying, flat = template.varying.ravel(), floats(counts.ravel())
    best, point, interior = -np.inf, starts[0], starts[0]
    for start in starts if template.parameters else ():
        found, loglik = _maximize(template.program, varying, flat, start)
        if loglik > best + 1e-7:  # Of equal optima, such as q and -q, keep the first.
            best, point, interior = loglik, found, start
    if template.parameters:
        interior = peak(template.program, (flat + 0.5) * varying, interior, -1)[0]
    visited = np.repeat(counts.any(axis=1), counts.shape[1])
    blind = min((null_space(template.jacobian(at)[visited]) for at in (interior, *starts)), key=len)
    unidentified = np.asarray((abs(blind) > 1e-6).any(axis=0))
    rank = template.parameters - len(blind)
    return Fit(template, point, interior, template.matrix(point), unidentified, rank)


@kernel
def _maximize(
    program: Program, varying: Flags, counts: Floats, point: Floats
) -> tuple[Floats, float]:
    weights, loglik = np.zeros(len(counts)), 0.0
    for barrier in _BARRIERS:
        empty = False
        for cell in range(len(counts)):
            if varying[cell]:
                weights[cell] = counts[cell] if counts[cell] > 0 else barrier
                empty |= counts[cell] == 0
        point, loglik = peak(program, weights, point, -1)
        if not empty:
            break
    return point, loglik


@kernel
def score_at(program: Program, weights: Floats, point: Floats) -> float:
    """The log-likelihood of flat counts; -inf where a counted entry is not positive."""
    values, total = values_at(program, point), 0.0
    for cell, weight in enumerate(weights):
        if weight > 0:
            total += weight * math.log(values[program.outputs[cell]])
    return total if total < np.inf else -np.inf


@kernel
def slope_and_information(
    program: Program, weights: Floats, point: Floats
) -> tuple[Floats, Floats]:
    """The exact gradient and observed information of `score_at`."""
    values, size = values_at(program, point), len(point)
    slopes, curves = np.zeros((len(values), size)), np.zeros((len(values), size, size))
    derivatives(program, values, slopes, curves)
    slope, information = np.zeros(size), np.zeros((size, size))
    for cell, node in enumerate(program.outputs):
        if weights[cell] > 0:
            ratio = weights[cell] / values[node]
            for u in range(size):
                slope[u] += ratio * slopes[node, u]
                for v in range(size):
                    outer = slopes[node, u] * slopes[node, v] / values[node]
                    information[u, v] += ratio * (outer - curves[node, u, v])
    return slope, information


@kernel
def peak(program: Program, weights: Floats, start: Floats, held: int) -> tuple[Floats, float]:
    """The maximum from `start`, and its height. Parameter `held` stays, unless that is -1."""
    lower, upper = np.full(len(start), -np.inf), np.full(len(start), np.inf)
    if held >= 0:
        lower[held] = upper[held] = start[held]
    data = (program, weights)
    point, height, _ = newton(_value, _derivatives, data, start, lower, upper, 1e-14, 500, np.inf)
    return point, height


@kernel
def _value(data: tuple[Program, Floats], point: Floats) -> float:
    return score_at(data[0], data[1], point)


@kernel
def _derivatives(data: tuple[Program, Floats], point: Floats) -> tuple[Floats, Floats]:
    return slope_and_information(data[0], data[1], point)

"""The multinomial logit of one origin's moves."""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, Ints, floats, ints, normalized
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.maximiser import Derivatives
from xlmarkov.core.regression.design import Design
from xlmarkov.core.regression.estimates import Estimate, LogLinear
from xlmarkov.core.regression.fits import MoveFit, collected, with_effects
from xlmarkov.core.threads import both
from xlmarkov.errors import About, CoreError

STEEPEST = 15.0  # In log odds for one of a covariate's `units`: by then a move is all or nothing.
_CHUNK = 256
_MANY = 20_000  # Moves, for a second thread and a start from a sample of them.


class Choices(NamedTuple):
    """`terms` is (terms, cases). `counts`, (outcomes, cases), leaves out the reference outcome."""

    terms: Floats
    counts: Floats
    totals: Floats


@summing_kernel
def evaluate(data: Choices, point: Floats, derivatives: bool) -> tuple[float, Floats, Floats]:
    """The log-likelihood at coefficients (outcomes, terms), flat; its gradient and information."""
    terms, counts, totals = data
    width, outcomes, size = len(terms), len(counts), len(point) * derivatives
    value, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
    chances, top, whole = np.empty((outcomes, _CHUNK)), np.empty(_CHUNK), np.empty(_CHUNK)
    for start in range(0, len(totals), _CHUNK):
        stop = min(start + _CHUNK, len(totals))
        cases, total = stop - start, totals[start:stop]
        top[:] = 0.0
        for j in range(outcomes):
            odds, seen = chances[j], counts[j, start:stop]
            odds[:] = 0.0
            for u in range(width):
                term, slope = terms[u, start:stop], point[j * width + u]
                for n in range(cases):
                    odds[n] += slope * term[n]
            for n in range(cases):
                value += seen[n] * odds[n]
                top[n] = odds[n] if odds[n] > max(top[n], 30.0) else top[n]
        for n in range(cases):
            whole[n] = math.exp(-top[n]) if top[n] else 1.0
            for j in range(outcomes):
                chances[j, n] = math.exp(chances[j, n] - top[n])
                whole[n] += chances[j, n]
            value -= total[n] * (top[n] + math.log(whole[n]))
        for j in range(outcomes * derivatives):
            for n in range(cases):
                chances[j, n] /= whole[n]
        for j in range(outcomes * derivatives):
            seen = counts[j, start:stop]
            for u in range(width):
                term, row, slope = terms[u, start:stop], j * width + u, 0.0
                for n in range(cases):
                    slope += (seen[n] - total[n] * chances[j, n]) * term[n]
                gradient[row] += slope
                for k in range(j + 1):
                    for n in range(cases):
                        top[n] = total[n] * chances[j, n] * ((j == k) - chances[k, n]) * term[n]
                    for v in range(u + 1):
                        other, bend = terms[v, start:stop], 0.0
                        for n in range(cases):
                            bend += top[n] * other[n]
                        information[row, k * width + v] += bend
    for j in range(outcomes * derivatives):
        for k in range(j + 1):
            for u in range(width):
                for v in range(u + 1):
                    bend = information[j * width + u, k * width + v]
                    information[j * width + v, k * width + u] = bend
                    information[k * width + v, j * width + u] = bend
                    information[k * width + u, j * width + v] = bend
    return value if value < np.inf else -np.inf, gradient, information


@kernel
def value_at(data: Choices, point: Floats) -> float:
    """`evaluate`'s value, for the maximiser."""
    return evaluate(data, point, len(point) < 0)[0]


@kernel
def derivatives_at(data: Choices, point: Floats) -> tuple[Floats, Floats]:
    """`evaluate`'s derivatives, for the maximiser."""
    return evaluate(data, point, len(point) >= 0)[1:]


@dataclass
class _Logit(LogLinear):
    halves: list[Choices]
    _latest: tuple[bytes, float, Floats, Floats] | None = field(default=None, init=False)

    def _at(self, point: Floats) -> tuple[float, Floats, Floats]:
        if self._latest is None or self._latest[0] != point.tobytes():
            one, other = (partial(evaluate, half, point, True) for half in self.halves)
            a, b = both(one, other, self.terms.shape[1] > _MANY)
            self._latest = point.tobytes(), a[0] + b[0], a[1] + b[1], a[2] + b[2]
        return self._latest[1:]

    def value(self, point: Floats) -> float:
        return self._at(point)[0]

    def derivatives(self, point: Floats) -> Derivatives:
        return self._at(point)[1:]

    def sensitivities(self, point: Floats) -> Floats:
        return floats(np.kron(np.eye(len(self.floors)), self.terms @ self.terms.T))


def _logit(terms: Floats, ends: Ints, rows: Ints, targets: Ints) -> _Logit:
    halves = [
        Choices(terms.take(own, 1), floats(ends[own] == targets[:, None]), np.ones(len(own)))
        for own in np.array_split(rows, 2)
    ]
    return _Logit(np.hstack([half.terms for half in halves]), np.zeros(len(targets)), halves)


class ChainRegression(NamedTuple):
    """The log odds of each move that was seen, against its origin's reference move."""

    fit: MoveFit
    matrix: Floats
    """At the reference values, (states, states). A state that no move leaves has NaN."""


def regress(origins: Ints, ends: Ints, size: int, design: Design) -> ChainRegression:
    """For moves, (moves,). The reference is staying or, where none stays, the commonest move."""
    counts = np.bincount(origins * size + ends, minlength=size * size).reshape(size, size)
    against = np.where(counts.diagonal() > 0, np.arange(size), counts.argmax(axis=1))
    others = (counts > 0) & (np.arange(size) != against[:, None])
    terms, fits = design.terms, []
    costs = (others.sum(axis=1) * len(terms)) ** 2.0
    limits.require_work(About.DATA, 10 * float(costs @ counts.sum(axis=1) + (costs**1.5).sum()))
    for origin in np.flatnonzero(others.any(axis=1)):
        progress.report(origin / size)
        own, targets = np.flatnonzero(origins == origin), np.flatnonzero(others[origin])
        start = np.zeros((len(targets), len(terms)))
        start[:, 0] = np.log(counts[origin, targets] / counts[origin, against[origin]])
        first = Estimate(_logit(terms, ends, own, targets), start, np.zeros(start.shape, bool))
        if len(own) > _MANY:
            rough = replace(first, likelihood=_logit(terms, ends, own[::31], targets)).climbed()
            if rough.converged and rough.errors.max() < 1:
                first = replace(first, coefficients=rough.coefficients)
        fits.append(with_effects(first, design, 0.0, STEEPEST))
    if not fits:
        raise CoreError(
            About.DATA,
            "each state has only one way to go, so nothing can drive it. Give more data.",
        )
    fit = collected(ints(np.argwhere(others)), fits, design, 0.0)
    logs = np.zeros(counts.shape)
    logs[others] = fit.logs[:, 0]
    return ChainRegression(fit, tilted(floats(counts > 0), logs))


def tilted(matrix: Floats, logs: Floats) -> Floats:
    """The matrix with its odds multiplied by the exponentials of `logs`, (..., states, states)."""
    logs = np.log(matrix) + logs
    return normalized(np.exp(logs - logs.max(axis=-1, keepdims=True)))

"""EM, accelerated by a quasi-Newton method (Jamshidian and Jennrich's QN2, with limited memory).

It needs the gradient, and in return crosses ridges on which SQUAREM crawls. It searches on angles
and square roots, in which a peak on a bound is an ordinary one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.squarem import NOISE, Squarem

_MEMORY = 60
_NEAR = 3.0  # SQUAREM hands over when a cycle gains less than this.
_BACKTRACKS = 3


class Survey(NamedTuple):
    """What one E-step tells of a point. All but `loglik` are (parameters,)."""

    loglik: float
    point: Floats
    """The point, with any constraints restored."""
    following: Floats
    """EM's next point."""
    gradient: Floats


@dataclass(kw_only=True)
class QuasiNewton(Squarem):
    """A run that follows SQUAREM until a peak is near. A cycle is then three steps."""

    survey: Callable[[Floats], Survey]
    near: bool = False
    _here: Floats | None = None  # The place, EM's step and the gradient: (3, parameters).
    _changes: Floats = field(default_factory=lambda: np.empty((0, 3, 0)))  # Of those, by step.
    _stretch: float = 1.0
    _gain: float = np.inf

    def climb(self, cycles: int, tolerance: float) -> QuasiNewton:
        if not self.near:
            end = self.cycles + cycles
            with progress.stage(0.0, 0.3):
                self.near = super().climb(cycles, _NEAR).converged
            cycles = end - self.cycles
        self.converged = False
        for step in range(3 * cycles * self.near):
            if self._here is None:
                self.loglik, self.point, self._here = self._visit(self.point, None)
                self._changes = np.empty((0, *self._here.shape))
            if (start := self.loglik) == -np.inf:
                break
            progress.report(0.3 + 0.7 * step / (step + 40))
            direction, slope = _direction(self._here, self._changes)
            enough = tolerance + NOISE * abs(start)
            if abs(slope) <= enough and self._gain <= 3 * enough:
                self.converged = True
                break
            self._advance(self._here, direction, slope)
            # A slope that no step can realise is rounding, or an M-step that stops at a limit.
            if start - enough < self.loglik <= start + enough / 100 and self._gain <= enough:
                self.converged = True
                break
            self._gain = self.loglik - start
        return self

    def _visit(self, point: Floats, near: Floats | None) -> tuple[float, Floats, Floats]:
        near = np.zeros(len(point)) if near is None else near
        loglik, point, following, gradient = self.survey(point)
        loglik = loglik if math.isfinite(loglik) else -np.inf
        return loglik, point, _charted(point, following, gradient, near, *self._ends)

    def _advance(self, here: Floats, direction: Floats, slope: float) -> None:
        """One step, or failing that one of plain EM."""
        length, noise = self._stretch, NOISE * abs(self.loglik)
        for _ in range(_BACKTRACKS if slope > 0 else 0):
            place = here[0] + length * direction
            loglik, point, there = self._visit(_point(place, *self._ends), place)
            if (gain := loglik - self.loglik) >= 0.05 * length * slope - noise:
                break
            length *= min(max(0.5 / (1 - gain / (length * slope)), 0.1), 0.5)
        else:
            self._changes, length = self._changes[:0], 1.0
            place = here[0] + here[1]
            loglik, point, there = self._visit(_point(place, *self._ends), place)
        change = there - here
        bend = -change[0] @ change[2]
        if bend > 1e-4 * abs(change[0] @ here[2]):
            self._changes = np.concatenate([self._changes[1 - _MEMORY :], change[None]])
            self._stretch = 1.0
        else:  # No peak is in sight.
            self._stretch = min(3 * length, 1e4)
        self.loglik, self.point, self._here = loglik, point, there


@kernel
def _point(place: Floats, lower: Floats, upper: Floats) -> Floats:
    point = place.copy()
    for k in range(len(place)):
        if upper[k] < np.inf:
            point[k] = lower[k] + (upper[k] - lower[k]) * math.sin(place[k]) ** 2
        elif lower[k] > -np.inf:
            point[k] = lower[k] + place[k] ** 2
    return point


@kernel
def _place(value: float, near: float, lower: float, upper: float) -> float:
    """The inverse of `_point`, on the branch that holds `near`."""
    if upper < np.inf:
        turns = np.rint(near / math.pi) * math.pi
        angle = math.atan2(math.sqrt(max(value - lower, 0.0)), math.sqrt(max(upper - value, 0.0)))
        return float(turns + math.copysign(angle, near - turns))
    return math.copysign(math.sqrt(max(value - lower, 0.0)), near) if lower > -np.inf else value


@kernel
def _charted(
    point: Floats, following: Floats, gradient: Floats, near: Floats, lower: Floats, upper: Floats
) -> Floats:
    """A point's place, and EM's step and the gradient in those terms: (3, parameters)."""
    found = np.empty((3, len(point)))
    for k in range(len(point)):
        place, rate = _place(point[k], near[k], lower[k], upper[k]), 1.0
        if upper[k] < np.inf:
            rate = (upper[k] - lower[k]) * math.sin(2 * place)
        elif lower[k] > -np.inf:
            rate = 2 * place
        found[0, k], found[1, k] = place, _place(following[k], near[k], lower[k], upper[k]) - place
        found[2, k] = gradient[k] * rate if abs(gradient[k] * rate) < np.inf else 0.0
    return found


@kernel
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for k in range(len(one)):
        total += one[k] * other[k]
    return total


@kernel
def _direction(here: Floats, changes: Floats) -> tuple[Floats, float]:
    """BFGS's two-loop recursion, with EM's steps for the first inverse Hessian. Also its slope."""
    direction, gradient, shares = here[1].copy(), here[2].copy(), np.empty(len(changes))
    for m in range(len(changes) - 1, -1, -1):
        shares[m] = _dot(changes[m, 0], gradient) / _dot(changes[m, 0], changes[m, 2])
        for k in range(len(direction)):
            direction[k] -= shares[m] * changes[m, 1, k]
            gradient[k] -= shares[m] * changes[m, 2, k]
    for m in range(len(changes)):
        share = shares[m] + _dot(changes[m, 2], direction) / _dot(changes[m, 0], changes[m, 2])
        for k in range(len(direction)):
            direction[k] -= share * changes[m, 0, k]
    return direction, _dot(direction, here[2])

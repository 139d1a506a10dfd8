"""The valid root or generator that comes nearest to giving a transition matrix back.

A round trip is acceptable if it misses no entry by more than both a tolerance and 2% of the entry.
The search takes least squares of the misses, each in units of what it is allowed. If that is not
acceptable, it presses on the misses in excess, and raises the tolerance only as far as it must.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov.core import progress
from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.threads import one_blas_thread

TOLERANCE = 0.001
SHARE = 0.02
_ROUNDING = 1e-12
_AIM = 0.998  # A penalty reaches its bound from outside, so it aims a little within.
_MOST_TRIPS, _TRIPS_A_DESCENT = 2000, 200
_WORK = 2e11
_MOST_STARTS = 3
_THREADED_STATES = 300


class RoundTrip(NamedTuple):
    """A root or generator, and what its round trip gives. Both are `(states, states)`."""

    answer: Floats
    back: Floats


def least_tolerance(matrix: Floats, fit: RoundTrip) -> float:
    """The least tolerance that accepts the fit."""
    return float(_misses(matrix, fit).max())


def worst_entry(matrix: Floats, fit: RoundTrip) -> int:
    """The flat index of the entry at fault. The search evens out misses: of those, the smallest."""
    misses = _misses(matrix, fit)
    return int(np.where(misses >= 0.98 * misses.max(), matrix, np.inf).argmin())


def _misses(matrix: Floats, fit: RoundTrip) -> Floats:
    misses = np.nan_to_num(abs(fit.back - matrix), nan=1.0).clip(0, 1)
    return np.where(misses > SHARE * matrix + _ROUNDING, misses, 0.0)


def accepted(matrix: Floats, fit: RoundTrip, tolerance: float) -> bool:
    """Whether every miss is within the tolerance, or within 2% of its entry."""
    return least_tolerance(matrix, fit) <= tolerance


def nearer(matrix: Floats, *fits: RoundTrip) -> RoundTrip:
    """The fit that needs the least tolerance; of equals, the first."""
    return min(fits, key=lambda fit: least_tolerance(matrix, fit))


@dataclass
class RoundTripSearch:
    """Looks for non-negative moves that `trip` turns into `matrix`, by L-BFGS-B with penalties."""

    matrix: Floats
    trip: Callable[[Floats], Floats]
    """A matrix function, such as a power or the exponential."""
    row_sum: float
    """1 for chances, 0 for rates."""
    unit: float
    """About how far a move must change to change the round trip by 1."""
    products: float
    """The cost of `trip`, in matrix products."""
    trips: int = 0

    def nearest(self, starts: Iterable[Floats], tolerance: float) -> RoundTrip:
        """The best fit found from `starts`, which are each `(states, states)`.

        A tolerance above the default changes nothing: accepting more must not give worse.
        """
        # NumPy and SciPy each have a BLAS, whose idle threads spin in the other's way.
        with one_blas_thread() if len(self.matrix) < _THREADED_STATES else nullcontext():
            best = self._best_of(iter(starts))
            if tolerance < least_tolerance(self.matrix, best) <= TOLERANCE:
                return self._tightened(best, tolerance, TOLERANCE)
        return best

    def _best_of(self, starts: Iterator[Floats]) -> RoundTrip:
        """The best fit near the first start or, if that fails, near the best of the others."""
        first = self._start(next(starts))
        smooth = self._descend(first, TOLERANCE, 0.0)
        if accepted(self.matrix, smooth, TOLERANCE):
            return smooth
        best, tried = self._tightened(smooth, TOLERANCE, 1.0), [smooth]
        others = sorted(map(self._start, starts), key=self._squares)
        for start in others[: _MOST_STARTS - 1]:
            if accepted(self.matrix, best, TOLERANCE):
                break
            smooth = self._descend(start, TOLERANCE, 0.0)
            if all(abs(smooth.back - each.back).max() > TOLERANCE / 10 for each in tried):
                tried.append(smooth)
                # Short of a clear gain, stay near the first start: it oscillates least.
                to_beat = max(TOLERANCE, 0.98 * least_tolerance(self.matrix, best))
                if accepted(
                    self.matrix, other := self._tightened(smooth, TOLERANCE, to_beat), to_beat
                ):
                    best = other
        return nearer(self.matrix, best, first)

    def _tightened(self, fit: RoundTrip, goal: float, to_beat: float) -> RoundTrip:
        """The fit nearby that meets `goal`, or else needs the least tolerance, up to `to_beat`."""
        best, tolerance = fit, max(goal, 1e-9)
        while self._trips_left > 0 and tolerance <= to_beat:
            fit = self._descend(fit, tolerance, _AIM)
            best = nearer(self.matrix, best, fit)
            if accepted(self.matrix, best, tolerance):
                break
            tolerance = 1.002 * self._needed(fit, tolerance)
        if TOLERANCE < tolerance < to_beat:
            # The tighter rounds bent entries that this tolerance lets be.
            fit = self._descend(self._descend(best, tolerance, 0.0), tolerance, _AIM)
            if accepted(self.matrix, fit, tolerance):
                return fit
        return best

    @cached_property
    def _paths(self) -> Flags:
        """Where each state can ever lead. An answer opens no other move: the dead stay dead."""
        paths = (self.matrix > 0) | np.eye(len(self.matrix), dtype=bool)
        while ((longer := paths @ paths.astype(np.float32) > 0) != paths).any():
            paths = longer
        return np.asarray(paths)

    @property
    def _trips_left(self) -> int:
        work = 18 * self.products * len(self.matrix) ** 3 + 2000 * self.matrix.size
        return min(_MOST_TRIPS, int(_WORK / work)) - self.trips

    def _start(self, answer: Floats) -> RoundTrip:
        moves = answer * self._paths
        np.fill_diagonal(moves, 0.0)
        staying = self.row_sum - moves.sum(axis=1)
        return self._fit(moves + np.diag(staying.clip(0) if self.row_sum else staying))

    def _fit(self, answer: Floats) -> RoundTrip:
        return RoundTrip(answer, self.trip(answer))

    def _allowed(self, tolerance: float) -> Floats:
        return np.maximum(SHARE * self.matrix, tolerance)

    def _squares(self, fit: RoundTrip) -> float:
        misses = np.nan_to_num(fit.back - self.matrix, nan=1.0) / self._allowed(TOLERANCE)
        return float((misses**2).sum())

    def _needed(self, fit: RoundTrip, tolerance: float) -> float:
        """A lower bound on the tolerance near `fit`: its excesses serve as Lagrange multipliers."""
        misses, allowed = abs(fit.back - self.matrix), self._allowed(tolerance)
        multipliers = np.maximum(misses - _AIM * allowed, 0) / allowed**2

        def excess(trial: float) -> float:
            return float((multipliers * (misses - _AIM * self._allowed(trial))).sum())

        if not excess(tolerance) > 0 > excess(2.0):
            return 2.0
        return float(scipy.optimize.brentq(excess, tolerance, 2.0))

    def _descend(self, start: RoundTrip, tolerance: float, slack: float) -> RoundTrip:
        """Least squares of the misses beyond `slack`, in units of what each entry is allowed."""
        size, most = len(self.matrix), min(_TRIPS_A_DESCENT, self._trips_left)
        if most < 2:
            return start
        # One entry of each row makes up its sum: the diagonal rate, or the chance furthest from 0.
        rows, free = np.arange(size), self._paths.copy()
        balance = rows, start.answer.argmax(axis=1) if self.row_sum else rows
        free[balance] = False
        allowed = self._allowed(tolerance)
        scale = self.unit * allowed[free]

        def answer(moves: Floats) -> Floats:
            full = np.zeros((size, size))
            full[free] = moves * scale
            full[balance] = self.row_sum - full.sum(axis=1)
            return full

        def loss(moves: Floats) -> tuple[float, Floats]:
            self.trips += 1
            trial = answer(moves)
            misses = (self.trip(trial) - self.matrix) / allowed
            excess = misses - misses.clip(-slack, slack)
            slope = self._gradient(trial, 2 * excess / allowed)
            if not np.isfinite(slope).all() or (self.row_sum and trial[balance].min() < 0):
                return float((allowed**-2).sum()), np.zeros(len(moves))  # Worse than any valid.
            return float((excess**2).sum()), (slope - slope[balance][:, None])[free] * scale

        progress.report(self.trips / (self.trips + self._trips_left))
        self.trips += 1
        if not free.any():
            return start
        found = scipy.optimize.minimize(
            loss,
            start.answer[free] / scale,
            jac=True,
            method="L-BFGS-B",
            bounds=scipy.optimize.Bounds(0, np.inf),
            options={"maxfun": most, "maxcor": 20, "ftol": 1e-9, "gtol": 1e-6},
        )
        best = answer(found.x)
        return start if self.row_sum and best.min() < 0 else self._fit(best)

    def _gradient(self, at: Floats, outer: Floats) -> Floats:
        """The chain rule through `trip`, whose derivative is a corner of its value on a block."""
        size, norm = len(at), 100 * abs(outer).sum() / self.unit
        if not 0 < norm < np.inf:
            return outer
        block = np.zeros((2 * size, 2 * size))
        block[:size, :size] = block[size:, size:] = at.T
        block[:size, size:] = outer / norm
        return np.asarray(self.trip(block)[:size, size:] * norm)

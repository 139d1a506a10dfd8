"""EM, accelerated by squared extrapolation (Varadhan and Roland's SQUAREM)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.parallel import spread

# Each round: the share of starts that it keeps, its cycles, and the gain that counts as none.
_ROUNDS = ((1.0, 4, 1e-2), (0.5, 8, 5e-3), (0.25, 25, 1e-3), (0.08, 40, 2e-4))
NOISE = 4e-15  # Of a log-likelihood, relative to its size.


@dataclass
class Squarem:
    """A run of EM that can be paused, compared with others, and resumed.

    `step` gives a point's log-likelihood and the next point of plain EM. An extrapolated point
    is kept only if it scores no worse, so the likelihood never falls.
    """

    step: Callable[[Floats], tuple[float, Floats]]
    point: Floats
    lower: Floats | float = 0.0
    upper: Floats | float = np.inf
    loglik: float = -np.inf
    converged: bool = False
    cycles: int = 0
    """How many it has begun."""
    _reach: float = 4.0

    def climb(self, cycles: int, tolerance: float) -> Squarem:
        """Go on until a cycle gains less than `tolerance`, for at most `cycles` cycles."""
        self.converged = False
        for cycle in range(cycles):
            progress.report(cycle / (cycle + 20))
            self.cycles += 1
            before, once = self.step(self.point)
            if not np.isfinite(before):
                self.loglik = -np.inf
                break
            gain = max(before - self.loglik, 0.0)
            self.loglik, twice = self.step(once)
            if not np.isfinite(self.loglik):
                self.loglik = -np.inf
                break
            if gain + self.loglik - before <= tolerance + NOISE * abs(before):
                self.point, self.converged = once, True
                break
            plain = self.loglik
            self.point = self._extrapolated(once, twice, plain)
            self.loglik = before if self.point is twice else plain
        return self

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        return np.full(len(self.point), self.lower), np.full(len(self.point), self.upper)

    def _extrapolated(self, once: Floats, twice: Floats, to_beat: float) -> Floats:
        length, leap = _leap(self.point, once, twice, self._reach, *self._ends)
        if length <= 1.0:
            return twice
        loglik, settled = self.step(leap)
        if loglik >= to_beat:
            self._reach *= 4.0 if length == self._reach else 1.0
            return settled
        self._reach = max(length / 4, 2.0)
        return twice


@kernel
def _leap(
    point: Floats, once: Floats, twice: Floats, reach: float, lower: Floats, upper: Floats
) -> tuple[float, Floats]:
    changes, bends, leap = 0.0, 1e-300, np.empty(len(point))
    for k in range(len(point)):
        changes += (once[k] - point[k]) ** 2
        bends += (twice[k] - 2 * once[k] + point[k]) ** 2
    length = min(math.sqrt(changes / bends), reach)
    for k in range(len(point)):
        change = once[k] - point[k]
        aim = point[k] + 2 * length * change + length**2 * (twice[k] - once[k] - change)
        # Stop short of a bound: EM can never leave one.
        floor, ceiling = 0.98 * lower[k] + 0.02 * twice[k], 0.98 * upper[k] + 0.02 * twice[k]
        leap[k] = min(max(aim, floor), ceiling)
    return length, leap


def race(runs: list[Squarem]) -> list[Squarem]:
    """Successive halving: climb in rounds, leaving the weakest behind after each. Best first."""
    for number, (share, cycles, tolerance) in enumerate(_ROUNDS if len(runs) > 1 else ()):
        kept = max(round(share * len(runs)), 3)
        with progress.stage(number / len(_ROUNDS), (number + 1) / len(_ROUNDS)):
            climb = partial(Squarem.climb, cycles=cycles, tolerance=tolerance)
            runs = ranked(spread(climb, runs[:kept]) + runs[kept:])
    return runs


def best_of(runs: list[Squarem], tolerance: float) -> Floats:
    """The highest point that the three leaders of a race reach."""
    finals = (leader.climb(2000, tolerance) for leader in race(runs)[:3])
    return max(finals, key=lambda run: run.loglik).point


def ranked(runs: list[Squarem]) -> list[Squarem]:
    """By falling log-likelihood; near ties keep their order."""
    return sorted(runs, key=lambda run: -round(run.loglik, 6))

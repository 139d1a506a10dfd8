"""EM, accelerated by squared extrapolation (Varadhan and Roland's SQUAREM)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Floats

_NOISE = 4e-15  # Of a log-likelihood, relative to its size.


@dataclass
class Ascent:
    """A climb that can be paused, compared with others, and resumed.

    `step` gives a point's log-likelihood and the next point of plain EM. An extrapolated point
    is kept only if it scores no worse, so the likelihood never falls.
    """

    step: Callable[[Floats], tuple[float, Floats]]
    point: Floats
    lower: Floats | float = 0.0
    upper: Floats | float = np.inf
    loglik: float = -np.inf
    converged: bool = False
    _reach: float = 4.0

    def climb(self, cycles: int, tolerance: float) -> "Ascent":
        """Go on until a cycle gains less than `tolerance`, for at most `cycles` cycles."""
        self.converged = False
        for _ in range(cycles):
            before, once = self.step(self.point)
            if not np.isfinite(before):
                self.loglik = -np.inf
                break
            gain = max(before - self.loglik, 0.0)
            self.loglik, twice = self.step(once)
            if not np.isfinite(self.loglik):
                self.loglik = -np.inf
                break
            if gain + self.loglik - before <= tolerance + _NOISE * abs(before):
                self.point, self.converged = once, True
                break
            plain = self.loglik
            self.point = self._extrapolated(once, twice, plain)
            self.loglik = before if self.point is twice else plain
        return self

    def _extrapolated(self, once: Floats, twice: Floats, to_beat: float) -> Floats:
        change = once - self.point
        bend = twice - once - change
        length = min(math.sqrt((change @ change) / max(bend @ bend, 1e-300)), self._reach)
        if length <= 1.0:
            return twice
        leap = self.point + 2 * length * change + length**2 * bend
        # Stop short of a bound: EM can never leave one.
        floor = np.where(np.isfinite(self.lower), 0.98 * self.lower + 0.02 * twice, -np.inf)
        ceiling = np.where(np.isfinite(self.upper), 0.98 * self.upper + 0.02 * twice, np.inf)
        loglik, settled = self.step(np.minimum(np.maximum(leap, floor), ceiling))
        if loglik >= to_beat:
            self._reach *= 4.0 if length == self._reach else 1.0
            return settled
        self._reach = max(length / 4, 2.0)
        return twice

"""Counts in which each individual stays with some chance, and Poisson arrivals join them."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.maximiser import maximise, with_differences
from xlmarkov.errors import About, CoreError


@dataclass(frozen=True)
class CountMoves:
    """`counts[k]` moves from `before[k]` individuals to `after[k]`."""

    before: Ints
    after: Ints
    counts: Floats

    def loglik(self, survival: float, arrivals: float) -> float:
        """Of the INAR(1) model with Poisson arrivals."""
        return float(
            self.counts @ transitions(self.before, self.after, float(survival), float(arrivals))[0]
        )

    def fit(self) -> tuple[float, float]:
        """The survival chance and mean arrivals. At the maximum, the means balance."""
        total, present, next_ = (
            self.counts.sum(),
            self.counts @ self.before,
            self.counts @ self.after,
        )
        if present == 0:
            raise CoreError(
                About.DATA, "nobody is ever present before a step, so survival is unknown."
            )

        def arrivals(survival: float) -> float:
            return float(max(float(next_ - survival * present), 0.0) / total)

        def surplus(survival: float) -> float:
            stayers = transitions(self.before, self.after, survival, arrivals(survival))[1]
            return float(self.counts @ stayers / present - survival)

        highest = min(1.0, float(next_ / present))
        grid = highest * np.array([1e-7, *np.linspace(0.02, 0.98, 25), 1 - 1e-9])
        signs = [surplus(survival) > 0 for survival in grid]
        peaks: list[float] = [
            scipy.optimize.brentq(surplus, grid[k], grid[k + 1], xtol=1e-14)
            for k in range(len(grid) - 1)
            if signs[k] and not signs[k + 1]
        ]
        peaks += [0.0, float(highest)]
        best = peaks[int(np.argmax([self.loglik(m, arrivals(m)) for m in peaks]))]
        return float(best), arrivals(best)

    def profile(self, survival: float) -> float:
        """The log-likelihood at the best mean of arrivals, which is at most the mean count."""
        most = float(self.counts @ self.after / self.counts.sum())

        present = float(self.counts @ self.before / self.counts.sum())

        def score(point: Floats) -> tuple[float, Floats]:
            logs, stayers = transitions(self.before, self.after, float(survival), point[0])
            slope = self.counts @ ((self.after - stayers) / point[0] - 1)
            return float(self.counts @ logs), np.array([slope])

        start, least = np.array([max(most - survival * present, most / 20) + 1e-9]), 1e-12
        best = maximise(with_differences(score, start), start, least, most + 1e-9, 1e-10).value
        return max(best, self.loglik(survival, 0.0))

    def profile_limits(self, survival: float, cut: float) -> tuple[float, float]:
        """Where the profile likelihood falls to `cut`, on each side of the estimate."""

        def above(value: float) -> float:
            return 1.0 if value == survival else max(self.profile(value) - cut, -1e6)

        lower, upper = (
            end
            if above(end) >= 0
            else float(scipy.optimize.brentq(above, end, survival, xtol=1e-11))
            for end in (0.0, 1.0)
        )
        return lower, upper


@inlined
def _xlog(count: int, value: float) -> float:
    return count * math.log(value) if count else 0.0


@kernel
def transitions(
    before: Ints, after: Ints, survival: float, arrivals: float
) -> tuple[Floats, Floats]:
    """Each move's log chance and expected stayers, summing outwards from the likeliest number."""
    logs, stayers = np.empty(len(before)), np.empty(len(before))
    odds = survival / ((1 - survival) * arrivals) if survival else 0.0
    for move in range(len(before)):
        i, j = before[move], after[move]
        low, high = 0, min(i, j)
        while low < high:
            middle = (low + high) // 2
            if odds * (i - middle) * (j - middle) > middle + 1:
                low = middle + 1
            else:
                high = middle
        peak = _xlog(low, survival) + _xlog(i - low, 1 - survival) + _xlog(j - low, arrivals)
        peak += math.lgamma(i + 1) - math.lgamma(low + 1) - math.lgamma(i - low + 1)
        total, weighted = 1.0, float(low)
        for direction in (-1, 1):
            term, k = 1.0, low
            while term > 1e-18 and 0 <= k + direction <= min(i, j):
                lesser = min(k, k + direction)
                term *= (odds * (i - lesser) * (j - lesser) / (lesser + 1)) ** direction
                k += direction
                total, weighted = total + term, weighted + k * term
        logs[move] = peak - arrivals - math.lgamma(j - low + 1) + math.log(total)
        stayers[move] = weighted / total
    return logs, stayers


def matrix(survival: float, arrivals: float, size: int) -> Floats:
    """The transition chances among counts below `size`, (size, size)."""
    before, after = map(ints, np.indices((size, size)).reshape(2, -1))
    return np.exp(transitions(before, after, survival, arrivals)[0]).reshape(size, size)


def residual_statistic(counts: Floats) -> float:
    """Venkataraman's test of the second autocorrelation. NaN separates the sequences."""
    before, after = counts[:-1], counts[1:]
    seen = ~np.isnan(before + after)
    if seen.sum() < 4 or np.ptp(before[seen]) == 0:
        raise CoreError(About.DATA, "the test needs at least five counts in a row, not all equal.")
    before, after = before - before[seen].mean(), after - after[seen].mean()
    slope = before[seen] @ after[seen] / (before[seen] @ before[seen])
    errors = after - slope * before
    contrast = np.nansum(errors[2:] * errors[:-2]) - slope * np.nansum(errors[1:] * errors[:-1])
    squares = np.array([errors[2:], errors[:-2] - slope * errors[1:-1]]) ** 2
    latest, earlier = squares[:, ~np.isnan(squares).any(axis=0)]
    variance = latest @ earlier
    if not variance > 1e-20:
        raise CoreError(
            About.DATA, "the test needs four counts in a row that are not exactly in line."
        )
    # In sparse counts, large residuals may never meet, and the martingale variance is then far
    # too small. That of independent residuals is a floor.
    return float(contrast**2 / max(variance, latest.mean() * earlier.sum()))

from typing import ClassVar

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.hidden.families.emission import Emission, weighted_mean
from xlmarkov.core.hidden.families.poisson import Poisson
from xlmarkov.core.hidden.parameters import LARGEST, NOT_NEGATIVE, Domain

_SIZE = Domain(1e-4, np.inf, least_fitted=1e-3)


class NegativeBinomialCounts(Emission):
    """Counts with variance mean + mean^2 / size. With a size of a million they are Poisson."""

    parameters: ClassVar = {"mean": NOT_NEGATIVE, "size": _SIZE}
    discrete = True
    support = Poisson.support
    supports = staticmethod(Poisson.supports)

    @staticmethod
    def evened(x: Floats) -> Floats:
        return np.log1p(x)

    def log_density(self, x: Floats) -> Floats:
        mean, size = self.column(0), self.column(1)
        ways = -scipy.special.betaln(x + 1, size) - np.log(x + size)
        return np.asarray(
            ways + scipy.special.xlogy(x, mean / (mean + size)) - size * np.log1p(mean / size)
        )

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        """The size comes from Newton's method on its logarithm, from the moments."""
        shares, special = weights / weights.sum(axis=1, keepdims=True), scipy.special
        average = weighted_mean(x, weights)
        mean = np.where(self.free[:, 0], average, self.values[:, 0])
        excess = (shares * (x - mean[:, None]) ** 2).sum(axis=1) - average
        rough = np.where(excess > 0, mean**2 / excess, LARGEST).clip(_SIZE.low, LARGEST)
        # Far out, the differences below are noise, and the moments are as good.
        near, size = rough < 1e4 * np.maximum(mean, 1) ** 0.5, rough
        for _ in range(20):
            later = x + size[:, None]
            pull = (mean - average) / (size + mean)
            slope = (shares * special.digamma(later)).sum(axis=1) - special.digamma(size)
            slope += pull - np.log1p(mean / size)
            bend = (shares * special.zeta(2, later)).sum(axis=1) - special.zeta(2, size)
            bend += mean / (size * (size + mean)) - pull / (size + mean)
            step = np.nan_to_num(slope / np.maximum(-slope - size * bend, abs(slope))) * near
            size = (size * np.exp(step)).clip(_SIZE.least_fitted, LARGEST)
            if abs(step).max() < 1e-3:
                break
        return self.from_columns(average, size)

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        mean, size = self.values[states].T
        return floats(rng.poisson(np.minimum(rng.gamma(size, mean / size), 1e18)))

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        mean, size, betainc = self.column(0), self.column(1), scipy.special.betainc
        chance = mean / (mean + size)
        below = np.where(x > 0, betainc(size, np.maximum(x, 1), size / (mean + size)), 0.0)
        above = betainc(x + 1, size, chance)
        # Past the smallest double, a tail is nearly a geometric series.
        far_below = self.log_density(np.maximum(x - 1, 0)) - np.log1p(
            -(x - 1) / (chance * (x - 2 + size))
        )
        far_above = self.log_density(x + 1) - np.log1p(-chance * (x + 1 + size) / (x + 2))
        return (
            np.where((below < 1e-300) & (x > 0) & (x < mean), far_below, np.log(below)),
            np.where(above < 1e-300, far_above, np.log(above)),
        )

import math
from typing import ClassVar

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, floats, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.hidden.families.emission import Emission, weighted_mean
from xlmarkov.core.hidden.families.poisson import Poisson
from xlmarkov.core.hidden.families.polygamma import polygammas
from xlmarkov.core.hidden.parameters import LARGEST, NOT_NEGATIVE, Domain

_LEAST_FITTED = 1e-3
_SIZE = Domain(1e-4, np.inf, least_fitted=_LEAST_FITTED)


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
        average = weighted_mean(x, weights)
        means = (
            average if self.held is None else np.where(self.held[:, 0], self.values[:, 0], average)
        )
        return self.from_columns(average, _sizes(floats(x), normalized(weights), means, average))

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


@kernel
def _sizes(x: Floats, shares: Floats, means: Floats, averages: Floats) -> Floats:
    """Each state's size at its mean: Newton's method on the logarithm, from the moments."""
    sizes = np.empty(len(means))
    for state, mean in enumerate(means):
        excess = -averages[state]
        for t in range(len(x)):
            excess += shares[state, t] * (x[t] - mean) ** 2
        size = min(max(mean**2 / excess, _LEAST_FITTED), LARGEST) if excess > 0 else LARGEST
        # Far out, the differences below are noise, and the moments are as good.
        for _ in range(20 if size < 1e4 * math.sqrt(max(mean, 1.0)) else 0):
            (digamma, trigamma), pull = polygammas(size), (mean - averages[state]) / (size + mean)
            slope = pull - math.log1p(mean / size) - digamma
            bend = mean / (size * (size + mean)) - pull / (size + mean) - trigamma
            for t in range(len(x)):
                digamma, trigamma = polygammas(x[t] + size)
                slope, bend = slope + shares[state, t] * digamma, bend + shares[state, t] * trigamma
            step = slope / max(-slope - size * bend, abs(slope), 1e-300)
            size = min(max(size * math.exp(step), _LEAST_FITTED), LARGEST)
            if abs(step) < 1e-3:
                break
        sizes[state] = size
    return sizes

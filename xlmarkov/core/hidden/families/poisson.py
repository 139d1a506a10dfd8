from typing import ClassVar

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.hidden.families.emission import Emission, weighted_mean
from xlmarkov.core.hidden.parameters import NOT_NEGATIVE


class Poisson(Emission):
    """Counts with mean `rate`."""

    parameters: ClassVar = {"rate": NOT_NEGATIVE}
    discrete = True
    support = "a whole number, 0 or more"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return np.asarray((x >= 0) & (x == np.floor(x)) & (x < 2**53))

    def log_density(self, x: Floats) -> Floats:
        rate = self.column(0)
        powers = np.where(x > 0, x * np.log(rate), 0.0)
        return np.asarray(powers - rate - scipy.special.gammaln(x + 1))

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        return self.from_columns(weighted_mean(x, weights))

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        return np.asarray(weights @ x / self.values[:, 0] - weights.sum(axis=1))[:, None]

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return floats(rng.poisson(np.minimum(self.values[states, 0], 1e18)))

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        rate, special = self.column(0), scipy.special
        below, above = np.where(x > 0, special.pdtr(x - 1, rate), 0.0), special.pdtrc(x, rate)
        # Past the smallest double, a tail is a geometric series to many digits.
        far_below = self.log_density(x) + np.log(x / (rate - x + 1))
        far_above = self.log_density(x + 1) - np.log1p(-rate / (x + 2))
        return (
            np.where((below < 1e-300) & (x > 0) & (x < rate), far_below, np.log(below)),
            np.where(above < 1e-300, far_above, np.log(above)),
        )

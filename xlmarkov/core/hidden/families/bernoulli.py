from typing import ClassVar

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.hidden.families.emission import Emission, weighted_mean
from xlmarkov.core.hidden.parameters import PROBABILITY


class Bernoulli(Emission):
    """0 or 1, with chance `p` of 1."""

    parameters: ClassVar = {"p": PROBABILITY}
    discrete = True
    support = "0 or 1"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return np.asarray((x == 0) | (x == 1))

    def log_density(self, x: Floats) -> Floats:
        return np.where(x == 1, np.log(self.column(0)), np.log1p(-self.column(0)))

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        return self.from_columns(np.minimum(weighted_mean(x, weights), 1.0))

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        p = self.values[:, 0]
        return np.asarray(weights @ x / p - weights @ (1 - x) / (1 - p))[:, None]

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return floats(rng.random(len(states)) < self.values[states, 0])

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        p = self.column(0)
        return np.log((x > 0) * (1 - p) + (x > 1) * p), np.log((x < 1) * p + (x < 0) * (1 - p))

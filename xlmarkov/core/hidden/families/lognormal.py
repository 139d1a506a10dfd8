from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.hidden.families.emission import Emission
from xlmarkov.core.hidden.families.normal import Normal
from xlmarkov.core.hidden.parameters import POSITIVE, REAL


class Lognormal(Emission):
    """Positive amounts whose natural logarithm is normal."""

    parameters: ClassVar = {"meanlog": REAL, "sdlog": POSITIVE}
    support = "above 0"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return x > 0

    @staticmethod
    def evened(x: Floats) -> Floats:
        return np.log(x)

    @property
    def _of_logs(self) -> Normal:
        return Normal(self.values, self.held)

    def scales(self) -> Floats:
        return self._of_logs.scales()

    def log_density(self, x: Floats) -> Floats:
        return self._of_logs.log_density(logs := np.log(x)) - logs

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        return self._of_logs.fitted(np.log(x), weights)

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        return self._of_logs.slopes(np.log(x), weights)

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return np.asarray(np.exp(self._of_logs.sample(states, rng).clip(-690, 690)))

    def means(self) -> Floats:
        return np.exp(self.values[:, 0] + self.values[:, 1] ** 2 / 2)

    def spreads(self) -> Floats:
        return np.exp(self.column(0)) * self.column(1)

    def blurred(self, sds: Floats) -> Self:
        noise = np.minimum(sds / np.exp(self.column(0)), 1.0)
        return self.having(np.hstack([self.column(0), np.hypot(self.column(1), noise)]))

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        return self._of_logs.log_tails(np.log(np.maximum(x, 0)))

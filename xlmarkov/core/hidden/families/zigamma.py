from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.hidden.families.emission import FEW_OFF_ATOM, Emission, weighted_mean
from xlmarkov.core.hidden.families.gamma import Gamma
from xlmarkov.core.hidden.parameters import PROBABILITY


class ZeroInflatedGamma(Emission):
    """Exactly 0 with the chance `zero`, and otherwise gamma."""

    parameters: ClassVar = Gamma.parameters | {"zero": PROBABILITY}
    support = "0 or more"
    atom = 0.0

    @staticmethod
    def supports(x: Floats) -> Flags:
        return x >= 0

    @staticmethod
    def unit(x: Floats) -> tuple[float, float]:
        return 0.0, float(x.sum() / max(int(np.count_nonzero(x)), 1)) or 1.0

    @staticmethod
    def evened(x: Floats) -> Floats:
        return np.cbrt(x)

    @property
    def _positive(self) -> Gamma:
        return Gamma(self.values[:, :2], None if self.held is None else self.held[:, :2])

    def _with(self, positive: Floats) -> Self:
        return self.having(np.hstack([positive, self.column(2)]))

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        return self._with(self._positive.in_unit(offsets, scales).values)

    def log_density(self, x: Floats) -> Floats:
        amounts = self._positive.log_density(np.where(x > 0, x, 1.0))
        return np.where(x > 0, np.log1p(-self.column(2)) + amounts, np.log(self.column(2)))

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        positive, wet = self._positive, x > 0
        own = weights.compress(wet, axis=1)
        if (thin := (own.sum(axis=1) < FEW_OFF_ATOM) & self.free[:, 0]).any():
            shapes = np.column_stack([thin, np.zeros_like(thin)])
            positive = Gamma(np.where(shapes, 1.0, positive.values), ~positive.free | shapes)
        zero = np.minimum(weighted_mean((~wet).astype(float), weights), 1.0)
        return self.from_columns(*positive.fitted(x[wet], own).T, zero)

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        wet = rng.random(len(states)) >= self.values[states, 2]
        return np.asarray(self._positive.sample(states, rng) * wet)

    def means(self) -> Floats:
        return np.asarray(self._positive.means() * (1 - self.values[:, 2]))

    def spreads(self) -> Floats:
        return self._positive.spreads()

    def blurred(self, sds: Floats) -> Self:
        return self._with(self._positive.blurred(sds).values)

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        (below, above), wet = self._positive.log_tails(x), np.log1p(-self.column(2))
        below = np.logaddexp(np.log(self.column(2)), wet + below)
        return np.where(x > 0, below, -np.inf), np.where(x < 0, 0.0, wet + above)

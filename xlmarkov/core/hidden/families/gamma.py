import math
from typing import ClassVar, Self

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.hidden.families.emission import Emission, weighted_mean
from xlmarkov.core.hidden.families.polygamma import polygammas
from xlmarkov.core.hidden.parameters import POSITIVE


class Gamma(Emission):
    """Positive amounts, with mean `shape` times `scale`."""

    parameters: ClassVar = {"shape": POSITIVE, "scale": POSITIVE}
    support = "above 0"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return x > 0

    @staticmethod
    def unit(x: Floats) -> tuple[float, float]:
        return 0.0, float(np.mean(x))

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        return self.having(self.values * [1, scales[0]])

    def log_density(self, x: Floats) -> Floats:
        shape, scale = self.column(0), self.column(1)
        constant = scipy.special.gammaln(shape) + shape * np.log(scale)
        return np.asarray((shape - 1) * np.log(x) - x / scale - constant)

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        mean, mean_log = weighted_mean(x, weights), weighted_mean(np.log(x), weights)
        shape = _shape_for(np.maximum(np.log(mean) - mean_log, 1e-15))
        if (held := self.held) is not None:
            given_scale = _inverse_digamma(mean_log - np.log(self.values[:, 1]))
            shape = np.where(
                held[:, 0], self.values[:, 0], np.where(held[:, 1], given_scale, shape)
            )
        return self.from_columns(shape, mean / shape)

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        (shape, scale), mass = self.values.T, weights.sum(axis=1)
        by_shape = weights @ np.log(x) - mass * (scipy.special.digamma(shape) + np.log(scale))
        return np.column_stack([by_shape, (weights @ x / scale - mass * shape) / scale])

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return np.asarray(
            np.maximum(rng.gamma(self.values[states, 0], self.values[states, 1]), 1e-300)
        )

    def means(self) -> Floats:
        return self.values[:, 0] * self.values[:, 1]

    def spreads(self) -> Floats:
        # The shape is known only to about 1e-15 of its square: treat a huge one as collapsed.
        return np.where(self.column(0) > 1e10, 0.0, np.sqrt(self.column(0)) * self.column(1))

    def blurred(self, sds: Floats) -> Self:
        scale = self.values[:, 1] + sds**2 / self.means()
        return self.having(np.column_stack([self.means() / scale, scale]))

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        shape, z = self.column(0), np.maximum(x, 0) / self.column(1)
        below, above = scipy.special.gammainc(shape, z), scipy.special.gammaincc(shape, z)
        # Past the smallest double, use the leading term of each tail's continued fraction.
        term = shape * np.log(z) - z - scipy.special.gammaln(shape)
        return (
            np.where(below < 1e-300, term - np.log(shape - shape * z / (shape + 1)), np.log(below)),
            np.where(above < 1e-300, term - np.log(z - shape + 1), np.log(above)),
        )


@kernel
def _shape_for(gaps: Floats) -> Floats:
    """Solve log(shape) - digamma(shape) = gap, by Newton's method on the reciprocal."""
    shapes = np.empty(len(gaps))
    for k, gap in enumerate(gaps):
        shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        # For a huge shape Newton's steps are noise, and the first guess is the more exact.
        for _ in range(3 if shape <= 1e4 else 0):
            digamma, trigamma = polygammas(shape)
            shape = 1 / (
                1 / shape + (math.log(shape) - digamma - gap) / (shape - shape**2 * trigamma)
            )
        shapes[k] = shape
    return shapes


def _inverse_digamma(value: Floats) -> Floats:
    root = np.where(value > -2.22, np.exp(value) + 0.5, -1 / (value + np.euler_gamma))
    for _ in range(6):
        root = root - (scipy.special.digamma(root) - value) / scipy.special.zeta(2, root)
    return root

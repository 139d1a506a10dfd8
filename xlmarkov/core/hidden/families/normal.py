import math
from typing import ClassVar, Self

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.hidden.families.emission import Emission
from xlmarkov.core.hidden.parameters import POSITIVE, REAL


class Normal(Emission):
    """The normal distribution, by its mean and standard deviation."""

    parameters: ClassVar = {"mean": REAL, "sd": POSITIVE}

    @staticmethod
    def unit(x: Floats) -> tuple[float, float]:
        middle = float(np.mean(x))
        return middle, float(np.mean(abs(x - middle))) or 1.0

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        return self.having(self.values * scales + offsets * [1, 0])

    def scales(self) -> Floats:
        return self.values[:, [1, 1]]

    def log_density(self, x: Floats) -> Floats:
        return _log_density(floats(x), floats(self.values))

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        _, mean, variance = _moments(floats(x), floats(weights))
        centre = mean if self.held is None else np.where(self.held[:, 0], self.values[:, 0], mean)
        return self.from_columns(mean, np.sqrt(variance + (mean - centre) ** 2))

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        (mass, mean, variance), (centre, sd) = _moments(floats(x), floats(weights)), self.values.T
        miss = mean - centre
        return floats((np.array([miss, (variance + miss**2) / sd - sd]) * mass / sd**2).T)

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.normal(self.values[states, 0], self.values[states, 1]))

    def spreads(self) -> Floats:
        return self.values[:, 1:]

    def blurred(self, sds: Floats) -> Self:
        return self.having(np.hstack([self.column(0), np.hypot(self.column(1), sds)]))

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        score = (x - self.column(0)) / self.column(1)
        return scipy.special.log_ndtr(score), scipy.special.log_ndtr(-score)


@kernel
def _log_density(x: Floats, values: Floats) -> Floats:
    result = np.empty((len(values), len(x)))
    for state in range(len(values)):
        mean, scale = values[state, 0], math.sqrt(0.5) / values[state, 1]
        peak = math.log(scale / math.sqrt(math.pi))
        for t in range(len(x)):
            result[state, t] = peak - ((x[t] - mean) * scale) ** 2
    return result


@summing_kernel
def _moments(x: Floats, weights: Floats) -> Floats:
    """Each state's weight, mean and variance, (3, states)."""
    moments = np.empty((3, len(weights)))
    for state in range(len(weights)):
        mass = total = squares = 0.0
        for t in range(len(x)):
            mass += weights[state, t]
            total += weights[state, t] * x[t]
        mean = total / mass
        for t in range(len(x)):
            squares += weights[state, t] * (x[t] - mean) ** 2
        moments[0, state], moments[1, state], moments[2, state] = mass, mean, squares / mass
    return moments

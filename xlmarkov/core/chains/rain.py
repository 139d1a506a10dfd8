"""Daily rain: a dry and wet chain, with gamma amounts that depend on the day before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Array, Floats, normalized
from xlmarkov.core.chains import simulation, sums
from xlmarkov.core.chains.rain_laws import RainLaws
from xlmarkov.core.sampling import draws


@dataclass(frozen=True)
class Rain(RainLaws):
    """State 0 is dry. `shapes[i]` and `scales[i]` describe a wet day that follows state i.

    `matrix` is `(2, 2)`, and the others are `(2,)`.
    """

    matrix: Floats
    shapes: Floats
    scales: Floats

    @cached_property
    def law(self) -> Floats:
        """The stationary chances of dry and wet, `(2,)`."""
        return normalized(self.matrix[[1, 0], [0, 1]])

    def moments(self, days: int) -> sums.Moments:
        """The moments of one day's rain, and of the total over `days`."""
        means = np.outer(self.shapes * self.scales, [0, 1])
        return sums.moments(self.matrix, self.law, means, means * self.scales[:, None], days)

    def wet_days(self, days: int) -> Floats:
        """The expected number of wet days after dry and after wet ones, `(2,)`."""
        return days * self.law * self.matrix[:, 1]

    def _expected_product(self, on_wet_days: Array, days: int) -> Array:
        """For factors whose last axis is the state of the day before."""
        factors = np.stack([np.ones_like(on_wet_days), on_wet_days], axis=-1)
        return sums.transform(self.matrix * factors, days, self.law)

    def simulate(self, days: int, paths: int, rng: np.random.Generator) -> Floats:
        """Daily amounts, `(days, paths)`, from a stationary start."""
        states = simulation.paths(self.matrix[None], draws(self.law, paths, rng), days + 1, rng)
        amounts, wet = np.zeros((days, paths)), states[1:] == 1
        before = states[:-1][wet]
        amounts[wet] = rng.gamma(self.shapes[before], self.scales[before])
        return amounts

from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.hidden.families.emission import Emission
from xlmarkov.core.hidden.parameters import PROBABILITY
from xlmarkov.core.sampling import draws_by_row


class Categorical(Emission):
    """Observations are symbol codes, and `values` has a column for each symbol."""

    parameters: ClassVar = {"p": PROBABILITY}
    sums_to_one = True
    discrete = True

    @classmethod
    def placeholder(cls, states: int, x: Floats) -> Self:
        symbols = int(np.nanmax(x)) + 1
        return cls(np.full((states, symbols), 1 / symbols))

    def log_density(self, x: Floats) -> Floats:
        return np.log(self.values)[:, x.astype(np.int64)]

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        return self.around_held(self._counts(x, weights))

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        return self.count_slopes(self._counts(x, weights))

    def _counts(self, x: Floats, weights: Floats) -> Floats:
        codes, symbols = x.astype(np.int64), self.values.shape[1]
        return floats([np.bincount(codes, w, symbols) for w in weights])

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        return floats(draws_by_row(self.values, states, rng))

    def means(self) -> Floats:
        return np.asarray(self.values @ np.arange(self.values.shape[1]))

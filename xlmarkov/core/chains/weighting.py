"""How much weighted moves tell: weights change an estimate, but add no observations."""

from dataclasses import dataclass

import numpy as np

from xlmarkov.core.arrays import Floats, floats, normalized


@dataclass(frozen=True)
class Weighted:
    """The sums of the moves' weights and of their squares, each `(histories, states)`."""

    sums: Floats
    squares: Floats

    def _variances(self) -> tuple[Floats, Floats, Floats]:
        """Kish's sample size of each row; each share's variance at that size; and its sandwich
        variance, which is larger if the heavy rows move differently."""
        shares, totals = normalized(self.sums), self.sums.sum(axis=1, keepdims=True)
        squares = self.squares.sum(axis=1, keepdims=True)
        sandwich = self.squares * (1 - shares) ** 2 + (squares - self.squares) * shares**2
        size = totals**2 / squares
        return size, shares * (1 - shares) / size, sandwich / totals**2

    def sample_sizes(self) -> Floats:
        """How many unweighted moves would fix each share as well, `(histories, states)`."""
        size, plain, sandwich = self._variances()
        return floats(np.nan_to_num(size * np.fmin(plain / sandwich, 1)))

    def effective_counts(self) -> Floats:
        """Counts `(histories, states)` with the same shares, at each row's effective size."""
        size, plain, sandwich = self._variances()
        size = size * np.fmin(plain.sum(axis=1) / sandwich.sum(axis=1), 1)[:, None]
        return floats(np.nan_to_num(normalized(self.sums) * size))

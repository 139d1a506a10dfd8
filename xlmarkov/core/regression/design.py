"""Covariates as a regression takes them: centred at reference values, and scaled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Flags, Floats


@dataclass(frozen=True)
class Design:
    """`values` is (observations, covariates). The other fields are (covariates,)."""

    values: Floats
    references: Floats
    scales: Floats
    indicators: Flags
    """Which hold only 0 and 1."""

    @classmethod
    def of(cls, values: Floats) -> Design:
        """An indicator's reference is 0. Any other is a round number near the mean."""
        indicators = np.asarray(((values == 0) | (values == 1)).all(axis=0))
        spreads = values.std(axis=0)
        scales = np.where(indicators | (spreads == 0), 1.0, spreads)
        places = -np.floor(np.log10(scales))
        rounded = [round(float(mean), int(n)) + 0.0 for mean, n in zip(values.mean(axis=0), places)]
        return cls(values, np.where(indicators, 0.0, rounded), scales, indicators)

    @property
    def width(self) -> int:
        """The number of covariates."""
        return int(self.values.shape[1])

    @cached_property
    def terms(self) -> Floats:
        """A row of ones, and then each covariate: (1 + covariates, observations)."""
        terms = np.ones((1 + self.width, len(self.values)))
        np.subtract(self.values.T, self.references[:, None], out=terms[1:])
        terms[1:] /= self.scales[:, None]
        return terms

    def redundant(self) -> int | None:
        """The first covariate that is constant, or that follows from those before it."""
        terms = self.terms
        sizes = np.linalg.eigvalsh(terms @ terms.T)
        if sizes[0] > 1e-8 * sizes[-1]:  # Far from singular, so the slower exact look is needless.
            return None
        left = np.zeros(len(terms))
        pivots = abs(np.diagonal(np.linalg.qr(terms.T, "r")))
        left[: len(pivots)] = pivots
        lost = np.flatnonzero(left <= 1e-7 * np.linalg.norm(terms, axis=1))
        return int(lost[0]) - 1 if len(lost) else None

"""The laws of a total of daily rain and of the wettest day, with or without seasons."""

import math
from abc import ABC, abstractmethod

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Array, Floats, floats
from xlmarkov.core.chains import sums
from xlmarkov.errors import About

# Abate and Whitt's inversion: the error is exp(-_DAMPING), and rounding grows by the exponential
# of _DAMPING / (2 _SPLIT). The tail of the series is averaged over _EULER partial sums.
_DAMPING, _SPLIT, _EULER = 30.0, 3, 24


class RainLaws(ABC):
    """Each kind of wet day has a gamma law. `shapes` and `scales` are `(kinds,)`."""

    shapes: Floats
    scales: Floats

    @abstractmethod
    def moments(self, days: int) -> sums.Moments:
        """The moments of one day's rain, and of the total over `days`."""

    @abstractmethod
    def wet_days(self, days: int) -> Floats:
        """The expected number of wet days of each kind, `(kinds,)`."""

    @abstractmethod
    def _expected_product(self, on_wet_days: Array, days: int) -> Array:
        """The expected product, `(...)`, of a factor for each wet day, `(..., kinds)`."""

    def _products(self, days: int) -> float:
        """How many matrix products that takes."""
        return math.log2(days + 1)

    def total_cdf(self, days: int, totals: Floats) -> Floats:
        """The total's distribution function, `(totals,)`, to 1e-12, by Laplace inversion."""
        none = float(self._expected_product(np.zeros(len(self.shapes)), days))
        mean, sds = (self.shapes * self.scales).max(), np.sqrt(self.shapes) * self.scales
        certain = days * mean + 12 * math.sqrt(days) * sds.max() + 70 * self.scales.max()
        chances = np.where(totals < 0, 0.0, np.where(totals > certain, 1.0, none))
        inside = np.flatnonzero((totals > 1e-200) & (totals <= certain))
        # The series must resolve the narrowest bump that the law can have near each total.
        terms = 30 + 3 * totals[inside] / (
            sds.min() * np.sqrt(np.maximum(totals[inside] / mean, 1))
        )
        limits.require_work(About.HORIZON, 3e3 * terms.sum() * self._products(days))
        limits.require_cells(About.MODEL, 50 * len(self.shapes) * terms.max(initial=0))
        for k, count in zip(inside, terms):
            chances[k] = none + max(self._inverted(days, totals[k], int(count), none), 0.0)
        return np.minimum(chances, 1.0)

    def _inverted(self, days: int, total: float, terms: int, atom: float) -> float:
        angles = np.arange(1 + _SPLIT * (terms + _EULER)) * np.pi / _SPLIT
        points = (_DAMPING / (2 * _SPLIT) + 1j * angles) / total
        factors = np.exp(-self.shapes * scipy.special.log1p(points[:, None] * self.scales))
        series = (
            (self._expected_product(factors, days) - atom) / points * np.exp(1j * angles)
        ).real
        partial = (np.cumsum(series) - series[0] / 2)[::_SPLIT][-_EULER - 1 :]
        weights = [math.comb(_EULER, k) / 2**_EULER for k in range(_EULER + 1)]
        return float(math.exp(_DAMPING / (2 * _SPLIT)) / (_SPLIT * total) * (partial @ weights))

    def normal_cdf(self, days: int, totals: Floats) -> Floats:
        """The central-limit approximation to `total_cdf`, `(totals,)`."""
        moments = self.moments(days)
        spread = np.sqrt(days * moments.asymptotic_variance)
        if not spread:  # A season with no rain.
            return floats(totals >= moments.total_mean)
        return np.asarray(scipy.special.ndtr((totals - moments.total_mean) / spread))

    def maximum_cdf(self, days: int, amounts: Floats) -> Floats:
        """The distribution function of the wettest day's rain, `(amounts,)`."""
        below = scipy.special.gammainc(self.shapes, np.maximum(amounts, 0)[:, None] / self.scales)
        return np.where(amounts < 0, 0.0, np.minimum(self._expected_product(below, days), 1.0))

    def gumbel_cdf(self, days: int, amounts: Floats) -> Floats:
        """Gumbel's approximation to it, `(amounts,)`. NaN unless over one wet day is expected."""
        wet = self.wet_days(days)
        if wet.sum() <= 1 + 1e-12:
            return np.full(len(amounts), np.nan)

        def excess(level: float) -> float:
            return float(wet @ scipy.special.gammaincc(self.shapes, level / self.scales)) - 1

        highest = (scipy.special.gammainccinv(self.shapes, 0.5 / days) * self.scales).max()
        mode = scipy.optimize.brentq(excess, 0, highest, xtol=1e-300, rtol=1e-14, disp=False)
        z = mode / self.scales
        rate = wet @ np.exp(self.shapes * np.log(z) - z - scipy.special.gammaln(self.shapes)) / mode
        return np.asarray(np.exp(-np.exp(-rate * (amounts - mode))))

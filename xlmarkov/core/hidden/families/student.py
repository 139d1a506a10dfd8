import math
from typing import ClassVar, Self

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.hidden.families.emission import Emission
from xlmarkov.core.hidden.families.normal import Normal
from xlmarkov.core.hidden.parameters import POSITIVE, REAL, Domain
from xlmarkov.core.maximiser import newton

_DEGREES = Domain(1.0, np.inf, least_fitted=1.0)


class Student(Emission):
    """`mean` plus `scale` times Student's t. With a `df` of a million it is the normal."""

    parameters: ClassVar = {"mean": REAL, "scale": POSITIVE, "df": _DEGREES}
    unit = staticmethod(Normal.unit)

    @classmethod
    def placeholder(cls, states: int, x: Floats) -> Self:
        return cls(np.tile([0.0, 1.0, 8.0], (states, 1)))

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        return self.having(self.values * [scales[0], scales[0], 1] + [offsets[0], 0, 0])

    def scales(self) -> Floats:
        return self.values[:, [1, 1, 2]] - [0, 0, _DEGREES.low]

    def log_density(self, x: Floats) -> Floats:
        mean, scale, df = self.values.T[:, :, None]
        peaks = np.array([[_log_peak(1 / each)] for each in df[:, 0]]) - np.log(scale)
        return np.asarray(peaks - (df + 1) / 2 * np.log1p(((x - mean) / scale) ** 2 / df))

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        """Newton's method on the mean, the log scale and 1 / df."""
        mean, scale, df = self.values.T
        starts, free = np.column_stack([mean, np.log(scale), 1 / df]), self.free
        lower, upper = (
            np.where(free, [end, end, bound], starts)
            for end, bound in zip((-np.inf, np.inf), _DEGREES.searched)
        )
        found = _maxima(floats(x), floats(weights), starts, lower, upper).T
        return self.from_columns(found[0], np.exp(found[1]), 1 / found[2])

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        slopes = np.empty(self.values.shape)
        for state, (mean, scale, df) in enumerate(self.values):
            data, point = (floats(x), floats(weights[state])), floats([mean, np.log(scale), 1 / df])
            slopes[state] = _derivatives(data, point)[0] * [1, 1 / scale, -1 / df**2]
        return slopes

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        mean, scale, df = self.values[states].T
        return np.asarray(mean + scale * rng.standard_t(df))

    def spreads(self) -> Floats:
        """The sd of the normal distribution that has the same central 95%."""
        return np.asarray(self.column(1) * scipy.special.stdtrit(self.column(2), 0.975) / 1.96)

    def blurred(self, sds: Floats) -> Self:
        return self.having(
            np.hstack([self.column(0), np.hypot(self.column(1), sds), self.column(2)])
        )

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        mean, scale, df = self.values.T[:, :, None]
        score = (x - mean) / scale
        far = scipy.special.stdtr(df, -abs(score))
        # Past the smallest double, use the leading term of the tail's continued fraction.
        term = self.log_density(x) + np.log(scale * (df / abs(score) + abs(score)) / df)
        small, large = np.where(far < 1e-300, term, np.log(far)), np.log1p(-far)
        return np.where(score < 0, small, large), np.where(score < 0, large, small)


@kernel
def _log_peak(tail: float) -> float:
    """The log density at 0, for 1 / df. The series keeps the digits that the difference loses."""
    if tail < 0.01:
        return -0.5 * math.log(2 * math.pi) - tail / 4 + tail**3 / 24 - tail**5 / 20
    half = 0.5 / tail
    return math.lgamma(half + 0.5) - math.lgamma(half) + 0.5 * math.log(tail / math.pi)


@kernel
def _maxima(x: Floats, weights: Floats, starts: Floats, lower: Floats, upper: Floats) -> Floats:
    found = starts.copy()
    for state in range(len(starts)):
        data, start = (x, weights[state]), starts[state]
        low, high = lower[state], upper[state]
        point = newton(_value, _derivatives, data, start, low, high, 0.5, 12, np.inf)[0]
        for k in range(3):
            found[state, k] = point[k]
    return found


@summing_kernel
def _value(data: tuple[Floats, Floats], point: Floats) -> float:
    (x, weights), (mean, log_scale, tail) = data, point
    stretch, mass, total = tail * math.exp(-2 * log_scale), 0.0, 0.0
    for t in range(len(x)):
        if weights[t] > 1e-14:
            mass += weights[t]
            total += weights[t] * math.log1p(stretch * (x[t] - mean) ** 2)
    value = mass * (_log_peak(tail) - log_scale) - (1 + 1 / tail) / 2 * total
    return value if value < np.inf else -np.inf


@summing_kernel
def _derivatives(data: tuple[Floats, Floats], point: Floats) -> tuple[Floats, Floats]:
    (x, weights), (mean, log_scale, tail) = data, point
    precision, rise = math.exp(-log_scale), 1 + tail
    mass = logs = z1 = q1 = d2 = z2 = q2 = zq2 = qq2 = 0.0
    for t in range(len(x)):
        if weights[t] > 1e-14:
            z = (x[t] - mean) * precision
            q = z * z
            once = weights[t] / (1 + tail * q)
            twice = once / (1 + tail * q)
            mass, logs = mass + weights[t], logs + weights[t] * math.log1p(tail * q)
            z1, q1, d2, z2 = z1 + once * z, q1 + once * q, d2 + twice, z2 + twice * z
            q2, zq2, qq2 = q2 + twice * q, zq2 + twice * z * q, qq2 + twice * q * q
    below, peak, above = _log_peak(tail - 1e-4), _log_peak(tail), _log_peak(tail + 1e-4)
    gradient, information = np.empty(3), np.empty((3, 3))
    gradient[0], gradient[1] = rise * precision * z1, rise * q1 - mass
    gradient[2] = mass * (above - below) / 2e-4 + (logs / tail - rise * q1) / (2 * tail)
    information[0, 0] = rise * precision**2 * (d2 - tail * q2)
    information[0, 1] = information[1, 0] = 2 * rise * precision * z2
    information[0, 2] = information[2, 0] = precision * (zq2 - z2)
    information[1, 1] = 2 * rise * q2
    information[1, 2] = information[2, 1] = qq2 - q2
    bend = mass * (above - 2 * peak + below) / 1e-8
    information[2, 2] = (logs / tail - q1) / tail**2 - rise * qq2 / (2 * tail) - bend
    return gradient, information

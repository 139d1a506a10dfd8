"""The maximum of a log-linear likelihood, what it leaves undetermined, and its limits."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import scipy

from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.maximiser import Derivatives, Objective, maximise

_RUNAWAY = 50.0  # The error of a log rate or a log ratio whose maximum lies at infinity.
_NORMAL = 0.5  # Up to this error on the log scale, limits are Wald's.
_STRIDE, _FURTHEST = 3.0, 25.0  # On the log scale: a profile's longest step, and its end.
_CLOSE = 0.005  # The error allowed in the root of a profile's drop, as a share.


@dataclass
class LogLinear(ABC):
    """A move's rate, or odds, is exp(coefficients . terms) - floor, where the first term is 1.

    A move with no effects may have a small floor, so that it can reach exactly 0. A point is the
    coefficients, (moves, terms), flat.
    """

    terms: Floats
    """(terms, episodes)"""
    floors: Floats
    """(moves,)"""

    def lifted(self, point: Floats) -> Floats:
        """Each rate plus its floor, (moves, episodes)."""
        coefficients = point.reshape(len(self.floors), -1)
        if len(self.terms) == 1:
            return np.exp(coefficients).repeat(self.terms.shape[1], axis=1)
        return np.exp(coefficients @ self.terms)

    @abstractmethod
    def value(self, point: Floats) -> float:
        """The log-likelihood."""

    @abstractmethod
    def derivatives(self, point: Floats) -> Derivatives:
        """The gradient and the observed information."""

    def scoring(self, point: Floats) -> Derivatives:
        """The gradient, and a stand-in for the information that is cheap and never indefinite."""
        return self.derivatives(point)

    @abstractmethod
    def sensitivities(self, point: Floats) -> Floats:
        """A Gram matrix, (coefficients, coefficients), singular where the data are blind."""


@dataclass(frozen=True)
class Estimate:
    """Coefficients, (moves, terms). The first term's is the log of the rate plus its floor."""

    likelihood: LogLinear
    coefficients: Floats
    held: Flags
    """The effects that are not fitted."""
    loglik: float = -np.inf
    converged: bool = False

    @property
    def rates(self) -> Floats:
        """Where the other terms are 0, (moves,)."""
        floors, logs = self.likelihood.floors, self.coefficients[:, 0]
        return np.where(logs <= np.log(floors) + 1e-9, 0.0, np.exp(logs) - floors)

    def _bounds(self, fixed: Flags) -> tuple[Floats, Floats]:
        lower = np.full(fixed.shape, -np.inf)
        lower[:, 0] = np.log(self.likelihood.floors)
        low, high = (np.where(fixed, self.coefficients, end).ravel() for end in (lower, np.inf))
        return low, high

    def climbed(self) -> Estimate:
        """The nearest maximum: by scoring while it is far, and then by Newton's method."""
        likelihood, bounds = self.likelihood, self._bounds(self.held)
        rough = Objective(likelihood.value, likelihood.scoring)
        near = maximise(rough, self.coefficients.ravel(), *bounds, 1e-3, 12, reach=2.0).point
        exact = Objective(likelihood.value, likelihood.derivatives)
        top = maximise(exact, near, *bounds, 1e-7, 100, reach=3.0)
        found = top.point.reshape(self.held.shape)
        return replace(self, coefficients=found, loglik=top.value, converged=top.converged)

    @property
    def _inside(self) -> Flags:
        return np.asarray((~self.held & (self.rates > 0)[:, None]).ravel())

    @cached_property
    def _covariance(self) -> Floats:
        """A direction with no curvature has a huge variance, where a pseudo-inverse has none."""
        inside = np.ix_(self._inside, self._inside)
        information = self.likelihood.derivatives(self.coefficients.ravel())[1]
        sizes, directions = np.linalg.eigh(np.nan_to_num(information[inside]))
        covariance = np.zeros(information.shape)
        covariance[inside] = directions / np.maximum(sizes, 1e-12) @ directions.T
        return covariance

    @property
    def errors(self) -> Floats:
        """Of the log rates and the effects, (moves, terms); NaN if held or at 0."""
        variances = np.where(self._inside, self._covariance.diagonal(), np.nan)
        errors = np.sqrt(variances).reshape(self.held.shape)
        errors[:, 0] *= np.exp(self.coefficients[:, 0]) / self.rates
        return errors

    @property
    def runaway(self) -> Flags:
        """The coefficients along which the likelihood is flat, (moves, terms)."""
        return np.asarray(self._covariance.diagonal() > _RUNAWAY**2).reshape(self.held.shape)

    @cached_property
    def blind(self) -> Flags:
        """The coefficients that others could stand in for, or that change nothing."""
        gram = np.nan_to_num(self.likelihood.sensitivities(self.coefficients.ravel()))
        # A rate at 0 is settled only if raising it would show.
        asked = self._inside | (~self.held.ravel() & (gram.diagonal() == 0))
        gram, blind = gram[np.ix_(asked, asked)], np.zeros(len(asked), bool)
        scale = 1 / np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
        sizes, directions = np.linalg.eigh(gram * scale * scale[:, None])
        blind[asked] = (abs(directions[:, sizes < 1e-11]) > 1e-4).any(axis=1)
        return blind.reshape(self.held.shape)

    def limits(self, move: int, term: int, level: float) -> tuple[float, float]:
        """Of a log rate or an effect: Wald's if its error is small, and otherwise the profile's."""
        z, error = -scipy.special.ndtri((1 - level) / 2), self.errors[move, term]
        centre = self.coefficients[move, term] if term else np.log(self.rates[move])
        if error <= _NORMAL:
            return float(centre - z * error), float(centre + z * error)
        # So few events behave as a Poisson count of 0 does, whose exact limit is this deep.
        deep = max(z * z / 2, -math.log(1 - level))
        first = min(z * error, 2.0) if error > 0 else 1.0
        lower = self._profile_limit(move, term, -first, deep if term else z * z / 2)
        upper = self._profile_limit(move, term, first, deep)
        if term:
            return lower, upper
        floor = self.likelihood.floors[move]
        return tuple(np.log(np.maximum(np.exp([lower, upper]) - floor, 0)))

    def _profile_limit(self, move: int, term: int, step: float, drop: float) -> float:
        """The coefficient at which the profile has fallen by `drop`, in the step's direction."""
        likelihood, fixed, origin = self.likelihood, self.held.copy(), self.coefficients[move, term]
        fixed[move, term] = True
        least = -np.inf if term else np.log(likelihood.floors[move])
        rough, inner = Objective(likelihood.value, likelihood.scoring), self.coefficients

        @cache
        def shortfall(value: float) -> float:
            nonlocal inner
            start, height = inner.copy(), -np.inf
            start[move, term] = value
            if likelihood.value(start.ravel()) > -np.inf:
                bounds = replace(self, coefficients=start)._bounds(fixed)
                point, height, _ = maximise(rough, start.ravel(), *bounds, 1e-2, 25, reach=3.0)
                inner = point.reshape(start.shape) if height > self.loglik - drop else inner
            miss = math.sqrt(min(max(self.loglik - height, 0), 9 * drop) / drop) - 1
            return miss * (abs(miss) > _CLOSE)

        near, shortfall_near, outward = origin, -1.0, bool(term) and step * origin > 0
        while abs(near - origin) < _FURTHEST + abs(origin) * bool(term):
            far = max(near + step, least)
            if shortfall(far) >= 0:
                return float(scipy.optimize.brentq(shortfall, near, far, xtol=1e-3))
            levelled = abs(step) == _STRIDE and shortfall(far) - shortfall_near < _CLOSE / 2
            # A coefficient that has run away lies on a plateau, which ends on the way back.
            if far == least or (levelled and (shortfall(far) > -0.9 or outward)):
                break
            near, shortfall_near = far, shortfall(far)
            step = math.copysign(min(2 * abs(step), _STRIDE), step)
        return math.copysign(np.inf, step)

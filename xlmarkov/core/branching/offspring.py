"""Offspring laws."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats, Ints, ints
from xlmarkov.core.inference import MeanVariance

Generator = np.random.Generator


class Offspring(ABC):
    """The law of one individual's number of children."""

    @property
    def largest(self) -> float:
        """The most children that are possible."""
        return math.inf

    @abstractmethod
    def moments(self) -> MeanVariance[float]:
        """The mean and variance."""

    @abstractmethod
    def pgf(self, s: Any) -> Any:
        """The probability generating function, at real or complex `s` of any shape."""

    @abstractmethod
    def complementary_pgf(self, chance: float) -> float:
        """1 - pgf(1 - chance), without the cancellation that would spoil a mean near 1."""

    @abstractmethod
    def children(self, parents: Ints, rng: Generator) -> Ints:
        """A random total of children for each number of `parents`, `(paths,)`."""


@dataclass(frozen=True)
class PoissonOffspring(Offspring):
    """The Poisson law."""

    mean: float

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """What `streams.stream` hashes."""
        return b"Poisson", self.mean

    def moments(self) -> MeanVariance[float]:
        return MeanVariance(self.mean, self.mean)

    def pgf(self, s: Any) -> Any:
        return np.exp(self.mean * (s - 1))

    def complementary_pgf(self, chance: float) -> float:
        return -math.expm1(-self.mean * chance)

    def children(self, parents: Ints, rng: Generator) -> Ints:
        return rng.poisson(self.mean * parents)


@dataclass(frozen=True)
class Binomial(Offspring):
    """The binomial law."""

    trials: float
    chance: float

    @property
    def largest(self) -> float:
        return self.trials

    def moments(self) -> MeanVariance[float]:
        return MeanVariance(
            self.trials * self.chance, self.trials * self.chance * (1 - self.chance)
        )

    def pgf(self, s: Any) -> Any:
        if self.chance > 0.5:
            return (1 - self.chance + self.chance * s) ** self.trials
        return np.exp(self.trials * scipy.special.log1p(self.chance * (s - 1)))

    def complementary_pgf(self, chance: float) -> float:
        return float(-np.expm1(self.trials * np.log1p(-self.chance * chance)))

    def children(self, parents: Ints, rng: Generator) -> Ints:
        return rng.binomial(ints(np.minimum(self.trials * parents, 9e18)), self.chance)


@dataclass(frozen=True)
class NegativeBinomial(Offspring):
    """The negative binomial law, whose `size` is the dispersion parameter k."""

    mean: float
    size: float

    def moments(self) -> MeanVariance[float]:
        return MeanVariance(self.mean, self.mean * (1 + self.mean / self.size))

    def pgf(self, s: Any) -> Any:
        return np.exp(-self.size * scipy.special.log1p(self.mean / self.size * (1 - s)))

    def complementary_pgf(self, chance: float) -> float:
        return -math.expm1(-self.size * math.log1p(self.mean / self.size * chance))

    def children(self, parents: Ints, rng: Generator) -> Ints:
        return rng.poisson(np.minimum(rng.gamma(self.size * parents, self.mean / self.size), 1e18))


@dataclass(frozen=True)
class ModifiedGeometric(Offspring):
    """Geometric from one child on, with ratio 1 / (1 + h); the chance of none sets the mean."""

    mean: float
    h: float

    @property
    def fertile(self) -> float:
        """The chance of at least one child."""
        share = self.mean * self.h / (1 + self.h)
        return 1.0 if share > 1 - 1e-14 else share

    def moments(self) -> MeanVariance[float]:
        return MeanVariance(self.mean, self.mean * (1 + 2 / self.h - self.mean))

    def pgf(self, s: Any) -> Any:
        return 1 - self.fertile + self.fertile * self.h * s / (self.h + (1 - s))

    def complementary_pgf(self, chance: float) -> float:
        return self.mean * self.h * chance / (self.h + chance)

    def children(self, parents: Ints, rng: Generator) -> Ints:
        fertile = rng.binomial(parents, self.fertile)
        return fertile + NegativeBinomial(1 / self.h, 1.0).children(fertile, rng)


@dataclass(frozen=True)
class Listed(Offspring):
    """Any law on 0, 1, 2, ..., given by its `chances`, `(most children + 1,)`."""

    chances: Floats

    @property
    def largest(self) -> float:
        return float(np.flatnonzero(self.chances)[-1])

    def moments(self) -> MeanVariance[float]:
        counts = np.arange(len(self.chances))
        mean = math.fsum(self.chances * counts)
        return MeanVariance(mean, float(self.chances @ (counts - mean) ** 2))

    def pgf(self, s: Any) -> Any:
        return np.polynomial.polynomial.polyval(s, self.chances)

    def complementary_pgf(self, chance: float) -> float:
        counts = np.arange(1, len(self.chances))
        return float(self.chances[1:] @ -np.expm1(counts * np.log1p(-chance)))

    def children(self, parents: Ints, rng: Generator) -> Ints:
        return ints(
            rng.multinomial(parents, self.chances / self.chances.sum())
            @ np.arange(len(self.chances))
        )

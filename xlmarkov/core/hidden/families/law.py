"""What a family must provide."""

import enum
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel


class Domain(enum.Enum):
    """Where a parameter lies: the ends, and whether they are excluded."""

    REAL = (-np.inf, np.inf, True)
    POSITIVE = (0.0, np.inf, True)
    RATE = (0.0, np.inf, False)
    CHANCE = (0.0, 1.0, False)
    CORRELATION = (-1.0, 1.0, True)
    LENGTH = (1.0, 1e6, False)
    SIZE = (1e-3, np.inf, False)


@dataclass(frozen=True)
class Part:
    """Some of a model's parameters: a row for each state and a column for each parameter."""

    values: Floats

    parameters: ClassVar[dict[str, Domain]]
    sums_to_one: ClassVar[bool] = False

    @property
    def domains(self) -> list[Domain]:
        if self.sums_to_one:
            return [Domain.CHANCE] * self.values.shape[1]
        return list(self.parameters.values())

    def column(self, index: int) -> Floats:
        """One parameter, shaped to broadcast against observations."""
        return self.values[:, index, None]

    def having(self, values: Floats) -> Self:
        return replace(self, values=values)

    def scales(self) -> Floats:
        """How far each parameter can move before the likelihood changes shape."""
        low, high = np.array([domain.value[:2] for domain in self.domains]).T
        return np.asarray(np.minimum(self.values - low, high - self.values))

    def rescaled_rows(self, weights: Floats, held: Flags | None) -> Floats:
        """Laws in proportion to `weights`, around the held entries. An empty row is kept."""
        return _rescaled_rows(self.values, floats(weights), _NONE_HELD if held is None else held)


_NONE_HELD = np.zeros((0, 0), bool)


@kernel
def _rescaled_rows(old: Floats, weights: Floats, held: Flags) -> Floats:
    new = old.copy()
    for i in range(len(old)):
        total, room = 0.0, 1.0
        for j in range(old.shape[1]):
            if held.size and held[i, j]:
                room -= old[i, j]
            else:
                total += weights[i, j]
        for j in range(old.shape[1] if total > 0 else 0):
            if not (held.size and held[i, j]):
                new[i, j] = weights[i, j] / total * max(room, 0.0)
    return new


class Chances(Part):
    """Rows of probabilities."""

    sums_to_one = True


class Law(Part, ABC):
    """The law of one series in each state. `weights` have a row for each state."""

    discrete: ClassVar[bool] = False
    joint: ClassVar[bool] = False
    """Whether it covers all the series at once; then `x` has a row for each."""
    support: ClassVar[str] = "any number"

    @staticmethod
    def supports(x: Floats) -> Flags:
        return np.ones(x.shape, bool)

    @classmethod
    def placeholder(cls, states: int, x: Floats) -> Self:
        """Any valid law of the right shape."""
        return cls(np.full((states, len(cls.parameters)), 0.5))

    @staticmethod
    def unit(x: Floats) -> tuple[float, float]:
        """An offset and a scale in which to fit, so that the data's own do not matter."""
        return 0.0, 1.0

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        """The law of offset + scale * x."""
        return self

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """A row for each state and a column for each observation."""

    @abstractmethod
    def fitted(self, x: Floats, weights: Floats, held: Flags | None) -> Floats:
        """The values that maximise the weighted log density."""

    @abstractmethod
    def sample(self, states: Ints, rng: np.random.Generator) -> Floats: ...

    def means(self) -> Floats:
        return self.values[:, 0]

    def spreads(self) -> Floats | None:
        """Each state's standard deviation, if the likelihood is unbounded as that nears 0."""
        return None

    def blurred(self, sds: Floats) -> Self:
        """For a law with `spreads`: the same means, with noise of these sizes in each series."""
        raise NotImplementedError

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        """The log chances of a value below x and of one above it."""
        raise NotImplementedError

    def marginals(self) -> "tuple[Law, ...]":
        return (self,)

    def keeping(self, held: Flags | None, *columns: Floats) -> Floats:
        """New columns as values, except where they are held or undefined."""
        values = np.array(columns).T
        return np.where(
            np.isnan(values) if held is None else held | np.isnan(values), self.values, values
        )


def weighted_mean(x: Floats, weights: Floats) -> Floats:
    return np.asarray(weights @ x / weights.sum(axis=1))

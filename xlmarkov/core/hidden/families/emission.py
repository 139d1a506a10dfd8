"""What a family of emissions must provide."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints
from xlmarkov.core.hidden.parameters import Parameters

FEW_OFF_ATOM = 5.0  # So few values cannot show a shape, and would let it grow without end.


class Emission(Parameters, ABC):
    """The distribution of one series in each state. `x` is (observations,), with none missing."""

    discrete: ClassVar[bool] = False
    joint: ClassVar[bool] = False
    """Whether it covers all the series at once; then `x` is (series, observations), with NaN."""
    support: ClassVar[str] = "any number"
    atom: ClassVar[float | None] = None
    """In a family that is otherwise continuous, a value with a chance of its own."""

    @staticmethod
    def supports(x: Floats) -> Flags:
        """Which values are possible, as `support` says in words."""
        return np.ones(x.shape, bool)

    @classmethod
    def placeholder(cls, states: int, x: Floats) -> Self:
        """Any valid parameters of the right shape."""
        return cls(np.full((states, len(cls.parameters)), 0.5))

    @staticmethod
    def unit(x: Floats) -> tuple[float, float]:
        """An offset and a scale in which to fit, so that the data's own do not matter."""
        return 0.0, 1.0

    @staticmethod
    def evened(x: Floats) -> Floats:
        """The values on a scale that is not too skewed to cluster, for starting points."""
        return x

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        """The distribution of offset + scale * x. Both are (series,)."""
        return self

    def given(self, regressors: Floats) -> Emission:
        """The distribution at these regressors, (regressors, observations), for the same `x`."""
        return self

    @abstractmethod
    def log_density(self, x: Floats) -> Floats:
        """(states, observations)"""

    @abstractmethod
    def fitted(self, x: Floats, weights: Floats) -> Floats:
        """The M-step: values that maximise the log density under weights (states, observations)."""

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        """The gradient of the log density under the weights, in the shape of `values`."""
        return self.differenced(
            lambda near: np.where(weights > 0, near.log_density(x) * weights, 0.0).sum(axis=1)
        )

    @abstractmethod
    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        """One draw for each of `states`, in the shape of `x`."""

    def means(self) -> Floats:
        """(states,)"""
        return self.values[:, 0]

    def spreads(self) -> Floats | None:
        """Each state's scale, (states, series), if the likelihood is unbounded as that nears 0."""
        return None

    def held_spreads(self) -> Flags:
        """Which of `spreads` cannot shrink alone. By default, the second parameter is one."""
        return ~self.free[:, 1:2] | (1 in self.shared)

    def blurred(self, sds: Floats) -> Self:
        """For a family with `spreads`: the same means, with noise of these sizes, (series,)."""
        return self

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        """The log chances of a value below x and of one above it, each (states, observations)."""
        raise NotImplementedError

    def marginals(self) -> tuple[Emission, ...]:
        """The distribution of each series on its own."""
        return (self,)

    def from_columns(self, *columns: Floats) -> Floats:
        """Columns, each (states,), as values; held or undefined entries stay as they are."""
        values = np.array(columns).T
        return self.around_held(np.where(np.isnan(values), self.values, values))


def weighted_mean(x: Floats, weights: Floats) -> Floats:
    """The mean of x under each row of weights, (states,)."""
    return np.asarray(weights @ x / weights.sum(axis=1))

"""The distribution of a hidden model's first state."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats
from xlmarkov.core.hidden.parameters import Parameters


@dataclass(frozen=True)
class Initial(Parameters):
    """`values` is (1, states). If `stationary`, the transitions determine it."""

    stationary: bool = False

    sums_to_one = True

    @property
    def chances(self) -> Floats:
        """(states,)"""
        return np.asarray(self.values[0])

    @property
    def free(self) -> Flags:
        return super().free & (not self.stationary)

    def by_state(self, entries: Array) -> Array:
        return entries.swapaxes(0, 1)

    def taking(self, states: Ints) -> Self:
        return replace(self, values=floats(self.values[:, states]), held=None)

    def fitted(self, firsts: Floats) -> Floats:
        """The M-step, from the expected number of sequences that start in each state."""
        return self.around_held(firsts[None])

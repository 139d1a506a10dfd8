"""Observed series, and their likelihood in each state: all that the recursions ever see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints, floats
from xlmarkov.core.chains.counting import distinct_rows, rank
from xlmarkov.core.hidden.families import Law


class Evidence(NamedTuple):
    """Step t has log density `logs[state, steps[t]] + shifts[steps[t]]`.

    Each column of `logs` peaks at 0, and `scaled` is its exponential.
    """

    logs: Floats
    scaled: Floats
    shifts: Floats
    steps: Ints


@dataclass(frozen=True)
class Observations:
    """`values` has a row for each series, with NaN where missing.

    Discrete series keep only their distinct observations, and `index` says which each step has.
    """

    values: Floats
    bounds: Ints
    index: Ints | None = None

    @classmethod
    def of(cls, steps: Array, bounds: Ints, discrete: bool) -> "Observations":
        """From a row for each step. Discrete values are whole, and -1 is missing."""
        if not discrete:
            return cls(floats(steps.T), bounds)
        if steps.shape[1] == 1:
            distinct, index = rank(steps[:, 0])
        else:
            ranked = [rank(column) for column in steps.T]
            places, index = distinct_rows(np.column_stack([place for _, place in ranked]))
            distinct = np.column_stack([keys[at] for (keys, _), at in zip(ranked, places.T)])
        values = floats(np.where(distinct < 0, np.nan, distinct).reshape(len(distinct), -1).T)
        return cls(values, bounds, index)

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def evidence(self, laws: Sequence[Law], start: int = 0, stop: int | None = None) -> Evidence:
        """The evidence of steps `start` to `stop`."""
        if self.index is None:
            values = self.values[:, start:stop]
            steps = np.arange(values.shape[1])
        else:
            values, steps = self.values, self.index[start:stop]
            if values.shape[1] > len(steps):
                values, steps = values[:, steps], np.arange(len(steps))
        logs = log_densities(laws, values)
        shifts = np.maximum(logs.max(axis=0), -1e308)
        logs -= shifts
        return Evidence(logs, np.exp(logs), shifts, steps)


def log_densities(laws: Sequence[Law], values: Floats) -> Floats:
    """The joint log density of the series, in each state. A missing value adds nothing."""
    total = None
    for law, x in zip(laws, values):
        if (missing := np.isnan(x)).any():
            logs = np.zeros((len(law.values), len(x)))
            logs[:, ~missing] = law.log_density(x[~missing])
        else:
            logs = law.log_density(x)
        total = logs if total is None else total + logs
    return floats(total)

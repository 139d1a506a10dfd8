"""Observed series, and their likelihood in each state: all that the recursions ever see."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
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

    @cached_property
    def columns(self) -> Ints:
        """The column of `values` that each step has."""
        return np.arange(len(self)) if self.index is None else self.index

    @property
    def count(self) -> int:
        """The steps at which something was observed."""
        return int(np.isfinite(self.values).sum(axis=0)[self.columns].astype(bool).sum())

    def standardised(self, family: type[Law]) -> tuple["Observations", Floats, Floats]:
        """In units that suit the family, with each series' offset and scale."""
        offsets, scales = np.array([family.unit(x[~np.isnan(x)]) for x in self.values]).T
        values = (self.values - offsets[:, None]) / scales[:, None]
        return replace(self, values=values), offsets, scales

    def last_sequence(self, extra_steps: int) -> "Observations":
        """The last sequence alone, followed by missing values."""
        seen = self.values[:, self.columns[self.bounds[-2] :]]
        values = np.pad(seen, ((0, 0), (0, extra_steps)), constant_values=np.nan)
        return Observations(values, ints([0, values.shape[1]]))

    def evidence(
        self, laws: Sequence[Law], start: int = 0, stop: int | None = None, scaled: bool = True
    ) -> Evidence:
        """The evidence of steps `start` to `stop`."""
        if self.index is None:
            values = self.values[:, start:stop]
            steps = np.arange(values.shape[1])
        else:
            values, steps = self.values, self.index[start:stop]
            if values.shape[1] > len(steps):
                values, steps = values[:, steps], np.arange(len(steps))
        logs = log_densities(laws, values)
        shifts = _level(logs)
        return Evidence(logs, np.exp(logs) if scaled else logs, shifts, steps)


@kernel
def _level(logs: Floats) -> Floats:
    """Subtract each column's peak, and return the peaks."""
    peaks = np.full(logs.shape[1], -1e308)
    for state in range(len(logs)):
        for t in range(len(peaks)):
            peaks[t] = logs[state, t] if logs[state, t] > peaks[t] else peaks[t]
    for state in range(len(logs)):
        for t in range(len(peaks)):
            logs[state, t] -= peaks[t]
    return peaks


def by_law(laws: Sequence[Law], values: Floats) -> Iterator[tuple[Law, Floats, Flags | slice]]:
    """Each law, the values that it covers, and the columns where they stand."""
    for law, x in zip(laws, [values] if laws[0].joint else values):
        if law.joint or not (missing := np.isnan(x)).any():
            yield law, x, slice(None)
        else:
            yield law, x[~missing], ~missing


def log_densities(laws: Sequence[Law], values: Floats) -> Floats:
    """The joint log density of the series, in each state. A missing value adds nothing."""
    total = None
    for law, x, seen in by_law(laws, values):
        if total is None and isinstance(seen, slice):
            total = floats(law.log_density(x))
        else:
            total = np.zeros((len(law.values), values.shape[1])) if total is None else total
            total[:, seen] += law.log_density(x)
    return floats(total)

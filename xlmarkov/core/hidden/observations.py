"""Observed series, and their likelihood in each state: all that the recursions ever see."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from xlmarkov.core import exponentials
from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.counting import distinct_rows, rank
from xlmarkov.core.hidden.families import Emission

_LOG_LEAST = math.log(1e-230)
_TABLE_ENTRIES = 1_000_000
_LONG_GAP = 1000


class Likelihoods(NamedTuple):
    """Step t has log density `logs[state, steps[t]] + shifts[steps[t]]`.

    `logs` is (states, columns). Each column peaks at 0, and `scaled` is its exponential, or 0
    where that is under 1e-230.
    """

    logs: Floats
    scaled: Floats
    shifts: Floats
    steps: Ints


@dataclass(frozen=True)
class Observations:
    """`values` is (series, columns), with NaN where missing. `bounds` delimits the sequences.

    Discrete series keep only their distinct observations, and `index` says which each step has.
    """

    values: Floats
    bounds: Ints
    index: Ints | None = None
    regressors: Floats | None = None
    """(regressors, columns), for emissions that depend on any."""
    covariates: Floats | None = None
    """(steps, covariates), past their reference values, for transitions that depend on any."""
    lags: Ints | None = None
    """(steps,): if long gaps are `bridged`, how many moves lead from each step to the next."""

    @classmethod
    def of(cls, steps: Array, bounds: Ints, discrete: bool) -> Observations:
        """From (steps, series). Discrete values are whole, and -1 is missing."""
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
        """The column of `values` that each step has, (steps,)."""
        return np.arange(len(self)) if self.index is None else self.index

    @cached_property
    def cases(self) -> tuple[Floats, Ints]:
        """The distinct rows of the covariates, and which of them each step has."""
        assert self.covariates is not None
        distinct, place = np.unique(self.covariates, axis=0, return_inverse=True)
        return floats(distinct), ints(place.ravel())

    @cached_property
    def distinct_lags(self) -> tuple[Ints, Ints]:
        """The lags that occur, from 1 up, and which of them each step has."""
        assert self.lags is not None
        return np.unique(self.lags, return_inverse=True)

    @cached_property
    def seen(self) -> Flags:
        """Whether anything was observed at each step, (steps,)."""
        seen = np.asarray(np.isfinite(self.values).any(axis=0))
        return seen if self.index is None else seen[self.index]

    @property
    def count(self) -> int:
        """The steps at which something was observed."""
        return int(np.count_nonzero(self.seen))

    def standardised(
        self, families: Sequence[type[Emission]]
    ) -> tuple[Observations, Floats, Floats]:
        """In units that suit each series' family, with its offset and scale."""
        offsets, scales = np.array(
            [each.unit(x[~np.isnan(x)]) for each, x in zip(cycle(families), self.values)]
        ).T
        values = (self.values - offsets[:, None]) / scales[:, None]
        return replace(self, values=values), offsets, scales

    def at(self, columns: Ints | slice) -> Observations:
        """These columns, as the steps of one sequence."""
        values = self.values[:, columns]
        regressors = None if self.regressors is None else self.regressors[:, columns]
        return Observations(values, np.array([0, values.shape[1]]), None, regressors)

    def keeping(self, steps: Ints, bounds: Ints) -> Observations:
        """These steps alone, as sequences with new bounds."""
        covariates = None if self.covariates is None else self.covariates[steps]
        lags = None if self.lags is None else self.lags[steps]
        if self.index is None:
            own = self.at(steps)
            return Observations(floats(own.values), bounds, None, own.regressors, covariates, lags)
        return Observations(self.values, bounds, self.index[steps], None, covariates, lags)

    def bridged(self) -> Observations:
        """Without the steps inside long gaps. A Markov chain crosses those by a matrix power."""
        if self.covariates is not None or len(self) - self.count < _LONG_GAP:
            return self
        marked = self.seen.copy()
        marked[self.bounds[:-1]] = marked[self.bounds[1:] - 1] = True
        marks = np.flatnonzero(marked)
        widths = np.diff(marks, append=len(self))
        if widths.max() < _LONG_GAP:
            return self
        kept = np.where(widths < _LONG_GAP, widths, 1)
        steps = np.repeat(marks - (np.cumsum(kept) - kept), kept) + np.arange(kept.sum())
        shorter = self.keeping(steps, np.searchsorted(steps, self.bounds))
        return replace(shorter, lags=np.diff(steps, append=len(self)))

    def by_emission(
        self, emissions: Sequence[Emission]
    ) -> Iterator[tuple[Emission, Floats, Flags | slice]]:
        """Each emission at its regressors, the values that it covers, and their columns."""
        for emission, x in zip(emissions, [self.values] if emissions[0].joint else self.values):
            seen: Flags | slice = slice(None)
            if not emission.joint and (missing := np.isnan(x)).any():
                x, seen = x[~missing], ~missing
            if self.regressors is not None:
                emission = emission.given(self.regressors[:, seen])
            yield emission, x, seen

    def log_densities(self, emissions: Sequence[Emission]) -> Floats:
        """The series' joint log density, (states, columns). A missing value adds nothing."""
        total = None
        for emission, x, seen in self.by_emission(emissions):
            if total is None and isinstance(seen, slice):
                total = floats(emission.log_density(x))
                continue
            if total is None:
                total = np.zeros((len(emission.values), self.values.shape[1]))
            total[:, seen] += emission.log_density(x)
        return floats(total)

    def log_likelihoods(
        self, emissions: Sequence[Emission], blocks: Iterable[slice], scaled: bool = True
    ) -> Iterator[Likelihoods]:
        """Of each block of steps. Recursions in logarithms need none `scaled`."""

        def of(columns: Observations) -> tuple[Floats, Floats, Floats]:
            shifts = _level(logs := columns.log_densities(emissions))
            return logs, _exponentials(logs) if scaled else logs, shifts

        width = self.values.shape[1]
        if self.index is not None and width * len(emissions[0].values) <= _TABLE_ENTRIES:
            table = of(self)
            yield from (Likelihoods(*table, self.index[steps]) for steps in blocks)
            return
        for steps in blocks:
            count = steps.stop - steps.start
            if self.index is None and count == width:
                yield Likelihoods(*of(self), self.columns)
            else:
                block = self.at(steps if self.index is None else self.index[steps])
                yield Likelihoods(*of(block), np.arange(count))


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


@kernel
def _exponentials(logs: Floats) -> Floats:
    """Of numbers up to 0.

    It stops short of subnormal numbers, which would slow all later arithmetic many times over.
    """
    result = np.empty(logs.shape)
    source, target = logs.reshape(-1), result.reshape(-1)
    for k in range(len(source)):
        value = exponentials.exp(_LOG_LEAST if source[k] < _LOG_LEAST else source[k])
        target[k] = 0.0 if source[k] < _LOG_LEAST else value
    return result

"""What every part of a hidden model has: parameters, their bounds, and which are held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel

LARGEST = 1e6  # A size or degrees of freedom this large gives the limiting distribution.


@dataclass(frozen=True, eq=False)
class Domain:
    """Where a parameter lies. The ends are excluded if it is `open`."""

    low: float
    high: float
    open: bool = False
    least_fitted: float | None = None
    """Marks a parameter whose infinite value is a model too, as df is in Student's t. A fit
    searches its reciprocal, between this value and `LARGEST`."""

    @property
    def reciprocal(self) -> bool:
        """Whether a fit searches the parameter's reciprocal."""
        return self.least_fitted is not None

    @property
    def searched(self) -> tuple[float, float]:
        """The bounds of what a fit searches."""
        if self.least_fitted is None:
            return self.low, self.high
        return 1 / LARGEST, 1 / self.least_fitted


REAL = Domain(-np.inf, np.inf, open=True)
POSITIVE = Domain(0.0, np.inf, open=True)
NOT_NEGATIVE = Domain(0.0, np.inf)
PROBABILITY = Domain(0.0, 1.0)


@dataclass(frozen=True)
class Parameters:
    """One part of a model. `values` is (states, parameters), and `held` marks fixed entries."""

    values: Floats
    held: Flags | None = None
    shared: tuple[int, ...] = ()
    """The columns that have one value for all states."""

    parameters: ClassVar[dict[str, Domain]] = {}
    sums_to_one: ClassVar[bool] = False

    @property
    def domains(self) -> list[Domain]:
        """One for each column."""
        if self.sums_to_one:
            return [PROBABILITY] * self.values.shape[1]
        return list(self.parameters.values())

    @property
    def bounds(self) -> Floats:
        """Each column's lower and upper end, (2, parameters)."""
        return np.array([(domain.low, domain.high) for domain in self.domains]).T

    @property
    def free(self) -> Flags:
        """Which entries are estimated, in the shape of `values`."""
        return np.ones(self.values.shape, bool) if self.held is None else ~self.held

    @property
    def parameter_count(self) -> int:
        """The dimension of what is estimated."""
        free = self.free
        free[1:, self.shared] = False
        return int(np.maximum(free.sum(axis=1) - self.sums_to_one, 0).sum())

    @property
    def fingerprint(self) -> tuple[object, ...]:
        """What a random stream depends on."""
        return type(self).__name__.encode(), self.values

    def column(self, index: int) -> Floats:
        """One parameter as (states, 1), to broadcast against observations."""
        return self.values[:, index, None]

    def by_state(self, entries: Array) -> Array:
        """An array in the shape of `values`, with a row for each state; and the reverse."""
        return entries

    def having(self, values: Floats) -> Self:
        """The same part with other values."""
        changed = object.__new__(type(self))  # EM does this too often for `replace`.
        vars(changed).update(vars(self), values=values)
        return changed

    def holding(self, held: Flags | None) -> Self:
        """The same part with these entries fixed, and no others."""
        return replace(self, held=held if held is not None and held.any() else None)

    def taking(self, states: Ints) -> Self:
        """The part for these states, in this order, with nothing held."""
        return replace(self, values=self.values[states], held=None)

    def around_held(self, values: Floats) -> Floats:
        """`values` with the held entries put back. Rows of probabilities are rescaled to suit."""
        if self.sums_to_one:
            held = _NONE_HELD if self.held is None else self.held
            return _rescaled_rows(self.values, floats(values), held)
        return values if self.held is None else np.where(self.held, self.values, values)

    def count_slopes(self, counts: Floats) -> Floats:
        """For rows of probabilities, the gradient of these counts' log chance, within each row."""
        return _count_slopes(
            self.values, floats(counts), _NONE_HELD if self.held is None else self.held
        )

    def differenced(self, score: Callable[[Self], Floats]) -> Floats:
        """The gradient of a sum over rows, by central differences. `score` gives its terms."""
        slopes, moves = np.zeros(self.values.shape), 1e-5 * self.scales()
        for k, column in enumerate(np.eye(self.values.shape[1])):
            move = moves * column
            rise = score(self.having(self.values + move)) - score(self.having(self.values - move))
            slopes[:, k] = rise / (2 * moves[:, k])
        return slopes

    def scales(self) -> Floats:
        """How far each entry can move before the likelihood changes shape."""
        low, high = self.bounds
        return np.asarray(np.minimum(self.values - low, high - self.values))


_NONE_HELD = np.zeros((0, 0), bool)


@kernel
def _rescaled_rows(old: Floats, weights: Floats, held: Flags) -> Floats:
    """Rows in proportion to `weights`, around the held entries. A row with no weight is kept."""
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


@kernel
def _count_slopes(chances: Floats, counts: Floats, held: Flags) -> Floats:
    slopes = _rescaled_rows(chances, counts, held)
    for i in range(len(chances)):
        total = room = 0.0
        for j in range(chances.shape[1]):
            if not (held.size and held[i, j]):
                total, room = total + counts[i, j], room + chances[i, j]
        for j in range(chances.shape[1]):
            slopes[i, j] = total / room * (slopes[i, j] / chances[i, j] - 1)
    return slopes

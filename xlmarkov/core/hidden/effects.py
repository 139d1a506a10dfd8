"""How covariates change a hidden model's moves: a multinomial logit for each origin."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.hidden.parameters import REAL, Domain, Parameters
from xlmarkov.core.maximiser import newton
from xlmarkov.core.regression import logit
from xlmarkov.core.regression.logit import STEEPEST, Choices


@dataclass(frozen=True)
class MoveEffects(Parameters):
    """Log odds ratios against staying. `values` is (states, covariates * states)."""

    units: Floats = field(default_factory=lambda: np.ones(1))
    """A usual change in each covariate, (covariates,)."""

    @classmethod
    def of(cls, logs: Floats, units: Floats) -> Self:
        """From (covariates, states, states)."""
        logs = logs - logs.diagonal(0, 1, 2)[:, :, None]
        return cls(floats(logs.swapaxes(0, 1).reshape(logs.shape[1], -1)), units=units)

    @property
    def logs(self) -> Floats:
        """(covariates, states, states)"""
        size = len(self.values)
        return self.values.reshape(size, -1, size).swapaxes(0, 1)

    @property
    def domains(self) -> list[Domain]:
        return [REAL] * self.values.shape[1]

    @property
    def free(self) -> Flags:
        moving = np.tile(~np.eye(len(self.values), dtype=bool), len(self.units))
        return np.asarray(super().free & moving)

    def scales(self) -> Floats:
        return np.broadcast_to(1 / self.units.repeat(len(self.values)), self.values.shape)

    def taking(self, states: Ints) -> Self:
        return self.of(self.logs[:, states][:, :, states], self.units)

    def matrices(self, matrix: Floats, covariates: Floats) -> Floats:
        """At (cases, covariates) past the reference values: (cases, states, states)."""
        return _tilted(np.log(matrix), floats(self.values), floats(covariates))

    def fitted(
        self, matrix: Floats, pinned: Flags, covariates: Floats, moves: Floats
    ) -> tuple[Floats, Floats]:
        """The M-step of the matrix and of these values. `pinned` rows of the matrix stay."""
        size = len(matrix)
        logs = np.log(np.maximum(matrix, 1e-300))
        start = np.concatenate(
            [(logs - logs.diagonal()[:, None])[:, None], self.values.reshape(size, -1, size)],
            axis=1,
        )
        reach = np.append(np.inf, STEEPEST / self.units)[:, None]
        fixed = np.concatenate(
            [(pinned[:, None] | (matrix == 0))[:, None], ~self.free.reshape(size, -1, size)], axis=1
        )
        start = np.where(fixed, start, start.clip(-reach, reach))
        lower, upper = (np.where(fixed, start, end) for end in (-reach, reach))
        terms = np.vstack([np.ones(len(covariates)), covariates.T])
        found = _maxima(floats(terms), moves, start, lower, upper)
        return logit.tilted(floats(matrix > 0), found[:, 0]), found[:, 1:].reshape(size, -1)


@kernel
def _tilted(logs: Floats, values: Floats, covariates: Floats) -> Floats:
    size = len(logs)
    found = np.empty((len(covariates), size, size))
    for n in range(len(covariates)):
        for i in range(size):
            top, total = -np.inf, 0.0
            for j in range(size):
                odds = logs[i, j]
                for c in range(covariates.shape[1]):
                    odds += values[i, c * size + j] * covariates[n, c]
                found[n, i, j], top = odds, max(top, odds)
            for j in range(size):
                found[n, i, j] = np.exp(found[n, i, j] - top) if found[n, i, j] < top else 1.0
                total += found[n, i, j]
            for j in range(size):
                found[n, i, j] /= total
    return found


@kernel
def _maxima(terms: Floats, moves: Floats, start: Floats, lower: Floats, upper: Floats) -> Floats:
    """Coefficients and bounds are (origins, terms, ends)."""
    size, (width, cases), found = len(start), terms.shape, start.copy()
    counts, totals = np.empty((size - 1, cases)), np.empty(cases)
    point, low, high = (
        np.empty((size - 1) * width),
        np.empty((size - 1) * width),
        np.empty((size - 1) * width),
    )
    for i in range(size):
        for n in range(cases):
            totals[n] = moves[n, i, i]
        for k in range(size - 1):
            j = k + (k >= i)
            for n in range(cases):
                counts[k, n] = moves[n, i, j]
                totals[n] += moves[n, i, j]
            for u in range(width):
                at = k * width + u
                point[at], low[at], high[at] = start[i, u, j], lower[i, u, j], upper[i, u, j]
        data = Choices(terms, counts, totals)
        best = newton(logit.value_at, logit.derivatives_at, data, point, low, high, 0.5, 5, np.inf)[
            0
        ]
        for k in range(size - 1):
            for u in range(width):
                found[i, u, k + (k >= i)] = best[k * width + u]
    return found

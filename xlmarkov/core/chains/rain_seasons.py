"""Daily rain whose model changes with the season, with no break in the chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from xlmarkov.core.arrays import Array, Floats, Ints, ints, normalized
from xlmarkov.core.chains import simulation, sums
from xlmarkov.core.chains.rain import Rain
from xlmarkov.core.chains.rain_laws import RainLaws
from xlmarkov.core.sampling import draws
from xlmarkov.errors import About, CoreError


def _runs(seasons: Ints) -> list[tuple[int, int]]:
    """Each unbroken stretch's season and length."""
    starts = np.flatnonzero(np.diff(seasons, prepend=-1))
    return list(zip(seasons[starts].tolist(), np.diff(starts, append=len(seasons)).tolist()))


def _carried(start: Floats, matrices: Array, seasons: Ints) -> Array:
    """`start`, `(size,)`, times each day's of `matrices`, `(seasons, ..., size, size)`."""

    @cache
    def power(season: int, length: int) -> Array:
        return np.linalg.matrix_power(matrices[season], length)

    row: Array = start
    for run in _runs(seasons):
        row = np.einsum("...i,...ij->...j", row, power(*run))
    return row


def periodic_law(models: Sequence[Rain], cycle: Ints) -> Floats:
    """The long-run chances of dry and wet, `(2,)`, on the last day of a repeating cycle.

    `cycle`, `(days,)`, holds each day's place among the models.
    """
    matrices = np.stack([model.matrix for model in models])
    from_dry, from_wet = (_carried(start, matrices, cycle) for start in np.eye(2))
    if not (changes := np.array([from_wet[0], from_dry[1]])).any():
        raise CoreError(About.MODEL, "dry and wet never mix, so there is no long run. Mend it.")
    return normalized(changes)


@dataclass(frozen=True)
class SeasonalRain(RainLaws):
    """Day t's amount, and the move into it, follow season `seasons[t]`.

    `matrices` is `(seasons, 2, 2)`. `shapes` and `scales` are `(2 * seasons,)`: for each season,
    after a dry day and after a wet one. `start`, `(2,)`, is the law of the day before the first.
    """

    matrices: Floats
    shapes: Floats
    scales: Floats
    seasons: Ints
    start: Floats

    @classmethod
    def of(cls, models: Sequence[Rain], seasons: Ints, start: Floats) -> Self:
        """With only the models that `seasons`, `(days,)`, uses, in their order."""
        used, places = np.unique(seasons, return_inverse=True)
        kept = [models[k] for k in used]
        return cls(
            np.stack([model.matrix for model in kept]),
            np.concatenate([model.shapes for model in kept]),
            np.concatenate([model.scales for model in kept]),
            ints(places),
            start,
        )

    def _products(self, days: int) -> float:
        runs = _runs(self.seasons[:days])
        return len(runs) / 4 + sum(length.bit_length() for _, length in set(runs))

    def _expected_product(self, on_wet_days: Array, days: int) -> Array:
        factors = np.stack([np.ones_like(on_wet_days), on_wet_days], axis=-1)
        weighted = factors.reshape(*factors.shape[:-2], *self.matrices.shape) * self.matrices
        row = _carried(self.start, np.moveaxis(weighted, -3, 0), self.seasons[:days])
        return np.asarray(row.sum(axis=-1))

    def wet_days(self, days: int) -> Floats:
        """The expected number of wet days of each kind, `(2 * seasons,)`."""

        @cache
        def power(season: int, length: int) -> Floats:
            # Beside the matrix's power stands the sum of its lower powers.
            top = np.hstack([self.matrices[season], np.eye(2)])
            return np.linalg.matrix_power(np.vstack([top, np.eye(2, 4, 2)]), length)[:2]

        law, origins = self.start, np.zeros((len(self.matrices), 2))
        for season, length in _runs(self.seasons[:days]):
            law, visits = (law @ power(season, length)).reshape(2, 2)
            origins[season] += visits
        return np.asarray((origins * self.matrices[:, :, 1]).ravel())

    def moments(self, days: int) -> sums.Moments:
        """Of a day picked at random, and of the total. Its variance per day is the asymptotic."""
        shares, means = self.wet_days(days) / days, self.shapes * self.scales
        mean = float(shares @ means)
        variance = float(shares @ (means * (means + self.scales))) - mean**2
        # Powers of this matrix hold the transform's series to second order. Scores are centred,
        # so that a long total's variance is no small difference of squares.
        centred = means.reshape(-1, 2, 1) * [0, 1] - mean
        squares = centred**2 + (means * self.scales).reshape(-1, 2, 1) * [0, 1]
        terms = (self.matrices, self.matrices * centred, self.matrices * squares / 2)
        series = sum(np.kron(np.eye(3, k=k), term) for k, term in enumerate(terms))
        row = _carried(np.pad(self.start, (0, 4)), np.asarray(series), self.seasons[:days])
        total = max(2 * float(row[4:].sum()), 0.0)
        return sums.Moments(mean, max(variance, 0.0), total / days, days * mean, total)

    def simulate(self, days: int, paths: int, rng: np.random.Generator) -> Floats:
        """Daily amounts, `(days, paths)`."""
        seasons, starts = self.seasons[:days], draws(self.start, paths, rng)
        states = simulation.paths(self.matrices[seasons], starts, days + 1, rng)
        amounts, wet = np.zeros((days, paths)), states[1:] == 1
        kinds = (2 * seasons[:, None] + states[:-1])[wet]
        amounts[wet] = rng.gamma(self.shapes[kinds], self.scales[kinds])
        return amounts


def averages(models: Sequence[Rain], cycle: Ints) -> tuple[Floats, Floats]:
    """Each model's share of wet days and mean amount a day, `(models,)`, in a repeating cycle.

    `cycle`, `(days,)`, holds each day's place among the models, and uses them all.
    """
    rain = SeasonalRain.of(models, cycle, periodic_law(models, cycle))
    shares = rain.wet_days(len(cycle)).reshape(-1, 2) / np.bincount(cycle)[:, None]
    return shares.sum(axis=1), (shares * (rain.shapes * rain.scales).reshape(-1, 2)).sum(axis=1)

"""How long a semi-Markov chain stays in each state."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, normalized, tail_sums
from xlmarkov.core.hidden.families.law import Domain, Part
from xlmarkov.core.sampling import draws_by_row
from xlmarkov.core.squarem import Squarem
from xlmarkov.errors import InputError

LARGEST_SIZE = 1e6  # A negative binomial this size is a Poisson law for all purposes.


class StayTables(NamedTuple):
    """Column u holds the log chance that a stay lasts exactly, and at least, u + 1 steps."""

    exactly: Floats
    at_least: Floats
    complete: bool
    """Whether no stay is longer than the tables."""


class Stays(Part, ABC):
    """`counts[0]` tallies finished stays by length, and `counts[1]` unfinished ones."""

    @abstractmethod
    def tables(self, horizon: int) -> StayTables: ...

    @abstractmethod
    def means(self) -> Floats: ...

    @abstractmethod
    def fitted(self, counts: Floats) -> Floats: ...

    @abstractmethod
    def sample(self, states: Ints, rng: np.random.Generator) -> Ints: ...

    def loglik(self, counts: Floats) -> float:
        logs = np.stack(self.tables(counts.shape[2])[:2])[:, :, : counts.shape[2]]
        seen = counts[:, :, : logs.shape[2]] > 0
        too_long = counts[:, :, logs.shape[2] :].any()
        return -np.inf if too_long else float(counts[:, :, : logs.shape[2]][seen] @ logs[seen])


class FreeStays(Stays):
    """A probability for each length."""

    sums_to_one = True

    def tables(self, horizon: int) -> StayTables:
        return StayTables(floats(np.log(self.values)), floats(np.log(tail_sums(self.values))), True)

    def means(self) -> Floats:
        return np.asarray(self.values @ np.arange(1, self.values.shape[1] + 1))

    def fitted(self, counts: Floats) -> Floats:
        """Kaplan and Meier's estimate. A stay unfinished at length u was at risk only before u."""
        finished, unfinished = counts
        at_risk = tail_sums(finished + np.pad(unfinished[:, 1:], ((0, 0), (0, 1))))
        hazards = np.where(at_risk > 0, finished / at_risk, 1.0)
        survival = np.cumprod(
            np.pad(1 - hazards[:, :-1], ((0, 0), (1, 0)), constant_values=1), axis=1
        )
        return np.where(counts.sum(axis=(0, 2))[:, None] > 0, survival * hazards, self.values)

    def sample(self, states: Ints, rng: np.random.Generator) -> Ints:
        return 1 + draws_by_row(self.values, states, rng)


class PoissonStays(Stays):
    """One step, and a Poisson number more."""

    parameters: ClassVar = {"stay_mean": Domain.LENGTH}

    def means(self) -> Floats:
        return self.values[:, 0]

    def scales(self) -> Floats:
        return self.values - [1, 0][: self.values.shape[1]]

    def dispersions(self) -> Floats:
        """The reciprocal of the negative binomial's size."""
        return np.zeros((len(self.values), 1))

    def tables(self, horizon: int) -> StayTables:
        extra, spread = self.column(0) - 1, self.dispersions()
        lengths = np.arange(2 * horizon + 1)
        limits.require_cells("model", len(extra) * len(lengths))
        ratios = (1 + lengths * spread) / (lengths + 1) * extra / (1 + extra * spread)
        shortest = np.where(spread > 0, -np.log1p(extra * spread) / spread, -extra)
        exactly = np.cumsum(np.hstack([shortest, np.log(ratios[:, :-1])]), axis=1)
        beyond = np.where(
            spread > 0,
            scipy.special.betainc(lengths[-1], 1 / spread, extra * spread / (1 + extra * spread)),
            scipy.special.gammainc(lengths[-1], extra),
        )
        # If what lies beyond underflows, it cannot affect the first half, which is all we keep.
        backward = np.hstack([np.log(beyond), exactly[:, -2::-1]])
        at_least = np.logaddexp.accumulate(backward, axis=1)[:, ::-1]
        return StayTables(floats(exactly[:, :horizon]), floats(at_least[:, :horizon]), False)

    def fitted(self, counts: Floats) -> Floats:
        """One EM step: each unfinished stay is shared out among the lengths that it could reach."""
        longest = int(np.flatnonzero(counts.any(axis=(0, 1)))[-1])
        horizon = 2 * longest + 16
        while True:
            exactly, at_least, _ = self.tables(horizon)
            if not (at_least[:, -1] > at_least[:, longest] - 30).any():
                break
            horizon *= 2
        finished, unfinished = np.pad(
            counts[:, :, : longest + 1], ((0, 0), (0, 0), (0, horizon - longest - 1))
        )
        reach = np.where(unfinished > 0, np.log(unfinished) - at_least, -np.inf)
        lengths = finished + np.exp(np.logaddexp.accumulate(reach, axis=1) + exactly)
        rows = [
            self._for_lengths(row) if row.any() else old for row, old in zip(lengths, self.values)
        ]
        return floats(rows)

    def _for_lengths(self, tally: Floats) -> list[float]:
        return [1 + float(tally @ np.arange(len(tally)) / tally.sum())]

    def sample(self, states: Ints, rng: np.random.Generator) -> Ints:
        extra, spread = self.values[states, 0] - 1, self.dispersions()[states, 0]
        return np.asarray(
            1 + rng.poisson(extra * rng.gamma(1 / spread, spread) if spread.any() else extra)
        )


class NegativeBinomialStays(PoissonStays):
    """One step, and a negative binomial number more. Size 1 is the Markov chain's geometric law."""

    parameters: ClassVar = PoissonStays.parameters | {"stay_size": Domain.SIZE}

    def dispersions(self) -> Floats:
        return 1 / self.column(1)

    def _for_lengths(self, tally: Floats) -> list[float]:
        [mean] = super()._for_lengths(tally)
        longer, steps = tail_sums(tally)[1:] / tally.sum(), np.arange(len(tally) - 1)

        def slope(log_size: float) -> float:
            size = np.exp(log_size)
            return float(size * (longer @ (1 / (size + steps)) - np.log1p((mean - 1) / size)))

        low, high = np.log([0.01, LARGEST_SIZE])
        if slope(high) >= -1e-15:
            return [mean, LARGEST_SIZE]
        root = low if slope(low) <= 0 else scipy.optimize.brentq(slope, low, high, xtol=1e-10)
        return [mean, float(np.exp(root))]


def stays_like(kind: str | int, means: Floats) -> Stays:
    """A starting point with about these mean lengths. A number is a free law's longest stay."""
    means = np.maximum(means, 1.2)[:, None]
    if isinstance(kind, int):
        shape = (1 - 1 / means) ** np.arange(kind) + 0.05
        return FreeStays(normalized(shape))
    if kind == "poisson":
        return PoissonStays(means)
    return NegativeBinomialStays(np.hstack([means, np.full(means.shape, 2.0)]))


def fit_stays(kind: str | int, counts: Floats) -> Stays:
    """The maximum-likelihood law of observed stays."""
    lengths = counts.sum(axis=0) @ np.arange(1, counts.shape[2] + 1)
    start = stays_like(kind, np.minimum(lengths / counts[0].sum(axis=1), 1e6))
    if isinstance(kind, int):
        return start.having(start.fitted(counts))

    def step(point: Floats) -> tuple[float, Floats]:
        stays = start.having(point.reshape(start.values.shape))
        return stays.loglik(counts), stays.fitted(counts).ravel()

    lower, upper = (
        np.resize(ends[: start.values.shape[1]], start.values.size)
        for ends in ([1, 0.01], [1e6, LARGEST_SIZE])
    )
    ascent = Squarem(step, start.values.ravel(), lower, upper).climb(2000, 1e-12)
    if not ascent.converged:
        raise InputError("data: too few stays end for their law to be estimated. Use a free law.")
    return start.having(ascent.point.reshape(start.values.shape))

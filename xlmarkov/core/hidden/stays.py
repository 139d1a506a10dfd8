"""How long a semi-Markov chain stays in each state."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, normalized, tail_sums
from xlmarkov.core.chains.spells import kaplan_meier
from xlmarkov.core.hidden.parameters import LARGEST, Domain, Parameters
from xlmarkov.core.sampling import draws_by_row
from xlmarkov.core.squarem import Squarem
from xlmarkov.errors import About, CoreError

_LENGTH = Domain(1.0, 1e6)
_SIZE = Domain(1e-3, np.inf, least_fitted=0.01)


class StayTables(NamedTuple):
    """(states, horizon): the log chance that a stay lasts exactly, and at least, u + 1 steps."""

    exactly: Floats
    at_least: Floats
    complete: bool
    """Whether no stay is longer than the tables."""


class Stays(Parameters, ABC):
    """Sojourn times. `counts` is (2, states, lengths): finished stays, then unfinished ones."""

    @abstractmethod
    def tables(self, horizon: int) -> StayTables:
        """Up to `horizon` steps, or to the longest stay if there is one."""

    @abstractmethod
    def means(self) -> Floats:
        """(states,)"""

    @abstractmethod
    def discounted(self, rate: float) -> tuple[Floats, Floats]:
        """The present value of 1 paid in a stay's last step, and in each step. Both (states,)."""

    @abstractmethod
    def estimated(self, counts: Floats) -> Floats:
        """Values that fit the counts better, or best, with nothing held."""

    @abstractmethod
    def sample(self, states: Ints, rng: np.random.Generator) -> Ints:
        """The length of a stay in each of `states`."""

    def fitted(self, counts: Floats) -> Floats:
        """The M-step. Held entries are put back afterwards, which is near the best around them."""
        values = self.estimated(counts)
        return values if self.held is None else self.around_held(values)

    def slopes(self, counts: Floats) -> Floats:
        """The gradient of `loglik`, in the shape of `values`."""

        def by_state(near: Stays) -> Floats:
            logs = np.stack(near.tables(counts.shape[2])[:2])
            return np.asarray(np.where(counts > 0, counts * logs, 0.0).sum(axis=(0, 2)))

        return self.differenced(by_state)

    def reaches(self) -> Floats:
        """The scale of the longest stays, (states,), which a heavy tail puts far above the mean."""
        return self.means()

    def lived(self, path: Ints, steps: int, rng: np.random.Generator) -> Ints:
        """The state at each step, (steps,), after a random stay in each of a long enough path."""
        lengths = np.minimum(self.sample(path, rng), steps)
        needed = np.searchsorted(np.cumsum(lengths), steps) + 1
        return np.repeat(path[:needed], lengths[:needed])[:steps]

    def whole_tables(self, least: float, most: int) -> StayTables:
        """Until the chance of a longer stay is below `least`, or to `most` steps."""
        horizon = min(64, most)
        while True:
            tables = self.tables(horizon)
            if tables.complete or horizon == most or np.exp(tables.at_least[:, -1].max()) <= least:
                return tables
            horizon = min(2 * horizon, most)

    def loglik(self, counts: Floats) -> float:
        """Of observed stays."""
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

    def estimated(self, counts: Floats) -> Floats:
        """The Kaplan-Meier estimate. What is left past the last stay at risk ends there."""
        _, hazards, longer = kaplan_meier(counts)
        chances = hazards * np.pad(longer[:, :-1], ((0, 0), (1, 0)), constant_values=1)
        return np.where(counts.sum(axis=(0, 2))[:, None] > 0, chances, self.values)

    def slopes(self, counts: Floats) -> Floats:
        reach = np.where(counts[1] > 0, counts[1] / tail_sums(self.values), 0.0)
        return self.count_slopes(counts[0] + self.values * np.cumsum(reach, axis=1))

    def discounted(self, rate: float) -> tuple[Floats, Floats]:
        factors = (1 + rate) ** -np.arange(self.values.shape[1], dtype=float)
        return self.values @ factors, tail_sums(self.values) @ factors

    def sample(self, states: Ints, rng: np.random.Generator) -> Ints:
        return 1 + draws_by_row(self.values, states, rng)


class PoissonStays(Stays):
    """One step, and a Poisson number more."""

    parameters: ClassVar = {"stay_mean": _LENGTH}

    def means(self) -> Floats:
        return self.values[:, 0]

    def discounted(self, rate: float) -> tuple[Floats, Floats]:
        """From the generating function of the steps after the first."""
        if rate == 0:
            return np.ones(len(self.values)), self.means()
        lost, spread = (self.means() - 1) * rate / (1 + rate), self.dispersions()[:, 0]
        log_last = np.where(spread > 0, -np.log1p(lost * spread) / spread, -lost)
        return np.exp(log_last), 1 - np.expm1(log_last) / rate

    def scales(self) -> Floats:
        return self.values - [1, 0][: self.values.shape[1]]

    def dispersions(self) -> Floats:
        """The reciprocal of the negative binomial's size, (states, 1)."""
        return np.zeros((len(self.values), 1))

    def tables(self, horizon: int) -> StayTables:
        extra, spread = self.column(0) - 1, self.dispersions()
        lengths = np.arange(2 * horizon + 1)
        limits.require_cells(About.MODEL, len(extra) * len(lengths))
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

    def estimated(self, counts: Floats) -> Floats:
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

    parameters: ClassVar = PoissonStays.parameters | {"stay_size": _SIZE}

    def dispersions(self) -> Floats:
        return 1 / self.column(1)

    def reaches(self) -> Floats:
        return self.means() + (self.means() - 1) * self.dispersions()[:, 0]

    def _for_lengths(self, tally: Floats) -> list[float]:
        [mean] = super()._for_lengths(tally)
        longer, steps = tail_sums(tally)[1:] / tally.sum(), np.arange(len(tally) - 1)

        def slope(log_size: float) -> float:
            size = np.exp(log_size)
            return float(size * (longer @ (1 / (size + steps)) - np.log1p((mean - 1) / size)))

        low, high = np.log([0.01, LARGEST])
        if slope(high) >= -1e-15:
            return [mean, LARGEST]
        root = low if slope(low) <= 0 else scipy.optimize.brentq(slope, low, high, xtol=1e-10)
        return [mean, float(np.exp(root))]


def geometric_stays(staying: Floats) -> Stays:
    """A Markov chain's, from its diagonal, (states,). A state never left has an infinite mean."""
    return NegativeBinomialStays(np.column_stack([1 / (1 - staying), np.ones(len(staying))]))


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
    """The maximum-likelihood distribution of observed stays, by EM."""
    lengths = counts.sum(axis=0) @ np.arange(1, counts.shape[2] + 1)
    start = stays_like(kind, np.minimum(lengths / counts[0].sum(axis=1), 1e6))
    if isinstance(kind, int):
        return start.having(start.estimated(counts))

    def step(point: Floats) -> tuple[float, Floats]:
        stays = start.having(point.reshape(start.values.shape))
        return stays.loglik(counts), stays.fitted(counts).ravel()

    lower, upper = (
        np.resize(ends[: start.values.shape[1]], start.values.size)
        for ends in ([1, 0.01], [1e6, LARGEST])
    )
    run = Squarem(step, start.values.ravel(), lower, upper).climb(2000, 1e-12)
    if not run.converged:
        raise CoreError(
            About.DATA,
            "too few stays end to fit their distribution. Give the longest stay instead.",
        )
    return start.having(run.point.reshape(start.values.shape))

"""Chains with a longer memory: a row for each history, or a mixture over lags (MTD)."""

from dataclasses import dataclass

import numpy as np

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, ints, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains.counting import Counts, distinct_rows, find_rows
from xlmarkov.core.squarem import Squarem, best_of
from xlmarkov.errors import About

_RANDOM_STARTS = 6


@dataclass(frozen=True)
class HigherOrder:
    """Row h of `matrix`, (histories, states), follows `histories[h]`, which is oldest first."""

    histories: Ints
    matrix: Floats

    @property
    def order(self) -> int:
        """How many past states matter."""
        return int(self.histories.shape[1])

    def laws(self, histories: Ints) -> Floats:
        """What follows each history, (histories, states); NaN where the model has no row."""
        row = find_rows(self.histories, histories)
        return np.where(row[:, None] >= 0, self.matrix[row], np.nan)

    def moves(self) -> tuple[Ints, Ints]:
        """Every history that has a row or can follow one, and the one that each move leads to."""
        rows, ends = np.nonzero(self.matrix > 0)
        limits.require_cells(About.MODEL, len(rows) * self.order)
        following = np.column_stack([self.histories[rows], ends])[:, 1:]
        histories, place = distinct_rows(np.concatenate([self.histories, following]))
        limits.require_cells(About.MODEL, len(histories) * self.matrix.shape[1])
        successors = np.zeros((len(histories), self.matrix.shape[1]), np.int64)
        successors[place[rows], ends] = place[len(self.histories) :]
        return histories, successors

    def reachable(self) -> Ints:
        """The states of the lifted chain, (histories, order)."""
        return self.moves()[0]

    def lifted(self) -> tuple[Ints, Floats]:
        """The histories, and the first-order chain on them."""
        histories, successors = self.moves()
        limits.require(
            About.MODEL, len(histories), limits.STATES, "histories", "Use a lower order."
        )
        laws = self.laws(histories)
        matrix = np.zeros((len(histories),) * 2)
        rows, ends = np.nonzero(laws > 0)
        matrix[rows, successors[rows, ends]] = laws[rows, ends]
        matrix[np.isnan(laws[:, 0])] = np.nan
        return histories, matrix


@dataclass(frozen=True)
class Mixture:
    """`weights[g]` is the chance that the state g + 1 steps back chooses the next by `matrix`."""

    weights: Floats
    matrix: Floats

    @property
    def order(self) -> int:
        """How many past states matter."""
        return len(self.weights)

    def laws(self, histories: Ints) -> Floats:
        """What follows each history, (histories, states)."""
        lags = np.flatnonzero(self.weights)
        return floats(sum(self.weights[g] * self.matrix[histories[:, -1 - g]] for g in lags))

    def reachable(self) -> Ints:
        """The states of the lifted chain, (histories, order)."""
        size = len(self.matrix)
        limits.require(
            About.MODEL, size**self.order, limits.STATES, "histories", "Use a lower order."
        )
        return ints(np.indices((size,) * self.order).reshape(self.order, -1).T)

    def lifted(self) -> tuple[Ints, Floats]:
        """The histories, and the first-order chain on them."""
        histories = self.reachable()
        return HigherOrder(histories, self.laws(histories)).lifted()


def chain_parameters(allowed: Floats, order: int) -> float:
    """The free parameters of a full chain whose possible moves are the 1s of `allowed`."""
    if order == 0:
        return len(allowed) - 1.0
    histories = np.ones(len(allowed))
    for _ in range(order - 1):
        histories = histories @ allowed
    return float(histories @ np.maximum(allowed.sum(axis=1) - 1, 0))


def fit_mixture(
    counts: Counts, allowed: Floats, shorter: Mixture | None = None
) -> tuple[Mixture, float]:
    """The best of several EM runs, and its log-likelihood.

    Starting from `shorter`, a fit of lower order, keeps a longer model from scoring worse.
    """
    order, size = counts.order, counts.size
    rows, ends = map(ints, np.nonzero(counts.table))
    pasts, weights = ints(counts.histories[rows, ::-1]), counts.table[rows, ends]
    limits.require_work(About.ORDER, 3e3 * order * (pasts.size + size**2))

    def step(point: Floats) -> tuple[float, Floats]:
        return _mixture_step(point, pasts, ends, weights, size)

    by_lag = np.zeros((order, size, size))
    for lag in range(order):
        np.add.at(by_lag[lag], (pasts[:, lag], ends), weights)
    rng, even = np.random.default_rng(0), np.full(order, 1 / order)
    overall = by_lag.mean(axis=0)
    starts = [(even, overall)]
    starts += [
        (0.8 * np.eye(order)[g] + 0.2 * even, by_lag[g] + overall / 10) for g in range(order)
    ]
    for _ in range(_RANDOM_STARTS * (order > 1)):
        starts.append((rng.dirichlet(np.ones(order)), rng.exponential(size=overall.shape)))
    if shorter is not None:
        padded = np.pad(shorter.weights, (0, order - shorter.order))
        starts.append((padded + 1e-9, np.nan_to_num(shorter.matrix) + 1e-9))
    runs = [
        Squarem(step, np.append(lags, np.nan_to_num(normalized(table * allowed))))
        for lags, table in starts
    ]
    best = best_of(runs, 1e-12)
    point = np.where(best < 1e-10, 0.0, best)
    model = Mixture(normalized(point[:order]), normalized(point[order:].reshape(size, size)))
    return model, step(point)[0]


@kernel
def _mixture_step(
    point: Floats, pasts: Ints, ends: Ints, counts: Floats, size: int
) -> tuple[float, Floats]:
    order = pasts.shape[1]
    model, tallies, loglik = _as_laws(point.copy(), order, size), np.zeros(len(point)), 0.0
    for cell in range(len(ends)):
        chance = 0.0
        for lag in range(order):
            chance += model[lag] * model[order + pasts[cell, lag] * size + ends[cell]]
        loglik += counts[cell] * np.log(chance)
        for lag in range(order):
            entry = order + pasts[cell, lag] * size + ends[cell]
            share = counts[cell] / chance * model[lag] * model[entry]
            tallies[lag] += share
            tallies[entry] += share
    return loglik, _as_laws(tallies, order, size)


@kernel
def _as_laws(point: Floats, order: int, size: int) -> Floats:
    for row in range(-1, size):
        law = point[:order] if row < 0 else point[order + row * size : order + (row + 1) * size]
        total = max(law.sum(), 1e-300)
        for k in range(len(law)):
            law[k] /= total
    return point

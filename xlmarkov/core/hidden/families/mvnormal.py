import math
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, first, ints
from xlmarkov.core.chains.counting import distinct_rows
from xlmarkov.core.hidden.families.emission import Emission
from xlmarkov.core.hidden.families.normal import Normal
from xlmarkov.core.hidden.parameters import Domain
from xlmarkov.core.maximiser import maximise, with_differences

CORRELATION = Domain(-1.0, 1.0, open=True)


class MultivariateNormal(Emission):
    """Columns are the means, then the standard deviations, then each pair's correlation."""

    parameters: ClassVar = Normal.parameters | {"corr": CORRELATION}
    joint = True
    unit = staticmethod(Normal.unit)

    @classmethod
    def placeholder(cls, states: int, x: Floats) -> Self:
        return cls(np.tile(_packed(np.zeros(len(x)), np.eye(len(x))), (states, 1)))

    @property
    def width(self) -> int:
        """The number of series."""
        return math.isqrt(2 * self.values.shape[1] + 2) - 1

    @property
    def domains(self) -> list[Domain]:
        counts = (self.width, self.width, self.values.shape[1] - 2 * self.width)
        return [domain for domain, n in zip(self.parameters.values(), counts) for _ in range(n)]

    def scales(self) -> Floats:
        scales = super().scales()
        scales[:, : self.width] = scales[:, self.width : 2 * self.width]
        return scales

    def in_unit(self, offsets: Floats, scales: Floats) -> Self:
        values = self.values.copy()
        values[:, : 2 * self.width] *= np.tile(scales, 2)
        values[:, : self.width] += offsets
        return self.having(values)

    def marginals(self) -> tuple[Emission, ...]:
        return tuple(Normal(self.values[:, [k, self.width + k]]) for k in range(self.width))

    def spreads(self) -> Floats:
        """Each series' standard deviation given the others; 0 unless positive definite."""
        spreads = np.zeros((len(self.values), self.width))
        for state, row in enumerate(self.values):
            correlation = _correlation(row, self.width)
            if np.linalg.eigvalsh(correlation)[0] > 1e-12:
                sds = row[self.width : 2 * self.width]
                spreads[state] = sds / np.sqrt(np.linalg.inv(correlation).diagonal())
        return spreads

    def held_spreads(self) -> Flags:
        sds = np.arange(self.width, 2 * self.width)
        return ~self.free[:, sds] | np.isin(sds, self.shared)

    def blurred(self, sds: Floats) -> Self:
        moments = (_unpacked(row, self.width) for row in self.values)
        return self.having(np.array([_packed(mean, c + np.diag(sds**2)) for mean, c in moments]))

    def log_density(self, x: Floats) -> Floats:
        logs = np.zeros((len(self.values), x.shape[1]))
        for seen, steps in _patterns(x):
            for state, row in enumerate(self.values):
                mean, covariance = _unpacked(row, self.width)
                root = np.linalg.cholesky(covariance[seen][:, seen])
                scores = np.linalg.inv(root) @ (x[:, steps][seen] - mean[seen, None])
                constant = np.log(root.diagonal() * math.sqrt(2 * math.pi)).sum()
                logs[state, steps] = -0.5 * np.einsum("it,it->t", scores, scores) - constant
        return logs

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        values, held, patterns = self.values.copy(), self.held, list(_patterns(x))
        weights = weights * ~np.isnan(x).all(axis=0)
        for state in np.flatnonzero(weights.sum(axis=1) > 0):
            mean, covariance = _unpacked(values[state], self.width)
            shares = weights[state] / weights[state].sum()
            filled, doubt = np.nan_to_num(x), np.zeros(covariance.shape)
            for seen, steps in patterns:
                if not seen.all():  # Fill in what is missing by regression on what is not.
                    slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen]).T
                    filled[:, steps] = mean[:, None] + slopes @ (
                        x[:, steps][seen] - mean[seen, None]
                    )
                    doubt += shares[steps].sum() * (covariance - slopes @ covariance[seen])
            mean = filled @ shares
            centred = filled - mean[:, None]
            scatter = centred * shares @ centred.T + doubt
            if held is None or not held[state].any():
                values[state] = np.nan_to_num(_packed(mean, scatter))
            elif held[state].sum() == 1:
                values[state] = _best_around_one(values[state], first(held[state]), mean, scatter)
            elif not held[state].all():
                values[state] = _best_around(values[state], held[state], mean, scatter)
        return values

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        x = rng.standard_normal((self.width, len(states)))
        for state, row in enumerate(self.values):
            mean, covariance = _unpacked(row, self.width)
            x[:, states == state] = (
                mean[:, None] + np.linalg.cholesky(covariance) @ x[:, states == state]
            )
        return x


def _patterns(x: Floats) -> Iterator[tuple[Flags, Flags | slice]]:
    """Each set of series that is seen together, with the steps at which it is."""
    seen = ~np.isnan(x)
    if seen.all():
        yield seen[:, 0], slice(None)
        return
    patterns, place = distinct_rows(ints(seen.T))
    yield from ((pattern > 0, place == k) for k, pattern in enumerate(patterns) if pattern.any())


def _correlation(row: Floats, width: int) -> Floats:
    upper = np.zeros((width, width))
    upper[np.arange(width)[:, None] < np.arange(width)] = row[2 * width :]
    return upper + upper.T + np.eye(width)


def _unpacked(row: Floats, width: int) -> tuple[Floats, Floats]:
    sds = row[width : 2 * width]
    return row[:width], _correlation(row, width) * sds * sds[:, None]


def _packed(mean: Floats, covariance: Floats) -> Floats:
    sds, places = np.sqrt(covariance.diagonal()), np.arange(len(mean))
    return np.concatenate([mean, sds, (covariance / sds / sds[:, None])[places[:, None] < places]])


def _best_around_one(row: Floats, entry: int, mean: Floats, scatter: Floats) -> Floats:
    """One held entry binds only its own series. The others keep their regression on those."""
    width, value = len(mean), row[entry]
    if entry < 2 * width:
        own = np.array([entry % width])
    else:
        own = np.transpose(np.triu_indices(width, 1))[entry - 2 * width]
    block = scatter[np.ix_(own, own)]
    slopes = scatter[:, own] @ np.linalg.pinv(block)
    if entry < width:
        miss = value - mean[entry]
        mean, wanted = mean + slopes[:, 0] * miss, block + miss**2
    elif entry < 2 * width:
        wanted = np.full((1, 1), value**2)
    else:
        sds = np.sqrt(block.diagonal())
        stretch = (1 - value * block[0, 1] / sds.prod()) / (1 - value**2)
        wanted = stretch * np.outer(sds, sds) * [[1, value], [value, 1]]
    best = np.nan_to_num(_packed(mean, scatter + slopes @ (wanted - block) @ slopes.T))
    best[entry] = value
    return best


def _best_around(row: Floats, held: Flags, mean: Floats, scatter: Floats) -> Floats:
    """With several entries held, the maximum has no closed form."""
    trial, width = row.copy(), len(mean)
    pairs = np.triu_indices(width, 1)

    def score(free: Floats) -> tuple[float, Floats]:
        trial[~held] = free
        (centre, covariance), sds = _unpacked(trial, width), trial[width : 2 * width]
        roots = np.linalg.eigvalsh(covariance)
        if roots[0] <= 0 or sds.min() <= 0:
            return -np.inf, np.zeros(len(free))
        inverse = np.linalg.inv(covariance)
        ratio = inverse @ (scatter + np.outer(mean - centre, mean - centre))
        pull = inverse - ratio @ inverse
        slopes = [
            inverse @ (centre - mean),
            (pull * covariance).sum(axis=1) / sds,
            (pull * np.outer(sds, sds))[pairs],
        ]
        return -float(np.log(roots).sum() + ratio.trace()) / 2, -np.concatenate(slopes)[~held]

    start = row.copy()
    while (
        score(start[~held])[0] == -np.inf
        and abs(start[2 * width :][~held[2 * width :]]).sum() > 1e-6
    ):
        start[2 * width :] *= np.where(held[2 * width :], 1, 0.5)
    scales = np.concatenate([np.tile(row[width : 2 * width], 2), np.ones(len(pairs[0]))])
    trial[~held] = maximise(with_differences(score, scales[~held]), start[~held]).point
    return trial

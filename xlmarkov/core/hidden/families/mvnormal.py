import functools
import math
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np

from xlmarkov.core.arrays import Flags, Floats, Ints, first, floats, ints
from xlmarkov.core.backend.compiling import kernel, summing_kernel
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
        roots, axes = np.linalg.eigh(_correlation(self.values, self.width))
        precisions = (axes**2 / roots[:, None]).sum(axis=2)
        sds = self.values[:, self.width : 2 * self.width]
        return np.where(roots[:, :1] > 1e-12, sds / np.sqrt(abs(precisions)), 0.0)

    def held_spreads(self) -> Flags:
        sds = np.arange(self.width, 2 * self.width)
        return ~self.free[:, sds] | np.isin(sds, self.shared)

    def blurred(self, sds: Floats) -> Self:
        means, covariances = _unpacked(self.values, self.width)
        return self.having(_packed(means, covariances + np.diag(sds**2)))

    def log_density(self, x: Floats) -> Floats:
        logs = np.zeros((len(self.values), x.shape[1]))
        means, covariances = _unpacked(self.values, self.width)
        for seen, steps in _patterns(x):
            roots = floats(np.linalg.cholesky(covariances[:, seen][:, :, seen]))
            logs[:, steps] = _log_density(floats(x[seen][:, steps]), floats(means[:, seen]), roots)
        return logs

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        (masses, means, scatters), held = self._moments(x, weights), self.held
        best = _packed(means, scatters)
        values = np.where(masses[:, None] > 0, np.where(np.isnan(best), 0.0, best), self.values)
        for state in () if held is None else np.flatnonzero(held.any(axis=1) & (masses > 0)):
            assert held is not None
            row, mean, scatter = self.values[state], means[state], scatters[state]
            if held[state].sum() == 1:
                row = _best_around_one(row, first(held[state]), mean, scatter)
            elif not held[state].all():
                row = _best_around(row, held[state], mean, scatter)
            values[state] = row
        return values

    def slopes(self, x: Floats, weights: Floats) -> Floats:
        masses, means, scatters = self._moments(x, weights)
        return masses[:, None] * _slopes(self.values, means, scatters)

    def _moments(self, x: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each state's weight, mean and scatter. What is missing is regressed on what is not."""
        if not (missing := np.isnan(x)).any():
            return _moments(floats(x), floats(weights))
        weights, patterns, found = weights * ~missing.all(axis=0), list(_patterns(x)), []
        for own, mean, covariance in zip(weights, *_unpacked(self.values, self.width)):
            filled, doubt = floats(np.where(missing, 0.0, x)), np.zeros(covariance.shape)
            for seen, steps in patterns:
                if not missing[:, steps].any():
                    continue
                slopes = np.linalg.solve(covariance[seen][:, seen], covariance[seen]).T
                filled[:, steps] = mean[:, None] + slopes @ (x[:, steps][seen] - mean[seen, None])
                doubt += own[steps].sum() * (covariance - slopes @ covariance[seen])
            mass, centre, scatter = _moments(filled, floats(own[None]))
            found.append((mass, centre, scatter + doubt / mass))
        masses, means, scatters = map(np.concatenate, zip(*found))
        return masses, means, scatters

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        x = rng.standard_normal((self.width, len(states)))
        for state, row in enumerate(self.values):
            mean, covariance = _unpacked(row, self.width)
            x[:, states == state] = (
                mean[:, None] + np.linalg.cholesky(covariance) @ x[:, states == state]
            )
        return x


def _patterns(x: Floats) -> Iterator[tuple[Flags | slice, Flags | slice]]:
    """Each set of series that is seen together, with the steps at which it is."""
    seen = ~np.isnan(x)
    if seen.all():
        yield slice(None), slice(None)
        return
    patterns, place = distinct_rows(ints(seen.T))
    yield from ((pattern > 0, place == k) for k, pattern in enumerate(patterns) if pattern.any())


@kernel
def _log_density(x: Floats, means: Floats, roots: Floats) -> Floats:
    logs, scores = np.zeros((len(means), x.shape[1])), np.empty(x.shape)
    for state in range(len(means)):
        for i in range(len(x)):
            mean, scale = means[state, i], 1 / roots[state, i, i]
            peak = math.log(scale / math.sqrt(2 * math.pi))
            for t in range(x.shape[1]):
                scores[i, t] = (x[i, t] - mean) * scale
            for j in range(i):
                pull = roots[state, i, j] * scale
                for t in range(x.shape[1]):
                    scores[i, t] -= pull * scores[j, t]
            for t in range(x.shape[1]):
                logs[state, t] += peak - 0.5 * scores[i, t] ** 2
    return logs


@summing_kernel
def _moments(x: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    size, (width, steps) = len(weights), x.shape
    masses, means, scatters = (
        np.empty(size),
        np.empty((size, width)),
        np.empty((size, width, width)),
    )
    for state in range(size):
        for i in range(width):
            mass = total = 0.0
            for t in range(steps):
                mass, total = mass + weights[state, t], total + weights[state, t] * x[i, t]
            masses[state], means[state, i] = mass, total / mass
            for j in range(i + 1):
                one, other, total = means[state, i], means[state, j], 0.0
                for t in range(steps):
                    total += weights[state, t] * (x[i, t] - one) * (x[j, t] - other)
                scatters[state, i, j] = scatters[state, j, i] = total / mass
    return masses, means, scatters


_pairs = functools.cache(functools.partial(np.triu_indices, k=1))


def _correlation(rows: Floats, width: int) -> Floats:
    """Here and below, any axes before the last are for several states."""
    matrix, (i, j) = np.ones((*rows.shape[:-1], width, width)), _pairs(width)
    matrix[..., i, j] = matrix[..., j, i] = rows[..., 2 * width :]
    return matrix


def _unpacked(rows: Floats, width: int) -> tuple[Floats, Floats]:
    sds = rows[..., width : 2 * width]
    return rows[..., :width], _correlation(rows, width) * sds[..., None, :] * sds[..., None]


def _packed(mean: Floats, covariance: Floats) -> Floats:
    sds, (i, j) = np.sqrt(covariance.diagonal(0, -2, -1)), _pairs(mean.shape[-1])
    return np.concatenate([mean, sds, covariance[..., i, j] / sds[..., j] / sds[..., i]], axis=-1)


def _slopes(rows: Floats, mean: Floats, scatter: Floats) -> Floats:
    """The gradient of the mean log density of data with these moments."""
    width = mean.shape[-1]
    (centre, covariance), sds = _unpacked(rows, width), rows[..., width : 2 * width]
    inverse, miss, (i, j) = np.linalg.inv(covariance), (mean - centre)[..., None], _pairs(width)
    pull = inverse @ (scatter + miss * miss.swapaxes(-1, -2)) @ inverse - inverse
    slopes = [
        (inverse @ miss)[..., 0],
        (pull * covariance).sum(axis=-1) / sds,
        pull[..., i, j] * sds[..., i] * sds[..., j],
    ]
    return np.concatenate(slopes, axis=-1)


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
        ratio = np.linalg.solve(covariance, scatter + np.outer(mean - centre, mean - centre))
        return -float(np.log(roots).sum() + ratio.trace()) / 2, _slopes(trial, mean, scatter)[~held]

    start = row.copy()
    while (
        score(start[~held])[0] == -np.inf
        and abs(start[2 * width :][~held[2 * width :]]).sum() > 1e-6
    ):
        start[2 * width :] *= np.where(held[2 * width :], 1, 0.5)
    scales = np.concatenate([np.tile(row[width : 2 * width], 2), np.ones(len(pairs[0]))])
    trial[~held] = maximise(with_differences(score, scales[~held]), start[~held]).point
    return trial

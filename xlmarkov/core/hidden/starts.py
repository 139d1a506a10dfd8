"""Starting points for a fit: rough divisions of the steps among the states."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, normalized
from xlmarkov.core.hidden import passes
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.hidden.sharing import pooled
from xlmarkov.core.sampling import draws, draws_by_row

_SAMPLE = 5000
_PIECES = 10


class Starts:
    """Markov models with the shape of `form`, made from a sample of the data."""

    def __init__(self, form: HiddenModel, data: Observations, seed: int) -> None:
        self.form, self.rng = form, np.random.default_rng(seed)
        self.sample = data.at(data.columns[_sampled_steps(len(data))])

    @cached_property
    def features(self) -> Floats:
        """What the sample's steps are clustered by, (steps, features)."""
        return _features(self.form, self.sample.values)

    def fresh(self) -> Iterator[HiddenModel]:
        """Three models from the data's own shape, then seeded ones without end."""
        rng, size, features = self.rng, self.form.size, self.features
        direction = np.linalg.eigh(features.T @ features)[1][:, -1]
        level = features @ (direction * np.sign(direction[np.argmax(abs(direction) > 1e-3)]))
        swing = abs(features - np.median(features, axis=0)).sum(axis=1, keepdims=True)
        even = np.arange(1, size) / size
        yield self._model(_by_quantile(level, even), 0.01, 0.5)
        yield self._model(_clusters(features, size, 8, rng), 0.001, 0.0)
        yield self._model(_by_quantile(_smoothed(swing, 7)[:, 0], even), 0.01, 0.5)
        while True:
            window, kind = int(rng.choice([1, 1, 1, 3, 9, 27])), rng.integers(6)
            if kind == 0:
                cuts = np.sort(rng.random(size - 1))
                labels = _by_quantile(_smoothed(level[:, None], window)[:, 0], cuts)
            elif kind == 1:
                both = np.hstack([features, np.roll(features, rng.choice([-1, 1]), axis=0)])
                labels = _clusters(both, size, 2, rng)
            elif kind == 2:
                labels = _clusters(
                    _smoothed(np.hstack([features, 2 * swing]), window), size, 2, rng
                )
            else:
                labels = _clusters(_smoothed(features, window), size, int(rng.integers(1, 4)), rng)
            yield self._model(
                labels, 10 ** rng.uniform(-4, -1), float(rng.choice([0.0, 0.0, 0.5, 0.9]))
            )

    def revised(self, leader: HiddenModel) -> Iterator[HiddenModel]:
        """Variations on a good model: one state gives up its steps, and takes part of another's.

        A local optimum usually spends two states on one regime and one state on two.
        """
        rng, size, steps = self.rng, leader.size, len(self.features)
        loose = leader.transitions.having(normalized(leader.transitions.matrix + 1e-6))
        chances = passes.smoothed(
            replace(leader, transitions=loose, initial=self.form.initial).with_effects(None),
            self.sample,
        )
        while True:
            freed, labels = rng.integers(size), draws_by_row(chances, np.arange(steps), rng)
            heirs = normalized((chances[:, freed] @ chances + 1e-9) * (np.arange(size) != freed))
            labels[labels == freed] = draws(heirs, 1, rng)[0]
            anchor = rng.integers(steps)
            members = np.flatnonzero(labels == labels[anchor])
            context = np.roll(self.features, rng.choice([0, 0, -1, 1]), axis=0)
            context = _smoothed(context, int(rng.choice([1, 1, 1, 5])))
            gaps = abs(context[members] - context[anchor]).sum(axis=1)
            taken = max(int(len(members) * rng.choice([0.05, 0.15, 0.3, 0.5])), 4)
            labels[members[np.argsort(gaps, kind="stable")[:taken]]] = freed
            yield self._model(labels, 1e-3 if self.form.emissions[0].discrete else 1e-6, 0.0)

    def _model(self, labels: Ints, blur: float, stickiness: float) -> HiddenModel:
        form, size, rng = self.form, self.form.size, self.rng
        weights = (labels == np.arange(size)[:, None]) + blur * rng.uniform(
            0.5, 1.5, (size, len(labels))
        )
        # EM is slow to revive a symbol that starts near 0.
        values = [
            0.8 * own + 0.2 * rng.dirichlet(np.ones(own.shape[1]), size)
            if each.sums_to_one
            else own
            for each, own in zip(
                form.emissions, _emissions_for(form.emissions, self.sample, weights)
            )
        ]
        moves = np.bincount(labels[:-1] * size + labels[1:], minlength=size**2).reshape(size, size)
        loose = normalized(normalized(moves + 1.0) + 0.2 * rng.dirichlet(np.ones(size), size))
        transition = stickiness * np.eye(size) + (1 - stickiness) * loose
        return form.restarted(transition, values)


def _emissions_for(
    emissions: Sequence[Emission], data: Observations, weights: Floats
) -> list[Floats]:
    return [pooled(each, x, weights[:, seen]) for each, x, seen in data.by_emission(emissions)]


def splits(model: HiddenModel, data: Observations, weights: Floats) -> Iterator[HiddenModel]:
    """Models with one more state: each state in turn is divided into a low and a high half."""
    level = np.nan_to_num(data.values).sum(axis=0)
    for state in range(model.size):
        order = np.append(np.arange(model.size), state)
        high = level > np.average(level, weights=weights[state] + 1e-300)
        shares = weights[order]
        shares[state], shares[-1] = (
            shares[state] * (0.7 - 0.4 * high),
            shares[state] * (0.3 + 0.4 * high),
        )
        halves = np.where(order == state, 0.5, 1.0)
        doubled = [emission.taking(order) for emission in model.emissions]
        values = _emissions_for(doubled, data, shares)
        transition = normalized(model.transitions.matrix[np.ix_(order, order)] * halves + 1e-4)
        form = replace(model, emissions=tuple(doubled))
        yield form.restarted(transition, values)


def _sampled_steps(length: int) -> Ints:
    if length <= _SAMPLE:
        return np.arange(length)
    starts = np.linspace(0, length - _SAMPLE // _PIECES, _PIECES).astype(np.int64)
    return (starts[:, None] + np.arange(_SAMPLE // _PIECES)).ravel()


def _features(form: HiddenModel, values: Floats) -> Floats:
    """A row for each step, centred and scaled, with 0 for what is missing."""
    rows = []
    for emission, x in zip(form.marginals, values):
        if emission.sums_to_one:
            commonest = np.argsort(-np.bincount(x[x >= 0].astype(int), minlength=1), kind="stable")
            rows.append(1.0 * (x == commonest[:30, None]))
        else:
            rows.append(emission.evened(x))
    values = np.vstack(rows)
    seen = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
    centred = np.nan_to_num(values - np.nansum(values, axis=1, keepdims=True) / seen)
    return np.asarray(np.nan_to_num(centred / centred.std(axis=1, keepdims=True)).T.round(6))


def _smoothed(features: Floats, window: int) -> Floats:
    sums = np.cumsum(np.pad(features, ((window // 2 + 1, window // 2), (0, 0))), axis=0)
    return features if window == 1 else (sums[window:] - sums[:-window]) / window


def _by_quantile(level: Floats, cuts: Floats) -> Ints:
    ranks = np.argsort(np.argsort(level, kind="stable"))
    return np.searchsorted(cuts * len(level), ranks, "right")


def _clusters(features: Floats, size: int, rounds: int, rng: np.random.Generator) -> Ints:
    """A few rounds of k-means, from centres that are chosen to lie apart."""
    centres, gaps = np.empty((size, features.shape[1])), np.full(len(features), 1e6)
    for k in range(size):
        centres[k] = features[draws(gaps + 1e-9, 1, rng)[0]]
        gaps = np.minimum(gaps, abs(features - centres[k]).sum(axis=1))
    for _ in range(rounds):
        labels = np.argmin((centres**2).sum(axis=1) - 2 * features @ centres.T, axis=1)
        members = labels == np.arange(size)[:, None]
        centres = (members @ features + 1e-9 * centres) / (
            members.sum(axis=1, keepdims=True) + 1e-9
        )
    return np.asarray(labels)

"""A Markov-switching regression, and the hidden model that decodes it."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats, Ints, floats
from xlmarkov.core.chains import graph, linear
from xlmarkov.core.hidden.effects import MoveEffects
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.errors import About

_MOST_HISTORIES = 1024


class RegressionData(NamedTuple):
    """`values` is (steps,), with NaN where missing. `bounds` delimits the sequences."""

    values: Floats
    regressors: Floats
    """(steps, regressors)"""
    covariates: Floats
    """(steps, covariates), past their reference values."""
    bounds: Ints

    def lagged(self, series: Floats, lag: int) -> Floats:
        """A series, (steps, ...), that many steps earlier in its own sequence; else NaN."""
        ages = np.arange(len(series)) - np.repeat(self.bounds[:-1], np.diff(self.bounds))
        earlier = np.roll(series, lag, axis=0)
        earlier[ages < lag] = np.nan
        return earlier

    def usable(self, lags: int) -> Flags:
        """The steps whose value and lags are all known."""
        known = (~np.isnan(self.lagged(self.values, lag)) for lag in range(lags + 1))
        return np.asarray(np.logical_and.reduce(list(known)))


@dataclass(frozen=True)
class LinearNormal(Emission):
    """Columns are the intercept, the sd and then a slope for each regressor."""

    at: Floats = field(default_factory=lambda: np.zeros((0, 1)))

    parameters: ClassVar = {}

    def given(self, regressors: Floats) -> LinearNormal:
        return replace(self, at=regressors)

    def centres(self) -> Floats:
        """The means, (states, observations)."""
        return np.asarray(self.column(0) + self.values[:, 2:] @ self.at)

    def log_density(self, x: Floats) -> Floats:
        scores = (x - self.centres()) / self.column(1)
        return np.asarray(-(scores**2) / 2 - np.log(np.sqrt(2 * np.pi) * self.column(1)))

    def log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        scores = (x - self.centres()) / self.column(1)
        return scipy.special.log_ndtr(scores), scipy.special.log_ndtr(-scores)

    def fitted(self, x: Floats, weights: Floats) -> Floats:
        raise NotImplementedError("The whole regression is fitted at once, by Hamilton's filter.")

    def sample(self, states: Ints, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal(len(states)) * self.values[states, 1]
        return np.asarray(self.centres()[states, np.arange(len(states))] + noise)


@dataclass(frozen=True)
class SwitchingRegression:
    """y = level + lags . past + slopes . x + sd * noise, with each of those set by the state.

    If `about_mean`, y and its past values are each taken about their state's level + slopes . x.
    """

    matrix: Floats
    """At the reference values, (states, states). The first state follows its stationary law."""
    effects: Floats
    """Log odds ratios, (covariates, states, states)."""
    levels: Floats
    lags: Floats
    """(states, lags)"""
    slopes: Floats
    """(states, regressors)"""
    sds: Floats
    about_mean: bool

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.matrix)

    @property
    def order(self) -> int:
        """The number of lags."""
        return int(self.lags.shape[1])

    def taking(self, states: Ints) -> SwitchingRegression:
        """With its states in this order."""
        return SwitchingRegression(
            self.matrix[np.ix_(states, states)],
            self.effects[:, states][:, :, states],
            self.levels[states],
            self.lags[states],
            self.slopes[states],
            self.sds[states],
            self.about_mean,
        )

    def hidden(self) -> HiddenModel:
        """On histories of states, where lags are about the mean: newest in the last place."""
        size, memory = self.size, self.order * self.about_mean
        require_few_histories(size, memory)
        count = size ** (memory + 1)
        states = np.arange(count) // size ** np.arange(memory + 1)[:, None] % size
        now, following = states[0], (np.arange(count)[:, None] * size + np.arange(size)) % count
        matrix, first = np.zeros((count, count)), np.zeros(count)
        np.put_along_axis(matrix, following, self.matrix[now], axis=1)
        # States from before the first row matter to nothing, so they need not vary.
        first[(states == now).all(axis=0)] = linear.long_run(
            self.matrix, graph.classify(self.matrix)
        )
        lags, earlier = self.lags[now].T[:memory], states[1:]
        columns = [self.levels[now] - (lags * self.levels[earlier]).sum(axis=0), self.sds[now]]
        columns += [self.lags[now], self.slopes[now], *(-lags[:, :, None] * self.slopes[earlier])]
        model = HiddenModel.of(first, matrix, [LinearNormal(np.column_stack(columns))])
        if len(self.effects):
            effects = MoveEffects.of(self.effects[:, now][:, :, now], np.ones(len(self.effects)))
            model = model.with_effects(effects)
        return replace(model, shown=now if memory else None)

    def observations(self, data: RegressionData) -> Observations:
        """The data as `hidden` takes them. A step with an unknown lag is missing."""
        rows = [data.lagged(data.values, lag + 1)[:, None] for lag in range(self.order)]
        rows += [
            data.lagged(data.regressors, lag) for lag in range(self.order * self.about_mean + 1)
        ]
        values = np.where(data.usable(self.order), data.values, np.nan)[None]
        covariates = data.covariates if len(self.effects) else None
        return Observations(
            values, data.bounds, None, floats(np.nan_to_num(np.hstack(rows).T)), covariates
        )


def require_few_histories(size: int, memory: int) -> None:
    """Hamilton's form follows every history of the latest states."""
    remedy = 'Use fewer states or lags, or the form "intercept".'
    limits.require(
        About.ORDER, float(size) ** (memory + 1), _MOST_HISTORIES, "histories of states", remedy
    )

"""A switching regression as a point for the maximiser, in units that suit any data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.maximiser import Objective, with_differences
from xlmarkov.core.regression.logit import STEEPEST, tilted
from xlmarkov.core.switching import hamilton
from xlmarkov.core.switching.model import RegressionData, SwitchingRegression, require_few_histories

PARTS = ("level", "lags", "slopes", "sd")
NARROWEST = 1e-7  # Of the series' own spread.
RAREST = 20.0  # In log odds.


@dataclass(frozen=True)
class Form:
    """What to fit. `switching` names the `PARTS` that differ by state."""

    size: int
    order: int
    switching: frozenset[str]
    about_mean: bool


@dataclass(frozen=True)
class Layout:
    """The point holds levels, lags, slopes, log sds and log odds, for standardised data."""

    form: Form
    data: RegressionData

    @cached_property
    def _units(self) -> tuple[float, float, Floats, Floats, Floats]:
        """The centre and scale of the values and of the regressors, and the covariates' scales."""
        switching, (y, x, z, _) = self.form.switching, self.data
        seen = ~np.isnan(y)
        # Centring moves into the level, which a shared one cannot take up state by state.
        absorbed = "level" in switching or self.form.size == 1
        centre = y[seen].mean() * (absorbed or self.form.about_mean or "lags" not in switching)
        centres = x[seen].mean(axis=0) * (absorbed or "slopes" not in switching)
        scales, units = (np.where(each > 0, each, 1.0) for each in (x[seen].std(0), z.std(0)))
        return float(centre), float(y[seen].std()) or 1.0, centres, scales, units

    @cached_property
    def problem(self) -> hamilton.Problem:
        """As the filter takes it."""
        form, (y, x, z, bounds) = self.form, self.data
        centre, scale, centres, scales, units = self._units
        size, memory, places, count = form.size, form.order * form.about_mean, [], 0
        require_few_histories(size, memory)
        for part, width in zip(PARTS, (1, form.order, x.shape[1], 1)):
            own = np.arange(size)[:, None] * (part in form.switching)
            places.append(ints(count + own * width + np.arange(width)))
            count += (int(own.max()) + 1) * width
        odds = np.zeros((size, size, 1 + z.shape[1]), np.int64)
        moving = ~np.eye(size, dtype=bool)
        odds[moving] = count + np.arange(odds[moving].size).reshape(odds[moving].shape)
        terms = np.column_stack([np.ones(len(y) + 1), np.vstack([z / units, 0 * units])])
        histories = np.arange(size ** max(memory, 1))[:, None] // size ** np.arange(max(memory, 1))
        return hamilton.Problem(
            floats((y - centre) / scale),
            floats((x - centres) / scales),
            floats(terms),
            ints(bounds),
            self.data.usable(form.order),
            ints(places[0][:, 0]),
            places[1],
            places[2],
            ints(places[3][:, 0]),
            odds,
            ints(histories % size),
            memory > 0,
        )

    @property
    def width(self) -> int:
        """The number of parameters."""
        return int(max(self.problem.log_sds.max(), self.problem.log_odds.max())) + 1

    @property
    def moving(self) -> Ints:
        """The places of the log odds, (moves, terms)."""
        return self.problem.log_odds[~np.eye(self.form.size, dtype=bool)]

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest point."""
        upper = np.full(self.width, np.inf)
        upper[self.moving], upper[self.moving[:, 0]] = STEEPEST, RAREST
        lower = -upper
        lower[self.problem.log_sds] = np.log(NARROWEST)
        return lower, upper

    @property
    def log_jacobian(self) -> float:
        """What the log-likelihood gains in the data's own unit."""
        return float(-self.problem.usable.sum() * np.log(self._units[1]))

    def objective(self) -> Objective:
        """With the observed information, from differences of the exact gradient."""
        problem, width = self.problem, self.width
        exact = with_differences(
            lambda at: hamilton.evaluate(problem, at, width)[:2], np.ones(width), 1e-8
        )
        return Objective(lambda at: hamilton.evaluate(problem, at, 0)[0], exact.derivatives)

    def model(self, point: Floats) -> SwitchingRegression:
        """In the data's own units."""
        problem, size = self.problem, self.form.size
        centre, scale, centres, scales, units = self._units
        odds = np.where(np.eye(size, dtype=bool)[:, :, None], 0.0, point[problem.log_odds])
        lags, slopes = point[problem.lags], point[problem.slopes] * scale / scales
        kept = 1.0 if self.form.about_mean else 1 - lags.sum(axis=1)
        return SwitchingRegression(
            tilted(np.ones((size, size)), odds[:, :, 0]),
            np.moveaxis(odds[:, :, 1:] / units, 2, 0),
            point[problem.levels] * scale + centre * kept - slopes @ centres,
            lags,
            slopes,
            np.exp(point[problem.log_sds]) * scale,
            self.form.about_mean,
        )

    def point(self, model: SwitchingRegression) -> Floats:
        """The reverse of `model`."""
        problem, point = self.problem, np.zeros(self.width)
        centre, scale, centres, scales, units = self._units
        kept = 1.0 if self.form.about_mean else 1 - model.lags.sum(axis=1)
        logs = np.concatenate(
            [np.log(model.matrix.clip(1e-30))[None], model.effects * units[:, None, None]]
        )
        logs = np.moveaxis(logs - logs.diagonal(0, 1, 2)[:, :, None], 0, 2)
        point[self.moving] = logs[~np.eye(model.size, dtype=bool)]
        point[problem.levels] = (model.levels - centre * kept + model.slopes @ centres) / scale
        point[problem.lags], point[problem.slopes] = model.lags, model.slopes * scales / scale
        point[problem.log_sds] = np.log(model.sds / scale)
        return point.clip(*self.bounds)

    def resized(self, size: int) -> Layout:
        """With another number of states."""
        return Layout(replace(self.form, size=size), self.data)

"""Standard errors and limits for a fitted switching regression, from the observed information."""

import numpy as np
import scipy

from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden.curvature import no_maximum
from xlmarkov.core.inference import adjusted_wilson, critical_z
from xlmarkov.core.switching import hamilton
from xlmarkov.core.switching.layout import Layout
from xlmarkov.core.switching.model import SwitchingRegression

_SHORT_OF_PEAK = 1.0
_EDGE = 1e-3  # A log odds that this little information bears on is at its bound.


def entries(model: SwitchingRegression) -> Floats:
    """A row for each state: moves, level, lags, slopes and sd, then each covariate's effects."""
    return np.column_stack(
        [model.matrix, model.levels, model.lags, model.slopes, model.sds, *model.effects]
    )


def masses_if_fitted(layout: Layout, model: SwitchingRegression) -> Floats | None:
    """The observations behind each state, (states,), if the model is the fit to these data."""
    _, gradient, outer, masses = hamilton.evaluate(
        layout.problem, layout.point(model), layout.width
    )
    gain = (
        gradient @ np.linalg.solve(np.nan_to_num(outer) + 0.05 * np.eye(len(outer)), gradient) / 2
    )
    return masses if gain < _SHORT_OF_PEAK and masses.all() else None


def limits_of(layout: Layout, model: SwitchingRegression, level: float) -> Floats:
    """The errors, lower limits and upper limits of `entries`: (3, states, entries).

    Chances get Wilson's limits at their effective sample size, and the rest Student's on half the
    state's points, as it is uncertain which they are.
    """
    if (masses := masses_if_fitted(layout, model)) is None:
        raise no_maximum()
    point, size, values = layout.point(model), model.size, entries(model)
    information = layout.objective().derivatives(point)[1]
    inside = np.ones(len(point), bool)
    odds = layout.moving.ravel()
    inside[odds] = (abs(information.diagonal()) > _EDGE)[odds] & (abs(point) < layout.bounds[1])[
        odds
    ]
    information = information[np.ix_(inside, inside)]
    if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] <= 0:
        raise no_maximum()
    nudges = 1e-6 * np.eye(len(point))[inside]
    slopes = np.array(
        [entries(layout.model(point + n)) - entries(layout.model(point - n)) for n in nudges]
    )
    slopes = slopes.reshape(len(nudges), -1) / 2e-6
    errors = np.sqrt((slopes * np.linalg.solve(information, slopes)).sum(axis=0)).reshape(
        values.shape
    )
    shared = (values == values[0]).all(axis=0)
    spare = np.where(shared, masses.sum(), masses[:, None]) - len(point) / size
    reach = scipy.special.stdtrit(np.maximum(spare / min(size, 2), 2), (1 + level) / 2) * errors
    lower, upper = values - reach, values + reach
    sd = size + 1 + model.order + model.slopes.shape[1]
    lower[:, sd], upper[:, sd] = (model.sds * np.exp(k * reach[:, sd] / model.sds) for k in (-1, 1))
    upper[:, sd] *= np.sqrt(1 + len(point) / size / np.maximum(spare[:, sd], 2))
    chances = model.matrix
    trials = np.minimum(
        np.nan_to_num(chances * (1 - chances) / errors[:, :size] ** 2, nan=np.inf), masses[:, None]
    )
    lower[:, :size], upper[:, :size] = adjusted_wilson(chances, trials, critical_z(level))
    return np.where(
        errors > 0,
        [errors, lower, upper],
        np.where(np.arange(values.shape[1]) < size, [errors * np.nan, lower, upper], np.nan),
    )

"""The future of a switching regression: forecasts, and random paths."""

from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, floats, ints
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.chains import simulation
from xlmarkov.core.hidden import passes, predictions
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.sampling import draws
from xlmarkov.core.switching.model import RegressionData, SwitchingRegression
from xlmarkov.errors import About, CoreError

_PATHS = 20_000
_BURN_IN = 300


class Forecast(NamedTuple):
    """`chances` is (steps, states), and the others (steps,)."""

    chances: Floats
    means: Floats
    lower: Floats
    upper: Floats


def _offsets(hidden: HiddenModel, order: int, data: Observations, steps: slice) -> Floats:
    """Each state's mean at these steps, less the part that lags add: (steps, states)."""
    assert data.regressors is not None
    values = hidden.emissions[0].values
    return floats(values[:, 0] + data.regressors[order:, steps].T @ values[:, 2 + order :].T)


def _stack(hidden: HiddenModel, data: Observations, steps: slice) -> Floats:
    matrices, which = hidden.transitions.by_step(data)
    return matrices[which[steps]] if len(which) else matrices


def forecast(
    model: SwitchingRegression,
    data: RegressionData,
    steps: int,
    level: float,
    masses: Floats | None,
) -> Forecast:
    """`data` is one sequence whose last `steps` are the future.

    Limits are widened if the model was fitted to `masses` observations, (states,).
    Chances and means are exact. So are the limits with no lags, and one step ahead; later ones are
    from a mixture over simulated paths.
    """
    hidden, order, seen = model.hidden(), model.order, model.observations(data)
    limits.require_work(About.HORIZON, steps * (3e3 * _PATHS * bool(order) + 1e5 * hidden.size))
    past = data.values[:-steps][::-1][:order]
    if len(past) < order or np.isnan(past).any():
        raise CoreError(About.DATA, f"a forecast needs the last {order} values. Fill them in.")
    chances, future = np.exp(passes.log_filtered(hidden, seen)[-steps:]), slice(-steps, None)
    tails = np.full(steps, (1 - level) / 2)
    if masses is not None:
        spare = masses - order - model.slopes.shape[1]
        tails = predictions.widened(tails, spare, hidden.lumped(chances))
    offsets, stack = _offsets(hidden, order, seen, future), _stack(hidden, seen, future)
    sds, lags = hidden.emissions[0].values[:, 1], hidden.emissions[0].values[:, 2 : 2 + order]
    # Row l holds the expectation of the value l + 1 steps back, jointly with each state.
    means, moments = np.empty(steps), past[:, None] * chances[0]
    for t in range(steps):
        latest = offsets[t] * chances[t] + (lags.T * moments).sum(axis=0)
        means[t] = latest.sum()
        moments = np.vstack([latest, moments])[:order] @ stack[min(t, len(stack) - 1)]
    ends = [_limits(offsets[0] + lags @ past, sds, chances[0], tails[0])]
    if not order:
        ends += [_limits(offsets[t], sds, chances[t], tails[t]) for t in range(1, steps)]
    elif steps > 1:
        rng, weights = np.random.default_rng(0), np.full(_PATHS, 1 / _PATHS)
        states = simulation.paths(stack, draws(chances[0], _PATHS, rng), steps, rng)
        history = np.tile(past, (_PATHS, 1))
        for t, now in enumerate(states):
            centres = offsets[t, now] + (lags[now] * history).sum(axis=1)
            ends += [_limits(centres, sds[now], weights, tails[t])] if t else []
            history = np.column_stack([rng.normal(centres, sds[now]), history[:, :-1]])
    return Forecast(hidden.lumped(chances), means, *np.transpose(ends))


def _limits(centres: Floats, sds: Floats, weights: Floats, tail: float) -> list[float]:
    """The quantiles of a mixture of normals that leave `tail` on each side."""

    def lower(signed: Floats) -> float:
        own = signed + sds * scipy.special.ndtri(tail)
        low, high = own.min() - 1e-6 * sds.min(), own.max() + 1e-6 * sds.max()

        def excess(x: float) -> float:
            return float((weights * scipy.special.ndtr((x - signed) / sds)).sum() - tail)

        if not excess(low) < 0 < excess(high):
            return float(own.mean())
        return float(scipy.optimize.brentq(excess, low, high, xtol=1e-9 * sds.min()))

    return [lower(centres), -lower(-centres)]


def simulate(
    model: SwitchingRegression, regressors: Floats, covariates: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """States and values, each (steps,). With lags, a run at the first row's values leads in."""
    lead = _BURN_IN * bool(model.order)
    x, z = (np.pad(each, ((lead, 0), (0, 0)), "edge") for each in (regressors, covariates))
    hidden = model.hidden()
    data = model.observations(RegressionData(np.zeros(len(x)), x, z, ints([0, len(x)])))
    first = draws(hidden.initial.chances, 1, rng)
    states = simulation.paths(_stack(hidden, data, slice(None)), first, len(x), rng)[:, 0]
    assert data.regressors is not None
    own, order = hidden.emissions[0].values[states], model.order
    values = rng.normal(
        own[:, 0] + (own[:, 2 + order :] * data.regressors[order:].T).sum(1), own[:, 1]
    )
    _add_lags(values, floats(own[:, 2 : 2 + order]))
    return hidden.showing(states)[lead:], values[lead:]


@kernel
def _add_lags(values: Floats, lags: Floats) -> None:
    for t in range(len(values)):
        for lag in range(min(t, lags.shape[1])):
            values[t] += lags[t, lag] * values[t - 1 - lag]

"""The predictive distribution of an observation: a mixture over states."""

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Flags, Floats
from xlmarkov.core.hidden import passes, regularity
from xlmarkov.core.hidden.em import Problem
from xlmarkov.core.hidden.families import Emission
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.errors import About

_AMPLE = 20_000  # Observations past which the error of the estimates is lost in the forecast's.
_FITTED = 0.5  # A model that one step of EM improves by less than this was fitted to the data.


def tail_chances(model: HiddenModel, data: Observations, chances: Floats, level: float) -> Floats:
    """For state chances (steps, states), what to leave beyond each limit of a forecast.

    A model fitted to these data knows each state only from its share of them. The tail is then
    that of Student's prediction limits for a normal sample of that size.
    """
    tails = np.full(len(chances), (1 - level) / 2)
    if len(data) > _AMPLE or data.count < 2 * model.size:
        return tails
    problem = Problem(data, model, regularity.floors(data))
    problem = problem.holding_initial()
    loglik, point = problem.step(problem.run_from(model).point)
    if not -np.inf < problem.step(point)[0] < loglik + _FITTED:
        return tails
    masses = passes.expected(model, data).weights @ np.isfinite(data.values).any(axis=0)
    return widened(tails, masses, chances)


def widened(tails: Floats, masses: Floats, chances: Floats) -> Floats:
    """Student's tails, (steps,), where each state is known from `masses` observations."""
    # The chain's own estimates cost about as much again as the emissions'.
    count = np.maximum(1 / (chances @ (1 / np.maximum(masses, 1.0))) / min(len(masses), 2), 3.0)
    reach = scipy.special.stdtrit(count - 1, tails) * np.sqrt((count + 1) / (count - 1))
    return np.asarray(np.minimum(np.maximum(scipy.special.ndtr(reach), 1e-9), tails))


def quantiles(emission: Emission, chances: Floats, levels: Floats | float) -> Floats:
    """For state chances (steps, states), each mixture's quantile, by bisection: (steps,)."""
    # A long forecast soon repeats itself.
    _, firsts, repeats = np.unique(
        chances.round(15), axis=0, return_index=True, return_inverse=True
    )
    chances, level = chances[firsts].round(15), np.broadcast_to(levels, len(chances))[firsts]
    limits.require_work(About.HORIZON, 1e4 * chances.size)

    def reaches(x: Floats) -> Flags:
        return np.asarray(
            (chances.T * np.exp(emission.log_tails(x)[1])).sum(axis=0) <= 1 - level + 1e-15
        )

    means, spreads = emission.means(), emission.spreads()
    reach = 1.0 if spreads is None else spreads.max()
    floor = -1.0 if emission.discrete else -np.inf
    low, high = np.full(len(chances), means.min()), np.full(len(chances), means.max())
    if emission.discrete:
        low, high = np.floor(low), np.ceil(high)
    while (reaches(np.maximum(low, floor + 1)) & (low > floor)).any() or not reaches(high).all():
        low, high, reach = np.maximum(low - reach, floor), high + reach, 2 * reach
    for _ in range(80):
        middle = np.ceil((low + high) / 2) if emission.discrete else (low + high) / 2
        enough = reaches(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
        if (high - low <= (1 if emission.discrete else 1e-14 * abs(high))).all():
            break
    if emission.atom is not None:
        high = np.where(abs(high - emission.atom) < 1e-18 * reach, emission.atom, high)
    return high[repeats.ravel()]


def normal_scores(emission: Emission, x: Floats, log_chances: Floats) -> Floats:
    """Pseudo-residuals of x, (steps,), under log chances (steps, states). A count is mid-p."""
    seen, scores = ~np.isnan(x), np.full(len(x), np.nan)
    tails = np.array(emission.log_tails(x[seen]))
    if emission.discrete or emission.atom is not None:
        halves = emission.log_density(x[seen]) - np.log(2)
        massed = emission.discrete | (x[seen] == emission.atom)
        tails = np.logaddexp(tails, np.where(massed, halves, -np.inf))
    below, above = np.logaddexp.reduce(tails + log_chances[seen].T, axis=1)
    scores[seen] = np.sign(above - below) * scipy.special.ndtri_exp(np.minimum(below, above))
    return np.asarray(scores + 0.0)

"""What one line of generation sizes says about the offspring law, and a mutation's age."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, normalized
from xlmarkov.core.backend.compiling import kernel, summing_kernel
from xlmarkov.core.inference import ConfidenceLimits, MeanVariance, critical_t
from xlmarkov.core.squarem import Squarem, best_of
from xlmarkov.errors import About


def mean_and_variance(parents: Floats, children: Floats) -> MeanVariance[float]:
    """Harris's estimate of the offspring mean, and the variance from weighted residuals.

    `parents` and `children` are `(steps,)`. The variance is undefined with a single step.
    """
    mean = children.sum() / parents.sum()
    squares = ((children - mean * parents) ** 2 / parents).sum()
    variance = float(squares / (len(parents) - 1)) if len(parents) > 1 else math.nan
    return MeanVariance(float(mean), variance)


def mean_limits(parents: Floats, children: Floats, level: float) -> ConfidenceLimits[float]:
    """Student's limits, with the upper one at the larger variance that a larger mean implies."""
    mean, variance = mean_and_variance(parents, children)
    if len(parents) < 2:
        return ConfidenceLimits(math.nan, math.nan)
    df = len(parents) - 1
    # Small families often keep an exact ratio by chance: allow one Poisson generation's scatter.
    error = math.sqrt(max(variance, mean / df) / parents.sum())
    reach = critical_t(level, df) * error
    share = reach / mean
    if children[-1] > 0:  # The variance is in proportion to the mean.
        upper = mean + reach * (share / 2 + math.hypot(1, share / 2))
    else:  # A line tends to die by missing its superspreaders, so here it goes as the square.
        upper = mean / (1 - share) if share < 1 else math.inf
    return ConfidenceLimits(max(mean - reach, 0.0), upper)


def offspring_law(parents: Ints, children: Ints, restarts: int | None, seed: int) -> Floats:
    """The nonparametric maximum-likelihood law, `(most children + 1,)`, from `(steps,)` sizes.

    It is the best that EM finds from the uniform law and from sparse random ones.
    """
    support, mean = int(children.max()) + 1, children.sum() / parents.sum()
    cost = float((children + 1.0) ** 2 @ np.log2(parents + 1.0))
    restarts = restarts or int(np.clip(3e7 / cost, 8, 300))
    limits.require_work(About.DATA, 300 * (restarts + 20) * cost)
    rng, step = np.random.default_rng(seed), partial(_step, parents, children)
    runs = []
    for k in range(restarts):
        reach = support if k % 2 else min(support, int(rng.uniform(2, 8) * (mean + 2)))
        start = np.pad(
            rng.dirichlet(np.full(reach, rng.choice([0.1, 0.3, 1]))), (0, support - reach)
        )
        runs.append(Squarem(step, _tilted(start + 1e-9 if k else np.ones(support), mean)))
    best = best_of(runs, 1e-13)
    return normalized(np.where(best < 1e-9, 0.0, best))


def _tilted(weights: Floats, mean: float) -> Floats:
    """The law with this mean that EM cannot tell from `weights`: its sums do not underflow."""
    counts, logs = np.arange(len(weights)), np.log(weights)

    def law(tilt: float) -> Floats:
        return normalized(np.exp(logs + tilt * counts - (logs + tilt * counts).max()))

    if not law(-30) @ counts < mean < law(30) @ counts:
        return law(0)
    return law(scipy.optimize.brentq(lambda tilt: law(tilt) @ counts - mean, -30, 30, xtol=1e-4))


@summing_kernel
def _convolved(one: Floats, other: Floats) -> Floats:
    result = np.zeros(len(one))
    for i in range(len(one)):
        if one[i] > 1e-150:
            for j in range(len(one) - i):
                result[np.uint64(i + j)] += one[i] * other[j]
    return result


@kernel
def _step(parents: Ints, children: Ints, point: Floats) -> tuple[float, Floats]:
    law, families, loglik = point / point.sum(), np.zeros(len(point)), 0.0
    for count, total in zip(parents, children):
        siblings, square, remaining = np.zeros(total + 1), law[: total + 1].copy(), count - 1
        siblings[0] = 1.0
        while remaining:
            siblings = _convolved(siblings, square) if remaining & 1 else siblings
            remaining >>= 1
            square = _convolved(square, square) if remaining else square
        chance = 0.0
        for size in range(total + 1):
            chance += law[size] * siblings[total - size]
        loglik += np.log(chance)
        for size in range(total + 1):
            families[size] += count * law[size] * siblings[total - size] / chance
    return loglik, families / families.sum()


def age_at(excess: float, mean: float, h: float) -> float:
    """The age at which a surviving modified geometric line expects 1 + `excess` copies."""
    if mean == 1:
        return h * excess
    growth = (mean - 1) * h * excess
    return math.log1p(growth) / math.log(mean) if growth > -1 else math.inf


class AgeLimits(NamedTuple):
    """Exact limits for an age, and asymptotic ones, which are NaN unless the mean is above 1."""

    lower: float
    upper: float
    asymptotic_lower: float
    asymptotic_upper: float


def age_limits(copies: int, mean: float, h: float, level: float) -> AgeLimits:
    """Confidence limits for a mutation's age, by inverting the geometric law of its copies."""
    tail = (1 - level) / 2
    fewest = 1 / math.expm1(min(-math.log(tail) / (copies - 1), 700)) if copies > 1 else 0.0
    most = 1 / math.expm1(-math.log1p(-tail) / copies)
    age, rate = age_at(copies - 1, mean, h), math.log(mean) if mean > 1 else math.nan
    lower, upper = (age - math.log(-math.log(share)) / rate for share in (tail, 1 - tail))
    return AgeLimits(age_at(fewest, mean, h), age_at(most, mean, h), max(lower, 0.0), upper)


def age_loglik(copies: int, means: Floats, ages: Floats, h: float) -> Floats:
    """The log-likelihood, `(means, ages)`. The copies of a surviving line are geometric."""
    means = means[:, None]
    excess = np.where(means == 1, ages, np.expm1(ages * np.log(means)) / (means - 1)) / h
    loglik = -np.log1p(excess) - scipy.special.xlog1py(copies - 1, 1 / excess)
    return np.where(means * h <= (1 + h) * (1 + 1e-12), loglik, np.nan)

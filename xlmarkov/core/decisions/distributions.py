"""The distributions of uncertain parameters: their quantiles, their draws, and fits to limits."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy

from xlmarkov.core import threads
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.streams import steadied, stream

type Pair = tuple[float, float]
_TAILS = (0.025, 0.975)
_Z = 1.959963984540054


class Family(NamedTuple):
    """Each function ends with the distribution's two arguments, but for `fitted`."""

    arguments: str
    requirement: str
    valid: Callable[[float, float], bool]
    quantile: Callable[[Floats, float, float], Floats]
    sample: Callable[[np.random.Generator, int, float, float], Floats]
    support: Pair
    fitted: Callable[[float, float], Pair]
    """The arguments that have these 95% limits."""


def _root(gap: Callable[[float], float]) -> float:
    """Where a monotonic function of a positive number is 0, by Brent's method on its log."""
    return math.exp(scipy.optimize.brentq(lambda log: gap(math.exp(log)), -4.5, 28, xtol=1e-13))


def _fitted_gamma(low: float, high: float) -> Pair:
    """The ratio of the limits fixes the shape."""
    inverse, cdf = scipy.special.gammaincinv, scipy.special.gammainc
    shape = _root(lambda k: cdf(k, inverse(k, _TAILS[1]) * low / high) - _TAILS[0])
    scale = high / inverse(shape, _TAILS[1])
    return shape * scale, math.sqrt(shape) * scale


def _fitted_beta(low: float, high: float) -> Pair:
    def matching(a: float) -> float:
        return float(scipy.special.btdtrib(a, _TAILS[1], high))

    a = _root(lambda a: scipy.special.betainc(a, matching(a), low) - _TAILS[0])
    return a, matching(a)


def _fitted_normal(low: float, high: float) -> Pair:
    return (low + high) / 2, (high - low) / (2 * _Z)


def _normal_quantile(tails: Floats, mean: float, sd: float) -> Floats:
    return floats(mean + sd * scipy.special.ndtri(tails))


_ANY = (-math.inf, math.inf)
FAMILIES = {
    "beta": Family(
        "a, b",
        "a and b above 0",
        lambda a, b: a > 0 and b > 0,
        lambda tails, a, b: scipy.special.betaincinv(a, b, tails),
        lambda rng, n, a, b: rng.beta(a, b, n),
        (0, 1),
        _fitted_beta,
    ),
    "gamma": Family(
        "mean, se",
        "a mean and an se above 0",
        lambda mean, se: mean > 0 and se > 0 and 1e-100 < mean / se < 1e100,
        lambda tails, m, se: scipy.special.gammaincinv((m / se) ** 2, tails) * se * (se / m),
        lambda rng, n, mean, se: rng.gamma((mean / se) ** 2, se * (se / mean), n),
        (0, math.inf),
        _fitted_gamma,
    ),
    "normal": Family(
        "mean, sd",
        "an sd of 0 or more",
        lambda _, sd: sd >= 0,
        _normal_quantile,
        lambda rng, n, mean, sd: rng.normal(mean, sd, n),
        _ANY,
        _fitted_normal,
    ),
    "lognormal": Family(
        "meanlog, sdlog",
        "an sdlog of 0 or more",
        lambda _, sd: sd >= 0,
        lambda tails, mean, sd: np.exp(_normal_quantile(tails, mean, sd)),
        lambda rng, n, mean, sd: np.exp(rng.normal(mean, sd, n)),
        (0, math.inf),
        lambda low, high: _fitted_normal(math.log(low), math.log(high)),
    ),
    "uniform": Family(
        "a, b",
        "a at most b",
        lambda a, b: 0 <= b - a < math.inf,
        lambda tails, a, b: a + (b - a) * tails,
        lambda rng, n, a, b: rng.uniform(a, b, n),
        _ANY,
        lambda low, high: (low - (high - low) / 38, high + (high - low) / 38),
    ),
}
DIRICHLET = "dirichlet"


class Uncertain(NamedTuple):
    """One parameter's distribution, or the Dirichlet of a group, with a count for each member."""

    name: str
    family: str
    arguments: tuple[float, ...]
    members: tuple[int, ...]
    """The rows of the draws that it fills."""

    def quantiles(self, tail: float) -> Floats:
        """The lower and upper ones of each member, `(members, 2)`."""
        tails = np.array([tail, 1 - tail])
        if self.family != DIRICHLET:
            return FAMILIES[self.family].quantile(tails, *self.arguments)[None]
        counts = np.array(self.arguments)[:, None]
        others = counts.sum() - counts
        ends = FAMILIES["beta"].quantile(tails, counts, others)  # type: ignore[arg-type]
        return np.where(counts * others > 0, ends, counts > 0)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        arguments = steadied(self.arguments)
        if self.family == DIRICHLET:
            return rng.dirichlet(arguments, count).T
        return FAMILIES[self.family].sample(rng, count, *arguments)


def draws(uncertain: Sequence[Uncertain], count: int, seed: int) -> Floats:
    """`(members, count)`. Each has its own stream, so a change to one leaves the others alone."""
    found = np.empty((sum(len(each.members) for each in uncertain), count))
    jobs = [
        (each, stream(seed, each.name, each.family, [f"{x:.6g}" for x in each.arguments]))
        for each in uncertain
    ]

    def fill(first: int) -> None:
        for each, rng in jobs[first::2]:
            found[list(each.members)] = each.sample(rng, count)

    threads.both(partial(fill, 0), partial(fill, 1), found.size > 50_000)
    return found

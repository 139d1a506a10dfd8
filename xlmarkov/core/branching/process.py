"""The generations of a branching process with a given offspring law."""

import math

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.core.arrays import Floats, Ints, tail_sums
from xlmarkov.core.branching.offspring import Generator, Listed, Offspring
from xlmarkov.core.inference import MeanVariance
from xlmarkov.errors import About, CoreError

_TAIL = 1e-13


class TooManySizes(CoreError):
    """A generation with too many possible sizes to list."""


def extinct_by(law: Offspring, generations: int, vaccinated: float = 0.0) -> Floats:
    """The chance that one ancestor's line is extinct by each generation, `(generations + 1,)`."""
    chances = np.zeros(generations + 1)
    for k in range(generations):
        chances[k + 1] = min(vaccinated + (1 - vaccinated) * law.pgf(chances[k]), 1.0)
        if chances[k + 1] == chances[k]:
            chances[k:] = chances[k]
            break
    return chances


def extinction(law: Offspring, vaccinated: float = 0.0) -> float:
    """The chance that one ancestor's line ever dies out. The vaccinated have no offspring."""
    spared = 1 - vaccinated

    def gap(chance: float) -> float:
        return float(vaccinated + spared * law.pgf(chance) - chance)

    def excess(survival: float) -> float:
        return spared * law.complementary_pgf(survival) / survival - 1

    if gap(0.0) == 0:
        return 0.0
    if spared * law.moments().mean <= 1 or excess(1e-18) <= 0:
        return 1.0
    # Solve for whichever of the two chances is small, so that it keeps its digits.
    if gap(0.5) < 0:
        return float(scipy.optimize.brentq(gap, 0, 0.5, xtol=1e-310, disp=False))
    return 1 - float(scipy.optimize.brentq(excess, 1e-18, 0.6, xtol=1e-18))


def size_moments(law: Offspring, generations: int) -> MeanVariance[Floats]:
    """The mean and variance of each generation from one ancestor, each `(generations + 1,)`."""
    mean, variance = law.moments()
    means = mean ** np.arange(generations + 1.0)
    later = variance * means[:-1] * np.cumsum(means[:-1]) if variance else np.zeros(generations)
    return MeanVariance(means, np.append(0.0, later))


def size_law(law: Offspring, generation: int, ancestors: int) -> Floats:
    """The chance of each size, `(sizes,)`, until under 1e-13 is left, by FFT of the pgf."""
    mean, variance = (ancestors * each[-1] for each in size_moments(law, generation))
    largest = ancestors * np.float64(law.largest) ** generation
    wanted = min(mean + 12 * math.sqrt(variance) + 32, largest + 1)
    while True:
        try:
            limits.require(About.HORIZON, wanted, 4e6, "possible sizes", "Use an earlier one.")
        except CoreError as error:
            raise TooManySizes(error.about, error.whole) from None
        points = 1 << math.ceil(math.log2(wanted + 1))
        terms = len(law.chances) if isinstance(law, Listed) else 30
        limits.require_work(About.HORIZON, 10.0 * (points + 3000) * generation * terms)
        values = np.exp(-2j * np.pi * np.arange(points // 2 + 1) / points)
        for _ in range(generation):
            values = law.pgf(values)
            values[0] = 1.0
        chances = np.fft.irfft(values**ancestors, points)
        noise = 4e-16 * max(1.0, generation * mean / points)
        if points > largest or abs(chances[points // 2 :]).max() < noise:
            break
        wanted = 2.0 * points - 1
    chances[chances < noise] = 0.0
    chances[0] = extinct_by(law, generation)[-1] ** ancestors
    return chances[: np.flatnonzero(tail_sums(chances) > _TAIL)[-1] + 1]


def simulate(
    law: Offspring, generations: int, starts: Ints, arrivals: Offspring | None, rng: Generator
) -> Ints:
    """Galton-Watson sizes, `(generations + 1, paths)`, from `starts`, `(paths,)`."""
    sizes, one = np.zeros((generations + 1, len(starts)), np.int64), np.ones(len(starts), np.int64)
    sizes[0] = starts
    for k in range(generations):
        expected = sizes[k].max() * law.moments().mean
        limits.require(
            About.HORIZON, expected, 1e15, f"individuals in generation {k + 1}", "Use fewer."
        )
        sizes[k + 1] = law.children(sizes[k], rng) + (
            arrivals.children(one, rng) if arrivals else 0
        )
    return sizes

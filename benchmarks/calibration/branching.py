"""Cases for generation sizes, the age of a mutation, and counts with arrivals."""

from functools import partial

import numpy as np

import xlmarkov as xm
from benchmarks.calibration.cases import Case


def covers(report, truth, lower="lower", upper="upper"):
    return np.nan if np.isnan(report[lower]) else report[lower] <= truth <= report[upper]


def poisson(mean):
    return mean, lambda rng, count: rng.poisson(mean * count)


def binomial(trials, chance):
    return trials * chance, lambda rng, count: rng.binomial(trials * count, chance)


def negbin(mean, size):
    return mean, lambda rng, count: rng.poisson(rng.gamma(size * count, mean / size))


def offspring_mean(law, ancestors, generations, surviving=False, *, rng):
    (mean, draw), sizes = law, [ancestors]
    while len(sizes) < generations:
        sizes.append(int(draw(rng, sizes[-1])))
        if surviving and not sizes[-1]:
            sizes = [ancestors]
    return covers(xm.branch_fit(sizes), mean)


def mutation_age(mean, h, age, *, rng):
    """The copies of a surviving modified geometric line are geometric."""
    excess = (age if mean == 1 else (mean**age - 1) / (mean - 1)) / h
    found = xm.branch_age(int(rng.geometric(1 / (1 + excess))), mean, h)
    return [covers(found, age), covers(found, age, "asymptotic_lower", "asymptotic_upper")]


def counts(chance, arrivals, steps, rng):
    """A stationary series: the first 60 steps are dropped."""
    mean, draw = arrivals
    series = [rng.poisson(mean / (1 - chance))]
    for newcomers in draw(rng, np.ones(steps + 60, int)):
        series.append(rng.binomial(series[-1], chance) + newcomers)
    return np.array(series[-steps:])


def survival(chance, arrivals, steps, *, rng):
    return covers(xm.immigration_fit(counts(chance, arrivals, steps, rng)), chance)


def memory(chance, arrivals, steps, *, rng):
    return xm.immigration_test(counts(chance, arrivals, steps, rng))["p"]


# Each row: the setting, the arguments of its trial, and how many trials CI runs.
_GENERATIONS = [
    ("Poisson(2), 10 ancestors, 3 generations", (poisson(2), 10, 3), 300),
    ("Poisson(2), 10 ancestors, 5 generations", (poisson(2), 10, 5), 0),
    ("Poisson(2), 10 ancestors, 8 generations", (poisson(2), 10, 8), 0),
    ("Poisson(1.5), 100 ancestors, 25 generations", (poisson(1.5), 100, 25), 0),
    ("Poisson(1.5), 1 ancestor, 5 generations", (poisson(1.5), 1, 5), 0),
    ("Poisson(1.5), 1 ancestor, a line that lasts 8 generations", (poisson(1.5), 1, 8, True), 0),
    ("Poisson(0.8), 20 ancestors, 8 generations", (poisson(0.8), 20, 8), 0),
    ("Nearly always 2 children, 1 ancestor, 4 generations", (binomial(2, 0.95), 1, 4), 300),
    ("Superspreading (k = 0.2), 10 ancestors, 8 generations", (negbin(1.5, 0.2), 10, 8), 300),
    ("Superspreading (k = 0.1), 10 ancestors, 5 generations", (negbin(2.5, 0.1), 10, 5), 0),
]
_AGES = [
    ("Mean 1.02, age 170", (1.02, 1.5, 170), 0),
    ("Mean 1.02, age 3: a few copies", (1.02, 1.5, 3), 300),
    ("Mean 1.5, age 40: millions of copies", (1.5, 1.5, 40), 0),
    ("Mean 1, age 100", (1, 1.5, 100), 0),
    ("Mean 0.9, age 20", (0.9, 1.5, 20), 0),
]
_SURVIVALS = [
    ("Poisson arrivals, 15 steps", (0.7, poisson(0.5), 15), 0),
    ("Poisson arrivals, 2,000 steps", (0.7, poisson(0.5), 2000), 0),
    ("Poisson arrivals, survival 0, 100 steps", (0.0, poisson(2), 100), 0),
    ("Poisson arrivals, survival 0.95, 100 steps", (0.95, poisson(0.5), 100), 0),
    ("One arrival in 20 steps, 300 steps", (0.5, poisson(0.05), 300), 0),
    ("Arrivals with 5 times the Poisson variance, 500 steps", (0.7, negbin(2, 0.5), 500), 150),
    ("Arrivals with 5 times the Poisson variance, 30 steps", (0.7, negbin(2, 0.5), 30), 0),
    ("Arrivals with 1.4 times the Poisson variance, 300 steps", (0.7, negbin(2, 5), 300), 150),
    ("Arrivals with twice the variance, survival 0.9, 100 steps", (0.9, negbin(2, 2), 100), 0),
    ("Rare bursts of arrivals, 200 steps", (0.3, negbin(0.3, 0.033), 200), 0),
    ("Arrivals with half the Poisson variance, 500 steps", (0.7, binomial(4, 0.5), 500), 0),
    ("Arrivals with 0.8 of the Poisson variance, 500 steps", (0.7, binomial(10, 0.2), 500), 0),
    ("Exactly 2 arrivals a step, 100 steps", (0.7, binomial(2, 1), 100), 0),
]
_MEMORIES = [
    ("Poisson arrivals, 10 steps", (0.7, poisson(0.5), 10), 0),
    ("Poisson arrivals, 50 steps", (0.7, poisson(0.5), 50), 0),
    ("Poisson arrivals, 1,000 steps", (0.7, poisson(0.5), 1000), 0),
    ("Survival 0.99, 200 steps", (0.99, poisson(1), 200), 0),
    ("Survival 0, one arrival in 10 steps, 100 steps", (0.0, poisson(0.1), 100), 300),
    ("Survival 0.5, one arrival in 20 steps, 200 steps", (0.5, poisson(0.05), 200), 0),
    ("Arrivals with 5 times the Poisson variance, 200 steps", (0.7, negbin(2, 0.5), 200), 0),
    ("Survival 0, rare bursts of arrivals, 500 steps", (0.0, negbin(0.5, 0.055), 500), 0),
]


def _run(trial, arguments, rng):
    return trial(*arguments, rng=rng)


CASES = [
    Case(formula, kind, setting, partial(_run, trial, arguments), trials, quick)
    for formula, kind, trial, trials, rows in (
        ("BRANCH_FIT", "coverage", offspring_mean, 2000, _GENERATIONS),
        ("BRANCH_AGE", "coverage", mutation_age, 2000, _AGES),
        ("IMMIGRATION_FIT", "coverage", survival, 600, _SURVIVALS),
        ("IMMIGRATION_TEST", "size", memory, 1500, _MEMORIES),
    )
    for setting, arguments, quick in rows
]

"""Branching processes."""

import math
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.records.populations import read_generations, read_offspring, require_geometric
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.vectors import read_numbers
from xlmarkov.cells.values.cell import Kind
from xlmarkov.cells.values.scalars import Bounds, is_single, read_number
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.arrays import ints
from xlmarkov.core.branching import estimation, process
from xlmarkov.core.branching.offspring import Offspring, PoissonOffspring
from xlmarkov.core.streams import steadied, stream
from xlmarkov.formulas.arguments import POSITIVE, SHARE, Level, Paths, Seed
from xlmarkov.formulas.catalogue import formula

_GENERATIONS = Bounds(0, 1_000_000)
Law = Annotated[
    Range,
    "The chances of 0, 1, 2, ... children, or text: poisson(m), binomial(n, p), negbin(m, k) "
    "or geometric(m, h).",
]
Generations = Annotated[int, "How many generations after the ancestors.", _GENERATIONS]
Ancestors = Annotated[int, "How many individuals there are in generation 0.", Bounds(0, 1e12)]
Vaccinated = Annotated[float, "The share of individuals who pass nothing on.", SHARE]
Sizes = Annotated[Range, "The size of each generation, from the ancestors on."]
Copies = Annotated[int, "How many copies of the mutation there are now.", Bounds(1, 1e15)]
Ratio = Annotated[float, "The h of the modified geometric offspring distribution.", POSITIVE]
_SMALLPOX = samples.column(1, 5, 3, 12, 24)


@formula(offspring="poisson(1.8)")
def branch_extinction(
    offspring: Law,
    generations: Annotated[int | None, "By this generation. Default: ever.", _GENERATIONS] = None,
    ancestors: Ancestors = 1,
    vaccinated: Vaccinated = 0,
) -> float:
    """The chance that the line dies out.

    Vaccination leaves each individual, ancestors too, childless with that chance.
    """
    law = read_offspring(offspring)
    if generations is None:
        return process.extinction(law, vaccinated) ** ancestors
    return float(process.extinct_by(law, generations, vaccinated)[-1] ** ancestors)


@formula(
    chart=Chart("line", "chance of extinction", "generation", "extinct"),
    offspring=samples.column(0.25, 0.25, 0.5),
    generations=4,
)
def branch_moments(offspring: Law, generations: Generations, ancestors: Ancestors = 1) -> Table:
    """The mean and variance of each generation's size, and the chance of extinction by then."""
    law = read_offspring(offspring)
    means, variances = process.size_moments(law, generations)
    return results.listing(
        generation=np.arange(generations + 1),
        mean=ancestors * means,
        variance=ancestors * variances,
        extinct=process.extinct_by(law, generations) ** ancestors,
    )


@formula(
    chart=Chart("bars", "probability", "size"),
    offspring=samples.column(0.25, 0.25, 0.5),
    generation=2,
)
def branch_law(offspring: Law, generation: Generations, ancestors: Ancestors = 1) -> Table:
    """The distribution of one generation's size.

    The list stops when less than 1e-13 is left. Each chance is right to about 1e-15.
    """
    law = process.size_law(read_offspring(offspring), generation * bool(ancestors), ancestors)
    return results.listing(size=np.arange(len(law)), probability=law)


@formula(
    chart=(
        Chart("dashed", "g(s)", "s", "cobweb"),
        Chart("line", "g(s)", "s", ("g(s)", "s"), styles={"s": "faint"}),
    ),
    offspring="poisson(1.8)",
)
def branch_pgf(
    offspring: Law,
    cobweb: Annotated[
        int | None, "Lists the cobweb of this many generations instead.", _GENERATIONS
    ] = None,
    vaccinated: Vaccinated = 0,
) -> Table:
    """The generating function g(s) of the offspring distribution, for s = 0, 0.02, ..., 1.

    It first meets the diagonal at the chance of extinction. The cobweb's corners climb there
    through the chance of extinction by each generation.
    """
    law = read_offspring(offspring)
    if cobweb is not None:
        corners = np.repeat(process.extinct_by(law, cobweb, vaccinated), 2)
        return results.listing(s=corners[:-1], cobweb=corners[1:])
    s = np.arange(51) / 50
    return results.listing(("s", s), ("g(s)", vaccinated + (1 - vaccinated) * law.pgf(s)))


@formula(sizes=_SMALLPOX)
def branch_fit(sizes: Sizes, level: Level = 0.95) -> Table:
    """Estimates the offspring mean and variance, and the share to vaccinate to stop growth.

    The variance, and so the interval, needs at least three generations. The interval is
    Student's, and reaches further up than down. A small line that died out has no upper limit.
    """
    parents, children = read_generations(sizes)
    mean, variance = estimation.mean_and_variance(parents, children)
    lower, upper = estimation.mean_limits(parents, children, level)
    return results.report(
        mean=mean,
        se=math.sqrt(variance / parents.sum()),
        lower=lower,
        upper=upper,
        variance=variance,
        vaccination_threshold=1 - 1 / max(mean, 1),
    )


@formula(chart=Chart("bars", "probability", "children"), sizes=samples.column(1, 3, 4, 7))
def branch_offspring(
    sizes: Sizes,
    restarts: Annotated[
        int | None,
        "How many starts, the uniform distribution being the first. Default: up to 300.",
        Bounds(1, 100_000),
    ] = None,
    seed: Seed = 0,
) -> Table:
    """The offspring distribution of greatest likelihood, with no family assumed.

    Generation sizes say little beyond the mean: the likelihood has many peaks with very different
    variances. Prefer BRANCH_FIT's variance.
    """
    parents, children = read_generations(sizes)
    law = estimation.offspring_law(ints(parents), ints(children), restarts, seed)
    return results.listing(children=np.arange(len(law)), probability=law)


@formula(chart=Chart("bars", "residual", "generation", "residual"), sizes=_SMALLPOX)
def branch_residuals(
    sizes: Sizes,
    variance: Annotated[
        float | None, "The offspring variance. Default: its estimate.", POSITIVE
    ] = None,
) -> Table:
    """Checks whether the offspring mean changes between generations. Beyond 2 or -2 is suspect.

    With the estimated variance the check is weak, because the squares have a fixed sum.
    """
    parents, children = read_generations(sizes)
    mean, estimate = estimation.mean_and_variance(parents, children)
    ratio, error = children / parents, np.sqrt((variance or estimate) / parents)
    generation = np.arange(1, len(parents) + 1)
    return results.listing(
        generation=generation, ratio=ratio, se=error, residual=(ratio - mean) / error
    )


@formula(copies=875, mean=1.02, h=1.5)
def branch_age(
    copies: Copies,
    mean: Annotated[float, "The offspring mean.", POSITIVE],
    h: Ratio,
    level: Level = 0.95,
) -> Table:
    """The age of a mutation in generations, from its number of copies.

    The asymptotic limits need a mean above 1. Below 1, the age can be infinite.
    """
    require_geometric("mean", mean, h)
    ends = estimation.age_limits(copies, mean, h, level)._asdict()
    return results.report(age=estimation.age_at(copies - 1, mean, h), **ends)


@formula(
    chart=MATRIX,
    copies=875,
    means=samples.column(1, 1.02),
    ages=samples.column(100, 200, 1300),
    h=1.5,
)
def branch_age_loglik(
    copies: Copies,
    means: Annotated[Range, "Offspring means, one for each row."],
    ages: Annotated[Range, "Ages in generations, one for each column."],
    h: Ratio,
) -> Table:
    """The log-likelihood of a mutation's copies, for each offspring mean and age.

    A mean above 1 + 1/h has no such distribution, and is undefined.
    """
    rows, columns = read_numbers(means, POSITIVE), read_numbers(ages, Bounds(0))
    limits.require_cells("ages", len(rows) * len(columns))
    return results.surface(
        estimation.age_loglik(copies, rows, columns, h), rows, columns, "mean \\ age"
    )


@formula(
    chart=Chart("line", "size", x_title="generation", first_row=0),
    offspring="poisson(1.4)",
    generations=5,
    paths=4,
)
def branch_simulate(
    offspring: Law,
    generations: Generations,
    ancestors: Ancestors = 1,
    paths: Paths = 1,
    immigration: Annotated[
        Range, "Arrivals in each generation: a Poisson mean, or a distribution."
    ] = None,
    seed: Seed = 0,
) -> Table:
    """Random generation sizes. The first row is the ancestors."""
    limits.require_cells("paths", (generations + 1) * paths)
    arrivals: Offspring | None = None
    if is_single(immigration) and as_block(immigration).kinds[0, 0] == Kind.NUMBER:
        arrivals = PoissonOffspring(read_number(immigration, "immigration", Bounds(0, 1e9)))
    elif immigration is not None:
        arrivals = read_offspring(immigration)
    law, starts = read_offspring(offspring), np.full(paths, ancestors)
    rng = stream(seed, law, arrivals, ancestors)
    sizes = process.simulate(steadied(law), generations, starts, steadied(arrivals), rng)
    return Table(sizes[:, 0] if paths == 1 else sizes)

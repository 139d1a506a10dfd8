"""Default curves, in usual and in stressed years."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_varying
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.ratings import read_ratings
from xlmarkov.cells.tables.vectors import read_numbers
from xlmarkov.cells.values.labels import read_state_set
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.chains.stress import stressed
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, SHARE, Targets, Varying
from xlmarkov.formulas.catalogue import formula


@formula(chart=Chart("line", "probability", "step"), matrix=samples.GRADES, targets="D", steps=5)
def mc_curves(
    matrix: Varying,
    targets: Targets,
    steps: Annotated[int, "How many steps ahead.", COUNT],
    kind: Annotated[
        Literal["cumulative", "marginal"],
        'The chance of arriving by each step ("cumulative"), or first in that step ("marginal").',
    ] = "cumulative",
) -> Table:
    """The chance of reaching a target, such as default, from every other state at once.

    Marginal chances add up to the cumulative one: they are not conditional on surviving so far.
    """
    process = read_varying(matrix)
    goal = read_state_set(targets, process.states)
    starts = np.flatnonzero(~goal[process.histories[:, -1]])
    if not len(starts):
        raise InputError("targets: every state is one. Leave some to start from.")
    chances = process.arrivals_by_start(goal, steps)
    curves = np.minimum(np.cumsum(chances, axis=0), 1.0) if kind == "cumulative" else chances
    names = [process.origins.labels[start] for start in starts]
    return results.listing(("step", np.arange(1, steps + 1)), *zip(names, curves.T))


@formula(chart=MATRIX, matrix=samples.GRADES, z=-1.5, correlation=0.12)
def mc_stress(
    matrix: Annotated[Range, "A rating matrix, with its states from best to worst."],
    z: Annotated[
        Range,
        "The state of the economy in standard deviations, below 0 if bad; or one for each step.",
    ],
    correlation: Annotated[float, "The asset correlation, such as 0.12.", SHARE],
) -> Table:
    """Shifts a rating matrix for a good or a bad year, by Vasicek's one-factor model.

    The matrix given is the average over all years. So z = 0, the median year, has fewer defaults.
    Several values of z give stacked matrices, whose last repeats in the formulas that take them.
    """
    chain, factors = read_ratings(matrix), read_numbers(z, Bounds(-10, 10))
    if correlation == 1:
        raise InputError("correlation: it must be below 1.")
    limits.require_listed("z", len(factors) * chain.matrix.size)
    matrices, several = stressed(chain.matrix, factors, correlation), len(factors) > 1
    tables = [results.matrix(each, chain.states, chain.bare and not several) for each in matrices]
    return results.stacked(tables) if several else tables[0]

"""Changes the length of a chain's cycle: powers, roots and continuous time."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import read_chain
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.arrays import first
from xlmarkov.core.chains import evolution, generators
from xlmarkov.errors import InputError
from xlmarkov.formulas import decisions, samples, structure
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula


@formula(structure.CATEGORY, matrix=samples.WEATHER, n=0.5)
def mc_power(
    matrix: Matrix,
    n: Annotated[float, "How many steps; 1/12 turns years into months.", Bounds(0, 1e18)],
) -> Table:
    """The transition matrix over n steps. A fraction changes the length of the cycle.

    A fractional power is the principal one if that is a valid matrix, and otherwise the nearest
    valid one. It is refused if raising it back misses an entry by more than 0.01.
    """
    chain = read_chain(matrix)
    limits.require_work("n", len(chain.states) ** 3 * (np.log2(n + 1) / 10 + 10 * (n % 1 > 0)))
    return results.matrix(evolution.power(chain.matrix, n), chain.states, chain.bare)


@formula(decisions.CATEGORY, matrix=samples.HEALTH)
def mc_generator(
    matrix: Matrix,
    method: Annotated[
        Literal["weighted", "diagonal"],
        'Spreads the repair over each row ("weighted"), or puts it on the "diagonal".',
    ] = "weighted",
) -> Table:
    """The rates of a continuous-time chain that gives this matrix in one unit of time.

    Negative rates in the matrix's logarithm are set to 0, so the result is always valid but may
    be approximate. MC_FROM_GENERATOR, with a time of 1, shows how close it is.
    """
    chain = read_chain(matrix)
    limits.require_work("matrix", 20 * len(chain.states) ** 3)
    return results.matrix(
        generators.generator(chain.matrix, method == "weighted"), chain.states, chain.bare
    )


@formula(decisions.CATEGORY, generator=[[-0.2, 0.2], [0.1, -0.1]], time=0.25)
def mc_from_generator(
    generator: Annotated[Range, "A table of rates whose rows sum to 0. The diagonal may be blank."],
    time: Annotated[float, "How long.", Bounds(0, 1e15)],
) -> Table:
    """The transition matrix of a continuous-time chain over any length of time."""
    sheet = read_sheet(generator)
    edges, entries = match_single_states(sheet), sheet.numbers()
    sheet.refuse((entries < 0) & (edges.histories != edges.columns), "is a negative rate. Mend it.")
    sheet.refuse(abs(entries) > 1e15, "is too large a rate. Use a shorter unit of time.")
    given = edges.spread(entries)
    rates = generators.balanced(given)
    slack = np.minimum(0.002 - 0.002 * rates.diagonal(), -0.1 * rates.diagonal() + 1e-9)
    if (wrong := (given.diagonal() != 0) & (abs(given.sum(axis=1)) > slack)).any():
        raise InputError(
            f"generator: row {edges.states.name(first(wrong))} sums to "
            f"{given[first(wrong)].sum():.6g}, not 0. "
            "If this is a transition matrix, wrap it in MC_GENERATOR."
        )
    limits.require_work("generator", 5 * len(rates) ** 3)
    return results.matrix(generators.after(rates, time), edges.states, sheet.bare)

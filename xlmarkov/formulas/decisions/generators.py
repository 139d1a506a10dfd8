"""Between a transition matrix and the rates of a continuous-time chain."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_chain
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MATRIX
from xlmarkov.core.arrays import first
from xlmarkov.core.chains import generators, round_trip
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.what_a_chain_does.powers import Tolerance, checked


@formula(chart=MATRIX, matrix=samples.HEALTH)
def mc_generator(
    matrix: Matrix,
    method: Annotated[
        generators.Method | None,
        'Repairs negative rates over each row ("weighted") or on the "diagonal", or seeks the '
        '"nearest" valid rates. Default: weighted if that is within 0.001 or 2%, else nearest.',
    ] = None,
    tolerance: Tolerance = round_trip.TOLERANCE,
) -> Table:
    """The rates of a continuous-time chain that gives this matrix in one unit of time.

    The rates are always valid, and exact if the matrix's logarithm has no negative rate. They are
    refused if the round trip, MC_FROM_GENERATOR with a time of 1, misses an entry by more than
    `tolerance` and by more than 2% of the entry.
    """
    chain = read_chain(matrix)
    limits.require_work("matrix", 20 * len(chain.states) ** 3)
    fit = generators.generator(chain.matrix, method, tolerance)
    if method in ("weighted", "diagonal"):
        return checked(chain, fit, tolerance, f'method: "{method}"', '"nearest" may do better. ')
    return checked(chain, fit, tolerance, "matrix: the nearest valid generator found")


@formula(chart=MATRIX, generator=[[-0.2, 0.2], [0.1, -0.1]], time=0.25)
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

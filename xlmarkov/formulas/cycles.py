"""Changes the length of a chain's cycle: powers, roots and continuous time."""

from decimal import ROUND_CEILING, Context
from typing import Annotated

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, read_chain
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MATRIX
from xlmarkov.core.arrays import first
from xlmarkov.core.chains import generators, roots, round_trip
from xlmarkov.core.chains.round_trip import Fit
from xlmarkov.errors import InputError
from xlmarkov.formulas import decisions, samples, structure
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula

Tolerance = Annotated[
    float,
    "By how much the round trip may miss an entry. A miss within 2% of the entry always passes.",
    Bounds(0, 1),
]


def _checked(chain: Chain, fit: Fit, tolerance: float, subject: str, remedy: str = "") -> Table:
    """The answer, unless its round trip misses by too much."""
    miss = round_trip.least_tolerance(chain.matrix, fit)
    if miss > tolerance:
        origin, end = divmod(round_trip.worst_entry(chain.matrix, fit), len(chain.states))
        # Below the default, the search depends a little on the tolerance: leave it some room.
        room = 1.01 if tolerance < round_trip.TOLERANCE else 1.0
        enough = Context(2, ROUND_CEILING).create_decimal(min(room * miss, 1.0))
        raise InputError(
            f"{subject} turns {chain.matrix[origin, end]:.4g} into {fit.back[origin, end]:.4g} "
            f"on the round trip, from {chain.states.name(origin)} to {chain.states.name(end)}. "
            f"{remedy}To accept that miss, set tolerance to {enough:f}."
        )
    return results.matrix(fit.answer, chain.states, chain.bare)


@formula(structure.CATEGORY, chart=MATRIX, matrix=samples.WEATHER, n=0.5)
def mc_power(
    matrix: Matrix,
    n: Annotated[float, "How many steps; 1/12 turns years into months.", Bounds(0, 1e18)],
    tolerance: Tolerance = round_trip.TOLERANCE,
) -> Table:
    """The transition matrix over n steps. A fraction changes the length of the cycle.

    A fractional power is exact if a valid one is found. Otherwise it is the valid matrix that
    comes nearest to the given one when raised back. It is refused if that round trip misses an
    entry by more than `tolerance` and by more than 2% of the entry.
    """
    chain = read_chain(matrix)
    limits.require_work("n", len(chain.states) ** 3 * (np.log2(n + 1) / 10 + 10 * (n % 1 > 0)))
    fit = roots.nearest_power(chain.matrix, n, tolerance)
    return _checked(chain, fit, tolerance, "matrix: the nearest valid power found")


@formula(decisions.CATEGORY, chart=MATRIX, matrix=samples.HEALTH)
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
        return _checked(chain, fit, tolerance, f'method: "{method}"', '"nearest" may do better. ')
    return _checked(chain, fit, tolerance, "matrix: the nearest valid generator found")


@formula(decisions.CATEGORY, chart=MATRIX, generator=[[-0.2, 0.2], [0.1, -0.1]], time=0.25)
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

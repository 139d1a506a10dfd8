"""Changes the length of a chain's cycle: powers and roots."""

from decimal import ROUND_CEILING, Context
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.models.kinds import read_chain
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MATRIX
from xlmarkov.core.chains import roots, round_trip
from xlmarkov.core.chains.round_trip import RoundTrip
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula

Tolerance = Annotated[
    float,
    "By how much the round trip may miss an entry. A miss within 2% of the entry always passes.",
    Bounds(0, 1),
]


def checked(
    chain: Chain, fit: RoundTrip, tolerance: float, subject: str, remedy: str = ""
) -> Table:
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


@formula(chart=MATRIX, matrix=samples.WEATHER, n=0.5)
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
    return checked(chain, fit, tolerance, "matrix: the nearest valid power found")

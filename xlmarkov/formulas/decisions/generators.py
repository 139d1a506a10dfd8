"""Between a transition matrix and the rates of a continuous-time chain."""

from typing import Annotated

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_process
from xlmarkov.cells.models.kinds.markov import MarkovChain
from xlmarkov.cells.models.kinds.rates import read_generator
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MATRIX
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
    if not isinstance(process := read_process(matrix), MarkovChain):
        raise InputError("matrix: only a first-order transition matrix has a generator. Give one.")
    chain = process.chain
    limits.require_work("matrix", 20 * len(chain.states) ** 3)
    fit = generators.generator(chain.matrix, method, tolerance)
    if method in ("weighted", "diagonal"):
        return checked(chain, fit, tolerance, f'method: "{method}"', '"nearest" may do better. ')
    return checked(chain, fit, tolerance, "matrix: the nearest valid generator found")


@formula(chart=MATRIX, generator=[[-0.2, 0.2], [0.1, -0.1]], time=0.25)
def mc_from_generator(
    generator: Annotated[
        Range, "A rates block, or rates whose rows sum to 0. The diagonal may be blank."
    ],
    time: Annotated[float, "How long.", Bounds(0, 1e15)],
) -> Table:
    """The transition matrix of a continuous-time chain over any length of time."""
    chain = read_generator(generator)
    limits.require_work("generator", 5 * len(chain.states) ** 3)
    return results.matrix(generators.after(chain.matrix, time), chain.states, chain.bare)

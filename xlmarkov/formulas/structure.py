"""The long run of a chain, and its classes."""

from typing import Annotated

import numpy as np

from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.matrices import Chain, read_chain
from xlmarkov.cells.table import Table
from xlmarkov.cells.vectors import read_law
from xlmarkov.core.arrays import Floats
from xlmarkov.core.chains import graph, linear
from xlmarkov.errors import InputError
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula

CATEGORY = "What a chain does"

Start = Annotated[
    Range, "The law at step 0: one state, or labels and values. Default: the stationary law."
]


def long_run(chain: Chain, start: Floats | None = None) -> Floats:
    classes = graph.classify(chain.matrix)
    closed = np.flatnonzero(classes.closed)
    if start is None and len(closed) > 1:
        one, other = (chain.states.name(classes.members(number)[0]) for number in closed[:2])
        raise InputError(
            f"start: the chain has {len(closed)} closed classes ({one} and {other} never meet), "
            "so the long run depends on where it starts. Give a start."
        )
    return linear.long_run(chain.matrix, classes, start)


@formula(CATEGORY, matrix=samples.WEATHER)
def mc_stationary(
    matrix: Matrix,
    start: Annotated[Range, "Where the chain starts, if it has several closed classes."] = None,
) -> Table:
    """The long-run share of time in each state.

    Periodic and reducible chains are welcome, and tiny shares keep their relative accuracy.
    """
    chain = read_chain(matrix)
    law = long_run(chain, None if start is None else read_law(start, chain.states))
    return results.vector(law, chain.states, chain.bare)


@formula(CATEGORY, matrix=samples.CUSTOMERS)
def mc_classes(matrix: Matrix) -> Table:
    """Each state's communicating class, kind, period and stationary share within its class.

    A state that can never return to itself has no period.
    """
    chain = read_chain(matrix)
    classes = graph.classify(chain.matrix)
    members = [classes.members(number) for number in range(len(classes.closed))]
    periods = [graph.period(chain.matrix, states) or np.nan for states in members]
    kinds = [
        "transient" if not closed else "absorbing" if len(states) == 1 else "recurrent"
        for closed, states in zip(classes.closed, members)
    ]
    return results.listing(
        ("state", chain.states.labels),
        ("class", classes.of_state + 1),
        kind=[kinds[number] for number in classes.of_state],
        period=[periods[number] for number in classes.of_state],
        stationary=linear.class_laws(chain.matrix, classes),
    )

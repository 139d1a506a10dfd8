"""The long run of a chain, and its classes."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.hidden import observed_semi_markov
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, chain_of, first_order, read_chain
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.charts.declared import SHARES, Chart
from xlmarkov.core.arrays import Floats
from xlmarkov.core.chains import evolution, graph, hitting, linear
from xlmarkov.core.inference import loglik_of
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula

Start = Annotated[
    Range, "The law at step 0: one state, or labels and values. Default: the stationary law."
]


def long_run(chain: Chain, start: Floats | None = None, name: str = "matrix") -> Floats:
    classes = graph.classify(chain.matrix)
    closed = np.flatnonzero(classes.closed)
    if start is None and len(closed) > 1:
        one, other = (chain.states.name(classes.members(number)[0]) for number in closed[:2])
        raise InputError(
            f"{name}: the chain has {len(closed)} closed classes ({one} and {other} never meet), "
            "so the long run depends on where it starts. Give a `start`. "
            "MC_CLASSES shows the classes."
        )
    return linear.long_run(chain.matrix, classes, start)


def start_law(chain: Chain, start: Range) -> Floats:
    return long_run(chain) if start is None else read_law(start, chain.states)


@formula(chart=SHARES, matrix=samples.WEATHER)
def mc_stationary(
    matrix: Matrix,
    start: Annotated[Range, "Where the chain starts, if it has several closed classes."] = None,
) -> Table:
    """The long-run share of time in each state.

    Periodic and reducible chains are welcome, and tiny shares keep their relative accuracy.
    In a semi-Markov model, each state is weighted by its mean stay.
    """
    chain = chain_of(read_sheet(matrix))
    if chain.order != 1:  # An MTD model passes: its long run is that of its matrix.
        first_order(chain)
    first_law = None if start is None else read_law(start, chain.states)
    law = long_run(chain, first_law)
    if timed := observed_semi_markov(chain):
        law = timed.time_shares(first_law)
    return results.vector(law, chain.states, chain.bare)


@formula(
    chart=Chart("bars", "long-run share of its class", "state", "stationary"),
    matrix=samples.CUSTOMERS,
)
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


@formula(matrix=samples.WEATHER)
def mc_summary(matrix: Matrix) -> Table:
    """The chain's structure, and how fast it forgets its start.

    The second eigenvalue is the second largest modulus. The mixing time is the fewest steps after
    which every start is within 1/4 of the stationary law, in total variation. The Kemeny constant
    is the mean time to reach a state drawn from that law, and entropy is in nats a step. What
    needs a single closed class is undefined without one.
    """
    chain = read_chain(matrix)
    moves, classes = chain.matrix, graph.classify(chain.matrix)
    limits.require_work("matrix", 20 * len(moves) ** 3)
    closed, irreducible = np.flatnonzero(classes.closed), len(classes.closed) == 1
    law = linear.class_laws(moves, classes)
    flows = law[:, None] * moves
    period = mixing = entropy = kemeny = np.nan
    if len(closed) == 1:
        period = graph.period(moves, classes.members(int(closed[0])))
        mixing = evolution.mixing_time(moves, law) if period == 1 else np.inf
        entropy = 0.0 - loglik_of(flows, moves)
    if irreducible:
        kemeny = hitting.passage_times(moves)[0] @ law
    moduli = np.sort(abs(np.linalg.eigvals(moves)))
    rows = {
        "irreducible": irreducible,
        "period": period,
        "reversible": classes.recurrent.all() and np.allclose(flows, flows.T, 1e-9, 0),
        "second eigenvalue": min(moduli[-2], 1.0) if len(moduli) > 1 else np.nan,
        "mixing time": mixing,
        "Kemeny constant": kemeny,
        "entropy rate": entropy,
        "largest row repair": chain.repair,
    }
    return results.report(**rows)

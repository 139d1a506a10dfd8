"""The long run of a chain, and its classes."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_chain, read_process
from xlmarkov.cells.results.result import Table
from xlmarkov.charts.declared import SHARES, Chart
from xlmarkov.core.chains import evolution, graph, hitting, linear
from xlmarkov.core.inference import loglik_of
from xlmarkov.formulas.arguments import Matrix
from xlmarkov.formulas.catalogue import formula


@formula(chart=SHARES, matrix=samples.WEATHER)
def mc_stationary(
    matrix: Matrix,
    start: Annotated[Range, "Where the chain starts, if it has several closed classes."] = None,
) -> Table:
    """The long-run share of time in each state.

    Periodic and reducible chains are welcome, and tiny shares keep their relative accuracy.
    In a semi-Markov model, each state is weighted by its mean stay.
    """
    process = read_process(matrix)
    return results.vector(process.long_run(start), process.states, process.chain.bare)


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
    which every start is within 1/4 of the stationary distribution, in total variation. The Kemeny
    constant is the mean time to reach a state drawn from that distribution, and entropy is in nats
    a step. What needs a single closed class is undefined without one.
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

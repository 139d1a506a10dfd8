"""Absorption, hitting and first passage."""

from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_process
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.tables.vectors import read_vector
from xlmarkov.cells.values.cell import Label, spelled
from xlmarkov.cells.values.labels import States, read_state_set
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.arrays import first
from xlmarkov.core.chains import graph, linear
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Matrix, Targets
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("bars", "probability", "state", "probability"),
    matrix=samples.CUSTOMERS,
    targets="loyal",
)
def mc_hit(
    matrix: Matrix,
    targets: Targets,
    avoid: Annotated[Range, "States that end the walk without a hit."] = None,
) -> Table:
    """From each state, the chance of ever reaching a target and the mean steps that it takes.

    `mean_steps` is infinite unless a hit is certain; `mean_steps_given_hit` counts only the
    walks that hit. A target takes 0 steps. For rates, steps are units of time.
    """
    process = read_process(matrix)
    mean = process.mean_chain()
    goal, barred = (read_state_set(source, process.states) for source in (targets, avoid))
    if (goal & barred).any():
        raise InputError(
            f"avoid: {process.states.name(first(goal & barred))} is a target too. Choose one."
        )
    found = process.hit(mean, goal, barred)
    return results.listing(
        state=mean.chain.states.labels,
        probability=found.chance,
        mean_steps=found.mean_steps,
        mean_steps_given_hit=found.mean_steps_given_hit,
    )


def transient_states(chain: Chain, name: str = "matrix") -> tuple[graph.Classes, list[Label]]:
    classes = graph.classify(chain.matrix)
    if classes.recurrent.all():
        raise InputError(
            f"{name}: it has no transient states: nothing leads into an absorbing one. Check that "
            "there is such a state and such a transition, or use MC_HIT or MC_PASSAGE."
        )
    return classes, [
        label for label, stays in zip(chain.states.labels, classes.recurrent) if not stays
    ]


def closed_classes(chain: Chain, classes: graph.Classes) -> States:
    names = []
    for number in np.flatnonzero(classes.closed):
        labels = [chain.states.labels[code] for code in classes.members(int(number))]
        names.append(labels[0] if len(labels) == 1 else " + ".join(map(spelled, labels))[:255])
    return States(names)


@formula(chart=MATRIX, matrix=samples.CUSTOMERS)
def mc_absorb(matrix: Matrix) -> Table:
    """The chance that each transient state (rows) ends in each absorbing state (columns).

    A closed class of several states is one column, headed by its states: `odd + even`.
    """
    chain = read_process(matrix).mean_chain().chain
    classes, rows = transient_states(chain)
    chances = linear.class_chances(chain.matrix, classes)[~classes.recurrent]
    return results.matrix(chances, closed_classes(chain, classes), chain.bare, rows)


@formula(chart=MATRIX, matrix=samples.CUSTOMERS)
def mc_fundamental(matrix: Matrix) -> Table:
    """The expected visits to each transient state before absorption, the start included."""
    chain = (process := read_process(matrix)).mean_chain().chain
    classes, rows = transient_states(chain)
    return results.matrix(
        process.fundamental_matrix(chain, classes.recurrent), States(rows), chain.bare
    )


@formula(chart=MATRIX, matrix=samples.WEATHER)
def mc_passage(matrix: Matrix) -> Table:
    """The mean steps to first reach each state (columns) from each state (rows).

    The diagonal is 0, and a time is infinite unless arrival is certain. The mean time to return
    to a state is 1 divided by its stationary share.
    """
    chain = (process := read_process(matrix)).mean_chain().chain
    return results.matrix(process.passage_times(chain), chain.states, chain.bare)


@formula(
    chart=Chart("bars", "value", x_title="state"),
    matrix=samples.CUSTOMERS,
    boundary=[["loyal", 500], ["lost", -20]],
)
def mc_harmonic(
    matrix: Matrix, boundary: Annotated[Range, "The boundary states, each with its value."]
) -> Table:
    """The expected value at the first boundary state reached: the Dirichlet problem on a chain.

    A walk that never reaches the boundary scores 0.
    """
    process = read_process(matrix)
    chain, shows, _ = process.mean_chain()
    values = read_vector(boundary, process.states, absent=np.nan)[shows]
    if np.isnan(values).all():
        raise InputError("boundary: it has no values. Give at least one state a number.")
    solution = linear.harmonic(chain.matrix, ~np.isnan(values), values[:, None])
    return results.vector(solution[:, 0], chain.states, chain.bare)

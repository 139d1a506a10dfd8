"""Where a chain goes, step by step."""

from functools import partial
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.decisions.model import head_counts
from xlmarkov.cells.decisions.transitions import read_transitions
from xlmarkov.cells.models.kinds import read_varying
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.vectors import read_amounts, read_law
from xlmarkov.cells.values.labels import read_state_set
from xlmarkov.charts.declared import Chart
from xlmarkov.core.streams import stream
from xlmarkov.formulas.arguments import (
    COUNT,
    Paths,
    Seed,
    Start,
    Steps,
    Targets,
    Transitions,
    Varying,
)
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("line", "share or head count", "step"),
    matrix=samples.CUSTOMERS,
    start=[["trial", 1000]],
    steps=4,
)
def mc_forecast(
    matrix: Transitions,
    start: Annotated[Range, "Step 0: one state, or labels with shares or head counts."],
    steps: Steps,
) -> Table:
    """The expected share, or head count, in each state at each step.

    In a semi-Markov model, a stay starts afresh at step 0. Above order 1, `start` names
    histories, such as `dry > wet`.
    """
    given = read_transitions(matrix)
    amounts = head_counts(given, read_amounts(start, given.origins), steps)
    return results.listing(("step", np.arange(steps + 1)), *results.by_state(amounts, given.states))


@formula(
    chart=Chart("line", "probability", "step", styles={"probability": "bars"}),
    matrix=samples.CUSTOMERS,
    start="trial",
    targets="lost",
    steps=4,
)
def mc_hit_times(
    matrix: Varying,
    start: Annotated[Range, "The distribution at step 0: one state, or labels and values."],
    targets: Targets,
    steps: Steps,
) -> Table:
    """The chance of first reaching a target at each step, and by each step."""
    process = read_varying(matrix)
    goal = read_state_set(targets, process.states)
    arrivals = process.arrivals(read_law(start, process.origins), goal, steps)
    cumulative = np.minimum(np.cumsum(arrivals), 1.0)
    return results.listing(step=np.arange(steps + 1), probability=arrivals, cumulative=cumulative)


@formula(
    chart=Chart("steps", "state", x_title="step", first_row=0, labels=True),
    matrix=samples.WEATHER,
    n=5,
    start="dry",
    paths=3,
)
def mc_simulate(
    matrix: Annotated[Range, "A chain of any order, stacked matrices, or a model block."],
    n: Annotated[int, "How many rows.", COUNT],
    start: Start = None,
    paths: Paths = 1,
    seed: Seed = 0,
) -> Table:
    """Random paths of the chain. The first row is step 0.

    Above order 1, `start` is a history such as `dry > wet`, and its last state is step 0.
    """
    limits.require_cells("n", n * paths)
    process = read_varying(matrix)
    codes = process.simulate(start, n, paths, partial(stream, seed, process.states.labels))
    return Table(process.states.take(codes[:, 0] if paths == 1 else codes, in_place=True))

"""Where a chain goes, step by step."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.models.hidden import observed_semi_markov
from xlmarkov.cells.models.processes import laws_after, process_of
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.matrices import (
    Chain,
    first_order,
    read_chains,
    read_stack,
    stack_of,
)
from xlmarkov.cells.tables.vectors import read_amounts, read_law
from xlmarkov.cells.values.labels import States, read_state_set, split_path
from xlmarkov.cells.values.scalars import is_single
from xlmarkov.charts.declared import Chart
from xlmarkov.core.arrays import Floats, Ints, ints, normalized
from xlmarkov.core.chains import evolution, simulation
from xlmarkov.core.chains.memory import HigherOrder, Mixture
from xlmarkov.core.hidden import passes
from xlmarkov.core.sampling import draws
from xlmarkov.core.streams import steadied, stream
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, Paths, Seed, Steps, Targets, Varying
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.what_a_chain_does.structure import Start, start_law

_Randomness = Callable[..., np.random.Generator]  # The model's stream, given its start.
_BURN_IN = 200  # Steps for each lag, to bring an MTD model's history to its stationary law.


def forecast(stack: Floats, start: Floats, steps: int, inflow: Floats | None = None) -> Floats:
    limits.require_cells("steps", steps * len(start))
    limits.require_work("steps", steps * len(start) ** 2)
    return evolution.forecast(stack, start, steps, inflow)


@formula(
    chart=Chart("line", "share or head count", "step"),
    matrix=samples.CUSTOMERS,
    start=[["trial", 1000]],
    steps=4,
)
def mc_forecast(
    matrix: Varying,
    start: Annotated[Range, "Step 0: one state, or labels with shares or head counts."],
    steps: Steps,
) -> Table:
    """The expected share, or head count, in each state at each step.

    In a semi-Markov model, a stay starts afresh at step 0.
    """
    chains = read_chains(matrix)
    states, present = chains[0].states, read_amounts(start, chains[0].states)
    if timed := observed_semi_markov(chains[0]):
        amounts = present.sum() * passes.unobserved(
            replace(timed, initial=normalized(present)), steps + 1
        )
    else:
        amounts = forecast(stack_of(list(map(first_order, chains))), present, steps)
    return results.listing(("step", np.arange(steps + 1)), *results.by_state(amounts, states))


@formula(
    chart=Chart("line", "probability", "step", styles={"probability": "bars"}),
    matrix=samples.CUSTOMERS,
    start="trial",
    targets="lost",
    steps=4,
)
def mc_hit_times(
    matrix: Varying,
    start: Annotated[Range, "The law at step 0: one state, or labels and values."],
    targets: Targets,
    steps: Steps,
) -> Table:
    """The chance of first reaching a target at each step, and by each step."""
    states, stack = read_stack(matrix)
    goal = read_state_set(targets, states)
    arrivals = forecast(stack * ~goal[:, None], read_law(start, states), steps) @ goal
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
    chains = read_chains(matrix)
    chain, process = chains[0], process_of(chains[0])
    randomness = partial(
        stream, seed, chain.states.labels, process, *(c.matrix for c in chains[1:])
    )
    if timed := observed_semi_markov(chain):
        timed = timed if start is None else replace(timed, initial=read_law(start, chain.states))
        rng, timed = randomness(timed), steadied(timed)
        limits.require_work("paths", 1e5 * paths)
        codes = np.column_stack([timed.simulate_states(n, rng) for _ in range(paths)])
    elif isinstance(process, Mixture):
        codes = _mixture_paths(chain, process, n, start, paths, randomness)
    elif process.order > 1:
        codes = _history_paths(chain, process, n, start, paths, randomness)
    else:
        if process.order == 0:
            chains = [replace(chain, matrix=np.repeat(chain.matrix, len(chain.states), axis=0))]
        if start is None and len(chains) > 1:
            raise InputError("start: stacked matrices have no stationary law. Give a `start`.")
        rng = randomness(law := start_law(chains[0], start))
        starts = draws(law, paths, rng)
        codes = simulation.paths(stack_of(chains), starts, n, rng)
    return Table(chain.states.take(codes[:, 0] if paths == 1 else codes, in_place=True))


def _history_paths(
    chain: Chain, process: HigherOrder, n: int, start: Range, paths: int, randomness: _Randomness
) -> Ints:
    histories, successors = process.moves()
    laws, names = (
        laws_after(chain, histories, True, "matrix"),
        States(chain.states.paths(histories)),
    )
    if start is None:
        law = start_law(Chain(names, process.lifted()[1], histories), None)
    else:
        law = read_law(start, names)
    rng = randomness(law)
    return np.asarray(
        histories[simulation.paths(laws[None], draws(law, paths, rng), n, rng, successors), -1]
    )


def _mixture_paths(
    chain: Chain, process: Mixture, n: int, start: Range, paths: int, randomness: _Randomness
) -> Ints:
    order = process.order
    if start is None:
        burn_in, rng = _BURN_IN * order, randomness()
        limits.require_cells("paths", burn_in * paths)
        histories = draws(start_law(chain, None), paths * order, rng).reshape(paths, order)
        return simulation.mixture_paths(process, histories, burn_in + n, rng)[burn_in:]
    steps = split_path(as_block(start).values[0, 0])
    if not is_single(start) or len(steps) != order:
        raise InputError(f"start: this model needs a history of {order} states, written a > b.")
    history = ints([[chain.states.code(step, "start") for step in steps]])
    return simulation.mixture_paths(process, history.repeat(paths, axis=0), n, randomness(history))

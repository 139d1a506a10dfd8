"""How uncertain a chain's conclusions are."""

import re
from collections.abc import Callable
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.data import read_data, read_prior
from xlmarkov.cells.models.kinds.markov import by_order
from xlmarkov.cells.models.kinds.process import long_run
from xlmarkov.cells.models.matching import read_allowed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.cell import Label, quoted
from xlmarkov.cells.values.scalars import Bounds, read_number
from xlmarkov.cells.values.words import NEVER_LEFT, mentions, word
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.arrays import Floats, objects
from xlmarkov.core.chains import estimation, evolution, graph, hitting, linear, roots
from xlmarkov.core.chains.bootstrap import MOST_CELLS_TRIED, Bootstrap, Design, Members
from xlmarkov.core.chains.resampling import RowTotals, Stretches
from xlmarkov.core.streams import stream
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    Allowed,
    Data,
    DataLayout,
    Declared,
    Ids,
    Level,
    Prior,
    Seed,
    Times,
    UnvisitedRule,
    WeightKind,
    Weights,
)
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.what_a_chain_does.hitting import closed_classes, transient_states

_FEWEST_IDS = 5


@formula(chart=MATRIX, data=samples.SNOQUALMIE, seed=1)
def mc_draw(
    data: Data,
    seed: Seed,
    ids: Ids = None,
    times: Times = None,
    unvisited: UnvisitedRule = None,
    prior: Prior = None,
    states: Declared = None,
    layout: DataLayout = None,
    weights: Weights = None,
    weighting: WeightKind = None,
) -> Table:
    """One plausible transition matrix: a draw from each row's Dirichlet posterior.

    Vary `seed` in a data table for a probabilistic sensitivity analysis. Different data draw
    independently, even with one seed. Without a `prior`, a move never seen stays impossible.
    """
    given = read_data(Source(data, ids, times, states, layout, {"weights": weights}, weighting))
    counts = given.evidence(whole=False)
    counts = estimation.with_prior(counts, read_prior(prior, counts, given.states))
    rng = stream(seed, counts, given.states.labels)
    matrix = estimation.estimate(estimation.posterior_draw(counts, rng), unvisited)
    return results.matrix(
        matrix, given.states, given.bare, given.states.paths(counts.histories), given.note
    )


def _quantity(
    text: str, chain: Chain
) -> tuple[Callable[[Floats], Floats], list[Label], list[Label]]:
    """The quantity as a function of a matrix, and the labels of its rows and columns."""
    name, labels = word(text), chain.states.labels
    if name == "stationary":
        law = long_run(chain, name="data")
        return (
            lambda matrix: linear.long_run(matrix, graph.classify(matrix), law)[None],
            [""],
            labels,
        )
    if name == "passage":
        return hitting.passage_times, labels, labels
    if name == "absorb":
        # A resample may lose a rare exit, but its columns must stay those of the estimate.
        classes, rows = transient_states(chain, "data")
        ends = closed_classes(chain, classes).labels
        return lambda matrix: linear.class_chances(matrix, classes)[~classes.recurrent], rows, ends
    if power := re.fullmatch(r"power ?\((.*)\)", name):
        n = read_number(power[1], "quantity", Bounds(0, 1e18))
        fitted = evolution.power(chain.matrix, n)
        # A resample needs no search for its root, and must not be refused for lack of one.
        return (
            lambda matrix: fitted if matrix is chain.matrix else roots.repaired_power(matrix, n),
            labels,
            labels,
        )
    raise InputError(
        f"quantity: {quoted(text)} is not a choice. Use stationary, absorb, passage or power(n)."
    )


@formula(
    chart=Chart("dots", "estimate", ("from", "to"), "estimate", band=True),
    data=samples.SNOQUALMIE,
    quantity="stationary",
)
def mc_bootstrap(
    data: Data,
    quantity: Annotated[str, '"stationary", "absorb", "passage" or "power(n)".'],
    ids: Ids = None,
    times: Times = None,
    unvisited: UnvisitedRule = None,
    replicates: Annotated[int, "How many resamples.", Bounds(19, 1_000_000)] = 999,
    level: Level = 0.95,
    seed: Seed = 0,
    states: Declared = None,
    layout: DataLayout = None,
    weights: Weights = None,
    weighting: WeightKind = None,
    allowed: Allowed = None,
) -> Table:
    """Bootstrap intervals for what a fitted chain implies.

    With five ids or more, whole ids are resampled, which allows for members that differ.
    Otherwise the data are drawn again from the fitted chain. The limits allow for moves that are
    possible but were not seen. By default all are, except out of a state that was never left and
    has a name such as dead, default or churned. `allowed` says otherwise.
    """
    given = read_data(Source(data, ids, times, states, layout, {"weights": weights}, weighting))
    counts, observed = given.evidence(1), given.observed
    chain = Chain(given.states, estimation.estimate(counts, unvisited), counts.histories)
    by_order(chain, "data").laws_after(counts.histories, True)
    size = counts.size
    extra_moves = min(size**2, MOST_CELLS_TRIED + size)
    limits.require_work("replicates", (replicates + extra_moves) * (size**3 + 3e5))
    function, rows, columns = _quantity(quantity, chain)
    limits.require_cells("replicates", replicates * len(rows) * len(columns))
    design: Design = RowTotals(counts)
    tail = (1 - level) / 2
    # A row with a frequency stands for many members, and a pair for no member at all.
    plain = observed and observed.layout != "pairs" and (weights is None or given.weighted)
    if observed and plain and len(observed.sequences.bounds) > _FEWEST_IDS:
        design = Members.of(observed.sequences, observed.weights())
        tail = design.tail(level)
    elif observed and weights is None:
        design = Stretches.of(observed.sequences, 1, counts.histories)
    limits.require_work("replicates", replicates * 20 * design.work)
    possible = (read_allowed(allowed, given) > 0) & counts.table.any(axis=1, keepdims=True)
    if allowed is None:
        never_left = ~(counts.table * ~estimation.staying(counts)).any(axis=1)
        final = np.array([mentions(label, NEVER_LEFT) for label in given.states.labels])
        possible[never_left & final] = False
    timed = word(quantity) == "passage"
    bootstrap = Bootstrap(function, timed, chain.matrix, counts.table, possible)
    errors, lower, upper = bootstrap.intervals(design, replicates, tail, seed)
    return results.listing(
        ("from", np.repeat(objects(rows), len(columns))),
        to=np.tile(objects(columns), len(rows)),
        estimate=function(chain.matrix).ravel(),
        se=errors,
        lower=lower,
        upper=upper,
    )

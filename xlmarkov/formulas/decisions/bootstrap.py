"""How uncertain a chain's conclusions are."""

import re
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.data import ChainData, read_data, read_prior
from xlmarkov.cells.models.kinds.markov import by_order
from xlmarkov.cells.models.kinds.process import long_run
from xlmarkov.cells.possible_moves import read_possible_moves
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.cell import Label, quoted
from xlmarkov.cells.values.scalars import Bounds, read_number
from xlmarkov.cells.values.words import word
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.arrays import objects
from xlmarkov.core.chains import bootstrap, estimation
from xlmarkov.core.chains.counting import Counts
from xlmarkov.core.chains.resampling import (
    ClusterBootstrap,
    Design,
    ParametricBootstrap,
    ProductMultinomial,
)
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
    independently, even with one seed. Without a `prior`, a transition never seen stays impossible.
    """
    given = read_data(Source(data, ids, times, states, layout, {"weights": weights}, weighting))
    counts = given.evidence(whole=False)
    counts = estimation.with_prior(counts, read_prior(prior, counts, given.states))
    rng = stream(seed, counts, given.states.labels)
    matrix = estimation.estimate(estimation.posterior_draw(counts, rng), unvisited)
    return results.matrix(
        matrix, given.states, given.bare, given.states.paths(counts.histories), given.note
    )


def _quantity(text: str, chain: Chain) -> tuple[bootstrap.Quantity, list[Label], list[Label]]:
    """The quantity, and the labels of its rows and columns."""
    name, labels = word(text), chain.states.labels
    if name == "stationary":
        return bootstrap.stationary_law(long_run(chain, name="data")), [""], labels
    if name == "passage":
        return bootstrap.PASSAGE_TIMES, labels, labels
    if name == "absorb":
        classes, rows = transient_states(chain, "data")
        return bootstrap.absorption_chances(classes), rows, closed_classes(chain, classes).labels
    if power := re.fullmatch(r"power ?\((.*)\)", name):
        n = read_number(power[1], "quantity", Bounds(0, 1e18))
        return bootstrap.matrix_power(chain.matrix, n), labels, labels
    raise InputError(
        f"quantity: {quoted(text)} is not a choice. Use stationary, absorb, passage or power(n)."
    )


def _design(given: ChainData, counts: Counts, has_weights: bool) -> Design:
    observed = given.observed
    # A row with a frequency stands for many members, and a pair for no member at all.
    plain = observed and observed.layout != "pairs" and (not has_weights or given.weighted)
    if observed and plain and len(observed.sequences.bounds) > _FEWEST_IDS:
        return ClusterBootstrap.of(observed.sequences, observed.weights())
    if observed and not has_weights:
        return ParametricBootstrap.of(observed.sequences, 1, counts.histories)
    return ProductMultinomial(counts)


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

    With five ids or more, whole ids are resampled, which allows for members that differ. Otherwise
    the data are drawn again from the fitted chain. The limits allow for transitions that are
    possible but were not seen. By default all are, except out of a state that was never left and
    has a name such as dead, default or churned. `allowed` says otherwise.
    """
    given = read_data(Source(data, ids, times, states, layout, {"weights": weights}, weighting))
    counts = given.evidence(1)
    chain = Chain(given.states, estimation.estimate(counts, unvisited), counts.histories)
    by_order(chain, "data").laws_after(counts.histories, True)
    bootstrap.require_affordable(counts.size, replicates)
    wanted, rows, columns = _quantity(quantity, chain)
    limits.require_cells("replicates", replicates * len(rows) * len(columns))
    possible = read_possible_moves(allowed, given, counts)
    resampler = bootstrap.PercentileBootstrap(wanted, chain.matrix, counts.table, possible)
    design = _design(given, counts, has_weights=weights is not None)
    errors, lower, upper = resampler.intervals(design, replicates, level, seed)
    return results.listing(
        ("from", np.repeat(objects(rows), len(columns))),
        to=np.tile(objects(columns), len(rows)),
        estimate=wanted.of(chain.matrix).ravel(),
        se=errors,
        lower=lower,
        upper=upper,
    )

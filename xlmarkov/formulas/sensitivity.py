"""How uncertain a chain's conclusions are."""

import re
from collections.abc import Callable
from typing import Annotated

import numpy as np
import scipy

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import objects
from xlmarkov.cells.data import read_data, read_prior
from xlmarkov.cells.models.processes import laws_after
from xlmarkov.cells.source import Source
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.cell import Label, quoted
from xlmarkov.cells.values.scalars import Bounds, read_number
from xlmarkov.cells.values.words import word
from xlmarkov.core import progress
from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.chains import estimation, evolution, graph, hitting, linear
from xlmarkov.core.chains.resampling import Members, RowTotals, Stretches
from xlmarkov.core.parallel import shares, spread
from xlmarkov.errors import InputError
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import (
    Data,
    DataLayout,
    Declared,
    Ids,
    Level,
    Prior,
    Seed,
    Times,
    UnvisitedRule,
)
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.decisions import CATEGORY
from xlmarkov.formulas.hitting import closed_classes, transient_states
from xlmarkov.formulas.structure import long_run

_FEWEST_IDS = 5


@formula(CATEGORY, data=samples.SNOQUALMIE, seed=1)
def mc_draw(
    data: Data,
    seed: Seed,
    ids: Ids = None,
    times: Times = None,
    unvisited: UnvisitedRule = None,
    prior: Prior = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """One plausible transition matrix: a draw from each row's Dirichlet posterior.

    Vary `seed` in a data table for a probabilistic sensitivity analysis. Without a `prior`, a move
    that was never seen stays impossible.
    """
    given = read_data(Source(data, ids, times, states, layout))
    counts = given.evidence()
    counts = estimation.with_prior(counts, read_prior(prior, counts, given.states))
    matrix = estimation.estimate(
        estimation.posterior_draw(counts, np.random.default_rng(seed)), unvisited
    )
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
        classes, rows = transient_states(chain)
        ends = closed_classes(chain, classes).labels
        return lambda matrix: linear.class_chances(matrix, classes)[~classes.recurrent], rows, ends
    if power := re.fullmatch(r"power ?\((.*)\)", name):
        n = read_number(power[1], "quantity", Bounds(0, 1e18))
        return lambda matrix: evolution.power(matrix, n), labels, labels
    raise InputError(
        f"quantity: {quoted(text)} is not a choice. Use stationary, absorb, passage or power(n)."
    )


@formula(CATEGORY, data=samples.SNOQUALMIE, quantity="stationary")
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
) -> Table:
    """Percentile intervals for what a fitted chain implies.

    With five ids or more, whole ids are resampled, which allows for members that differ.
    Otherwise the data are drawn again from the fitted chain, as in the tests.
    """
    given = read_data(Source(data, ids, times, states, layout))
    counts, observed = given.evidence(1), given.observed
    chain = Chain(given.states, estimation.estimate(counts, unvisited), counts.histories)
    laws_after(chain, counts.histories, True, "data")
    function, rows, columns = _quantity(quantity, chain)
    members = len(observed.sequences.bounds) - 1 if observed else 0
    design: Members | RowTotals | Stretches = RowTotals(counts)
    tail = (1 - level) / 2
    if observed and members >= _FEWEST_IDS:
        design = Members(observed.sequences)
        # Percentiles of few members are too narrow: widen them as a t interval is.
        tail = scipy.special.ndtr(
            scipy.special.stdtrit(members - 1, tail) * (members / (members - 1)) ** 0.5
        )
    elif observed:
        design = Stretches.of(observed.sequences, 1, counts.histories)
    limits.require_work("replicates", replicates * (20 * design.work + counts.size**3 + 3e5))
    limits.require_cells("replicates", replicates * len(rows) * len(columns))

    def resampled(lot: tuple[int, np.random.Generator]) -> Floats:
        drawn: list[Floats] = []
        for batch in design.tables(normalized(counts.table), *lot):
            for table in batch.table:
                progress.report(len(drawn) / lot[0])
                matrix, seen = chain.matrix.copy(), table.sum(axis=1) > 0
                matrix[batch.histories[seen, 0]] = normalized(table[seen])
                drawn.append(function(matrix).ravel())
        return floats(drawn)

    estimate = function(chain.matrix).ravel()
    values = np.vstack(spread(resampled, shares(replicates, seed)))
    outside = max(int(tail * (replicates + 1) + 1e-9) - 1, 0)
    values.sort(axis=0)
    return results.listing(
        ("from", np.repeat(objects(rows), len(columns))),
        to=np.tile(objects(columns), len(rows)),
        estimate=estimate,
        se=values.std(axis=0, ddof=1),
        lower=values[outside],
        upper=values[-1 - outside],
    )

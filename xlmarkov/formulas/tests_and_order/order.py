"""Chains with a longer memory, and the choice among them."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.data import ChainData, read_data
from xlmarkov.cells.models.kinds import read_process
from xlmarkov.cells.models.kinds.markov import HistoryChain
from xlmarkov.cells.models.matching import read_allowed
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.scalars import Bounds, is_single
from xlmarkov.charts.declared import MATRIX, SHARES, Chart
from xlmarkov.core.arrays import ints
from xlmarkov.core.chains import estimation, memory
from xlmarkov.core.chains.counting import Counts, Sequences
from xlmarkov.core.inference import loglik_of
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    COUNT_OR_ZERO,
    Allowed,
    Data,
    DataLayout,
    Declared,
    Ids,
    Times,
)
from xlmarkov.formulas.catalogue import formula

Skip = Annotated[
    int | None,
    "How many values to pass over at each sequence's start. Default: the order.",
    COUNT_OR_ZERO,
]
Longer = Annotated[Range, "A matrix of any order, as MC_MLE gives, or an MTD model."]
_SOME_ORDER = Bounds(1, limits.ORDER)


def _common_sample(given: ChainData, order: int, skip: int | None) -> Counts:
    if skip is not None and (skip < order or (skip > order and not given.observed)):
        raise InputError(f"skip: it must be {order} or, for a sequence, more. Or leave it out.")
    return given.evidence(order, skip or order)


@formula(
    chart=Chart("line", "BIC", "order", "BIC", by="model", from_zero=False),
    data=samples.STOCKS,
    max_order=2,
)
def mc_order(
    data: Data,
    max_order: Annotated[int, "The longest memory to try.", _SOME_ORDER],
    ids: Ids = None,
    times: Times = None,
    allowed: Allowed = None,
    skip: Skip = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Compares full chains and MTD models of each order, by AIC and BIC.

    All are scored on the same outcomes. Smaller is better, and `best` marks the least BIC.
    Every possible transition counts as a parameter, even one that was never seen.
    """
    given = read_data(Source(data, ids, times, states, layout))
    longest, possible = _common_sample(given, max_order, skip), read_allowed(allowed, given)
    chains, mixtures, fitted = [], [], None
    for order in range(max_order + 1):
        counts = longest.collapsed(order)
        loglik = loglik_of(counts.table, estimation.estimate(counts))
        chains.append(("chain", order, memory.chain_parameters(possible, order), loglik))
        if order >= 1:
            fitted, loglik = memory.fit_mixture(counts, possible, fitted)
            mixtures.append(("mtd", order, chains[1][2] + order - 1, loglik))
    models, orders, parameters, logliks = zip(*chains, *mixtures[1:])
    scores = results.scores(parameters, logliks, longest.table.sum())
    return results.listing(model=models, order=orders, **scores)


@formula(
    chart=Chart("bars", "weight", y="lag:*", x_title="lag", across=True),
    data=samples.STOCKS,
    order=2,
)
def mtd_fit(
    data: Data,
    order: Annotated[int, "How many lags.", _SOME_ORDER],
    ids: Ids = None,
    times: Times = None,
    allowed: Allowed = None,
    skip: Skip = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Fits a mixture transition distribution model: one matrix, and a weight for each lag.

    The weights are 0 or more. The fit is the best of several EM runs, and is the same each time.
    """
    given = read_data(Source(data, ids, times, states, layout))
    counts, possible = _common_sample(given, order, skip), read_allowed(allowed, given)
    shorter = memory.fit_mixture(counts.collapsed(1), possible)[0]
    model = memory.fit_mixture(counts, possible, shorter)[0]
    weights = {f"lag:{lag}": [weight] for lag, weight in enumerate(model.weights, 1)}
    return results.model_block(
        results.noted("mtd", given.note), given.states, model.matrix, weights
    )


@formula(chart=MATRIX, model=samples.MTD)
def mc_lift(model: Longer) -> Table:
    """Rewrites a higher-order or MTD model as a first-order chain whose states are histories.

    A semi-Markov model gets a state for each step of a stay, as tunnel states do.
    """
    process = read_process(model, undefined_rows=True)
    chain = (
        process.lifted_with_gaps() if isinstance(process, HistoryChain) else process.lifted().chain
    )
    return results.matrix(chain.matrix, chain.states, chain.bare)


@formula(chart=SHARES, model=samples.MTD, history="dry > wet")
def mc_predict(
    model: Longer,
    history: Annotated[Range, "The latest states, oldest first: a column, or text like a > b."],
) -> Table:
    """The distribution of the next state, given the latest ones.

    For a semi-Markov model, give all of the present stay.
    """
    process = read_process(model, undefined_rows=True)
    states, order = process.states, process.order
    if is_single(history):
        steps = states.steps(as_block(history).values[0, 0])
        codes = ints([states.code(step, "history") for step in steps])
    else:
        codes = read_observed(Source(history), states).sequences.codes
    if len(codes) < order or (codes[len(codes) - order :] < 0).any():
        raise InputError(f"history: the model needs the last {order} states, with none missing.")
    last = np.arange(len(codes)) == len(codes) - 1
    laws, which = process.next_laws(Sequences(codes, ints([0, len(codes)]), len(states)), last)
    if which[-1] < 0:
        raise InputError("history: the present stay follows a gap. Give it from its first step.")
    return results.vector(laws[which[-1]], states, process.chain.bare)

"""Visits, sums and spells along a chain."""

from dataclasses import asdict, replace
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.blocks import HIDDEN_KINDS
from xlmarkov.cells.models.hidden import observed_semi_markov, read_hidden_model
from xlmarkov.cells.models.processes import laws_after, process_of, read_data_for
from xlmarkov.cells.records.sequences import Observed, read_observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, chain_of, read_chain
from xlmarkov.cells.tables.vectors import read_move_values
from xlmarkov.cells.values.labels import read_state_set
from xlmarkov.cells.values.scalars import read_cell, read_number
from xlmarkov.charts.declared import Chart
from xlmarkov.core import inference
from xlmarkov.core.arrays import Floats, floats
from xlmarkov.core.chains import graph, linear, spells, sums
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    COUNT,
    DataLayout,
    Declared,
    Ids,
    Level,
    Matrix,
    Sequence,
    Targets,
    Times,
)
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.what_a_chain_does.structure import Start, long_run, start_law

Window = Annotated[int, "The length of the window, which is steps 1 to n.", COUNT]
_PER_MOVE = "a table by move, or labels and values by the state entered."


def _visit_law(matrix: Range, targets: Range, n: int, start: Range) -> Floats:
    chain = read_chain(matrix)
    size = len(chain.states)
    limits.require_work("n", n**2 * size * (size / 10 + 10))
    return sums.visit_law(
        chain.matrix, read_state_set(targets, chain.states), n, start_law(chain, start)
    )


@formula(
    chart=Chart("line", "probability", "visits"),
    matrix=samples.WEATHER,
    targets="wet",
    n=7,
)
def mc_visits(matrix: Matrix, targets: Targets, n: Window, start: Start = None) -> Table:
    """The law of the number of steps spent in the targets: wet days in a week, for example."""
    law = _visit_law(matrix, targets, n, start)
    return results.listing(visits=np.arange(n + 1), probability=law)


@formula(chart=Chart("bars", "windows", "visits"), data=samples.DAYS, targets="wet", n=4)
def mc_windows(
    data: Sequence,
    targets: Targets,
    n: Window,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
    shares: Annotated[bool, "Gives shares of the windows, to set beside MC_VISITS."] = False,
) -> Table:
    """How many windows of n steps hold 0, 1, ..., n visits to the targets.

    Windows do not overlap. They start afresh with each id and after each gap, and an incomplete
    one is left out.
    """
    observed = read_observed(Source(data, ids, times, states, layout))
    codes, ends = observed.sequences.codes, observed.sequences.window_ends(n)
    running = np.append(0, np.cumsum(read_state_set(targets, observed.states)[codes]))
    frequency = np.bincount(running[ends + 1] - running[ends + 1 - n], minlength=n + 1)
    if shares:
        return results.listing(visits=np.arange(n + 1), share=frequency / len(ends))
    return results.listing(visits=np.arange(n + 1), frequency=frequency)


@formula(matrix=samples.WEATHER, means=[["dry", 0], ["wet", 1]], n=7)
def mc_sum_moments(
    matrix: Matrix,
    means: Annotated[Range, f"Each step's mean score: {_PER_MOVE}"],
    variances: Annotated[Range, "The scores' variances, given in the same way. Default: 0."] = None,
    n: Window = 1,
) -> Table:
    """The mean and variance of a score at one step, and of its total, on a stationary chain.

    `asymptotic_variance` is the variance of a long total, divided by its length.
    """
    chain = read_chain(matrix)
    centres, spreads = (
        np.zeros(chain.matrix.shape)
        if each is None
        else read_move_values(each, chain.states, chain.bare, 0.0)
        for each in (means, variances)
    )
    if (spreads < 0).any():
        raise InputError("variances: one is negative. Mend it.")
    limits.require_work("matrix", len(centres) ** 3 * np.log2(n) / 10)
    return results.report(
        **asdict(sums.moments(chain.matrix, long_run(chain), centres, spreads, n))
    )


@formula(matrix=samples.WEATHER, factors=[["dry", 1], ["wet", 0]], n=7)
def mc_sum_transform(
    matrix: Matrix,
    factors: Annotated[Range, f"Each step's factor: {_PER_MOVE} A state left out has factor 1."],
    n: Window,
    start: Start = None,
) -> float:
    """The expected product of a factor for each move.

    With factors E[exp(-tZ)], it is the Laplace transform of a total. With Pr(Z <= x), it is the
    law of a maximum.
    """
    chain = read_chain(matrix)
    limits.require_work("matrix", len(chain.states) ** 3 * np.log2(n) / 10)
    weighted = chain.matrix * read_move_values(factors, chain.states, chain.bare, 1.0)
    return float(sums.transform(weighted, n, start_law(chain, start)))


@formula(
    chart=Chart(
        "line",
        "chance of longer",
        "length",
        ("longer_than", "model"),
        styles={"longer_than": "dots"},
        band=True,
    ),
    data=samples.DAYS,
    state="dry",
    model=samples.WEATHER,
)
def mc_spells(
    data: Sequence,
    state: Annotated[Range, "The state whose runs to measure."],
    ids: Ids = None,
    times: Times = None,
    model: Annotated[Range, "A chain, hidden or semi-Markov model to compare with."] = None,
    level: Level = 0.95,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The chance that a spell in a state is longer than 1, 2, ... steps (Kaplan-Meier).

    A run already under way when a record starts is left out, and one cut off at its end counts
    as unfinished. The limits, each for one length, are MC_CI's at Peto's effective sample size;
    `se` is Greenwood's.
    """
    chain = None if model is None else chain_of(read_sheet(model))
    if chain is None or (chain.model and chain.model.kind in HIDDEN_KINDS):
        observed: Observed = read_observed(Source(data, ids, times, states, layout))
    else:
        given, chain = read_data_for(chain, Source(data, ids, times, states, layout))
        observed = given.in_order()
    code = observed.states.code(read_cell(state, "state"), "state")
    runs = spells.Spells.of(observed.sequences)
    chosen = (runs.states == code) & ~runs.opens_sequence & ~runs.follows_gap
    at_risk, longer, error, sizes = spells.survival(
        replace(runs, states=0 * runs.states).tally(1, chosen)[:, 0]
    )
    if not len(at_risk):
        raise InputError(
            f"data: no spell of {observed.states.name(code)} is seen to begin. Give more data."
        )
    lower, upper = inference.adjusted_wilson(longer, sizes, inference.critical_z(level))
    return results.listing(
        length=np.arange(1, len(longer) + 1),
        at_risk=at_risk,
        longer_than=longer,
        lower=lower,
        upper=upper,
        **({"model": _model_curve(chain, model, state, len(longer))} if chain else {}),
        se=error,
    )


def _model_curve(chain: Chain, source: Range, state: Range, longest: int) -> Floats:
    jumps, start, timed = chain.matrix, None, observed_semi_markov(chain)
    if chain.model and chain.model.kind in HIDDEN_KINDS:
        hidden, naming = read_hidden_model(source)
        if len(naming.series) > 1 or not hidden.laws[0].discrete:
            raise InputError(
                "model: spells need a bernoulli, categorical or poisson model of one series."
            )
        if naming.symbols:
            value = np.array([float(naming.symbols[0].code(read_cell(state, "state"), "state"))])
        else:
            value = np.array([read_number(state, "state")])
        inside = np.nan_to_num(np.exp(hidden.laws[0].log_density(value)[:, 0])) * hidden.laws[
            0
        ].supports(value)
        start = hidden.initial
    else:
        newest = np.arange(len(chain.states))
        if process_of(chain).order > 1:
            histories, jumps = process_of(chain).lifted()
            laws_after(chain, histories, True, "model")
            newest = histories[:, -1]
        elif chain.order == 0:
            jumps = jumps.repeat(len(newest), axis=0)
        inside = floats(newest == chain.states.code(read_cell(state, "state"), "state"))
    tails, horizon = np.ones((len(jumps), 1)), longest + 64
    while timed and timed.stays:
        tables = timed.stays.tables(horizon := 2 * horizon)
        tails = np.exp(tables.at_least)
        if tables.complete or tails[:, -longest - 1].max() < 1e-16:
            break
    limits.require_work("model", 10.0 * longest * (tails.size + jumps.size))
    law = linear.long_run(jumps, graph.classify(jumps), start)
    return spells.model_survival(jumps, law, tails, inside, longest)

"""Visits, sums and spells along a chain."""

from dataclasses import asdict, replace
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import Process, read_process
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.vectors import read_move_values
from xlmarkov.cells.values.labels import read_state_set
from xlmarkov.cells.values.scalars import read_cell
from xlmarkov.charts.declared import Chart
from xlmarkov.core import inference
from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains import spells, sums
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import (
    COUNT,
    DataLayout,
    Declared,
    Ids,
    Level,
    Matrix,
    Sequence,
    Start,
    Targets,
    Times,
)
from xlmarkov.formulas.catalogue import formula

Window = Annotated[int, "The length of the window, which is steps 1 to n.", COUNT]
_PER_MOVE = "a table by transition, or labels and values by the state entered."


@formula(
    chart=Chart("line", "probability", "visits"),
    matrix=samples.WEATHER,
    targets="wet",
    n=7,
)
def mc_visits(matrix: Matrix, targets: Targets, n: Window, start: Start = None) -> Table:
    """The distribution of the number of steps spent in the targets: wet days in a week, say."""
    process = read_process(matrix)
    (chain, shows, _), first = process.lifted_start(start, n)
    limits.require_work("n", n**2 * len(shows) * (len(shows) / 10 + 10))
    law = sums.visit_law(chain.matrix, read_state_set(targets, process.states)[shows], n, first)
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


def _by_move(source: Range, process: Process, shows: Ints, absent: float) -> Floats:
    return read_move_values(source, process.states, process.chain.bare, absent)[shows][:, shows]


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
    process = read_process(matrix)
    (chain, shows, _), law = process.lifted_start(None, n)
    centres, spreads = (
        np.zeros(chain.matrix.shape) if each is None else _by_move(each, process, shows, 0.0)
        for each in (means, variances)
    )
    if (spreads < 0).any():
        raise InputError("variances: one is negative. Mend it.")
    limits.require_work("matrix", len(centres) ** 3 * np.log2(n) / 10)
    return results.report(**asdict(sums.moments(chain.matrix, law, centres, spreads, n)))


@formula(matrix=samples.WEATHER, factors=[["dry", 1], ["wet", 0]], n=7)
def mc_sum_transform(
    matrix: Matrix,
    factors: Annotated[Range, f"Each step's factor: {_PER_MOVE} A state left out has factor 1."],
    n: Window,
    start: Start = None,
) -> float:
    """The expected product of a factor for each transition.

    With factors E[exp(-tZ)], it is the Laplace transform of a total. With Pr(Z <= x), it is the
    distribution of a maximum.
    """
    process = read_process(matrix)
    (chain, shows, _), first = process.lifted_start(start, n)
    limits.require_work("matrix", len(chain.states) ** 3 * np.log2(n) / 10)
    weighted = chain.matrix * _by_move(factors, process, shows, 1.0)
    return float(sums.transform(weighted, n, first))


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
    source, process = Source(data, ids, times, states, layout), None
    if model is None:
        observed = read_observed(source)
    else:
        given, process = read_process(model).with_spell_data(source)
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
        **({"model": process.spell_survival(state, len(longer))} if process else {}),
        se=error,
    )

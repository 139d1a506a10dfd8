"""How well a given chain explains a path."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.layouts import holds_counts
from xlmarkov.cells.models.hidden import observed_semi_markov
from xlmarkov.cells.models.processes import laws_after, process_of, read_data_for
from xlmarkov.cells.records.sequences import Observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.finding import group_names, read_sheets
from xlmarkov.cells.tables.matrices import Chain, read_chains
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.declared import Chart
from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains import counting
from xlmarkov.core.chains.spells import Spells
from xlmarkov.core.inference import loglik_of
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Data, DataLayout, Declared, Ids, Matrix, Sequence, Times
from xlmarkov.formulas.catalogue import formula

Initial = Annotated[Range, "The law of the first state: one state, or labels and values."]


def _read(source: Source, matrix: Range) -> tuple[ChainData, list[Chain]]:
    chains = read_chains(matrix, undefined_rows=True, groups=holds_counts(source))
    given, chain = read_data_for(chains[0], source)
    if len(chains) > 1 and given.groups and (names := group_names(matrix, read_sheets(matrix))):
        chains = [chains[names.code(group, "data")] for group in given.groups.labels]
    return given, [replace(other, states=chain.states) for other in chains]


@formula(data=samples.DAYS, matrix=samples.WEATHER)
def mc_loglik(
    data: Data,
    matrix: Annotated[Range, "A chain of any order, stacked matrices, or a model block."],
    ids: Ids = None,
    times: Times = None,
    initial: Initial = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> float:
    """The log-likelihood of the data under a given chain.

    It is conditional on each sequence's first state, unless `initial` is given. Stacked matrices
    apply in turn from each sequence's first row, and the last repeats. An impossible move gives
    minus infinity.
    """
    given, chains = _read(Source(data, ids, times, states, layout), matrix)
    order = process_of(chains[0]).order
    if timed := observed_semi_markov(chains[0]):
        assert timed.stays is not None
        spells = Spells.of(given.in_order().sequences)
        total = loglik_of(spells.jumps(timed.size), timed.transition)
        total += timed.stays.loglik(spells.tally(timed.size, ~spells.follows_gap))
    elif given.observed and len(chains) > 1:
        total = float(np.nansum(np.log(_steps(given.observed, chains)[0])))
    else:
        if len(chains) > 1 and len(given.tables) != len(chains):
            raise InputError("data: stacked matrices need the sequence, or one count table each.")
        if given.observed:
            tables = [counting.count(given.observed.sequences, order)]
        else:
            tables = list(given.tables) if len(chains) > 1 else [given.counts(order)]
        total = sum(
            loglik_of(c.table, laws_after(chain, c.histories, c.table.sum(axis=1), "matrix"))
            for c, chain in zip(tables, chains)
        )
    if initial is None:
        return total
    histories, row = counting.histories_of(given.in_order().sequences, max(order, 1))
    firsts = counting.first_states(replace(given.in_order().sequences, codes=row))
    possible = histories if order <= 1 else process_of(chains[0]).lifted()[0]
    law = np.append(read_law(initial, States(given.states.paths(possible))), 0.0)
    return total + float(np.log(law[counting.find_rows(possible, histories[firsts])]).sum())


def _steps(observed: Observed, chains: list[Chain]) -> tuple[Floats, Floats, Ints]:
    """The chance of the move into each step (NaN if none), the laws, and each step's law."""
    sequences = observed.sequences
    histories, row = counting.histories_of(sequences, process_of(chains[0]).order)
    ages, moved = sequences.ages, sequences.arrivals(row)
    which = np.where(
        moved, np.minimum(ages - 1, len(chains) - 1) * len(histories) + np.roll(row, 1), -1
    )
    needed = np.bincount(which[moved], minlength=len(chains) * len(histories))
    laws = [
        laws_after(c, histories, n, "matrix") for c, n in zip(chains, np.split(needed, len(chains)))
    ]
    table = np.vstack([*laws, np.full(sequences.size, np.nan)])
    return table[which, sequences.codes], table, which


@formula(
    chart=Chart("line", "log density", x_title="step", from_zero=False),
    data=samples.DAYS[:6],
    matrix=samples.WEATHER,
    initial="dry",
)
def mc_density(
    data: Sequence,
    matrix: Matrix,
    initial: Initial,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The running log density of the path against independent, uniform states.

    Each step adds the log of its probability times the number of states. It starts again with
    each id. A missing value is undefined, and the step after it adds nothing.
    """
    given, chains = _read(Source(data, ids, times, states, layout), matrix)
    observed = given.in_order()
    sequences = observed.sequences
    chances = _steps(observed, chains)[0]
    firsts = counting.first_states(
        replace(sequences, codes=np.where(sequences.codes < 0, -1, np.arange(len(chances))))
    )
    chances[firsts] = read_law(initial, given.states)[sequences.codes[firsts]]
    logs = np.log(sequences.size * chances)
    start = np.arange(len(logs)) - sequences.ages
    finite, impossible = np.where(np.isfinite(logs), logs, 0.0), logs == -np.inf
    running, zeros = (np.cumsum(x) - (np.cumsum(x) - x)[start] for x in (finite, impossible))
    running = np.where(sequences.codes < 0, np.nan, np.where(zeros > 0, -np.inf, running))
    return observed.steps.series(running, ["log_density"])


@formula(
    chart=Chart("dots", "innovation", x_title="step"),
    data=samples.DAYS[:6],
    matrix=samples.WEATHER,
)
def mc_innovations(
    data: Sequence,
    matrix: Matrix,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The martingale increments: each step's outcome (0 or 1) minus its probability, by state.

    A row with no move into it is undefined.
    """
    given, chains = _read(Source(data, ids, times, states, layout), matrix)
    observed = given.in_order()
    limits.require_cells("data", len(observed.sequences.codes) * len(given.states))
    _, laws, which = _steps(observed, chains)
    increments = 0.0 - laws[which]
    increments[np.arange(len(which)), observed.sequences.codes] += 1
    return observed.steps.series(increments, given.states.labels)

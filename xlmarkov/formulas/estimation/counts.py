"""Counts and estimates of an observed chain."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import reading, results
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData, read_data, read_prior
from xlmarkov.cells.models.blocks import is_model, split_model
from xlmarkov.cells.models.effects import has_effects
from xlmarkov.cells.models.kinds import kind_of
from xlmarkov.cells.records.events import read_events
from xlmarkov.cells.records.headings import HEADING_REMEDY
from xlmarkov.cells.records.sequences import read_observed
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Layout, Source
from xlmarkov.cells.tables.finding import read_sheets
from xlmarkov.cells.tables.stacks import read_choices
from xlmarkov.cells.values.cell import Rows, as_label, quoted, spelled
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.declared import MATRIX, SHARES
from xlmarkov.core.arrays import Floats, normalized
from xlmarkov.core.chains import counting, estimation
from xlmarkov.core.chains.counting import Counts
from xlmarkov.formulas.arguments import (
    ORDERS,
    Data,
    DataLayout,
    Declared,
    Ids,
    Prior,
    Sequence,
    Times,
    UnvisitedRule,
    WeightKind,
    Weights,
)
from xlmarkov.formulas.catalogue import formula

Order = Annotated[
    int | None, "How many past states the next one depends on. Default: 1, or the table's.", ORDERS
]
Groups = Annotated[
    Range,
    "A season or segment for each row, or its heading. "
    "Gives one matrix a group, stacked: MC_AT picks from them.",
]


_LOG: Rows = [["id", "month", "status"], [7, "2024-02", "paid"], [7, "2024-01", "trial"]]
_LOG += [[9, "2024-01", "trial"], [9, "2024-02", "trial"], [9, "2024-04", "lost"]]
_SEASONS: Rows = [
    [f"{results.CORNER} (summer)", "dry", "wet"], ["dry", 0.8, 0.2], ["wet", 0.5, 0.5],
    [f"{results.CORNER} (winter)", "dry", "wet"], ["dry", 0.6, 0.4], ["wet", 0.2, 0.8],
]  # fmt: skip


@formula(data=_LOG, ids="id", times="month")
def mc_read(
    data: Data,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: Annotated[
        Literal[Layout, "events"] | None,
        'As in other formulas; or "events" for a log that CTMC_FIT and MC_SNAPSHOTS would read.',
    ] = None,
) -> Table:
    """Shows how the other formulas will read these data.

    `moves_lost` counts the pairs of successive rows in a sequence that a blank or a skipped step
    keeps from being a transition. `reordered` says whether the times changed the order of any
    sequence. For events, `repeated_times` counts the rows that give way to a later one at the same
    time.
    """
    if layout == "events":
        read_events(Source(data, ids, times, states))
    else:
        read_data(Source(data, ids, times, states, layout))
    return results.report(**reading.current())


@formula(chart=MATRIX, data=samples.DAYS)
def mc_counts(
    data: Data,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    order: Order = None,
    layout: DataLayout = None,
    weights: Weights = None,
    groups: Groups = None,
    weighting: WeightKind = None,
) -> Table:
    """Counts the transitions from each state to each state.

    No transition is counted across a blank or from one id to the next. A transition takes the
    weight and group of the row that it leaves. Above order 1, rows are the histories that occur.

    Weighted sums say so in their corner, and tests and intervals refuse them. Weights that are
    frequencies give plain counts.
    """
    given = read_data(
        Source(data, ids, times, states, layout, {"weights": weights, "groups": groups}, weighting)
    )
    counts, names = given.grouped_counts(order)
    return _matrices(counts.table, counts, given, names, results.WEIGHTED * given.weighted)


@formula(chart=MATRIX, data=samples.ONEGIN)
def mc_mle(
    data: Data,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    unvisited: UnvisitedRule = None,
    prior: Prior = None,
    order: Order = None,
    layout: DataLayout = None,
    groups: Groups = None,
    weights: Weights = None,
) -> Table:
    """Estimates the transition matrix by maximum likelihood.

    Each row of counts is divided by its total. A state that was never left has an undefined
    row, unless `unvisited` says how to fill it.
    """
    given = read_data(
        Source(data, ids, times, states, layout, {"weights": weights, "groups": groups})
    )
    counts, names = given.grouped_counts(order)
    counts = estimation.with_prior(counts, read_prior(prior, counts, given.states))
    return _matrices(estimation.estimate(counts, unvisited), counts, given, names)


def _matrices(
    values: Floats, counts: Counts, given: ChainData, groups: States | None, mark: str = ""
) -> Table:
    note = "; ".join(filter(None, (given.note, mark)))
    rows = given.states.paths(counts.histories)
    if groups is None:
        return results.matrix(values, given.states, given.bare, rows, note)
    if given.tables and not given.groups:  # Steps in time stay so.
        corners = [spelled(as_label(corner or results.CORNER)) for corner in given.corners]
        labels = given.states.labels
        return results.stacked([Table(one, labels, rows, c) for one, c in zip(values, corners)])
    notes = ("; ".join(filter(None, (spelled(name), note))) for name in groups.labels)
    return results.stacked(
        [results.matrix(one, given.states, False, rows, text) for one, text in zip(values, notes)]
    )


@formula(chart=MATRIX, model=_SEASONS, values="winter")
def mc_at(
    model: Annotated[
        Range,
        "A block with covariates, or the stack of matrices that MC_MLE gives with `groups`.",
    ],
    values: Annotated[
        Range,
        "The covariates' values under their headings; one group; or a column of each step's group.",
    ],
) -> Table:
    """A model at given values of its covariates, or the matrix of one group.

    Several rows of values, or a column of groups, build a time-varying chain.
    Its row k gives the transition from step k - 1 to step k, and the last repeats. Stacked
    tables that name no group are picked by their corners, or by number from 1.
    """
    sheet, *others = read_sheets(model)
    if not others and is_model(sheet) and has_effects(block := split_model(sheet)):
        return kind_of(block).at(sheet, values)
    if (
        not others
        and not is_model(sheet)
        and any(str(h).startswith("effect:") for h in sheet.top or ())
    ):
        raise sheet.error('it has effects, so its corner must name its kind, such as "chain".')
    tables, chosen = read_choices(model, values)
    return tables[chosen[0]] if len(chosen) == 1 else results.stacked([tables[k] for k in chosen])


@formula(chart=SHARES, data=samples.column(*"abbaab"), ids=samples.column(1, 1, 2, 2, 3, 3))
def mc_initial(
    data: Sequence,
    ids: Ids = None,
    times: Times = None,
    layout: DataLayout = None,
    states: Declared = None,
) -> Table:
    """Estimates the distribution of the first state: the share of sequences that start in each.

    A sequence starts at its first value that is not missing.
    """
    observed = read_observed(Source(data, ids, times, states, layout))
    if (heading := observed.records.headings) and observed.records.preamble.guessed and not states:
        raise observed.records.data.error(
            f"{quoted(heading[0])} occurs only at the top: a heading or a state? {HEADING_REMEDY}"
        )
    starts = np.bincount(counting.first_states(observed.sequences), minlength=len(observed.states))
    return results.vector(normalized(starts), observed.states)

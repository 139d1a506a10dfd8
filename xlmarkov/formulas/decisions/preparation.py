"""Turns published and aggregated tables into matrices."""

from typing import Annotated

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import read_data
from xlmarkov.cells.records.shares import read_shares
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.groupings import read_grouping
from xlmarkov.cells.tables.published import read_published
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.declared import MATRIX
from xlmarkov.core.arrays import normalized
from xlmarkov.core.chains import estimation
from xlmarkov.formulas.arguments import Data, DataLayout, Declared, Ids, Times
from xlmarkov.formulas.catalogue import formula

_RATINGS = [
    [results.CORNER, "A", "B", "D", "NR"],
    ["A", 88.1, 6.9, 0.2, 4.8],
    ["B", 4.5, 78.3, 5.1, 12.1],
]


@formula(chart=MATRIX, table=_RATINGS, drop="NR")
def mc_normalize(
    table: Annotated[Range, "Counts, percentages or probabilities, with rows as origins."],
    drop: Annotated[Range, "States to remove first, such as NR."] = None,
) -> Table:
    """Rescales each row to sum to 1, after dropping some states.

    A state with a column and no row, such as default, becomes absorbing.
    """
    weights, states, bare = read_published(table, drop)
    return results.matrix(normalized(weights), states, bare)


@formula(
    chart=MATRIX,
    data=samples.column(*"aabcbacca"),
    groups=[["a", "good"], ["b", "bad"], ["c", "bad"]],
)
def mc_merge(
    data: Data,
    groups: Annotated[Range, "Two columns: a state, and the group that it joins."],
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Counts the transitions between groups of states. An unlisted state stays as it is."""
    given = read_data(Source(data, ids, times, states, layout))
    counts, (group, names) = given.counts(), read_grouping(groups, given.states)
    if not given.weighted:
        given.require_observations(counts.table, whole=False)
    merged, note = counts.lumped(group, len(names)), given.note or results.WEIGHTED * given.weighted
    return results.matrix(merged.table, names, False, names.paths(merged.histories), note)


@formula(
    chart=MATRIX,
    totals=[["ours", "theirs"], [200, 800], [340, 660], [438, 562], [507, 493]],
)
def mc_from_totals(
    totals: Annotated[Range, "Head counts or shares: states along the top, and a row a period."],
    times: Annotated[
        Range,
        'The periods, or their heading; or "rows" for the rows as they stand. Default: a first '
        "column of years or dates.",
    ] = None,
) -> Table:
    """Estimates the matrix from head counts alone, by least squares on the shares.

    Totals say far less than transitions do: small errors in them can change the answer a lot. No
    step is fitted across a skipped period.
    """
    before, after, states = read_shares(totals, times)
    limits.require("totals", before.shape[1], 50, "states", "Merge some.")
    return results.matrix(
        estimation.from_shares(before, after), states or States([]), states is None
    )

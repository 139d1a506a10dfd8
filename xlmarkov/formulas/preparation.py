"""Turns published and aggregated tables into matrices."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import read_data
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables.aggregates import read_grouping, read_shares
from xlmarkov.cells.tables.finding import match_edges, match_single_states, read_sheet
from xlmarkov.cells.tables.matrices import read_chain
from xlmarkov.cells.values.labels import States, read_state_set
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.arrays import first, normalized
from xlmarkov.core.chains import counting, estimation, generators
from xlmarkov.errors import InputError
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import Data, Ids, Matrix, Times
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.decisions import CATEGORY

_RATINGS = [
    [results.CORNER, "A", "B", "D", "NR"],
    ["A", 88.1, 6.9, 0.2, 4.8],
    ["B", 4.5, 78.3, 5.1, 12.1],
]


@formula(CATEGORY, table=_RATINGS, drop="NR")
def mc_normalize(
    table: Annotated[Range, "Counts, percentages or probabilities, with rows as origins."],
    drop: Annotated[Range, "States to remove first, such as NR."] = None,
) -> Table:
    """Rescales each row to sum to 1, after dropping some states.

    A state with a column and no row, such as default, becomes absorbing.
    """
    sheet = read_sheet(table)
    edges, entries = match_edges(sheet), sheet.numbers()
    sheet.refuse(entries < 0, "is negative. Entries are 0 or more.")
    kept = ~read_state_set(drop, edges.states)
    if edges.order != 1 or not kept.any():
        raise sheet.error("it needs rows of single states, and at least one that is not dropped.")
    rowless = ~np.isin(np.arange(len(kept)), edges.histories)
    weights = (edges.spread(entries) + np.diag(rowless))[np.ix_(kept, kept)]
    states = States(label for label, stays in zip(edges.states.labels, kept) if stays)
    return results.matrix(normalized(weights), states, sheet.bare)


@formula(
    CATEGORY, data=samples.column(*"aabcbacca"), groups=[["a", "good"], ["b", "bad"], ["c", "bad"]]
)
def mc_merge(
    data: Data,
    groups: Annotated[Range, "Two columns: a state, and the group that it joins."],
    ids: Ids = None,
    times: Times = None,
) -> Table:
    """Counts the moves between groups of states. A state that is not listed stays as it is."""
    given = read_data(data, ids, times)
    counts, (group, names) = given.evidence(), read_grouping(groups, given.states)
    histories, row = counting.distinct_rows(group[counts.histories])
    table = counting.pooled(
        counting.pooled(counts.table, row, len(histories)).T, group, len(names)
    ).T
    return results.matrix(table, names, False, names.paths(histories), given.note)


@formula(CATEGORY, matrix=samples.HEALTH)
def mc_generator(
    matrix: Matrix,
    method: Annotated[
        Literal["weighted", "diagonal"],
        'Spreads the repair over each row ("weighted"), or puts it on the "diagonal".',
    ] = "weighted",
) -> Table:
    """The rates of a continuous-time chain that gives this matrix in one unit of time.

    Negative rates in the matrix's logarithm are set to 0, so the result is always valid but may
    be approximate. MC_FROM_GENERATOR, with a time of 1, shows how close it is.
    """
    chain = read_chain(matrix)
    limits.require_work("matrix", 20 * len(chain.states) ** 3)
    return results.matrix(
        generators.generator(chain.matrix, method == "weighted"), chain.states, chain.bare
    )


@formula(CATEGORY, generator=[[-0.2, 0.2], [0.1, -0.1]], time=0.25)
def mc_from_generator(
    generator: Annotated[Range, "A table of rates whose rows sum to 0. The diagonal may be blank."],
    time: Annotated[float, "How long.", Bounds(0, 1e15)],
) -> Table:
    """The transition matrix of a continuous-time chain over any length of time."""
    sheet = read_sheet(generator)
    edges, entries = match_single_states(sheet), sheet.numbers()
    sheet.refuse((entries < 0) & (edges.histories != edges.columns), "is a negative rate. Mend it.")
    sheet.refuse(abs(entries) > 1e15, "is too large a rate. Use a shorter unit of time.")
    given = edges.spread(entries)
    rates = generators.balanced(given)
    slack = np.minimum(0.002 - 0.002 * rates.diagonal(), -0.1 * rates.diagonal() + 1e-9)
    if (wrong := (given.diagonal() != 0) & (abs(given.sum(axis=1)) > slack)).any():
        raise InputError(
            f"generator: row {edges.states.name(first(wrong))} sums to "
            f"{given[first(wrong)].sum():.6g}, not 0. "
            "If this is a transition matrix, wrap it in MC_GENERATOR."
        )
    limits.require_work("generator", 5 * len(rates) ** 3)
    return results.matrix(generators.after(rates, time), edges.states, sheet.bare)


@formula(CATEGORY, totals=[["ours", "theirs"], [200, 800], [340, 660], [438, 562], [507, 493]])
def mc_from_totals(
    totals: Annotated[Range, "Head counts or shares: states along the top, and a row a period."],
) -> Table:
    """Estimates the matrix from head counts alone, by least squares on the shares.

    Totals say far less than moves do: small errors in them can change the answer a lot.
    """
    shares, states = read_shares(totals)
    limits.require("totals", shares.shape[1], 50, "states", "Merge some.")
    return results.matrix(estimation.from_shares(shares), states or States([]), states is None)

"""Published tables of moves, whose rows need not sum to 1 and may leave out absorbing states."""

from typing import NamedTuple

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.blocks import is_model
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.values.labels import States, read_state_set
from xlmarkov.core.arrays import Floats


class PublishedTable(NamedTuple):
    weights: Floats
    states: States
    bare: bool


def read_published(table: Range, drop: Range) -> PublishedTable:
    """The square table without the states in `drop`. A state with no row stays where it is."""
    sheet = read_sheet(table)
    if is_model(sheet):
        raise sheet.error("it is a model block. Select only its transition matrix.")
    edges, entries = match_edges(sheet), sheet.numbers()
    sheet.refuse(entries < 0, "is negative. Entries are 0 or more.")
    kept = ~read_state_set(drop, edges.states)
    if edges.order != 1 or not kept.any():
        raise sheet.error("it needs rows of single states, and at least one that is not dropped.")
    rowless = ~np.isin(np.arange(len(kept)), edges.histories)
    weights = (edges.spread(entries) + np.diag(rowless))[np.ix_(kept, kept)]
    states = States(label for label, stays in zip(edges.states.labels, kept) if stays)
    return PublishedTable(weights, states, sheet.bare)

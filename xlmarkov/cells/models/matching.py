"""Matches a model's states, or a table of allowed moves, to the data's."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData, read_data
from xlmarkov.cells.models.templates import refuse_forbidden
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Floats
from xlmarkov.errors import InputError


def read_data_for(chain: Chain, source: Source) -> tuple[ChainData, Chain]:
    """Data in the chain's states. A bare matrix takes its states from the data."""
    if not chain.bare:
        return read_data(source, chain.states), chain
    given, size = read_data(source), len(chain.states)
    in_order = source.states is not None or not (given.observed and given.states.textual)
    if len(given.states) == size and in_order:
        return given, replace(chain, states=given.states)
    for start in (1, 0):
        states = States.numbered(size, start)
        if set(given.states.labels) <= set(states.labels):
            return read_data(source, states), replace(chain, states=states)
    raise InputError(
        f"data: its {len(given.states)} states cannot be matched to a {size} by {size} matrix "
        "without labels. Label the matrix's rows and columns. Or list them in `states`."
    )


def read_allowed(source: Range, given: ChainData) -> Floats:
    """A 0/1 table of possible moves, which the data must respect. By default all are."""
    size = len(given.states)
    if source is None or keyword(source) == "all":
        return np.ones((size, size))
    sheet = read_sheet(source, given.states)
    entries = sheet.numbers()
    sheet.refuse((entries != 0) & (entries != 1), "is neither 0 nor 1.")
    edges = match_single_states(sheet, given.states)
    allowed = edges.spread(entries)
    refuse_forbidden(allowed, given.counts(1), given.states, "allowed")
    return allowed

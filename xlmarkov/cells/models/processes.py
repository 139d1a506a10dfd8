"""Chains of any order, as models for data: their states must be matched to the data's."""

from dataclasses import replace

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData, read_data
from xlmarkov.cells.models.templates import refuse_forbidden
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.tables.matrices import Chain, refuse_stays
from xlmarkov.cells.values.cell import quoted
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Array, Floats, Ints, first
from xlmarkov.core.chains.memory import HigherOrder, Mixture
from xlmarkov.errors import InputError


def process_of(chain: Chain) -> HigherOrder | Mixture:
    if chain.model is None or chain.model.kind != "mtd":
        return HigherOrder(chain.histories, chain.matrix)
    chain.model.only("lag")
    weights = chain.model.numbered("lag")
    if (np.nan_to_num(weights[1:]) != 0).any() and (weights != weights[0]).any():
        raise chain.model.error("each lag weight belongs in the first row only. Clear the others.")
    return Mixture(chain.model.laws(weights[:1], "lag weights")[0], chain.matrix)


def laws_after(chain: Chain, histories: Ints, needed: Array | bool, name: str) -> Floats:
    """The next state's law after each history. Those `needed` must be defined."""
    refuse_stays(chain, name)
    laws = process_of(chain).laws(histories)
    if (undefined := np.isnan(laws[:, 0]) & (needed > 0)).any():
        row = quoted(chain.states.paths(histories[[first(undefined)]])[0])
        remedy = (
            "Set `unvisited`" if name == "data" else "Fill in that row, or set MC_MLE's unvisited"
        )
        raise InputError(
            f'{name}: it has no chances for what follows {row}. {remedy} to "absorb" or "uniform".'
        )
    return laws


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

"""The direct moves that a log may hold: a table of 0s and 1s, or a list of from and to."""

import numpy as np

from xlmarkov.cells.block import Range, Stack, as_block, as_range
from xlmarkov.cells.records.pairs import from_and_to
from xlmarkov.cells.tables.edges import match_single_states
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.values.cell import Kind
from xlmarkov.cells.values.labels import States, encode, read_state_list
from xlmarkov.cells.values.scalars import keyword
from xlmarkov.core.arrays import Flags, first


def as_table(allowed: Range) -> Range:
    """Two columns of from and to as a labelled table. Anything else is left as it is."""
    if allowed is None or isinstance(given := as_range(allowed, "allowed"), Stack):
        return allowed
    block = given.trimmed()
    if block.shape[1] != 2:
        return allowed
    if block.top is None and block.shape[0] > 1 and from_and_to(block.values[0].tolist()):
        block = block.below(1)
    ends = from_and_to(block.top)
    if ends is None and (block.kinds == Kind.NUMBER).any():
        return allowed
    block = block.part(np.flatnonzero(~block.absent.all(axis=1)), np.array(ends or (0, 1)))
    if block.absent.any():
        raise block.error("it is blank. Give each transition both its states.", first(block.absent))
    codes, states, _ = encode(block, names=True)
    table = np.zeros((len(states), len(states)))
    table[codes[::2], codes[1::2]] = 1
    rows = [[label, *row] for label, row in zip(states.labels, table.tolist())]
    return as_block([["from \\ to", *states.labels], *rows], "allowed")


def states_in(allowed: Range) -> Range:
    """A labelled table of moves gives the states' order, and any that never occur."""
    if allowed is None or keyword(allowed) == "all" or (sheet := read_sheet(allowed)).bare:
        return None
    return [[label] for label in match_single_states(sheet).states.labels]


def read_allowed(source: Range, states: States, censored: Range) -> Flags:
    size = len(states)
    if keyword(source) == "all":
        return ~np.eye(size, dtype=bool)
    unknown = [label for label in read_state_list(censored, None) if states.find(label) is None]
    sheet = read_sheet(source, states)
    edges = match_single_states(sheet, states if sheet.bare else States([*states.labels, *unknown]))
    entries, own = sheet.numbers(), edges.histories == edges.columns
    sheet.refuse((entries != 0) & (entries != 1) & ~own, "is neither 0 nor 1.")
    return np.asarray(edges.spread(entries * ~own)[:size, :size] > 0)

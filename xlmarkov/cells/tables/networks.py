"""Networks: a symmetric table of conductances, or a list of edges."""

from dataclasses import replace

import numpy as np

from xlmarkov import limits
from xlmarkov.cells.block import Block, Range, as_block
from xlmarkov.cells.records.closing import filled_length, records_end
from xlmarkov.cells.tables.edges import match_edges
from xlmarkov.cells.tables.finding import read_sheet
from xlmarkov.cells.values.cell import Kind
from xlmarkov.cells.values.labels import States, encode
from xlmarkov.cells.values.words import word
from xlmarkov.core.arrays import first
from xlmarkov.core.grids.networks import Network
from xlmarkov.errors import InputError

_HEADING_ROWS = 10


def read_network(source: Range) -> tuple[Network, States, bool]:
    """The network, its nodes, and whether it came as a bare table."""
    block = as_block(source)
    if block.shape[1] == 3:
        tops = [block.top] if block.top else block.values[:_HEADING_ROWS].tolist()
        for row, cells in enumerate(tops):
            for unit in ("conductance", "resistance"):
                if unit in word(cells[2]):
                    edges = block if block.top else block.part(slice(row + 1, None))
                    return *_edge_list(replace(edges, left=None), unit), False
    try:
        return _table(block)
    except InputError as error:
        if block.shape[1] != 3:
            raise
        hint = 'For a list of edges, head the third column "conductance" or "resistance".'
        raise InputError(f"{error} {hint}") from None


def _edge_list(block: Block, unit: str) -> tuple[Network, States]:
    if block.shape[0] == 0:
        raise block.error("there are no edges below the heading.")
    block = block.part(slice(records_end([block.part(slice(filled_length(block) or 1))])))
    used = ~np.all(block.kinds == Kind.BLANK, axis=1)
    if (holes := block.absent & used[:, None]).any():
        raise block.error("it is missing. Give each edge two nodes and a value.", first(holes))
    codes, nodes, _ = encode(block.part(slice(None), slice(2)), most=limits.NODES, names=True)
    column = block.part(slice(None), slice(2, 3))
    values = column.numbers(blank=1.0)
    column.refuse(values < 0, f"is negative. A {unit} is 0 or more.")
    if unit == "resistance":
        column.refuse(values < 1e-300, "is a short circuit. Give its two nodes one name.")
    conductances = (1 / values if unit == "resistance" else values)[used, 0]
    return _checked(Network(len(nodes), codes.reshape(-1, 2)[used], conductances), block), nodes


def _table(block: Block) -> tuple[Network, States, bool]:
    sheet = read_sheet(block)
    if sheet.listed:
        raise sheet.error("its values could be conductances or resistances.")
    edges, entries = match_edges(sheet), sheet.numbers()
    sheet.refuse(entries < 0, "is negative. A conductance is 0 or more.")
    if edges.order != 1:
        raise sheet.error("its rows must be single nodes.")
    table, nodes = edges.spread(entries), edges.states
    if (uneven := ~np.isclose(table, table.T, 1e-9, 0)).any():
        a, b = divmod(first(uneven), len(table))
        raise sheet.error(
            f"the conductance from {nodes.name(a)} to {nodes.name(b)} is {table[a, b]:g}, but "
            f"back it is {table[b, a]:g}. Make the table symmetric."
        )
    ends = np.argwhere(np.triu(table))
    return _checked(Network(len(nodes), ends, table[tuple(ends.T)]), block), nodes, sheet.bare


def _checked(network: Network, block: Block) -> Network:
    positive = network.conductances[network.conductances > 0]
    if not len(positive):
        raise block.error("no edge conducts. Give at least one a positive value.")
    if positive.max() > 1e100 or positive.min() < 1e-100:
        raise block.error("conductances must lie between 1e-100 and 1e100. Change the unit.")
    return network

"""Resistor networks and their random walks."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.networks import read_network
from xlmarkov.cells.tables.vectors import read_vector
from xlmarkov.cells.values.labels import States, require_few
from xlmarkov.cells.values.scalars import read_cell
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core.arrays import Floats
from xlmarkov.core.grids.networks import Network
from xlmarkov.errors import InputError
from xlmarkov.formulas.catalogue import formula

Conductances = Annotated[
    Range,
    "A symmetric table of conductances, or a list of edges (from, to, value) whose third heading "
    'says "conductance" or "resistance".',
]
Fixed = Annotated[Range, "The nodes that are held, each with its voltage."]
_BATTERY = [["a", 1], ["b", 0]]


def _read(network: Range) -> tuple[Network, States, bool]:
    block = as_block(network)
    limits.require("network", block.shape[0], limits.EDGES, "rows", "Merge or drop some edges.")
    return read_network(block)


def _held(nodes: States, fixed: Range) -> Floats:
    held = read_vector(fixed, nodes, absent=np.nan)
    if np.isnan(held).all():
        raise InputError("fixed: it has no values. Give at least one node a voltage.")
    return held


@formula(chart=Chart("bars", "voltage", x_title="node"), network=samples.BRIDGE, fixed=_BATTERY)
def net_voltage(network: Conductances, fixed: Fixed) -> Table:
    """The voltage at each node. One that is cut off from every fixed node is undefined."""
    circuit, nodes, bare = _read(network)
    return results.vector(circuit.voltages(_held(nodes, fixed)), nodes, bare)


@formula(
    chart=Chart("bars", "current", ("from", "to"), "current", "edge"),
    network=samples.BRIDGE,
    fixed=_BATTERY,
)
def net_current(network: Conductances, fixed: Fixed) -> Table:
    """The current along each edge. It is negative if it flows from `to` to `from`."""
    circuit, nodes, _ = _read(network)
    current, (origins, ends) = circuit.currents(_held(nodes, fixed)), circuit.ends.T
    return results.listing(("from", nodes.take(origins)), to=nodes.take(ends), current=current)


@formula(network=samples.BRIDGE, a="a", b="b")
def net_resistance(
    network: Conductances, a: Annotated[Range, "One node."], b: Annotated[Range, "Another node."]
) -> Table:
    """The effective resistance between two nodes, and what it means for the random walk.

    `escape_probability` is the chance that a walk from a reaches b before it returns, and
    `commute_time` is the mean steps from a to b and back.
    """
    circuit, nodes, _ = _read(network)
    source, sink = nodes.code(read_cell(a, "a"), "a"), nodes.code(read_cell(b, "b"), "b")
    if source == sink:
        raise InputError("b: it is the same node as a. Choose two different nodes.")
    if circuit.components[source] != circuit.components[sink]:
        raise InputError(
            f"b: no path joins {nodes.name(source)} to {nodes.name(sink)}: they are disconnected, "
            "so the resistance is infinite. Check the edges."
        )
    return results.report(**circuit.effective_resistance(source, sink)._asdict())


@formula(chart=MATRIX, network=samples.BRIDGE)
def net_chain(network: Conductances) -> Table:
    """The random walk that follows each edge in proportion to its conductance."""
    circuit, nodes, bare = _read(network)
    require_few("network", len(nodes))
    return results.matrix(circuit.random_walk(), nodes, bare)

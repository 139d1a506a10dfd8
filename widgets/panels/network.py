import contextlib

import numpy as np

from xlmarkov import samples
from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.cells.tables.networks import read_network
from xlmarkov.cells.tables.vectors import read_vector
from xlmarkov.cells.values.cell import Label
from xlmarkov.cells.values.labels import States
from xlmarkov.errors import InputError
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.grid import Grid
from xlmarkov.widgets.inputs.versions import EXAMPLE
from xlmarkov.widgets.outputs.diagrams import network_diagram
from xlmarkov.widgets.outputs.figures import figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Panel, Views


class NetworkPanel(Panel):
    """Voltages and currents in a resistor network."""

    title = "Network"
    question = "Edit the edges and the fixed voltages. A voltage is also a random walk's chance."

    def __init__(self, network: Range = None, fixed: Range = None) -> None:
        self._network = Grid("network", network, samples.BRIDGE)
        self._fixed = Grid("fixed", fixed, [["a", 1], ["b", 0]])
        super().__init__(self._network, self._fixed)

    def _held(self, nodes: States) -> list[Label]:
        """The fixed nodes, from the highest voltage down."""
        try:
            levels = read_vector(self._fixed.input.block, nodes, absent=np.nan)
        except InputError:
            return []
        return [nodes.labels[k] for k in np.argsort(-levels)[: np.isfinite(levels).sum()]]

    def follow(self, changed: Control | None) -> None:
        if self._fixed.is_example and not self._fixed.version.typed:
            with contextlib.suppress(InputError):  # The results will say what is wrong.
                nodes = read_network(self._network.input.block)[1]
                if not self._held(nodes):
                    self._fixed.set([[nodes.labels[0], 1], [nodes.labels[-1], 0]], EXAMPLE)

    def views(self) -> Views:
        voltages = self.call("NET_VOLTAGE", self._network, self._fixed)
        currents = self.call("NET_CURRENT", self._network, self._fixed)
        yield View("Network", (voltages, currents), picture=network_diagram, wide=True)
        yield View("Voltages", (voltages,), "table")
        yield View("Currents", (currents,), "table")
        if not voltages.failure:
            nodes = States(voltages.table.left or range(1, len(voltages.table) + 1))
            if len(held := self._held(nodes)) == 2:
                resistance = self.call("NET_RESISTANCE", self._network, *held)
                yield Answer((resistance,), lambda found: _resistance(found, *map(shown, held)))
        yield Answer((currents,), _largest_current)


def _resistance(found: Table, a: str, b: str) -> str:
    return (
        f"The resistance between {a} and {b} is {figure(found['resistance'])}. A walk from {a} "
        f"reaches {b} before it returns with chance {percent(found['escape_probability'])}."
    )


def _largest_current(currents: Table) -> str:
    a, b, flow = currents.body[abs(currents["current"]).argmax()]
    a, b = (a, b) if flow > 0 else (b, a)
    largest = f"The largest current is {figure(abs(float(flow)))}, from {shown(a)} to {shown(b)}."
    return largest if flow else "No current flows."

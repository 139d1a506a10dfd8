import ipywidgets
import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.cell import as_label
from xlmarkov.formulas import samples
from xlmarkov.hosts.calls import Call
from xlmarkov.widgets import pictures
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel, slider
from xlmarkov.workbooks import records

_PAINTS = (("1", "1"), ("0", "0"), ("Wall", "#"), ("Unknown", ""))
_WINDS = (("N", "N"), ("E", "E"), ("S", "S"), ("W", "W"), ("None", ""))


class GridPanel(Panel):
    """Paint boundaries, walls and drift, and see the harmonic function."""

    title = "Grid"
    question = "Pick a paint and drag. Each cell's value is the chance that a walk ends on a 1."

    def __init__(self, grid: Range = None, drift: Range = None) -> None:
        cells = Grid("grid", records.ROOM if grid is None else grid, _PAINTS)
        calm = [[None] * len(row) for row in cells.cells]
        super().__init__(
            grid=cells,
            drift=Grid("drift", calm if drift is None else drift, _WINDS),
            bias=slider(5, 1, 20),
            sweeps=slider(3, 0, 100),
        )
        self.add_class("xm-wide")

    def actions(self) -> list[object]:
        play = ipywidgets.Play(self["sweeps"], min=0, max=100, interval=200)
        self._link = ipywidgets.link((play, "value"), (self.inputs["sweeps"], "value"))
        return [play]

    def views(self) -> list[View]:
        grid, drift = self.given("grid"), self.given("drift")
        windy = any(cell is not None for row in drift.cells for cell in row)
        walk = {"drift": drift, "bias": self["bias"]} if windy else {}
        solution = Call("DIRICHLET_SOLVE", grid, **walk)
        relaxed = Call("DIRICHLET_RELAX", grid, self["sweeps"], **walk)
        return [
            View("Solution", (solution,), pictures.heat_map),
            View("Relaxation", (relaxed,), pictures.heat_map),
            View(
                "Steps to the boundary", (Call("DIRICHLET_TIME", grid, **walk),), pictures.heat_map
            ),
        ]


class NetworkPanel(Panel):
    """Voltages and currents in a resistor network."""

    title = "Network"
    question = "Edit the edges and the fixed voltages. A voltage is also a random walk's chance."

    def __init__(self, network: Range = None, fixed: Range = None) -> None:
        super().__init__(
            network=Grid("network", samples.BRIDGE if network is None else network),
            fixed=Grid("fixed", [["a", 1], ["b", 0]] if fixed is None else fixed),
        )

    def views(self) -> list[View]:
        given = self.given("network"), self.given("fixed")
        voltages, currents = Call("NET_VOLTAGE", *given), Call("NET_CURRENT", *given)
        return [
            View("Network", (voltages, currents), _circuit, wide=True),
            View("Voltages", (voltages,)),
            View("Currents", (currents,)),
        ]


def _circuit(voltages: Table, currents: Table) -> str:
    nodes = voltages.left or list(range(1, len(voltages) + 1))
    place = {node: k for k, node in enumerate(nodes)}
    edges = [(place[as_label(a)], place[as_label(b)], flow) for a, b, flow in currents if a != b]
    arrows = [(a, b, flow) if flow >= 0 else (b, a, -flow) for a, b, flow in edges]
    return pictures.diagram(nodes, arrows, np.asarray(voltages), curved=False)

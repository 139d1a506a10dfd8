from typing import Any

import ipywidgets
import numpy as np
from xlsxwriter.utility import xl_rowcol_to_cell

from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table, shown
from xlmarkov.cells.tables.grids import read_lattice
from xlmarkov.files.a1 import bounds_of
from xlmarkov.samples import datasets
from xlmarkov.widgets.inputs.canvas import Canvas, Overlay
from xlmarkov.widgets.inputs.control import Control
from xlmarkov.widgets.inputs.fields import Field
from xlmarkov.widgets.outputs.figures import counted, figure, percent
from xlmarkov.widgets.outputs.views import Answer, View
from xlmarkov.widgets.panel import Panel, Views

_PAINTS = {"1": "1", "0": "0", "Wall": "#", "Unknown": ""}
_WINDS = {"N": "N", "E": "E", "S": "S", "W": "W", "None": ""}


class GridPanel(Panel):
    """Paint boundaries, walls and drift, and see the harmonic function."""

    title = "Grid"
    question = (
        "Pick a paint and drag. Each cell gets the mean of the values at which its walks end."
    )

    def __init__(
        self,
        grid: Range = None,
        drift: Range = None,
        *,
        bias: float = 5,
        sweeps: int = 3,
        cell: str | None = None,
    ) -> None:
        self._grid = Canvas("grid", _PAINTS, grid, datasets.ROOM)
        self._drift = Overlay("drift", _WINDS, drift, self._grid)
        self._cell = Field("cell", cell, "where the walk starts")
        self._sweeps = Field("sweeps", sweeps, "of relaxation")
        self._play = ipywidgets.Play(min=0, max=10**6, interval=250, show_repeat=False)
        self._play.observe(self._step, "value")
        bias_field = Field("bias", bias, "to 1 for the drift")
        super().__init__(self._grid, self._cell, self._sweeps, self._drift, bias_field)

    def side(self) -> list[Any]:
        widgets = super().side()
        return [*widgets[:3], self._play, *widgets[3:]]

    def _step(self, change: Any) -> None:
        """Play goes on from the sweeps typed, and Stop goes back to none."""
        done = self._sweeps.value if isinstance(self._sweeps.value, int) else 0
        self._sweeps.set(done + 1 if change.new else 0)
        self._sweeps.changed()

    def follow(self, changed: Control | None) -> None:
        self._drift.follow()

    def views(self) -> Views:
        walk = {} if self._drift.blank else {"drift": self._drift, "bias": self.inputs["bias"]}
        solution = self.call("DIRICHLET_SOLVE", self._grid, **walk)
        yield View("Solution", (solution,), wide=True)
        yield View("Relaxation", (self.call("DIRICHLET_RELAX", self._grid, self._sweeps, **walk),))
        gaps = self.call("DIRICHLET_GAP", self._grid, self._sweeps, **walk)
        yield View("Gap to the solution", (gaps,))
        steps = self.call("DIRICHLET_TIME", self._grid, **walk)
        yield View("Steps to the boundary", (steps,), wide=True)
        yield Answer((solution, steps), self._from_cell)
        yield Answer((gaps,), _remaining)

    def _from_cell(self, solution: Table, steps: Table) -> str:
        lattice = read_lattice(self._grid.input.block, None, 1)
        height, width = lattice.kinds.shape
        open_cells = np.argwhere(lattice.connected)
        if not len(open_cells):
            return "No unknown cell can reach a boundary."
        middle = abs(open_cells - [(height - 1) / 2, (width - 1) / 2]).sum(axis=1).argmin()
        self._cell.hint(name := xl_rowcol_to_cell(*open_cells[middle]))
        name = name if self._cell.blank else shown(self._cell.value).upper()
        column, row, *far = bounds_of(name) or (None,) * 4
        if not (row and column and [column, row] == far and row <= height and column <= width):
            last = xl_rowcol_to_cell(height - 1, width - 1)
            return f"{name} is no cell of the grid, which runs from A1 to {last}."
        value, time = (float(each.body[row - 1, column - 1]) for each in (solution, steps))
        if np.isnan(value):
            return f"{name} is a wall, or is cut off from every boundary."
        ending = f"at a value of {figure(value)} on average"
        if np.isin(lattice.values, (0, 1)).all():
            ending = f"on a 1 with chance {percent(value)}"
        return f"A walk from {name} ends {ending}, after a mean of {counted(time, 'step')}."


def _remaining(gaps: Table) -> str:
    sweeps, gap = gaps.body[-1].tolist()
    return (
        f"After {counted(sweeps, 'sweep')}, relaxation is up to {figure(gap, 3)} from the solution."
    )

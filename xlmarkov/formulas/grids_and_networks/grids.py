"""Random walks on a grid of cells."""

from typing import Annotated

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.grids import grid_table, read_lattice, read_start
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import LATTICE, Chart
from xlmarkov.core.grids import dissection, iterative
from xlmarkov.core.streams import stream
from xlmarkov.formulas.arguments import COUNT, COUNT_OR_ZERO, Seed
from xlmarkov.formulas.catalogue import formula

Grid = Annotated[
    Range,
    "A number is a boundary value, # is a wall and a blank is unknown. If any cell holds ?, "
    "those cells are the unknowns and blanks are outside.",
]
Drift = Annotated[Range, "A grid of favoured directions, such as E or NE, or one for all cells."]
Bias = Annotated[
    float, "The weight of a favoured direction, against 1 for each other.", Bounds(1e-9, 1e9)
]
Sweeps = Annotated[int, "How many sweeps.", COUNT_OR_ZERO]
FirstValues = Annotated[Range, "The unknown cells' first value: a number, or a grid. Default: 0."]


@formula(chart=LATTICE, grid=samples.LATTICE)
def dirichlet_solve(grid: Grid, drift: Drift = None, bias: Bias = 5) -> Table:
    """Fills each unknown cell with the mean of its neighbours: the harmonic function.

    That is the expected boundary value where a random walk from the cell first stops. A step
    into a wall or off the grid stays put. A cell cut off from every boundary is undefined.
    """
    lattice = read_lattice(grid, drift, bias)
    return grid_table(lattice, dissection.solve(lattice))


@formula(chart=LATTICE, grid=samples.LATTICE)
def dirichlet_time(grid: Grid, drift: Drift = None, bias: Bias = 5) -> Table:
    """The expected number of steps from each cell to the boundary. A step into a wall counts."""
    lattice = read_lattice(grid, drift, bias)
    return grid_table(lattice, dissection.exit_times(lattice))


@formula(chart=LATTICE, grid=samples.LATTICE, sweeps=2)
def dirichlet_relax(
    grid: Grid,
    sweeps: Sweeps,
    drift: Drift = None,
    bias: Bias = 5,
    start: FirstValues = None,
) -> Table:
    """The grid after some sweeps of relaxation.

    Each sweep goes in reading order, and replaces each unknown by the mean of its neighbours.
    """
    lattice = read_lattice(grid, drift, bias)
    return grid_table(lattice, iterative.relax(lattice, sweeps, read_start(start, lattice)))


@formula(
    chart=Chart("line", "largest gap", "sweep", log=True),
    grid=samples.LATTICE,
    sweeps=4,
)
def dirichlet_gap(
    grid: Grid, sweeps: Sweeps, drift: Drift = None, bias: Bias = 5, start: FirstValues = None
) -> Table:
    """How far relaxation still is from the solution: the largest difference in any cell.

    It lists up to 51 evenly spaced sweeps, from 0 to the last.
    """
    lattice = read_lattice(grid, drift, bias)
    listed = np.unique(np.arange(51) * sweeps // 50)
    gaps = iterative.gaps(lattice, listed, read_start(start, lattice))
    return results.listing(sweep=listed, gap=gaps)


@formula(chart=LATTICE, grid=samples.LATTICE, walks=1000)
def dirichlet_walk(
    grid: Grid,
    walks: Annotated[int, "How many walks from each cell.", COUNT],
    drift: Drift = None,
    bias: Bias = 5,
    seed: Seed = 0,
) -> Table:
    """Estimates the harmonic function by averaging where random walks from each cell stop."""
    lattice = read_lattice(grid, drift, bias)
    return grid_table(lattice, iterative.walk(lattice, walks, stream(seed, lattice)))

"""Random walks on a grid of cells."""

from typing import Annotated

from xlmarkov.cells.block import Range
from xlmarkov.cells.grids import grid_table, read_lattice
from xlmarkov.cells.scalars import Bounds
from xlmarkov.cells.table import Table
from xlmarkov.core.grids import dissection
from xlmarkov.formulas import samples
from xlmarkov.formulas.catalogue import formula

CATEGORY = "Grids and networks"

Grid = Annotated[
    Range,
    "A number is a boundary value, # is a wall and a blank is unknown. If any cell holds ?, "
    "those cells are the unknowns and blanks are outside.",
]
Drift = Annotated[Range, "A grid of favoured directions, such as E or NE, or one for all cells."]
Bias = Annotated[
    float, "The weight of a favoured direction, against 1 for each other.", Bounds(1e-9, 1e9)
]


@formula(CATEGORY, grid=samples.LATTICE)
def dirichlet_solve(grid: Grid, drift: Drift = None, bias: Bias = 5) -> Table:
    """Fills each unknown cell with the mean of its neighbours: the harmonic function.

    That is the expected boundary value where a random walk from the cell first stops. A step
    into a wall or off the grid stays put. A cell cut off from every boundary is undefined.
    """
    lattice = read_lattice(grid, drift, bias)
    return grid_table(lattice, dissection.solve(lattice))

"""The two classroom solvers of a lattice: relaxation and random walks."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from xlmarkov import limits
from xlmarkov.core import progress
from xlmarkov.core.arrays import Array, Floats, Ints, floats, normalized
from xlmarkov.core.backend.compiling import kernel
from xlmarkov.core.grids import dissection
from xlmarkov.core.grids.lattice import BOUNDARY, UNKNOWN, WALL, Lattice
from xlmarkov.core.sampling import AliasTable, alias_table, draw
from xlmarkov.errors import About, CoreError

_STEPS_A_CALL = 2e7  # Kernels return this often, so that Ctrl-C is heard.


class TooManySteps(CoreError):
    """Random walks that would take too long."""


def relax(lattice: Lattice, sweeps: int, start: Floats | float) -> Floats:
    """The grid, `(rows, columns)`, after Gauss-Seidel sweeps from a `start` grid or number."""
    return next(_relaxed(lattice, [sweeps], start))


def gaps(lattice: Lattice, sweeps: Ints, start: Floats | float) -> Floats:
    """Relaxation's largest error after each of some rising numbers of sweeps, `(stops,)`."""
    solution, unknown = dissection.solve(lattice), lattice.connected
    grids = _relaxed(lattice, sweeps.tolist(), start)
    return floats([abs(grid - solution)[unknown].max(initial=0) for grid in grids])


def _relaxed(lattice: Lattice, stops: list[int], start: Floats | float) -> Iterator[Floats]:
    kinds, favoured = lattice.walkable, lattice.framed(lattice.favoured)
    values = lattice.framed(floats(np.where(lattice.kinds == BOUNDARY, lattice.values, start)))
    cells, chances = np.flatnonzero(kinds == UNKNOWN), normalized(lattice.weights)
    limits.require_work(About.EFFORT, 20.0 * stops[-1] * len(cells))
    batch = int(_STEPS_A_CALL // (len(cells) + 1)) + 1
    for begin, end in pairwise([0, *stops]):
        for done in range(begin, end, batch):
            progress.report(done / stops[-1])
            _sweep(values, kinds, favoured, chances, lattice.offsets, cells, min(batch, end - done))
        yield lattice.filled(values, lattice.values)


@kernel
def _sweep(
    values: Floats,
    kinds: Array,
    favoured: Array,
    chances: Floats,
    offsets: Ints,
    cells: Ints,
    sweeps: int,
) -> None:
    for _ in range(sweeps):
        for cell in cells:
            mean = 0.0
            for direction in range(4):
                other = cell + offsets[direction]
                mean += (
                    chances[favoured[cell], direction]
                    * values[cell if kinds[other] == WALL else other]
                )
            values[cell] = mean


def walk(lattice: Lattice, walks: int, rng: np.random.Generator) -> Floats:
    """The Monte Carlo solution, `(rows, columns)`: the mean boundary value of each cell's walks."""
    steps = float(np.nansum(dissection.exit_times(lattice)))
    try:
        limits.require(
            About.EFFORT, walks * steps, limits.WALK_STEPS, "expected steps", "Use fewer walks."
        )
    except CoreError as error:
        raise TooManySteps(error.about, error.whole) from None
    kinds, favoured = lattice.walkable, lattice.framed(lattice.favoured)
    values, cells = lattice.framed(lattice.values), np.flatnonzero(kinds == UNKNOWN)
    table, totals = alias_table(normalized(lattice.weights)), np.zeros(len(values))
    for k, some in enumerate(
        pieces := np.array_split(cells, int(walks * steps // _STEPS_A_CALL) + 1)
    ):
        progress.report(k / len(pieces))
        _walk(values, kinds, favoured, table, lattice.offsets, some, walks, rng, totals)
    return lattice.filled(totals / walks, lattice.values)


@kernel
def _walk(
    values: Floats,
    kinds: Array,
    favoured: Array,
    table: AliasTable,
    offsets: Ints,
    cells: Ints,
    walks: int,
    rng: np.random.Generator,
    totals: Floats,
) -> None:
    for origin in cells:
        for _ in range(walks):
            cell = origin
            while kinds[cell] == UNKNOWN:
                other = cell + offsets[draw(table, favoured[cell], rng.random())]
                cell = cell if kinds[other] == WALL else other
            totals[origin] += values[cell]

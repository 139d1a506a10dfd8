"""Solves a lattice directly, by nested dissection.

A line of cells cuts the grid in two, and each half is cut again, down to tiles of a few cells.
Regions are numbered as a heap: region r has halves 2r and 2r + 1. Eliminating a region leaves a
small dense chain, its front, on the cells around it. The work does not depend on the walls, and
no drift makes it ill-conditioned, as it would an iterative solver.
"""

from contextlib import nullcontext
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl

from xlmarkov.core.arrays import Array, Floats, Ints
from xlmarkov.core.backend.blas import workspace
from xlmarkov.core.backend.compiling import inlined, kernel, summing_kernel
from xlmarkov.core.elimination import gth_eliminate
from xlmarkov.core.grids.lattice import BOUNDARY, UNKNOWN, Lattice
from xlmarkov.core.threads import both
from xlmarkov.errors import About, CoreError

_TILE_CELLS = 20
_THREADED_CELLS = 20_000
_SMALLEST_PIVOT = 1e-280
_EXTRA = 2  # Columns of a front after its cells: the weight of stopping, and the reward.


class _Walk(NamedTuple):
    kinds: Array
    values: Floats
    favoured: Array
    weights: Floats
    offsets: Ints
    step_reward: float


class _Plan(NamedTuple):
    cells: Array  # Each region's cut, then the cells around the region.
    cells_at: Ints
    cut_sizes: Ints
    rows_at: Ints  # Where its eliminated rows are kept.
    front_at: Ints  # Where its front is built; regions never open together share the space.


def solve(lattice: Lattice) -> Floats:
    """The expected boundary value where a walk from each cell stops, `(rows, columns)`."""
    lowest = lattice.values[lattice.kinds == BOUNDARY].min()
    return lattice.filled(_expected(lattice, lattice.values - lowest, 0.0) + lowest, lattice.values)


def exit_times(lattice: Lattice) -> Floats:
    """The expected number of steps to the boundary, `(rows, columns)`."""
    return lattice.filled(_expected(lattice, np.zeros(lattice.kinds.shape), 1.0), 0.0)


def _expected(lattice: Lattice, values: Floats, step_reward: float) -> Floats:
    walk = _Walk(
        lattice.walkable,
        lattice.framed(values),
        lattice.framed(lattice.favoured),
        lattice.weights / max(lattice.bias, 1.0),
        lattice.offsets,
        step_reward,
    )
    depth = max(1, int(np.ceil(np.log2(lattice.kinds.size / _TILE_CELLS))))
    plan = _Plan(*_plan(walk.kinds, lattice.kinds.shape[0], lattice.kinds.shape[1], depth))
    rows, fronts = np.empty(plan.rows_at[-1]), np.empty(plan.front_at[-1])
    solution = np.zeros(len(walk.kinds))
    reduce = partial(_reduce, walk, plan, rows, fronts)
    expand = partial(_expand, plan, rows, solution)
    threaded = lattice.kinds.size > _THREADED_CELLS
    with _thread_pools().limit(limits=1, user_api="blas") if threaded else nullcontext():
        pivots = both(partial(reduce, 2, depth - 1), partial(reduce, 3, depth - 1), threaded)
    if min(*pivots, reduce(1, 0)) < _SMALLEST_PIVOT:
        raise CoreError(
            About.DRIFT,
            "it holds walkers so far from the boundary that their chance of reaching it "
            "is below 1e-280. Use a bias nearer to 1, or turn the drift round.",
        )
    expand(1, 0)
    both(partial(expand, 2, depth - 1), partial(expand, 3, depth - 1), threaded)
    return solution


@cache
def _thread_pools() -> Any:
    return threadpoolctl.ThreadpoolController()


@kernel
def _plan(kinds: Array, height: int, width: int, depth: int) -> tuple[Any, Any, Any, Any, Any]:
    regions = 2 << depth
    boxes = np.zeros((regions, 4), np.int32)
    boxes[1, 0], boxes[1, 1], boxes[1, 2], boxes[1, 3] = 1, height + 1, 1, width + 1
    cells = np.empty(8 * len(kinds), np.int32)
    cells_at, rows_at = np.zeros(regions + 1, np.int64), np.zeros(regions + 1, np.int64)
    cut_sizes, front_at = np.zeros(regions, np.int64), np.zeros(regions + 1, np.int64)
    room = np.zeros(4 * depth + 5, np.int64)
    line, level, used = width + 2, 0, 0
    for region in range(1, regions):
        level += region == 2 << level
        top, bottom, left, right = boxes[region]
        if bottom > top and right > left:
            if level == depth:
                used = _append(cells, used, kinds, line, top, bottom, left, right)
            else:
                for side in range(4):
                    boxes[2 * region, side] = boxes[2 * region + 1, side] = boxes[region, side]
                if bottom - top >= right - left:
                    cut = (top + bottom) // 2
                    boxes[2 * region, 1], boxes[2 * region + 1, 0] = cut, cut + 1
                    used = _append(cells, used, kinds, line, cut, cut + 1, left, right)
                else:
                    cut = (left + right) // 2
                    boxes[2 * region, 3], boxes[2 * region + 1, 2] = cut, cut + 1
                    used = _append(cells, used, kinds, line, top, bottom, cut, cut + 1)
            cut_sizes[region] = used - cells_at[region]
            used = _append(cells, used, kinds, line, top - 1, top, left, right)
            used = _append(cells, used, kinds, line, bottom, bottom + 1, left, right)
            used = _append(cells, used, kinds, line, top, bottom, left - 1, left)
            used = _append(cells, used, kinds, line, top, bottom, right, right + 1)
        size = used - cells_at[region]
        cells_at[region + 1] = used
        rows_at[region + 1] = rows_at[region] + cut_sizes[region] * (size + _EXTRA)
        shelf = 4 * level + 2 * (region >> max(level - 1, 0) & 1) + (region & 1)
        front_at[region] = shelf
        room[shelf + 1] = max(room[shelf + 1], size * (size + _EXTRA))
    for shelf in range(1, len(room)):
        room[shelf] += room[shelf - 1]
    for region in range(regions):
        front_at[region] = room[front_at[region]]
    front_at[-1] = room[-1]
    return cells, cells_at, cut_sizes, rows_at, front_at


@kernel
def _append(
    cells: Array, used: int, kinds: Array, line: int, top: int, bottom: int, left: int, right: int
) -> int:
    for row in range(top, bottom):
        for cell in range(row * line + left, row * line + right):
            cells[used] = cell
            used += kinds[cell] == UNKNOWN
    return used


@inlined
def _front(plan: _Plan, fronts: Floats, region: int) -> Floats:
    size = plan.cells_at[region + 1] - plan.cells_at[region]
    start = plan.front_at[region]
    return fronts[start : start + size * (size + _EXTRA)].reshape(size, size + _EXTRA)


@kernel
def _reduce(walk: _Walk, plan: _Plan, rows: Floats, fronts: Floats, root: int, depth: int) -> float:
    """Eliminate `root` and the regions to `depth` levels below it. Returns the least pivot."""
    place = np.full(len(walk.kinds), -1, np.int32)
    longest = int(np.sqrt(len(fronts))) + _EXTRA
    pivots, targets, scratch = np.empty(longest), np.empty(longest, np.uint32), workspace()
    least = np.inf
    region, level = root << depth, depth
    while True:
        cells = plan.cells[plan.cells_at[region] : plan.cells_at[region + 1]]
        size, cut = len(cells), plan.cut_sizes[region]
        front = _front(plan, fronts, region)
        front.reshape(-1)[:] = 0.0
        for i in range(size):
            place[cells[i]] = i
        _add_steps(walk, cells, cut, place, front)
        if 2 * region < len(plan.cut_sizes):
            for half in (2 * region, 2 * region + 1):
                done = plan.cut_sizes[half]
                around = plan.cells[plan.cells_at[half] + done : plan.cells_at[half + 1]]
                for i in range(len(around)):
                    targets[i] = place[around[i]]
                targets[len(around)], targets[len(around) + 1] = size, size + 1
                _add_half(_front(plan, fronts, half), done, targets, front)
        gth_eliminate(front, cut, size + 1, pivots, scratch)
        kept, source = rows[plan.rows_at[region] : plan.rows_at[region + 1]], front.reshape(-1)
        for i in range(len(kept)):
            kept[i] = source[i]
        for i in range(cut):
            least = min(least, pivots[i])
        for i in range(size):
            place[cells[i]] = -1
        if region == root:
            return float(least)
        if region & 1:
            region, level = region >> 1, level - 1
        else:
            region, level = (region + 1) << (depth - level), depth


@inlined
def _add_steps(walk: _Walk, cells: Array, cut: int, place: Array, front: Floats) -> None:
    """Enter the steps to and from the cut that its halves have not already used up."""
    size = len(cells)
    for i in range(cut):
        for direction in range(4):
            weight = walk.weights[walk.favoured[cells[i]], direction]
            other = cells[i] + walk.offsets[direction]
            front[i, size + 1] += weight * walk.step_reward
            if walk.kinds[other] == BOUNDARY:
                front[i, size] += weight
                front[i, size + 1] += weight * walk.values[other]
            elif place[other] >= 0:
                front[i, place[other]] += weight
                if place[other] >= cut:
                    front[place[other], i] += walk.weights[walk.favoured[other], direction ^ 2]


@inlined
def _add_half(half: Floats, done: int, targets: Array, front: Floats) -> None:
    at = np.uint64
    for i in range(at(len(half) - done)):
        row = targets[i]
        for j in range(at(half.shape[1] - done)):
            front[row, targets[j]] += half[i + at(done), j + at(done)]


@summing_kernel
def _expand(plan: _Plan, rows: Floats, solution: Floats, root: int, depth: int) -> None:
    """Fill in each cut from the cells around its region, from the top down."""
    known = np.empty(int(np.max(plan.cells_at[2:] - plan.cells_at[1:-1])))
    for level in range(depth + 1):
        for region in range(root << level, (root + 1) << level):
            cells = plan.cells[plan.cells_at[region] : plan.cells_at[region + 1]]
            size, cut = len(cells), plan.cut_sizes[region]
            for i in range(cut, size):
                known[i] = solution[cells[i]]
            for k in range(cut - 1, -1, -1):
                row = np.uint64(plan.rows_at[region] + k * (size + _EXTRA))
                value = rows[row + np.uint64(size + 1)]
                for j in range(np.uint64(k + 1), np.uint64(size)):
                    value += rows[row + j] * known[j]
                known[k] = solution[cells[k]] = value

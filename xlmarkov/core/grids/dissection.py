"""Solves a lattice directly, by nested dissection.

A line of cells cuts the grid in two, and each half is cut again, down to tiles of a few cells.
Eliminating a region leaves a small dense chain, its front, on the cells around it. The work does
not depend on the walls, and no drift makes it ill-conditioned, as it would an iterative solver.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from xlmarkov.core import progress
from xlmarkov.core.arrays import Array, Floats, Ints
from xlmarkov.core.backend.blas import add_product, workspace
from xlmarkov.core.backend.compiling import inlined, kernel, summing_kernel
from xlmarkov.core.elimination import gth_eliminate
from xlmarkov.core.grids.lattice import BOUNDARY, UNKNOWN, WALL, Lattice
from xlmarkov.core.grids.regions import EXTRA, Plan, diagonal, dissect
from xlmarkov.core.threads import both, one_blas_thread
from xlmarkov.errors import About, CoreError

type Stage = tuple[tuple[int, int], ...]

_THREADED_CELLS = 20_000
_WORK_A_CALL = 1e10  # Kernels return this often, so that Ctrl-C is heard.
_ASSEMBLY = 40  # Building a front costs as much as eliminating so many of its cells.
_STRIP = 64  # Rows of a symmetric front that are updated together.
_SMALLEST_PIVOT = 1e-280


class _Walk(NamedTuple):
    kinds: Array
    values: Floats  # The boundary's, and in the end the solution.
    favoured: Array
    weights: Floats
    offsets: Ints
    step_reward: float
    reversible: bool  # With no drift, every front is symmetric.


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
        not lattice.favoured.any(),
    )
    plan = dissect(walk.kinds, *lattice.kinds.shape)
    rows, fronts = np.empty(plan.rows_at[-1]), np.empty(plan.front_at[-1])
    places = np.empty((2, len(walk.kinds)), np.uint32)
    reduce = partial(_reduce, walk, plan, rows, fronts)
    expand = partial(_expand, walk, plan, rows, fronts)
    stages = _stages(plan) if lattice.kinds.size > _THREADED_CELLS else []
    top = (places[0], 0, 1 if stages else len(plan.ends))
    with progress.stage(0, 0.8):
        pivots = _side_by_side(reduce, places, stages[::-1])
    if min([*pivots, reduce(*top)]) < _SMALLEST_PIVOT:
        raise CoreError(
            About.DRIFT,
            "it holds walkers so far from the boundary that their chance of reaching it "
            "is below 1e-280. Use a bias nearer to 1, or turn the drift round.",
        )
    expand(*top)
    with progress.stage(0.8, 1):
        _side_by_side(expand, places, stages)
    return walk.values


def _stages(plan: Plan) -> list[Stage]:
    """The root's halves, each in runs of regions that take about equally long."""
    work = np.cumsum(np.diff(plan.cells_at) ** 2.0 * (plan.cut_sizes + _ASSEMBLY))
    shares = np.linspace(0, 1, int(work[-1] / (2 * _WORK_A_CALL)) + 2)[1:-1]
    runs = []
    for first, end in pairwise([1, int(plan.ends[1]), len(plan.ends)]):
        stops = work[first - 1] + shares * (work[end - 1] - work[first - 1])
        runs.append(pairwise([first, *np.searchsorted(work, stops).clip(first, end).tolist(), end]))
    return list(zip(*runs))


def _side_by_side[Result](
    job: Callable[[Array, int, int], Result], places: Array, stages: list[Stage]
) -> list[Result]:
    results: list[Result] = []
    for done, (one, other) in enumerate(stages):
        progress.report(done / len(stages))
        with one_blas_thread():
            results += both(partial(job, places[0], *one), partial(job, places[1], *other), True)
    return results


@inlined
def _front(plan: Plan, fronts: Floats, region: int) -> Floats:
    size = plan.cells_at[region + 1] - plan.cells_at[region]
    start = plan.front_at[region]
    return fronts[start : start + size * (size + EXTRA)].reshape(size, size + EXTRA)


@kernel
def _reduce(
    walk: _Walk, plan: Plan, rows: Floats, fronts: Floats, place: Array, first: int, end: int
) -> float:
    """Eliminate a run of regions, last to first. Returns the least pivot."""
    at = np.uint64
    longest = max(int(np.sqrt(len(fronts))) + EXTRA, 4)  # Odd cells borrow four entries.
    pivots, targets, scratch = np.empty(longest), np.empty(longest, np.uint32), workspace()
    least = np.inf
    for region in range(end - 1, first - 1, -1):
        cells = plan.cells[plan.cells_at[region] : plan.cells_at[region + 1]]
        size, cut = len(cells), plan.cut_sizes[region]
        front = _front(plan, fronts, region)
        front.reshape(-1)[:] = 0.0
        for i in range(size):
            place[cells[i]] = i
        for i in range(cut if walk.step_reward else 0):
            front[i, size + 1] = _step_reward(walk, cells[i])
        if plan.ends[region] == region + 1:
            _add_odd_cells(walk, plan, region, place, targets, pivots, front)
        else:
            for half in (region + 1, plan.ends[region + 1]):
                done = plan.cut_sizes[half]
                around = plan.cells[plan.cells_at[half] + done : plan.cells_at[half + 1]]
                for i in range(len(around)):
                    targets[i] = place[around[i]]
                targets[len(around)], targets[len(around) + 1] = size, size + 1
                _add_half(_front(plan, fronts, half), done, targets, front)
        mirrored = walk.reversible and size > _STRIP and cut > 0
        gth_eliminate(front[: cut if mirrored else size], cut, size + 1, pivots, scratch)
        if mirrored:
            _finish_symmetric(front, cut, pivots, scratch)
        kept = plan.rows_at[region]
        for i in range(cut):
            least = min(least, pivots[i])
            for j in range(at(size + EXTRA - i - 1)):
                rows[at(kept) + j] = front[at(i), at(i + 1) + j]
            kept += size + EXTRA - i - 1
    return least


@kernel
def _finish_symmetric(front: Floats, cut: int, pivots: Floats, scratch: Array) -> None:
    """Update the rows below an eliminated cut: the upper triangle, and then its mirror image."""
    at, size = np.uint64, len(front)
    for top in range(cut, size, _STRIP):
        bottom = min(top + _STRIP, size)
        for i in range(at(top), at(bottom)):
            for k in range(at(cut)):
                front[i, k] = front[k, i] * pivots[k]
        add_product(front, top, bottom, 0, cut, top, size + EXTRA, scratch)
        for i in range(at(bottom), at(size)):
            for j in range(at(top), at(bottom)):
                front[i, j] = front[j, i]


@inlined
def _step_reward(walk: _Walk, cell: int | np.uint64) -> float:
    """What a step earns, times the weight of all steps: those into walls count too."""
    weights, way = walk.weights, walk.favoured[cell]
    return float(
        walk.step_reward * (weights[way, 0] + weights[way, 1] + weights[way, 2] + weights[way, 3])
    )


@inlined
def _add_odd_cells(
    walk: _Walk, plan: Plan, tile: int, place: Array, targets: Array, chances: Floats, front: Floats
) -> None:
    """Enter each step into an odd cell of a tile, together with the step that leaves it."""
    at, size = np.uint64, len(front)
    u0, u1, v0, v1 = plan.boxes[tile]
    for u in range(u0 | 1, u1 + 1, 2):
        for cell in diagonal(plan.height, plan.width, u, v0, v1):
            if walk.kinds[at(cell)] == WALL:
                continue
            free = walk.kinds[at(cell)] == UNKNOWN
            total, reward = 0.0, _step_reward(walk, at(cell))
            for way in range(4):
                other = at(cell + walk.offsets[way])
                kind = walk.kinds[other]
                weight = walk.weights[walk.favoured[at(cell)], way] if kind != WALL else 0.0
                reward += weight * walk.values[other] if kind == BOUNDARY else 0.0
                targets[way] = place[other] if kind == UNKNOWN else size
                chances[way], total = weight, total + weight
            for way in range(4):
                if targets[way] < size:
                    row, other = targets[way], at(cell + walk.offsets[way])
                    inflow = walk.weights[walk.favoured[other], way ^ 2]
                    if free:
                        inflow /= total
                        for onward in range(4):
                            front[row, targets[onward]] += inflow * chances[onward]
                        front[row, at(size + 1)] += inflow * reward
                    else:
                        front[row, at(size)] += inflow
                        front[row, at(size + 1)] += inflow * walk.values[at(cell)]


@inlined
def _add_half(half: Floats, done: int, targets: Array, front: Floats) -> None:
    at, width = np.uint64, half.shape[1] - done
    start = 0
    while start < width:  # The targets come in a few runs, whose sums are vectorised.
        end = start + 1
        while end < width and targets[end] == targets[start] + end - start:
            end += 1
        source, target = at(done + start), at(targets[start])
        for i in range(at(len(half) - done)):
            row = targets[i]
            for j in range(at(end - start)):
                front[row, target + j] += half[i + at(done), source + j]
        start = end


@summing_kernel
def _expand(
    walk: _Walk, plan: Plan, rows: Floats, fronts: Floats, place: Array, first: int, end: int
) -> None:
    """Fill in each cut from the cells around its region, for a run of regions."""
    at = np.uint64
    known = np.empty(int(np.sqrt(len(fronts))) + EXTRA)
    for region in range(first, end):
        if plan.recalled[region]:
            _reduce(walk, plan, rows, fronts, place, region, plan.ends[region])
        cells = plan.cells[plan.cells_at[region] : plan.cells_at[region + 1]]
        size, cut = len(cells), plan.cut_sizes[region]
        for i in range(cut, size):
            known[i] = walk.values[cells[i]]
        known[size], known[size + 1] = 0.0, 1.0
        for k in range(cut - 1, -1, -1):
            length = size + EXTRA - k - 1
            row, value = at(plan.rows_at[region] + k * length + k * (k + 1) // 2), 0.0
            for j in range(at(length)):
                value += rows[row + j] * known[at(k + 1) + j]
            known[k] = walk.values[cells[k]] = value
        if plan.ends[region] == region + 1:
            _fill_odd_cells(walk, plan, region)


@inlined
def _fill_odd_cells(walk: _Walk, plan: Plan, tile: int) -> None:
    at = np.uint64
    u0, u1, v0, v1 = plan.boxes[tile]
    for u in range(u0 | 1, u1 + 1, 2):
        for cell in diagonal(plan.height, plan.width, u, v0, v1):
            if walk.kinds[at(cell)] == UNKNOWN:
                total, reward = 0.0, _step_reward(walk, at(cell))
                for way in range(4):
                    other = at(cell + walk.offsets[way])
                    if walk.kinds[other] != WALL:
                        weight = walk.weights[walk.favoured[at(cell)], way]
                        total, reward = total + weight, reward + weight * walk.values[other]
                walk.values[at(cell)] = reward / total

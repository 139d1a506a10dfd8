"""The plan of a lattice's nested dissection: its regions, and where their numbers are kept.

Cuts run along diagonals, where a line of cells fences in twice the area that it would along rows.
So a region is a box in u = row + column and v = row - column. Cuts hold only even cells, whose u
and v are even. An odd cell has only even neighbours, and is eliminated on its own.
"""

from typing import Any, NamedTuple

import numpy as np

from xlmarkov.core.arrays import Array, Flags, Ints
from xlmarkov.core.backend.compiling import inlined, kernel
from xlmarkov.core.grids.lattice import UNKNOWN

EXTRA = 2  # Columns of a front after its cells: the weight of stopping, and the reward.
_TILE_SIDE = 10
_KEPT_CELLS = 2_000_000  # A larger grid saves memory by eliminating its small regions twice.
_FORGOTTEN_SIDE = 160


class Plan(NamedTuple):
    """Regions in preorder: r's halves are `r + 1` and `ends[r + 1]`, unless r is a tile."""

    height: int
    width: int
    boxes: Ints  # The least and greatest u, then v.
    ends: Ints  # One past the last region inside each.
    cells: Array  # Each region's cut, then the cells around the region.
    cells_at: Ints
    cut_sizes: Ints
    recalled: Flags  # Whether its rows and those inside it were overwritten, so are made again.
    rows_at: Ints  # Where its eliminated rows are kept. The last entry is the room for all.
    front_at: Ints  # Likewise for its front. Regions never open together share the space.


def dissect(kinds: Array, height: int, width: int) -> Plan:
    """The plan for a lattice's framed `kinds`."""
    boxes, cuts, levels = np.split(_split(height, width), [4, 8], axis=1)
    boxes, levels = boxes.copy(), levels[:, 0].copy()
    cells, cells_at, cut_sizes = _list_cells(kinds, height, width, boxes, cuts.copy())
    sizes = np.diff(cells_at)
    sides = np.maximum(boxes[:, 1] - boxes[:, 0], boxes[:, 3] - boxes[:, 2])
    forgotten = (sides < _FORGOTTEN_SIDE) & (height * width > _KEPT_CELLS) & (levels > 1)
    rows = cut_sizes * (2 * (sizes + EXTRA) - cut_sizes - 1) // 2
    ends, front_at = _stack_fronts(levels, sizes * (sizes + EXTRA))
    rows_at, recalled = _place_rows(ends, rows, forgotten)
    return Plan(height, width, boxes, ends, cells, cells_at, cut_sizes, recalled, rows_at, front_at)


@inlined
def diagonal(height: int, width: int, u: int, low: int, high: int) -> range:
    """The framed cells at `u` whose v is from `low` to `high`."""
    top = max((u + low + 1) >> 1, 1, u - width)
    bottom = min((u + high) >> 1, height, u - 1)
    return range(top * (width + 1) + u, bottom * (width + 1) + u + 1, width + 1)


@kernel
def _split(height: int, width: int) -> Ints:
    """Each region's box, the box of its cut, and its level, `(regions, 9)`."""
    pending, regions = [(2, height + width, 1 - width, height - 1, 0)], []
    while pending:
        u0, u1, v0, v1, level = pending.pop()
        u0, u1 = max(u0, 2 - v1, 2 + v0), min(u1, 2 * height - v0, 2 * width + v1)
        v0, v1 = max(v0, 2 - u1, u0 - 2 * width), min(v1, 2 * height - u0, u1 - 2)
        if max(u1 - u0, v1 - v0) < _TILE_SIDE:
            regions.append((u0, u1, v0, v1, u0, u1, v0, v1, level))
        elif u1 - u0 >= v1 - v0:
            cut = (u0 + u1 + 2) >> 2 << 1
            regions.append((u0, u1, v0, v1, cut, cut, v0, v1, level))
            pending.append((cut + 1, u1, v0, v1, level + 1))
            pending.append((u0, cut - 1, v0, v1, level + 1))
        else:
            cut = (v0 + v1 + 2) >> 2 << 1
            regions.append((u0, u1, v0, v1, u0, u1, cut, cut, level))
            pending.append((u0, u1, cut + 1, v1, level + 1))
            pending.append((u0, u1, v0, cut - 1, level + 1))
    return np.array(regions)


@kernel
def _list_cells(
    kinds: Array, height: int, width: int, boxes: Ints, cuts: Ints
) -> tuple[Any, Any, Any]:
    room = height * width + 1
    for region in range(len(boxes)):
        room += boxes[region, 1] - boxes[region, 0] + boxes[region, 3] - boxes[region, 2] + 6
    cells, used = np.empty(room, np.int32), 0
    cells_at, cut_sizes = np.zeros(len(boxes) + 1, np.int64), np.empty(len(boxes), np.int64)
    for region in range(len(boxes)):
        u0, u1, v0, v1 = boxes[region]
        parts = (
            (cuts[region, 0], cuts[region, 1], cuts[region, 2], cuts[region, 3]),
            (u0 - 1, u0 - 1, v0 - 1, v1 + 1),
            (u0, u1, v0 - 1, v0 - 1),
            (u0, u1, v1 + 1, v1 + 1),
            (u1 + 1, u1 + 1, v0 - 1, v1 + 1),
        )
        for part, (first, last, low, high) in enumerate(parts):
            for u in range(first + (first & 1), last + 1, 2):
                for cell in diagonal(height, width, u, low, high):
                    cells[used] = cell
                    used += kinds[cell] == UNKNOWN
            if part == 0:
                cut_sizes[region] = used - cells_at[region]
        cells_at[region + 1] = used
    return cells, cells_at, cut_sizes


@kernel
def _stack_fronts(levels: Ints, areas: Ints) -> tuple[Any, Any]:
    """Regions are eliminated last to first, and a front is needed until its parent's is built.

    Odd and even levels stack from opposite ends of one space, so that no front need be moved.
    Each of the root's halves has its own space, for its own thread.
    """
    count = len(levels)
    ends, front_at = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    heights, base, peak = np.zeros(2, np.int64), areas[0], 0
    for region in range(count - 1, -1, -1):
        side, ends[region] = levels[region] & 1, region + 1
        if region:
            front_at[region] = heights[side]
            heights[side] += areas[region]
            peak = max(peak, heights[0] + heights[1])
        if region + 1 < count and levels[region + 1] > levels[region]:
            ends[region] = ends[ends[region + 1]]
            heights[1 - side] -= areas[region + 1] + areas[ends[region + 1]]
        if levels[region] == 1:
            for inner in range(region, ends[region]):
                height = front_at[inner]
                front_at[inner] = base + (
                    peak - height - areas[inner] if levels[inner] & 1 else height
                )
            base, peak, heights[1] = base + peak, 0, 0
    front_at[count] = base
    return ends, front_at


@kernel
def _place_rows(ends: Ints, areas: Ints, forgotten: Flags) -> tuple[Any, Any]:
    """Within each of the root's halves, forgotten regions take turns in one space."""
    rows_at, recalled = np.empty(len(ends) + 1, np.int64), np.zeros(len(ends), np.bool_)
    used = region = 0
    while region < len(ends):
        half_end = ends[region] if region else 1
        for kept in range(region, half_end):
            if not forgotten[kept]:
                rows_at[kept], used = used, used + areas[kept]
        shared = at = used
        end = 0
        for inner in range(region, half_end):
            if forgotten[inner]:
                if inner >= end:
                    at, end, recalled[inner] = shared, ends[inner], True
                rows_at[inner], at = at, at + areas[inner]
                used = max(used, at)
        region = half_end
    rows_at[-1] = used
    return rows_at, recalled

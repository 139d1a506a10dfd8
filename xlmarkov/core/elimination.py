"""Gaussian elimination that never subtracts (Grassmann, Taksar and Heyman).

A row holds one state's weights of moving elsewhere. Its pivot is the sum of the weights that
remain, not one minus the diagonal, so every result is a sum of products of non-negative numbers
and keeps its relative accuracy however rare a move is. Stationary laws, hitting problems, grids
and networks all use this one routine.
"""

import numpy as np

from xlmarkov.core.arrays import Array, Floats
from xlmarkov.core.backend.blas import add_product
from xlmarkov.core.backend.compiling import inlined, summing_kernel

_PANEL = 8
_BLOCK = 96


@summing_kernel
def gth_eliminate(front: Floats, count: int, weights: int, pivots: Floats, scratch: Array) -> None:
    """GTH elimination: censor the first `count` states of `front`, `(rows, columns)`, in place.

    Diagonal entries are ignored. `scratch` is from `blas.workspace`. The first `weights` columns
    are weights of moves; later ones are rewards, carried along. Afterwards row k, right of the
    diagonal, holds the chances of the first later state that k reaches; column k, below it, holds
    the weights into k; and `pivots[k]` is the weight out of k.
    """
    rows, columns = front.shape
    for block in range(0, count, _BLOCK):
        block_end = min(block + _BLOCK, count)
        for panel in range(block, block_end, _PANEL):
            end = min(panel + _PANEL, block_end)
            _eliminate_panel(front, panel, end, weights, pivots)
            add_product(front, end, block_end, panel, end, end, columns, scratch)
            add_product(front, block_end, rows, panel, end, end, block_end, scratch)
        add_product(front, block_end, rows, block, block_end, block_end, columns, scratch)


@inlined
def _eliminate_panel(front: Floats, start: int, end: int, weights: int, pivots: Floats) -> None:
    # Unsigned indices spare numba its negative-index test, which blocks vectorisation.
    at = np.uint64
    rows, columns = front.shape
    for k in range(start, end):
        pivot = 0.0
        for j in range(at(k + 1), at(weights)):
            pivot += front[at(k), j]
        pivots[k] = pivot
        scale = 1.0 / pivot if pivot > 0.0 else 0.0
        for j in range(at(k + 1), at(columns)):
            front[at(k), j] *= scale
        for i in range(at(k + 1), at(end)):
            inflow = front[i, at(k)]
            if inflow != 0.0:
                for j in range(at(k + 1), at(columns)):
                    front[i, j] += inflow * front[at(k), j]
    for later in range(at(start + 1), at(end)):
        for earlier in range(at(start), later):
            chance = front[earlier, later]
            if chance != 0.0:
                for i in range(at(end), at(rows)):
                    front[i, later] += front[i, earlier] * chance

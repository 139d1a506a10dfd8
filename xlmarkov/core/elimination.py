"""Gaussian elimination that never subtracts (Grassmann, Taksar and Heyman).

A row holds one state's weights of moving elsewhere. Its pivot is the sum of the weights that
remain, not one minus the diagonal, so every result is a sum of products of non-negative numbers
and keeps its relative accuracy however rare a move is. Stationary laws, hitting problems, grids
and networks all use this one routine.
"""

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from xlmarkov.core.arrays import Array, Floats
from xlmarkov.core.compiling import inlined, kernel, summing_kernel

# np.dot cannot add into part of a matrix. A named symbol, unlike a pointer, can be cached.
binding.add_symbol(
    "xlmarkov_dgemm", get_cython_function_address("scipy.linalg.cython_blas", "dgemm")
)
_dgemm = types.ExternalFunction("xlmarkov_dgemm", types.void(*[types.intp] * 13))

_PANEL = 8
_BLOCK = 96


@kernel
def workspace() -> Array:
    """Scratch memory for `eliminate`: BLAS takes even its scalars by address."""
    scratch = np.zeros(8, np.int32)
    scratch.view(np.float64)[3] = 1.0
    scratch[4:5].view(np.uint8)[0] = ord("N")
    return scratch


@summing_kernel
def eliminate(front: Floats, count: int, weights: int, pivots: Floats, scratch: Array) -> None:
    """Censor the first `count` states of `front`, in place. Diagonal entries are ignored.

    The first `weights` columns are weights of moves; later ones are rewards, carried along.
    Afterwards row k, right of the diagonal, holds the chances of the first later state that k
    reaches; column k, below it, holds the weights into k; and `pivots[k]` is the weight out of k.
    """
    rows, columns = front.shape
    for block in range(0, count, _BLOCK):
        block_end = min(block + _BLOCK, count)
        for panel in range(block, block_end, _PANEL):
            end = min(panel + _PANEL, block_end)
            _eliminate_panel(front, panel, end, weights, pivots)
            _add_product(front, end, block_end, panel, end, end, columns, scratch)
            _add_product(front, block_end, rows, panel, end, end, block_end, scratch)
        _add_product(front, block_end, rows, block, block_end, block_end, columns, scratch)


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


@inlined
def _add_product(
    front: Floats, top: int, bottom: int, start: int, end: int, left: int, right: int, args: Array
) -> None:
    """front[top:bottom, left:right] += front[top:bottom, start:end] @ front[start:end, ...]."""
    if bottom > top and right > left:
        stride = front.shape[1]
        args[0], args[1], args[2], args[3] = right - left, bottom - top, end - start, stride
        base, sizes = np.intp(front.ctypes.data), np.intp(args.ctypes.data)
        lead, plain, one = sizes + 12, sizes + 16, sizes + 24
        chances = base + 8 * (start * stride + left)
        inflows = base + 8 * (top * stride + start)
        target = base + 8 * (top * stride + left)
        _dgemm(
            plain, plain, sizes, sizes + 4, sizes + 8,
            one, chances, lead, inflows, lead, one, target, lead,
        )  # fmt: skip

"""A matrix product that adds into part of a matrix, through SciPy's BLAS."""

import numpy as np
from numba import types
from numba.extending import get_cython_function_address

from xlmarkov.core.arrays import Array, Floats
from xlmarkov.core.backend.compiling import inlined, kernel, supply

# np.dot cannot add into part of a matrix. A named symbol, unlike a pointer, can be cached.
supply("xlmarkov_dgemm", lambda: get_cython_function_address("scipy.linalg.cython_blas", "dgemm"))
_dgemm = types.ExternalFunction("xlmarkov_dgemm", types.void(*[types.intp] * 13))


@kernel
def workspace() -> Array:
    """Scratch memory for `add_product`: BLAS takes even its scalars by address."""
    scratch = np.zeros(8, np.int32)
    scratch.view(np.float64)[3] = 1.0
    scratch[4:5].view(np.uint8)[0] = ord("N")
    return scratch


@inlined
def add_product(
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

"""How kernels are compiled: cached on disk, with the GIL released."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, jit(function))

    return compile_lazily


# No variant assumes finite numbers: NaN marks missing data and -inf marks the impossible.
kernel = _compiler(fastmath={"contract"})
inlined = _compiler(fastmath={"contract"}, inline="always")
summing_kernel = _compiler(fastmath={"contract", "reassoc"})  # Sums may be vectorised.

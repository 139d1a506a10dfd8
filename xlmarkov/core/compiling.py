"""How kernels are compiled: cached on disk, with the GIL released."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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


def _announce(compilation: Any) -> None:
    """Say once why a first call is slow. A kernel loaded from the cache raises no event."""
    if compilation.data["dispatcher"].py_func.__module__.startswith("xlmarkov") and not _announced:
        _announced.append(True)
        if sys.stderr is not None:
            print(
                "xlmarkov: compiling a formula for this machine; later runs skip this.",
                file=sys.stderr,
            )


_announced: list[bool] = []
_handlers = {"on_start": staticmethod(_announce), "on_end": lambda *_: None}
event.register("numba:compile", type("Announcer", (event.Listener,), _handlers)())

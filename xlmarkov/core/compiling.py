"""How kernels are compiled: cached on disk, with the GIL released."""

import functools
import hashlib
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from xlmarkov.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])
_SOURCE_STAMP = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).digest()


@functools.cache
def _writable(folder: Path) -> bool:
    try:
        (cache := folder / "__pycache__").mkdir(exist_ok=True)
        (probe := cache / f"probe-{secrets.token_hex(8)}").touch(exist_ok=False)
        probe.unlink()
    except OSError:
        return False
    return True


@contextmanager
def _cache_folder(source: Path) -> Iterator[None]:
    """On Windows, numba's own test of a read-only folder never ends (numba issue 8755)."""
    chosen = numba.config.CACHE_DIR
    if os.name == "nt" and not chosen and not _writable(source):
        home = os.environ.get("LOCALAPPDATA") or Path.home()
        numba.config.CACHE_DIR = str(Path(home, "xlmarkov", "kernels"))
    try:
        yield
    finally:
        numba.config.CACHE_DIR = chosen


def _compiler(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        jit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        with _cache_folder(Path(function.__code__.co_filename).parent):
            compiled = jit(function)
        # numba watches only a kernel's own file, and would keep stale copies of what it calls.
        with suppress(AttributeError):
            compiled._cache._cache_file._source_stamp = _SOURCE_STAMP
        return cast(Function, compiled)

    return compile_lazily


# No variant assumes finite numbers: NaN marks missing data and -inf marks the impossible.
kernel = _compiler(fastmath={"contract"})
inlined = _compiler(fastmath={"contract"}, inline="always")
summing_kernel = _compiler(fastmath={"contract", "reassoc"})  # Sums may be vectorised.


def _announce(compilation: Any) -> None:
    """Say once why a first call is slow. A kernel loaded from the cache raises no event."""
    if compilation.data["dispatcher"].py_func.__module__.startswith("xlmarkov") and not _announced:
        _announced.append(True)
        progress.say("compiling a formula for this machine; later runs skip this.")


_announced: list[bool] = []
_handlers = {"on_start": staticmethod(_announce), "on_end": lambda *_: None}
event.register("numba:compile", type("Announcer", (event.Listener,), _handlers)())

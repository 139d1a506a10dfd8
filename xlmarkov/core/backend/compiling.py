"""How kernels are compiled: with the GIL released, and cached on disk.

numba watches only a kernel's own file, so it would keep stale copies of what the kernel calls.
The cache is therefore a folder named by the hash of all of `core`. A kernel that numba would
cache anywhere else is not cached at all.
"""

import functools
import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from xlmarkov.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])
_KEPT_VERSIONS = 6


@functools.cache
def cache_folder() -> Path | None:
    """Where this version's kernels are kept, if that can be written."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    version = hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir()).absolute()
    folder = root / "xlmarkov" / "kernels" / version
    try:  # On Windows, numba's own test of a read-only folder never ends (numba issue 8755).
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "used").write_bytes(b"")
        marks = sorted(folder.parent.glob("*/used"), key=lambda mark: -mark.stat().st_mtime)
    except OSError:
        return None
    for mark in marks[_KEPT_VERSIONS:]:
        shutil.rmtree(mark.parent, ignore_errors=True)
    return folder if sources else None


def _compiler(**options: Any) -> Callable[[Function], Function]:
    jit = functools.partial(numba.njit, nogil=True, error_model="numpy", **options)

    def compile_lazily(function: Function) -> Function:
        if folder := cache_folder():
            chosen, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
            try:
                cached = jit(cache=True)(function)
            finally:
                numba.config.CACHE_DIR = chosen
            if cached is function or Path(cached.stats.cache_path).is_relative_to(folder):
                return cast(Function, cached)
        return cast(Function, jit()(function))

    return compile_lazily


# No variant assumes finite numbers: NaN marks missing data and -inf marks the impossible.
kernel = _compiler(fastmath={"contract"})
inlined = _compiler(fastmath={"contract"}, inline="always")
summing_kernel = _compiler(fastmath={"contract", "reassoc"})  # Sums may be vectorised.


def interpreted(function: Function) -> Function:
    """A kernel as plain Python, which can call any function."""
    return cast(Function, getattr(function, "py_func", function))


def _announce(compilation: Any) -> None:
    """Say once why a first call is slow. A kernel loaded from the cache raises no event."""
    if compilation.data["dispatcher"].py_func.__module__.startswith("xlmarkov") and not _announced:
        _announced.append(True)
        progress.say("compiling a formula for this machine; later runs skip this.")


_announced: list[bool] = []
_handlers = {"on_start": staticmethod(_announce), "on_end": lambda *_: None}
event.register("numba:compile", type("Announcer", (event.Listener,), _handlers)())

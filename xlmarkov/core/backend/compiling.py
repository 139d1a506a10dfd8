"""How kernels are compiled: with the GIL released, and cached on disk.

numba watches only a kernel's own file, so it would keep stale copies of what the kernel calls.
The cache is therefore a folder named by the hash of all of `core`. A kernel that numba would
cache anywhere else is not cached at all.
"""

import functools
import hashlib
import pickle
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from llvmlite import binding
from numba.core import caching, event
from numba.core.runtime import rtsys

from xlmarkov.core import progress

_KEPT_VERSIONS = 6
_awaited: dict[str, Callable[[], int]] = {}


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


def supply(symbol: str, address: Callable[[], int]) -> None:
    """Name an outside function for kernels. Its `address` is not sought until one may call it."""
    _awaited[symbol] = address


def _bind(code: bytes | None = None) -> None:
    """Supply the symbols that this object code names; with none, all of them."""
    for symbol in [name for name in _awaited if code is None or name.encode() in code]:
        binding.add_symbol(symbol, _awaited[symbol]())
        del _awaited[symbol]


class _Loader(caching.CompileResultCacheImpl):  # type: ignore[misc]
    def rebuild(self, context: Any, payload: Any) -> Any:
        _bind(pickle.dumps(payload[0]))
        return super().rebuild(context, payload)


class _Files(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Loader


class _Cache(caching.NullCache):  # type: ignore[misc]
    """A kernel's cache, which does nothing until the first call: start-up has hundreds to make."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _files(self) -> Any:
        if not (folder := cache_folder()):
            return None
        chosen, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            files = _Files(self._function)
        finally:
            numba.config.CACHE_DIR = chosen
        return files if Path(files.cache_path).is_relative_to(folder) else None

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike numba's, this leaves the compiler unloaded: a kernel needs only the runtime."""
        if self._files:
            rtsys.initialize(context)
            with self._files._guard_against_spurious_io_errors():
                if loaded := self._files._load_overload(signature, context):
                    return loaded
        _bind()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._files:
            self._files.save_overload(signature, compiled)


def _compiler[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(function, nogil=True, error_model="numpy", **options)
        if dispatcher is not function:
            dispatcher._cache = _Cache(function)
        return cast(Function, dispatcher)

    return compile_lazily


# No variant assumes finite numbers: NaN marks missing data and -inf marks the impossible.
kernel = _compiler(fastmath={"contract"})
inlined = _compiler(fastmath={"contract"}, inline="always")
summing_kernel = _compiler(fastmath={"contract", "reassoc"})  # Sums may be vectorised.


def interpreted[Function: Callable[..., Any]](function: Function) -> Function:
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

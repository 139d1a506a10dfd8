"""Progress of long jobs: a bar in the terminal or notebook, or a callback that a panel sets."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

_QUIET_SECONDS = 1.0
_watcher: ContextVar[Callable[[float], None] | None] = ContextVar("watcher", default=None)
listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
"""Set it to be told what `say` would print."""


@contextlib.contextmanager
def watched(callback: Callable[[float], None]) -> Iterator[None]:
    """Send the share done to `callback`, which may raise to cancel the job."""
    token = _watcher.set(callback)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(share: float) -> None:
    """Tell the watcher, if there is one, what share of the job is done."""
    if callback := _watcher.get():
        callback(share)


def say(news: str) -> None:
    """Explain a wait. A notebook would show the error stream in red."""
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    if hear := listener.get():
        hear(news)
    elif stream is not None:
        print(f"xlmarkov: {news}", file=stream)


@contextlib.contextmanager
def stage(start: float, end: float) -> Iterator[None]:
    """Count the progress made inside as this part of the whole."""
    outer = _watcher.get()
    with watched(lambda share: outer(start + share * (end - start)) if outer else None):
        yield


@contextlib.contextmanager
def shown(name: str) -> Iterator[None]:
    """Draw a bar once a job has taken a second, unless something else is watching it."""
    visible = sys.stderr is not None and ("ipykernel" in sys.modules or sys.stderr.isatty())
    if _watcher.get() or not visible:
        yield
        return
    began = time.monotonic()
    bars: list[Any] = []

    def draw(share: float) -> None:
        if not bars and time.monotonic() - began > _QUIET_SECONDS:
            from tqdm.auto import tqdm

            bars.append(tqdm(desc=name, total=100, leave=False, bar_format="{l_bar}{bar}|"))
        for bar in bars:
            bar.update(max(100 * share - bar.n, 0))

    try:
        with watched(draw):
            yield
    finally:
        for bar in bars:
            bar.close()

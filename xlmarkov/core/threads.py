"""Runs two halves of one job side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def both(
    one: Callable[[], Result], other: Callable[[], Result], worthwhile: bool
) -> tuple[Result, Result]:
    """The results of two calls, made on two threads if the job is big enough to pay for one."""
    if not worthwhile:
        return one(), other()
    with ThreadPoolExecutor(1) as pool:
        pending = pool.submit(other)
        return one(), pending.result()

"""Runs two halves of one job side by side."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import Any


def both[Result](
    one: Callable[[], Result], other: Callable[[], Result], worthwhile: bool
) -> tuple[Result, Result]:
    """The results of two calls, made on two threads if the job is big enough to pay for one."""
    if not worthwhile:
        return one(), other()
    with ThreadPoolExecutor(1) as pool:
        context = copy_context()  # It holds NumPy's error settings.
        pending = pool.submit(lambda: context.run(other))
        return one(), pending.result()


def ahead[Result](items: Iterator[Result], worthwhile: bool) -> Iterator[Result]:
    """The same items, each made on a second thread while the one before is in use."""
    if not worthwhile:
        yield from items
        return
    with ThreadPoolExecutor(1) as pool:
        context = copy_context()

        def following() -> Result | None:
            return context.run(lambda: next(items, None))

        pending = pool.submit(following)
        while (item := pending.result()) is not None:
            pending = pool.submit(following)
            yield item


def one_blas_thread() -> AbstractContextManager[Any]:
    """Keeps BLAS from using its own threads: beside ours, or on small matrices, they cost time."""
    limit: AbstractContextManager[Any] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (only a BLAS that is already loaded is found)
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()

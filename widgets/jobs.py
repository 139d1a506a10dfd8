"""Runs a panel's work off the main thread, the latest request in place of any earlier one."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from xlmarkov.core import progress

_PATIENCE = 0.25  # Seconds before a job counts as slow.


class Superseded(Exception):
    """The inputs changed again, or the user cancelled."""


class Jobs:
    """`slow` hears once of a job that takes a while, and `advanced` of its share done."""

    def __init__(self, slow: Callable[[], None], advanced: Callable[[float], None]) -> None:
        self.lock = threading.RLock()
        self._slow, self._advanced = slow, advanced
        self._worker = ThreadPoolExecutor(1)
        self._job: Future[None] | None = None
        self._wanted: object = None
        self._running: object = None

    @property
    def busy(self) -> bool:
        return self._wanted is not None

    def start(self, work: Callable[[], None]) -> None:
        with self.lock:
            ticket = self._wanted = object()
            # The clock starts now: the job before may be slow to stop.
            timer = threading.Timer(_PATIENCE, self._if_wanted, [ticket])
            self._job = self._worker.submit(self._run, work, ticket, timer)
            timer.start()

    def stop(self) -> None:
        with self.lock:
            self._wanted = None

    def wait(self) -> None:
        finished = None
        while (job := self._job) is not finished and job:
            job.result()
            finished = job

    @contextlib.contextmanager
    def if_current(self) -> Iterator[None]:
        """Guards what a job shows: a stale result must never replace a newer one."""
        with self.lock:
            if self._running is not self._wanted:
                raise Superseded
            yield

    def _if_wanted(self, ticket: object) -> None:
        with self.lock:
            if ticket is self._wanted:
                self._slow()

    def _run(self, work: Callable[[], None], ticket: object, timer: threading.Timer) -> None:
        def watch(share: float) -> None:
            if ticket is not self._wanted:
                raise Superseded
            if timer.finished.is_set():
                self._advanced(share)

        self._running = ticket
        try:
            with contextlib.suppress(Superseded), progress.watched(watch):
                watch(0.0)
                work()
        finally:
            timer.cancel()

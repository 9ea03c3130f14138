"""Does work concurrently, and ends it promptly after an error, Ctrl-C or SIGTERM."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from outpub.model.errors import StoreError

T = TypeVar("T")
Item = TypeVar("Item")

# Seconds that work under way gets once the run is stopped. GitHub Actions allows a cancelled step 7.5.
GRACE = 3.0
_LOOK_EVERY = 0.1


class StoppedError(StoreError):
    """The request was not made, because the run is ending."""


def run_each(
    work: Callable[[Item], T], items: Iterable[Item], threads: int, stop: threading.Event | None = None
) -> list[T]:
    """Does the work for each item in threads, and returns the results in order.

    After an error, work under way finishes and the rest never starts.

    Ctrl-C sets `stop`. Once that is set, work that outlasts the grace is left behind.
    """
    queue = list(items)
    if len(queue) <= 1 and stop is None:
        return [work(item) for item in queue]
    stop = stop or threading.Event()
    pool = _Pool(work, queue, stop)
    try:
        pool.start(min(threads, len(queue)))
        while not (pool.wait(_LOOK_EVERY) or stop.is_set()):
            pass
    except BaseException:
        stop.set()
        raise
    finally:
        pool.wait(GRACE)
    return pool.results()


class _Pool(Generic[Item, T]):
    """Its threads are daemons. Python would wait at exit for those of a ThreadPoolExecutor."""

    def __init__(self, work: Callable[[Item], T], items: list[Item], stop: threading.Event) -> None:
        self._work = work
        self._count = len(items)
        self._waiting = deque(enumerate(items))
        self._stop = stop
        self._results: dict[int, T] = {}
        self._errors: dict[int, BaseException] = {}
        self._ended: list[threading.Event] = []

    def start(self, threads: int) -> None:
        for _ in range(threads):
            # Not Thread.join, which takes a running thread for ended once Ctrl-C has interrupted it.
            ended = threading.Event()
            self._ended.append(ended)
            threading.Thread(target=self._serve, args=(ended,), daemon=True).start()

    def wait(self, seconds: float) -> bool:
        """Waits for the threads, and returns whether all have ended."""
        until = time.monotonic() + seconds
        return all(ended.wait(max(until - time.monotonic(), 0)) for ended in self._ended)

    def results(self) -> list[T]:
        if errors := [error for _, error in sorted(self._errors.copy().items())]:
            raise min(errors, key=lambda error: isinstance(error, StoppedError))
        if len(self._results) < self._count:
            raise StoppedError("stopped")
        return [self._results[index] for index in range(self._count)]

    def _serve(self, ended: threading.Event) -> None:
        while not (self._errors or self._stop.is_set()):
            try:
                index, item = self._waiting.popleft()
            except IndexError:
                break
            try:
                self._results[index] = self._work(item)
            except BaseException as error:
                self._errors[index] = error
        ended.set()

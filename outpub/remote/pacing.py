"""Pacing for every store. A lane is the requests that share one of a store's quotas.

A lane runs at full speed, with one more request at a time for each success, until the store throttles it. It then
drops to the store's documented quota, or lower if that is throttled too, and creeps up again while requests succeed.
"""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from outpub.model.errors import ThrottledError, TransientError, UnreachableError
from outpub.remote.retries import retry
from outpub.remote.threads import StoppedError, run_each

T = TypeVar("T")
Item = TypeVar("Item")
log = logging.getLogger(__name__)

UNDOCUMENTED_QUOTA = 50.0
SLOWEST_RATE = 0.5
FIRST_CONCURRENCY = 8


class _Lane:
    def __init__(self, quota: float, window: float) -> None:
        self._quota = quota
        self._window = window
        self._rate: float | None = None
        self._slowed_at = float("-inf")
        self._last_start = 0.0
        self._turn = threading.Lock()
        self.slots = threading.Semaphore(FIRST_CONCURRENCY)

    def wait_turn(self, pause: Callable[[float], None]) -> None:
        if self._rate is not None:
            with self._turn:
                pause(self._last_start + 1 / self._rate - time.monotonic())
                self._last_start = time.monotonic()

    def succeeded(self) -> None:
        if self._rate is None:
            self.slots.release()
        else:
            # Above the quota, probe gently: the account may have a raised one.
            self._rate *= 1.05 if self._rate < self._quota else 1.003

    def throttled(self, started: float) -> None:
        # A request that was under way, or met the same used-up quota, says nothing about the new rate.
        if started >= self._slowed_at + self._window:
            self._rate = self._quota if self._rate is None else max(self._rate * 0.8, SLOWEST_RATE)
            self._slowed_at = self._last_start = time.monotonic()


@dataclass
class _Quota:
    """What all the requests to one account, project or vault share."""

    slots: threading.BoundedSemaphore
    window: float = 0
    lanes: dict[str, _Lane] = field(default_factory=dict)


_shared: dict[Hashable, _Quota] = {}


class Pacer:
    """Makes one store's requests. Setting `stop` ends every wait, and no further work begins."""

    def __init__(self, quotas: Mapping[str, float], concurrency: int, stop: threading.Event) -> None:
        self._quotas = quotas
        self._concurrency = concurrency
        self._stop = stop
        self._has_answered = False
        self._is_finishing = False
        self._quota = _Quota(threading.BoundedSemaphore(concurrency))

    def share_quota(self, *service: Hashable, window: float = 0) -> None:
        """Paces together with every Pacer in the process that names the same service.

        `window` is the seconds over which the service counts requests, if it is more than one.
        """
        self._quota.window = window
        self._quota = _shared.setdefault(service, self._quota)

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Lets requests go on after a stop, unless they would have to wait. The caller must begin no new work.

        A write can take several requests, and should not end between its value and its mark.
        """
        self._is_finishing = True
        try:
            yield
        finally:
            self._is_finishing = False

    def call(self, lane: str, request: Callable[[], T]) -> T:
        """Makes one request, and makes it again after a TransientError."""
        rate = self._quotas.get(lane, UNDOCUMENTED_QUOTA)
        pace = self._quota.lanes.setdefault(lane, _Lane(rate, self._quota.window))
        return retry(lambda: self._attempt(lane, pace, request), sleep=self._pause)

    def each(self, work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
        """Does the work concurrently, and returns the results in order. The first error stops the rest."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        return run_each(work, items, self._concurrency, self._stop if on_main_thread else None)

    def _attempt(self, lane: str, pace: _Lane, request: Callable[[], T]) -> T:
        with self._turn(pace):
            started = time.monotonic()
            try:
                result = request()
            except TransientError as error:
                log.info("%s: %s", lane, error)
                if isinstance(error, ThrottledError):
                    pace.throttled(started)
                # An address that has answered is right, so the store may be restarting.
                if isinstance(error, UnreachableError) and self._has_answered:
                    raise TransientError(*error.problems) from None
                raise
        self._has_answered = True
        pace.succeeded()
        return result

    @contextmanager
    def _turn(self, pace: _Lane) -> Iterator[None]:
        with pace.slots:
            pace.wait_turn(self._pause)
            with self._quota.slots:
                if not self._is_finishing:
                    self._pause(0)
                yield

    def _pause(self, seconds: float) -> None:
        if self._stop.wait(max(seconds, 0)):
            raise StoppedError("stopped")

"""Threads, pacing and retries for every store.

A lane runs at full speed until the store throttles it. It then drops to the store's documented quota, or
lower if that is throttled too, and creeps up again while requests succeed.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from outpub.model.errors import StoreError, ThrottledError, TransientError, UnreachableError

T = TypeVar("T")
Item = TypeVar("Item")
log = logging.getLogger(__name__)

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 5.0
THROTTLED_DEADLINE = 120.0
TRANSIENT_DEADLINE = 30.0
UNREACHABLE_DEADLINE = 2.0
UNDOCUMENTED_QUOTA = 50.0
SLOWEST_RATE = 0.5


class StoppedError(StoreError):
    """The request was not made, because the run is ending."""


def run_each(
    work: Callable[[Item], T], items: Iterable[Item], threads: int, stop: threading.Event | None = None
) -> list[T]:
    """Results in order. After an error or Ctrl-C, work under way finishes and the rest never starts."""
    queue = list(items)
    if len(queue) <= 1 and stop is None:
        return [work(item) for item in queue]
    failed = threading.Event()

    def guarded(item: Item) -> T:
        if failed.is_set():
            raise StoppedError("stopped")
        try:
            return work(item)
        except BaseException:
            failed.set()
            raise

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(guarded, item) for item in queue]
            wait(futures, return_when=FIRST_EXCEPTION)
        except BaseException:
            failed.set()
            if stop is not None:
                stop.set()
            raise
    errors = [error for future in futures if (error := future.exception())]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, StoppedError))
    return [future.result() for future in futures]


class _Lane:
    def __init__(self, quota: float) -> None:
        self._quota = quota
        self._rate: float | None = None
        self._slowed_at = 0.0
        self._last_start = 0.0
        self._turn = threading.Lock()

    def wait_turn(self, pause: Callable[[float], None]) -> None:
        if self._rate is not None:
            with self._turn:
                pause(self._last_start + 1 / self._rate - time.monotonic())
                self._last_start = time.monotonic()

    def succeeded(self) -> None:
        if self._rate is not None:
            # Above the quota, probe gently: the account may have a raised one.
            self._rate *= 1.05 if self._rate < self._quota else 1.003

    def throttled(self, started: float) -> None:
        # Requests that were already under way say nothing about the new rate.
        if started >= self._slowed_at:
            self._rate = self._quota if self._rate is None else max(self._rate * 0.8, SLOWEST_RATE)
            self._slowed_at = self._last_start = time.monotonic()


class Pacer:
    """One store's `Calls`. Setting `stop` ends every wait, and no further request is made."""

    def __init__(self, quotas: Mapping[str, float], concurrency: int, stop: threading.Event) -> None:
        self._quotas = quotas
        self._concurrency = concurrency
        self._stop = stop
        self._slots = threading.BoundedSemaphore(concurrency)
        self._lanes: dict[str, _Lane] = {}

    def call(self, lane: str, request: Callable[[], T]) -> T:
        pace = self._lanes.setdefault(lane, _Lane(self._quotas.get(lane, UNDOCUMENTED_QUOTA)))
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=_backoff,
            stop=_past_deadline,
            sleep=self._pause,
            retry_error_callback=_give_up,
        )
        result: T = retrying(self._attempt, lane, pace, request)
        return result

    def each(self, work: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
        on_main_thread = threading.current_thread() is threading.main_thread()
        return run_each(work, items, self._concurrency, self._stop if on_main_thread else None)

    def _attempt(self, lane: str, pace: _Lane, request: Callable[[], T]) -> T:
        pace.wait_turn(self._pause)
        with self._slots:
            self._pause(0)
            started = time.monotonic()
            try:
                result = request()
            except TransientError as error:
                log.info("%s: %s", lane, error)
                if isinstance(error, ThrottledError):
                    pace.throttled(started)
                raise
        pace.succeeded()
        return result

    def _pause(self, seconds: float) -> None:
        if self._stop.wait(max(seconds, 0)):
            raise StoppedError("stopped")


def _error(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _backoff(state: RetryCallState) -> float:
    error = _error(state)
    asked = (error.retry_after or 0) if isinstance(error, ThrottledError) else 0
    ceiling = min(FIRST_PAUSE * 2.0 ** min(state.attempt_number - 1, 16), LONGEST_PAUSE)
    return min(asked, THROTTLED_DEADLINE / 2) + random.uniform(ceiling / 2, ceiling)


def _past_deadline(state: RetryCallState) -> bool:
    error, elapsed = _error(state), state.seconds_since_start or 0
    if isinstance(error, UnreachableError):
        return elapsed >= UNREACHABLE_DEADLINE and state.attempt_number > 1
    return elapsed >= (THROTTLED_DEADLINE if isinstance(error, ThrottledError) else TRANSIENT_DEADLINE)


def _give_up(state: RetryCallState) -> None:
    tries = f"Tried {state.attempt_number} times in {state.seconds_since_start or 0:.0f} s."
    raise StoreError(f"{_error(state)} {tries}") from None

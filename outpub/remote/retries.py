"""Repeats a request that failed for a passing reason. The SDKs' own retries are switched off."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, stop_before_delay

from outpub.model.errors import SettlingError, StoreError, ThrottledError, TransientError, UnreachableError

T = TypeVar("T")

# All in seconds.
FIRST_PAUSE = 0.2
LONGEST_PAUSE = 5.0
THROTTLED_DEADLINE = 120.0
TRANSIENT_DEADLINE = 30.0
SETTLING_DEADLINE = 180.0
UNREACHABLE_DEADLINE = 2.0
COUNTED_DEADLINE = 15.0
# How often to look again at a read that lags behind a write: about 8 seconds in all.
CATCH_UP_ATTEMPTS = 7


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, TransientError)


def retry(
    request: Callable[[], T],
    *,
    attempts: int | None = None,
    when: Callable[[BaseException], bool] = _is_transient,
    sleep: Callable[[float], None] = time.sleep,
) -> T:
    """Makes the request until it succeeds, with longer and longer pauses.

    With `attempts`, the last error is raised as it is. Without, the kind of error sets a deadline, and
    the result is a StoreError that no outer retry repeats.
    """
    retrying = Retrying(retry=retry_if_exception(when), wait=_pause_after, sleep=sleep, reraise=True)
    if attempts is None:
        retrying.stop, retrying.retry_error_callback = _is_past_deadline, _give_up
    else:
        retrying.stop = stop_after_attempt(attempts) | stop_before_delay(COUNTED_DEADLINE)
    return retrying(request)


def _last_error(state: RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _pause_after(state: RetryCallState) -> float:
    error = _last_error(state)
    asked = (error.retry_after or 0) if isinstance(error, ThrottledError) else 0
    ceiling = min(FIRST_PAUSE * 2.0 ** min(state.attempt_number - 1, 16), LONGEST_PAUSE)
    return min(asked, THROTTLED_DEADLINE / 2) + random.uniform(ceiling / 2, ceiling)


def _is_past_deadline(state: RetryCallState) -> bool:
    error, elapsed = _last_error(state), state.seconds_since_start or 0
    if isinstance(error, UnreachableError):
        return elapsed >= UNREACHABLE_DEADLINE and state.attempt_number > 1
    if isinstance(error, SettlingError):
        return elapsed >= SETTLING_DEADLINE
    return elapsed >= (THROTTLED_DEADLINE if isinstance(error, ThrottledError) else TRANSIENT_DEADLINE)


def _give_up(state: RetryCallState) -> None:
    tries = f"Tried {state.attempt_number} times in {state.seconds_since_start or 0:.0f} s."
    raise StoreError(f"{_last_error(state)} {tries}") from None

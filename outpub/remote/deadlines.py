"""An overall deadline for each request.

An SDK's timeout starts again with every byte, so a reply that trickles would never meet it.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from outpub.model.errors import UnreachableError

T = TypeVar("T")

# All in seconds.
CONNECT_TIMEOUT = 3
REQUEST_DEADLINE = 20.0
DOWNLOAD_DEADLINE = 30.0  # for one piece of a state


class DeadlineError(UnreachableError):
    """The request was given up, but may still be under way."""


def within_deadline(request: Callable[[], T], peer: str, seconds: float | None = None) -> T:
    """Makes the request, and gives up at the deadline.

    `request` must send one request at most: it cannot be cancelled, only left behind in its thread.
    """
    seconds = seconds or REQUEST_DEADLINE
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(request())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise DeadlineError(
            f"no reply from {peer} was complete within {seconds:.0f} s. Check the address and the network."
        )
    return outcome.result()

"""Turns an HTTP status into an error. Each service supplies its own words, and this module picks the kind."""

from collections.abc import Mapping

from outpub.model.errors import StoreError, ThrottledError, TransientError


class RejectedError(StoreError):
    """The service answered, and would give the same answer again. `code` is its own name for the cause."""

    def __init__(self, problem: str, status: int, code: str = "") -> None:
        super().__init__(problem)
        self.status = status
        self.code = code


class DeniedError(RejectedError):
    """The credentials are valid, but they lack a permission."""


class NoSuchObjectError(RejectedError):
    """The service has no such object."""


class UnavailableError(TransientError):
    """A 503. Unlike after other failures, the request is known not to have been carried out."""


def is_temporary(status: int) -> bool:
    return status in (408, 429) or status >= 500


def error_for(
    status: int,
    *,
    temporary: str,
    otherwise: str,
    throttled: str | None = None,
    not_signed_in: str | None = None,
    denied: str | None = None,
    not_found: str | None = None,
    code: str = "",
    headers: Mapping[str, str] | None = None,
) -> StoreError:
    """Each text is the message for one kind of status. Those left out fall back to the first two."""
    if status == 429:
        pause = (headers or {}).get("Retry-After", "")
        return ThrottledError(throttled or temporary, int(pause) if pause.isdecimal() else None)
    if is_temporary(status):
        return UnavailableError(temporary) if status == 503 else TransientError(temporary)
    kinds: dict[int, tuple[type[RejectedError], str | None]] = {
        401: (RejectedError, not_signed_in),
        403: (DeniedError, denied),
        404: (NoSuchObjectError, not_found),
    }
    kind, problem = kinds.get(status, (RejectedError, None))
    return kind(problem or otherwise, status, code)

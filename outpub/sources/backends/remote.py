"""What the places on a network share: their URLs, retries, and reading an object in ranges."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from outpub.model.errors import ConfigError, TransientError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.remote.deadlines import DOWNLOAD_DEADLINE, within_deadline
from outpub.remote.retries import retry
from outpub.sources.formats.parse import MissingStateError, parse
from outpub.sources.formats.resources import Reducer
from outpub.sources.formats.text import MIB

T = TypeVar("T")

CONNECT_TIMEOUT = 5
READ_TIMEOUT = 20
RANGE = 4 * MIB


def parts_of(url: Url, pattern: str, form: str) -> tuple[str, ...]:
    match = re.fullmatch(pattern, url.path)
    if match is None or not url.path.isprintable():
        raise ConfigError(f"the URL must have the form {url.scheme}://{form}.")
    return match.groups("")


def workspace_of(url: Url) -> str | None:
    """The workspace that the URL names, or None for the default one."""
    name = url.options.get("workspace", "default")
    if not re.fullmatch(r"[\w.~$&+:=@-]+", name, re.ASCII):
        raise ConfigError("workspace is not a workspace's name. `terraform workspace list` prints them.")
    return None if name == "default" else name


def missing(what: str) -> MissingStateError:
    return MissingStateError(f"there is no state at {what}. Check the URL and its workspace, or apply first.")


def retrying(read: Callable[[], T], attempts: int = 4) -> T:
    """Starts the whole read again, so that no result is made of two versions of a state."""
    return retry(read, attempts=attempts)


@dataclass(frozen=True, slots=True, repr=False)
class ObjectRange:
    data: bytes
    size: int  # of the whole object
    version: object


def read_object(name: str, fetch: Callable[[int, int], ObjectRange], reducer: Reducer | None) -> Snapshot:
    """Reads a state from an object store, in ranges. `fetch` takes the first and the last byte wanted."""

    def fetch_in_time(first: int, last: int) -> ObjectRange:
        return within_deadline(lambda: fetch(first, last), "the state's server", DOWNLOAD_DEADLINE)

    snapshot = retrying(lambda: parse(_RangedFile(fetch_in_time), reducer))
    if snapshot is None:
        raise missing(name)
    return snapshot


class _RangedFile(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], ObjectRange]) -> None:
        self._fetch = fetch
        self._piece = fetch(0, RANGE - 1)
        self._start = self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._piece.size)[whence]
        return self._position

    def read(self, size: int = RANGE, /) -> bytes:
        held, position = self._piece, self._position
        if position >= held.size:
            return b""
        if not self._start <= position < self._start + len(held.data):
            self._piece, self._start = self._fetch(position, min(position + RANGE, held.size) - 1), position
            if (self._piece.version, self._piece.size) != (held.version, held.size):
                raise TransientError("the state keeps changing while it is read. Run again after the apply.")
        data = self._piece.data[position - self._start : position - self._start + size]
        self._position += len(data)
        return data

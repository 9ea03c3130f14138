"""Standard output and standard error that are full or closed."""

import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from outpub.model.errors import OutpubError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_STDOUT, _STDERR = 1, 2


class _Stream(io.FileIO):
    """Drops all that follows a failed write, so that Python's own flush at exit does not fail again."""

    _has_failed = False

    def write(self, data: "ReadableBuffer", /) -> int:
        if not self._has_failed:
            try:
                return super().write(data)
            except OSError as error:
                self._has_failed = True
                # A lost warning is no reason to stop a run, but a lost result is an error.
                if self.fileno() == _STDOUT:
                    raise OutpubError(
                        f"cannot write to standard output: {error.strerror}. Check where it is sent. "
                        "What the run changed stays changed."
                    ) from None
        return memoryview(data).nbytes


def open_streams() -> None:
    sys.stdout = _reopened(sys.stdout, _STDOUT)
    sys.stderr = _reopened(sys.stderr, _STDERR)


def _reopened(stream: TextIO | None, descriptor: int) -> TextIO:
    if stream is None:
        # Left closed, its number would go to the next file or socket. Opened for reading, it refuses writes.
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    raw = _Stream(descriptor, "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", "backslashreplace", line_buffering=True)

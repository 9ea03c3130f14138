"""Reads a source's bytes as text, decompressing them if needed."""

import bz2
import gzip
import io
import json
import lzma
import zlib
from typing import Protocol

from outpub.model.errors import SourceError

MIB = 1 << 20
LARGEST_INPUT = 1024 * MIB
_HEAD = 8
_TAIL = 64 * 1024


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _Input(io.RawIOBase):
    """A stream of limited size, whose first bytes can be looked at before they are read."""

    name = ""  # TextIOWrapper expects one

    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        self._size = 0
        self.head = b""
        while len(self.head) < _HEAD and (more := stream.read(_HEAD - len(self.head))):
            self.head += more

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        data = self.head[self._size :][:size] or self._stream.read(size)
        self._size += len(data)
        if self._size > LARGEST_INPUT:
            raise SourceError(
                f"it holds more than the limit of {LARGEST_INPUT // MIB} MiB. Use: terraform output -json"
            )
        return data


class SourceText:
    """Line ends arrive as LF, and bytes that are not UTF-8 as lone surrogates: a log line may hold any."""

    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        stored = _Input(stream)
        decompressed = _decompressed(stored)
        plain = _Input(decompressed) if decompressed else stored
        self._is_compressed = decompressed is not None
        self._head = plain.head
        self._text = io.TextIOWrapper(plain, json.detect_encoding(plain.head), "surrogateescape")

    def read(self, size: int) -> str:
        """Reads up to `size` characters. Gives an empty string only at the end of the input."""
        try:
            return self._text.read(size)
        except UnicodeError:
            raise SourceError(
                f"it starts as {self._text.encoding.upper()} text but is cut short or damaged. Save it again."
            ) from None

    def tail(self) -> str:
        """The last lines. Returns an empty string if the stream cannot seek to them."""
        stream = self._stream
        if self._is_compressed or not (isinstance(stream, io.IOBase) and stream.seekable()):
            return ""
        position = stream.tell()
        stream.seek(max(stream.seek(0, io.SEEK_END) - _TAIL, 0))
        data = self._stream.read(_TAIL)
        stream.seek(position)
        # The head may hold the byte order mark that the rest depends on.
        return (self._head + data).decode(self._text.encoding, "replace")


class _Decompressing:
    def __init__(self, stream: Readable) -> None:
        self._stream = stream

    def read(self, size: int, /) -> bytes:
        try:
            return self._stream.read(size)
        except (EOFError, OSError, zlib.error, lzma.LZMAError):
            raise SourceError("its compressed data is cut short or damaged. Fetch it again.") from None


def _decompressed(stream: _Input) -> Readable | None:
    """The stream's decompressed content, or None if it is not compressed."""
    if stream.head.startswith(b"PK\x03\x04"):
        raise SourceError(
            "it is a zip file, such as a saved plan. After the apply, use: terraform output -json. "
            "For --tfplan, use: terraform show -json PLAN"
        )
    if stream.head.startswith(b"\x28\xb5\x2f\xfd"):
        raise SourceError("it is compressed with zstd. Pipe it through: zstd -dc")
    for magic, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ\0", lzma)):
        if stream.head.startswith(magic):
            return _Decompressing(module.open(stream))
    return None

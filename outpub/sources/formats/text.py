"""From bytes, as they were compressed and encoded, to text."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from typing import Protocol

from outpub.model.errors import SourceError

MIB = 1 << 20
LARGEST_INPUT = 1024 * MIB
_TAIL = 64 * 1024
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # before UTF-16's, with which it starts
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class _Peeked:
    """A stream whose first bytes can be looked at before they are read."""

    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        self.head = b""
        while len(self.head) < 8 and (more := stream.read(8 - len(self.head))):
            self.head += more

    def read(self, size: int = -1, /) -> bytes:
        if not self.head:
            return self._stream.read(size)
        data, self.head = self.head[:size], self.head[size:]
        return data


class Text:
    """Line ends arrive as LF, and bytes that are not UTF-8 as lone surrogates: a log line may hold any."""

    def __init__(self, stream: Readable) -> None:
        self._stream = stream
        self._size = 0
        self._plain = _Peeked(stream)
        unpacked = _unpack(self._plain)
        self._compressed = unpacked is not None
        if unpacked is not None:
            self._plain = _Peeked(_Unpacking(unpacked))
        self._encoding = encoding_of(self._plain.head)
        errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(self._encoding)(errors), translate=True
        )

    def read(self, size: int) -> str:
        """Nothing only at the end."""
        while True:
            data = self._plain.read(size)
            self._size += len(data)
            if self._size > LARGEST_INPUT:
                raise SourceError(
                    f"it holds more than the limit of {LARGEST_INPUT // MIB} MiB. Use: terraform output -json"
                )
            try:
                text = self._decoder.decode(data, final=not data)
            except UnicodeError:
                raise SourceError(
                    f"it starts as {self._encoding.upper()} text but is cut short or damaged. Save it again."
                ) from None
            if text or not data:
                return text

    def tail(self) -> str:
        """The last lines, or nothing if they can be reached only by reading all that comes before."""
        stream = self._stream
        if self._compressed or not (isinstance(stream, io.IOBase) and stream.seekable()):
            return ""
        position = stream.tell()
        stream.seek(max(stream.seek(0, io.SEEK_END) - _TAIL, 0))
        data = self._stream.read(_TAIL)
        stream.seek(position)
        return data.decode(self._encoding, "replace")


class _Unpacking:
    def __init__(self, stream: Readable) -> None:
        self._stream = stream

    def read(self, size: int, /) -> bytes:
        try:
            return self._stream.read(size)
        except (EOFError, OSError, zlib.error, lzma.LZMAError):
            raise SourceError("its compressed data is cut short or damaged. Fetch it again.") from None


def _unpack(stream: _Peeked) -> Readable | None:
    if stream.head.startswith(b"PK\x03\x04"):
        raise SourceError(
            "it is a zip file, such as a saved plan. After the apply, use: terraform output -json. "
            "For `outpub plan --tfplan`, use: terraform show -json PLAN"
        )
    if stream.head.startswith(b"\x28\xb5\x2f\xfd"):
        raise SourceError("it is compressed with zstd. Pipe it through: zstd -dc")
    for magic, module in ((b"\x1f\x8b", gzip), (b"BZh", bz2), (b"\xfd7zXZ\0", lzma)):
        if stream.head.startswith(magic):
            unpacked: Readable = module.open(stream)
            return unpacked
    return None


def encoding_of(head: bytes) -> str:
    """PowerShell writes UTF-16. Decoding with the result leaves a byte order mark in the text."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero halves of its first ASCII characters.
    zeros = "".join("x" if byte else "0" for byte in head[:4])
    return {"x0x0": "utf-16-le", "0x0x": "utf-16-be"}.get(zeros, "utf-8")

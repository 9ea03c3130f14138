"""Walks JSON through a window of text, keeping some values and passing over others.

The standard library parses each piece. Streaming parsers turn numbers into floats or decimals, which loses
their spelling, and cannot start or stop in the middle of a log.
"""

import json
import re
from collections.abc import Iterator
from typing import NoReturn

from outpub.model.errors import SourceError
from outpub.model.values import Json, Number
from outpub.sources.formats.text import MIB, SourceText

WINDOW = MIB
LARGEST_KEPT = 32 * MIB
MOST_MEMBERS = 1_000_000
DEEPEST = 100
MOST_STEPS = 2_000_000
# A token that ends, or fails, this near the window's edge may only have been cut by it.
_EDGE = 16
_SPACE = re.compile(r"[ \t\n]*")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_AGAIN = "Fetch it again with: terraform state pull, or terraform output -json"


class _DuplicateKeyError(Exception):
    pass


def _unique(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise _DuplicateKeyError
    return members


def _no_constant(_: str) -> NoReturn:
    raise ValueError


_EXACT = json.JSONDecoder(
    parse_int=Number, parse_float=Number, parse_constant=_no_constant, object_pairs_hook=_unique
)
_QUICK = json.JSONDecoder(parse_int=len)  # int() refuses very long numbers


class Scanner:
    def __init__(self, text: SourceText) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self._ended = False
        self._dropped = 0
        self._dropped_lines = 0
        self._kept = 0
        self._members = 0
        self._steps = 0

    @property
    def offset(self) -> int:
        return self._dropped + self._at

    def ahead(self, size: int) -> str:
        self._fill(size)
        return self._window[self._at : self._at + size]

    def advance(self, size: int) -> None:
        self._step()
        self._at += size

    def peek(self) -> str:
        """The next character that is not a space, or an empty string at the end of the input."""
        while True:
            space = _SPACE.match(self._window, self._at)
            self._at = space.end() if space else self._at
            if self._at < len(self._window) or self._ended:
                return self._window[self._at : self._at + 1]
            self._fill(1)

    def keep(self, limit: int | None = None) -> Json:
        """Parses the next value. Without `limit`, its size counts towards LARGEST_KEPT."""
        self.peek()
        start, room = self.offset, limit or LARGEST_KEPT - self._kept
        size = 0
        while not (found := self._decode(_EXACT)) and size < room:
            # A parsed member takes many times the memory of its text, so count before parsing more.
            self._count_members(self._window[self._at :])
            size = min(max(size * 4, WINDOW), room)
            self._fill(size)
        if not found or self.offset - start > room:
            self.refuse(
                f"the outputs pass the limit of {(limit or LARGEST_KEPT) // MIB} MiB. "
                "Keep large data out of outputs."
            )
        if isinstance(found[0], list | dict):
            self._members = self._count_members(self._window[start - self._dropped : self._at])
        self._kept += 0 if limit else self.offset - start
        return found[0]

    def take_if_small(self, decoder: json.JSONDecoder) -> tuple[Json] | None:
        """Parses the next value. Returns None, and stays in front of it, if it overflows the window."""
        self.peek()
        found = self._decode(decoder)
        if not found and len(self._window) - self._at < WINDOW:
            self._fill(WINDOW)
            found = self._decode(decoder)
        return found

    def skip(self, depth: int = 0) -> None:
        """Check the next value and forget it. One that overflows the window is walked in pieces."""
        opening = self.peek()
        if self.take_if_small(_QUICK):
            return
        if depth > DEEPEST:
            self._too_deep()
        if opening in ("{", "["):
            for _ in self.members() if opening == "{" else self.items():
                self.skip(depth + 1)
        else:
            self.keep(LARGEST_KEPT * 4)

    def members(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller keeps or skips each one's value."""
        seen = set()
        for _ in self._sequence("{", "}"):
            if self.peek() != '"':
                self.damaged()
            key = str(self.keep(MIB))
            if key in seen:
                self._duplicate()
            seen.add(key)
            self._take(":")
            yield key

    def items(self) -> Iterator[None]:
        return self._sequence("[", "]")

    def damaged(self) -> NoReturn:
        if not self.peek():
            self._cut_short()
        if self.ahead(7) in ("<<<<<<<", "=======", ">>>>>>>"):
            self.refuse(f"it holds a Git merge conflict. {_AGAIN}")
        if self.peek() in "}]" and self._window[: self._at].rstrip().endswith(","):
            self.refuse("a comma comes before this closing bracket, which JSON does not allow. Remove it.")
        self.refuse(f"the JSON is damaged, or has log lines or masked text inside it. {_AGAIN}")

    def refuse(self, problem: str) -> NoReturn:
        line = self._dropped_lines + self._window.count("\n", 0, self._at) + 1
        raise SourceError(f"line {line}: {problem}") from None

    def _count_members(self, text: str) -> int:
        """Counts the members kept so far, and those in this text."""
        count = self._members + _STRING.sub("", text).count(",")
        if count > MOST_MEMBERS:
            self.refuse(
                f"the outputs pass the limit of {MOST_MEMBERS:,} items and members. Keep large data out of outputs."
            )
        return count

    def _sequence(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self.advance(1)
                yield
        self._take(closing)

    def _take(self, character: str) -> None:
        if self.peek() != character:
            self.damaged()
        self.advance(1)

    def _decode(self, decoder: json.JSONDecoder) -> tuple[Json] | None:
        """Parses the next value, or gives None if it runs past the window."""
        edge = len(self._window) - _EDGE
        try:
            value, end = decoder.raw_decode(self._window, self._at)
        except json.JSONDecodeError as error:
            open_string = error.msg.startswith("Unterminated string")
            if not self._ended and (open_string or error.pos > edge):
                return None
            self._invalid(error, open_string=open_string)
        except _DuplicateKeyError:
            self._duplicate()
        except RecursionError:
            self._too_deep()
        except ValueError:
            self.refuse(f"the value here holds NaN or Infinity, which JSON does not allow. {_AGAIN}")
        if end > edge and not self._ended:
            return None
        self._at = end
        return (value,)

    def _invalid(self, error: json.JSONDecodeError, *, open_string: bool) -> NoReturn:
        self._at = error.pos
        if open_string or (self._ended and re.fullmatch(r"[\w\\.+-]*\s*", self.ahead(_EDGE + 1))):
            self._cut_short()
        if "trailing comma" in error.msg:  # Python 3.13 points at the comma, not at the bracket
            self._at += 1
        self.damaged()

    def _fill(self, size: int) -> None:
        missing = size - (len(self._window) - self._at)
        if missing <= 0 or self._ended:
            return
        self._dropped += self._at
        self._dropped_lines += self._window.count("\n", 0, self._at)
        pieces = [self._window[self._at :]]
        while missing > 0 and not self._ended:
            pieces.append(self._text.read(WINDOW))
            missing -= len(pieces[-1])
            self._ended = not pieces[-1]
        self._window, self._at = "".join(pieces), 0

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_STEPS:
            self.refuse(f"it has more than the limit of {MOST_STEPS:,} parts. Use: terraform output -json")

    def _cut_short(self) -> NoReturn:
        self.refuse(f"it ends in the middle of the JSON, so it is truncated or still being written. {_AGAIN}")

    def _duplicate(self) -> NoReturn:
        self.refuse("the JSON here has a duplicate key, so its meaning is not clear. Keep one of the two.")

    def _too_deep(self) -> NoReturn:
        self.refuse(f"the JSON is nested deeper than the limit of {DEEPEST} levels. Flatten that value.")

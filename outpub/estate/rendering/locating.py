"""The file and line of a part of a manifest, also when a program rendered it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from outpub.estate.origins import Location
from outpub.estate.rendering.documents import Located
from outpub.manifests.external_secret_spec import Fields, text_at

_WORD = re.compile(r"""[^\s"',{}\[\]=]+""")
_NAME_AT_AN_END = re.compile(r"(?:\$\{|\$[-a-z0-9.]+:|\$|annotations\.|labels\.)([-\w./]+)")
_FILLED_LATER = re.compile(r"\{\{.*\}\}|\$\{.*\}")
_MOST_CANDIDATES = 200


class Locator(Protocol):
    def __call__(self, mapping: Fields, key: str, name: str = "", /) -> Location:
        """Where the mapping has the key. `name` is that of the object which holds the mapping."""


def in_file(file: str, note: str = "", lines_before: int = 0) -> Locator:
    def locate(mapping: Fields, key: str, _name: str = "", /) -> Location:
        if not isinstance(mapping, Located) or not mapping.lines:
            return Location(file, None, note)
        return Location(file, lines_before + (mapping.lines.get(key) or min(mapping.lines.values())), note)

    return locate


def always(location: Location) -> Locator:
    return lambda *_: location


class Original:
    """A file that a render is made from."""

    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text

    @cached_property
    def lines_by_word(self) -> dict[str, list[int]]:
        lines: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(self.text.split("\n"), 1):
            for word in [] if line.lstrip().startswith("#") else _words(line):
                lines[word].append(number)
        return dict(lines)

    def line_that_makes(self, key: str, value: str) -> int | None:
        """The first line with this key whose value, with any text for its template, is this value."""
        lines = self._lines
        for number in self.lines_by_word.get(f"{key}:", [])[:_MOST_CANDIDATES]:
            start, *rest = _FILLED_LATER.split(lines[number - 1].partition(f"{key}:")[2][:1000], maxsplit=1)
            if (
                rest
                and value.startswith(start.strip(" \"'"))
                and value.endswith(re.split("[\"',} ]", rest[0])[0])
            ):
                return number
        return None

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")


def _words(line: str) -> set[str]:
    """A variable's or a parameter's name is a word too, as in `${name:=x}` and `.metadata.annotations.name`."""
    words = set(_WORD.findall(line))
    return words | set(_NAME_AT_AN_END.findall(line)) if "$" in line or "{{" in line else words


def in_originals(originals: Sequence[Original], fallback: Location, hint: str = "") -> Locator:
    """Rendered lines are not those of any file, so this searches the originals, in order, for the value.

    The first is the object's own template or file. `hint` is a word near the right place, as a release's name.
    """

    def locate(mapping: Fields, key: str, name: str = "", /) -> Location:
        # Flux may have filled a variable in, so the value is also compared with each line's pattern.
        value = text_at(mapping, key)
        beside = [
            text
            for other, text in mapping.items()
            if other != key and isinstance(text, str) and text != value
        ][:4]
        candidates = [each for each in originals if value in each.lines_by_word]
        if not candidates:
            line = originals[0].line_that_makes(key, value) if originals and value else None
            return Location(originals[0].file, line, fallback.note) if line else fallback
        best = candidates[0]
        if best is not originals[0]:
            best = max(candidates, key=lambda each: sum(word in each.lines_by_word for word in beside))
        lines = best.lines_by_word
        near = [lines[word] for word in beside if word in lines]
        starts = lines.get(hint) or lines.get(name) or [0]

        def distance(line: int) -> tuple[int, int, int]:
            is_other_key = line not in lines.get(f"{key}:", ())
            return sum(min(_gap(line, others), 4) for others in near), is_other_key, _since(line, starts)

        return Location(best.file, min(lines[value][:_MOST_CANDIDATES], key=distance), fallback.note)

    return locate


def _gap(line: int, others: Sequence[int]) -> int:
    at = bisect_left(others, line)
    return min(abs(line - other) for other in others[max(at - 1, 0) : at + 1])


def _since(line: int, starts: Sequence[int]) -> int:
    """How far the line lies below the last of these, which counts as far if it lies above them all."""
    at = bisect_left(starts, line + 1)
    return line - starts[at - 1] if at else 10**6

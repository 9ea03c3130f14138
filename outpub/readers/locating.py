"""The file and line of a part of a manifest, also when a program rendered it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Protocol

from outpub.manifests.external_secret_spec import Fields, text_at
from outpub.readers.documents import Located
from outpub.readers.found import Location

_WORD = re.compile(r"""[^\s"',{}\[\]]+""")
_MOST_CANDIDATES = 200


class Locator(Protocol):
    def __call__(self, mapping: Fields, key: str, name: str = "", /) -> Location:
        """Where the mapping has the key. `name` is that of the object which holds the mapping."""


def in_file(file: str, note: str = "", lines_before: int = 0) -> Locator:
    def locate(mapping: Fields, key: str, _name: str = "", /) -> Location:
        if not isinstance(mapping, Located) or not mapping.lines:
            return Location(file, None, note)
        return Location(file, lines_before + mapping.lines.get(key, min(mapping.lines.values())), note)

    return locate


def always(location: Location) -> Locator:
    return lambda *_: location


class Originals:
    """The files that a chart or an overlay is made from. Rendered lines are not theirs, so text is searched for."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts

    def locator(self, fallback: Location, files: Iterable[str] | None = None) -> Locator:
        """`files` limits the search, and gives its order."""
        chosen = None if files is None else list(files)

        def locate(mapping: Fields, key: str, name: str = "", /) -> Location:
            by_file = self._lines.get(text_at(mapping, key)) or {}
            candidates = (
                list(by_file)[:_MOST_CANDIDATES] if chosen is None else [f for f in chosen if f in by_file]
            )
            if not candidates:
                return fallback
            hints = [self._lines.get(word, {}) for word in (text_at(mapping, "property"), name)]
            file = max(candidates, key=lambda file: [file in hint for hint in hints])
            near = next((hint[file] for hint in hints if file in hint), [0])[:_MOST_CANDIDATES]
            line = min(by_file[file][:_MOST_CANDIDATES], key=lambda line: min(abs(line - n) for n in near))
            return Location(file, line, fallback.note)

        return locate

    @cached_property
    def _lines(self) -> dict[str, dict[str, list[int]]]:
        """By word, then by file."""
        lines: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for file, text in self._texts.items():
            for number, line in enumerate(text.split("\n"), 1):
                for word in _WORD.findall(line):
                    lines[word][file].append(number)
        return lines

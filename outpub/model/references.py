"""References to outputs, and the paths that they share with values files."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeAlias

from outpub.model.errors import ConfigError
from outpub.model.values import Json

Steps: TypeAlias = tuple[str | int, ...]


class Chosen(str):
    """A step such as `name=ROLE`, which chooses a list's item by one of its members."""

    @property
    def member(self) -> str:
        return self.partition("=")[0]

    @property
    def text(self) -> str:
        return self.partition("=")[2]


_MEMBER = r"[^\s.\[\]\"]+"
_STEP = re.compile(rf'\.({_MEMBER})|\[([0-9]{{1,9}})\]|\[("(?:[^"\\]|\\.)*")\]')
_TEXT_PART = re.compile(r'\{\{|\}\}|\{(?P<reference>(?:[^{}"]|"(?:[^"\\]|\\.)*")*)\}|[{}]|[^{}]+')


def parse_steps(text: str) -> Steps:
    """`a.b[0]["c.d"]` gives a, b, 0 and c.d."""
    return tuple(steps_in(text, _STEP, _step, '.member, [0] or ["odd.key"]'))


def steps_in(
    text: str, pattern: re.Pattern[str], step_of: Callable[[re.Match[str]], str | int], expected: str
) -> Iterator[str | int]:
    """Yields each step of a path in which `pattern` matches one step. `step_of` may raise ValueError.

    Errors do not quote the text: it may be a pasted secret.
    """
    dotted = text if text.startswith("[") else "." + text
    position = 0
    while position < len(dotted):
        match = pattern.match(dotted, position)
        try:
            if match is None:
                raise ValueError
            step = step_of(match)
        except ValueError:
            column = max(position + len(text) - len(dotted), 0) + 1
            raise ConfigError(f"expected {expected} at character {column}.") from None
        yield step
        position = match.end()


def _step(match: re.Match[str]) -> str | int:
    member, index, quoted = match.groups()
    # Encoding refuses half of a surrogate pair.
    return member or (int(index) if index else json.loads(quoted).encode().decode())


def format_steps(steps: Steps) -> str:
    return "".join(map(_format_step, steps)).removeprefix(".")


def _format_step(step: str | int) -> str:
    if isinstance(step, Chosen):
        return f"[{step}]"
    if isinstance(step, str) and re.fullmatch(_MEMBER, step):
        return f".{step}"
    return f"[{json.dumps(step, ensure_ascii=False)}]"


@dataclass(frozen=True, slots=True)
class Fixed:
    """A literal in place of a reference."""

    data: Json


@dataclass(frozen=True, slots=True)
class Reference:
    source: str
    output: str
    members: Steps = ()
    join: str | None = None
    alias: str | None = None
    place: str = field(default="", compare=False)
    # For an output or a member that is absent or null: another value, or no key at all.
    default: Fixed | None = field(default=None, compare=False)
    optional: bool = field(default=False, compare=False)

    @staticmethod
    def parse(text: str, place: str = "") -> "Reference":
        match parse_steps(text):
            case (str(source), str(output), *members):
                return Reference(source, output, tuple(members), place=place)
        raise ConfigError("a reference is SOURCE.OUTPUT. For fixed text, write {value: TEXT}.")

    @property
    def is_whole(self) -> bool:
        return not self.members and self.join is None and self.alias is None

    @property
    def may_be_absent(self) -> bool:
        return self.optional or self.default is not None

    def __str__(self) -> str:
        return format_steps((self.source, self.output, *self.members))


@dataclass(frozen=True, slots=True)
class Text:
    """Fixed text with references in between."""

    parts: tuple[str | Reference, ...]

    @staticmethod
    def parse(text: str, place: str = "") -> "Text":
        """Splits a text into its fixed parts and its references.

        Errors do not quote the text, which may hold a pasted secret.
        """
        parts: list[str | Reference] = []
        for found in _TEXT_PART.finditer(text):
            try:
                parts.append(_text_part(found, place))
            except ConfigError:
                raise ConfigError(
                    f"the brace at character {found.start() + 1} of the text does not start a {{SOURCE.OUTPUT}}. "
                    "For the brace itself, write {{."
                ) from None
        joined: list[str | Reference] = []
        for is_fixed, run in groupby(parts, lambda part: isinstance(part, str)):
            members = list(run)
            joined += ["".join(map(str, members))] if is_fixed else members
        return Text(tuple(joined))

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(map(str, references_in(self))))


def _text_part(found: re.Match[str], place: str) -> str | Reference:
    if found[0] in ("{{", "}}"):
        return found[0][0]
    if found[0].startswith("{"):
        return Reference.parse((found["reference"] or "").strip(), place)
    return found[0]


@dataclass(frozen=True, slots=True)
class EntryReference:
    """An entry by its exact name, or one field of it. It may be outpub's or anybody's."""

    name: str
    field: str | None = None
    place: str = ""
    # If the config declares the entry: its store, and the source that fills it.
    store: str | None = None
    source: str | None = None

    def __str__(self) -> str:
        return self.name if self.field is None else f"{self.name}#{self.field}"


Binding: TypeAlias = Reference | Fixed | Text | EntryReference


def references_in(binding: Binding) -> list[Reference]:
    parts = binding.parts if isinstance(binding, Text) else [binding]
    return [part for part in parts if isinstance(part, Reference)]


def literal_of(binding: Binding) -> Fixed | None:
    """The literal that may become the whole value."""
    if isinstance(binding, Reference):
        return binding.default
    return binding if isinstance(binding, Fixed) else None


def sources_in(binding: Binding) -> set[str]:
    if isinstance(binding, EntryReference):
        return set() if binding.source is None else {binding.source}
    return {reference.source for reference in references_in(binding)}

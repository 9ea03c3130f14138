"""Flux's `${variable}`, which its Kustomizations fill in after the build."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from outpub.estate.places import AnyOf
from outpub.estate.rendering.documents import Located
from outpub.manifests.external_secret_spec import Fields, text_at

_OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"
_START = re.compile(r"\$\$|\$\{(#?)([A-Za-z_]\w*)(:=|:-|=)?")
_BRACE = re.compile(r"\$\{|\}")
_DEEPEST_DEFAULT = 8


@dataclass(frozen=True, slots=True)
class Variables:
    sources: AnyOf
    values: tuple[tuple[str, str | None], ...]  # None for one that is secret or not known
    is_whole: bool  # whether every source's keys are known
    are_filled_in: bool = True  # False for a Kustomization with no `postBuild`

    def may_be_used_in(self, text: str) -> bool:
        return ("$" if self.are_filled_in else "${") in text


@dataclass(frozen=True, slots=True)
class VariableUse:
    name: str
    has_default: bool
    holder: Fields
    key: str
    line: int  # within the text


@dataclass(slots=True)
class Substitution:
    """Fills in one object. A variable whose value is not known stays as it is."""

    variables: Variables
    uses: list[VariableUse] = field(default_factory=list)
    _values: dict[str, str | None] = field(default_factory=dict)
    _is_kustomization: bool = False
    _done: dict[int, Any] = field(default_factory=dict)

    def filled(self, document: Any) -> Any:
        if "disabled" in (
            text_at(document, "metadata", part, _OPT_OUT) for part in ("annotations", "labels")
        ):
            return document
        self._values = dict(self.variables.values)
        self._is_kustomization = text_at(document, "apiVersion").startswith("kustomize.toolkit.fluxcd.io/")
        return self._data(document, {}, "")

    def _data(self, data: Any, holder: Fields, key: str) -> Any:
        if isinstance(data, str):
            return "".join(self._parts(data, holder, key, 0)) if "$" in data else data
        if not isinstance(data, list | Located):
            return data
        if id(data) not in self._done:  # an alias must not multiply the work
            self._done[id(data)] = (
                [self._data(item, holder, key) for item in data]
                if isinstance(data, list)
                else self._mapping(data)
            )
        return self._done[id(data)]

    def _mapping(self, data: Located) -> Located:
        names = {key: self._data(key, data, key) for key in data}
        mapping = Located((names[key], self._data(member, data, key)) for key, member in data.items())
        mapping.lines = {names[key]: line for key, line in data.lines.items()}
        return mapping

    def _parts(self, text: str, holder: Fields, key: str, depth: int) -> Iterator[str]:
        done = 0
        while (start := _START.search(text, done)) and depth < _DEEPEST_DEFAULT:
            yield text[done : start.start()]
            if not start[2]:
                yield "$"
                done = start.end()
            elif (end := _closing_brace(text, start.end())) is None:
                done = start.start()
                break
            else:
                self.uses.append(
                    VariableUse(start[2], bool(start[3]), holder, key, text.count("\n", 0, start.start()) + 1)
                )
                yield self._value(start, text[start.end() : end], holder, key, depth)
                done = end + 1
        yield text[done:]

    def _value(self, start: re.Match[str], rest: str, holder: Fields, key: str, depth: int) -> str:
        name, value = start[2], self._values.get(start[2])
        is_unset = value == "" or (name not in self._values and self.variables.is_whole)
        if start[3] and is_unset:
            return "".join(self._parts(rest, holder, key, depth + 1))
        # Flux leaves nothing of it, so what a Kustomization's patches change does not use it again.
        if is_unset and self._is_kustomization and key == "patch":
            return ""
        # The other forms, such as ${name/a/b}, change the value.
        is_changed = start[1] or (rest and not start[3])
        return f"${{{name}}}" if value is None or is_changed else value.replace("\n", "")


def _closing_brace(text: str, position: int) -> int | None:
    depth = 0
    for brace in _BRACE.finditer(text, position):
        if brace[0] == "}" and depth == 0:
            return brace.start()
        depth += -1 if brace[0] == "}" else 1
    return None

"""References and literals, in their short and long forms."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from outpub.config.document import Bare, Data
from outpub.config.validation import Findings
from outpub.model.consumers import Assignment, Section
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Binding, Fixed, Reference, Steps, format_steps
from outpub.model.sources import Source
from outpub.model.values import Json

_LONG_KEYS = ("from", "join", "as", "value")


def always(_: str) -> bool:
    return True


def looks_like_reference(text: str) -> bool:
    """For settings that are often fixed: prod, 1.29 and https://... are text, but eks.name is not."""
    return bool(re.match(r"[^\W\d][\w-]*[.\[]", text))


@dataclass(slots=True)
class Binder:
    sources: Mapping[str, Source]
    findings: Findings

    def source(self, name: str) -> Source:
        # A key with a * is a Terragrunt tree that was not searched, so it may have any unit.
        trees = (source for key, source in self.sources.items() if "*" in key and fnmatchcase(name, key))
        if source := self.sources.get(name) or next(trees, None):
            return source
        hint = (
            suggestion(name, self.sources)
            or " Declare it under sources or, for fixed text, write {value: TEXT}."
        )
        raise ConfigError(f"there is no source {name}.{hint}")

    def names_a_source(self, text: str) -> bool:
        return "." in text and text.partition(".")[0] in self.sources

    def assignments(
        self,
        bindings: Mapping[str, Data],
        steps: Steps,
        section: Section = Section.DATA,
        *,
        exposure: str | None = None,
        is_reference: Callable[[str], bool] = always,
    ) -> tuple[Assignment, ...]:
        assignments = []
        for key, data in bindings.items():
            with self.findings.at(*steps, key):
                assignments.append(
                    Assignment(key, self.binding(data, (*steps, key), is_reference), section, (), exposure)
                )
        return tuple(assignments)

    def config_members(self, data: Data, steps: Steps, inner: Steps = ()) -> Iterator[Assignment]:
        """Each leaf of a cluster's `config`."""
        if isinstance(data, list) and data:
            for index, item in enumerate(data):
                yield from self.config_members(item, steps, (*inner, index))
        elif isinstance(data, dict) and data and "from" not in data and list(data) != ["value"]:
            for key, member in data.items():
                yield from self.config_members(member, steps, (*inner, key))
        else:
            with self.findings.at(*steps, *inner):
                binding = (
                    self.binding(data, (*steps, *inner), looks_like_reference) if data else Fixed(typed(data))
                )
                yield Assignment(format_steps(inner) or "config", binding, Section.CONFIG, inner)

    def binding(self, data: Data, steps: Steps, is_reference: Callable[[str], bool]) -> Binding:
        if isinstance(data, str):
            if not (self.names_a_source(data) or is_reference(data)):
                return Fixed(typed(data))
            data = {"from": data}
        if not isinstance(data, dict):
            raise ConfigError("expected SOURCE.OUTPUT, {from: SOURCE.OUTPUT} or {value: LITERAL}.")
        return self._long_form(data, steps)

    def _long_form(self, data: dict[str, Data], steps: Steps) -> Binding:
        for key in data.keys() - _LONG_KEYS:
            hint = (
                suggestion(key, _LONG_KEYS)
                or " Write a path as one key, such as a.b, and a literal as {value: ...}."
            )
            raise ConfigError(f"a reference has from, join and as, but no {key}.{hint}")
        if list(data) == ["value"]:
            return Fixed(typed(data["value"]))
        options = {key: str(value) for key, value in data.items() if isinstance(value, str)}
        if "from" not in options or "value" in data or len(options) < len(data) or options.get("as") == "":
            raise ConfigError(
                'write {value: LITERAL}, or {from: SOURCE.OUTPUT} with an optional join: "," and as.'
            )
        reference = Reference.parse(options["from"], self.findings.document.place(*steps))
        reference = replace(reference, join=options.get("join"), alias=options.get("as"))
        if self.source(reference.source).external and not reference.is_whole:
            raise ConfigError(
                f"{reference.source} is external, so nothing can be derived from its outputs. Publish the part "
                "that you need as a value of its own."
            )
        return reference

    def whole_source(self, name: str | None, steps: Steps) -> tuple[str, ...]:
        with self.findings.at(*steps):
            if name is not None and self.source(name).external:
                raise ConfigError(f"{name} is external, so its outputs are not known. List them under data.")
            return () if name is None else (name,)
        return ()


def typed(data: Data) -> Json:
    if isinstance(data, dict):
        return {key: typed(member) for key, member in data.items()}
    if isinstance(data, list):
        return list(map(typed, data))
    return data.typed if isinstance(data, Bare) else data

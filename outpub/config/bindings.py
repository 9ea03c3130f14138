"""References and literals, in their short and long forms."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase

from outpub.config.document import Data
from outpub.config.long_forms import is_long_form, long_form, typed
from outpub.config.validation import Findings
from outpub.model.consumers import Assignment, Section
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import (
    Binding,
    EntryReference,
    Fixed,
    Reference,
    Steps,
    format_steps,
    references_in,
)
from outpub.model.sources import Source


def always(_: str) -> bool:
    return True


def looks_like_reference(text: str) -> bool:
    """Whether a setting that is often fixed names an output: eks.name does, but prod, 1.29 and URLs do not."""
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
                binding = self.binding(data, (*steps, key), is_reference)
                if exposure and isinstance(binding, EntryReference):
                    raise ConfigError(
                        f"an entry counts as sensitive, so it cannot go in {exposure}. Refer to an output."
                    )
                assignments.append(Assignment(key, binding, section, (), exposure))
        return tuple(assignments)

    def config_members(self, data: Data, steps: Steps, inner: Steps = ()) -> Iterator[Assignment]:
        """Each leaf of a cluster's `config`."""
        if isinstance(data, list) and data:
            for index, item in enumerate(data):
                yield from self.config_members(item, steps, (*inner, index))
        elif isinstance(data, dict) and data and not is_long_form(data):
            for key, member in data.items():
                yield from self.config_members(member, steps, (*inner, key))
        else:
            with self.findings.at(*steps, *inner):
                binding = (
                    self.binding(data, (*steps, *inner), looks_like_reference) if data else Fixed(typed(data))
                )
                yield Assignment(format_steps(inner) or "config", binding, Section.CONFIG, inner)

    def binding(self, data: Data, steps: Steps, is_reference: Callable[[str], bool] = always) -> Binding:
        if isinstance(data, str):
            if not (self.names_a_source(data) or is_reference(data)):
                return Fixed(typed(data))
            data = {"from": data}
        if not isinstance(data, dict):
            raise ConfigError("expected SOURCE.OUTPUT, {from: SOURCE.OUTPUT} or {value: LITERAL}.")
        binding = long_form(data, self.findings.document.place(*steps))
        for reference in references_in(binding):
            if self.source(reference.source).external:
                _check_external(reference)
        return binding

    def whole_source(self, name: str | None, steps: Steps) -> tuple[str, ...]:
        with self.findings.at(*steps):
            if name is not None and self.source(name).external:
                raise ConfigError(f"{name} is external, so its outputs are not known. List them under data.")
            return () if name is None else (name,)
        return ()


def _check_external(reference: Reference) -> None:
    if not reference.is_whole:
        raise ConfigError(
            f"{reference.source} is external, so nothing can be derived from its outputs. Publish the part "
            "that you need as a value of its own."
        )
    if reference.may_be_absent:
        raise ConfigError(
            f"{reference.source} is external, so outpub does not know which outputs it has. For default and "
            "optional, give the source the URL of its scope instead."
        )

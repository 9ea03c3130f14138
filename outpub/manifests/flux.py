"""Variables for Flux's `postBuild.substituteFrom`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from outpub.model.consumers import Assignment, ConfigMap, ExternalSecret, ResolvedConsumer, Section
from outpub.model.references import Fixed
from outpub.yaml_files.text import needs_quotes

Holder = TypeVar("Holder", ExternalSecret, ConfigMap)
_WATCH, _ENABLED = "reconcile.fluxcd.io/watch", "Enabled"


def watched(holder: Holder) -> Holder:
    label = Assignment(_WATCH, Fixed(_ENABLED), Section.LABEL)
    return replace(holder, assignments=(*holder.assignments, label), for_flux=True)


def name_problems(assignments: Iterable[Assignment]) -> Iterator[str]:
    for assignment in assignments:
        if assignment.section is Section.DATA and not re.fullmatch(r"[_A-Za-z][_A-Za-z0-9]*", assignment.key):
            yield (
                f"Flux fails the whole build on the variable name {assignment.key!r}, even unused. Use letters, "
                "digits and _, with no digit first."
            )


def content_problems(resolved: ResolvedConsumer) -> Iterator[str]:
    yield from name_problems(key.assignment for key in resolved.keys)
    for key in resolved.keys:
        if key.value is not None and re.search(r"[\n\r]", key.value.text):
            yield (
                f"{key.assignment.key} has several lines, and Flux would silently join them. Output it "
                "base64-encoded, or deliver it under secrets."
            )


def content_warnings(resolved: ResolvedConsumer) -> Iterator[str]:
    """Flux pastes a variable into YAML from which kustomize has already dropped needless quotes."""
    for key in resolved.keys:
        text = key.value.data if key.value else None
        if key.assignment.section is Section.DATA and isinstance(text, str) and text and needs_quotes(text):
            name = key.assignment.key
            yield (
                f"where ${{{name}}} is a whole value, Flux reads it as YAML, which changes or rejects it. "
                f"Write ${{quote}}${{{name}}}${{quote}}, with a variable quote that holds a single quote."
            )

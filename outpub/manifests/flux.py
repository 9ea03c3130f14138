"""Variables for Flux's `postBuild.substituteFrom`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from outpub.manifests.objects import NO_FLUX_SUBSTITUTION, flux_would_substitute
from outpub.manifests.texts import known_text
from outpub.model.consumers import Assignment, ConfigMap, ExternalSecret, ResolvedConsumer, Section
from outpub.model.references import Fixed, references_in
from outpub.model.values import Value
from outpub.yaml_files.text import needs_quotes

Holder = TypeVar("Holder", ExternalSecret, ConfigMap)
_WATCH, _ENABLED = "reconcile.fluxcd.io/watch", "Enabled"
# Only YAML's double quotes can hold these, and then only as escapes.
_NEEDS_AN_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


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
        if key.assignment.section is Section.DATA and re.search(r"[\n\r]", known_text(key, resolved)):
            yield (
                f"{key.assignment.key} has several lines, and Flux would silently join them. Output it "
                "base64-encoded, or deliver it under secrets."
            )


def content_warnings(resolved: ResolvedConsumer) -> Iterator[str]:
    """Warns of values that Flux would change.

    Flux pastes a variable into YAML from which kustomize has already dropped needless quotes.
    """
    for key in resolved.keys:
        value, name = key.value, key.assignment.key
        if key.assignment.section is Section.DATA and value and (remedy := _remedy(name, value)):
            yield f"where ${{{name}}} is a whole value, Flux reads it as YAML, which changes or rejects it. {remedy}"


def _remedy(name: str, value: Value) -> str | None:
    """How a text gets through Flux as it is, or None if it needs no help."""
    text = value.data
    if not isinstance(text, str):
        return None
    if _NEEDS_AN_ESCAPE.search(text):
        return "It has a control character, which quotes do not protect. Output it through jsonencode()."
    if not (needs_quotes(text) or "\t" in text):
        return None
    # The advice must not tell what a secret holds, and must outlast its rotation.
    doubling = "//'/''" if value.sensitive or "'" in text else ""
    return (
        f"Write ${{quote}}${{{name}{doubling}}}${{quote}}, with a variable quote that holds a single quote."
    )


def file_warnings(resolved: ResolvedConsumer) -> Iterator[str]:
    """Warns of text in a values file that Flux would substitute.

    A file of values is no object of outpub's, so it cannot opt out of the substitution.
    """
    for key in resolved.keys:
        if key.value and flux_would_substitute(key.value.text) and references_in(key.assignment.binding):
            yield (
                f"{key.assignment.key} holds ${{ or $$, which Flux changes under postBuild. Give the object that "
                f"gets it the annotation {next(iter(NO_FLUX_SUBSTITUTION))}: disabled."
            )

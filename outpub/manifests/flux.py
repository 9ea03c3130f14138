"""Variables for Flux's `postBuild.substituteFrom`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from outpub.manifests.external_secret import NO_FLUX_SUBSTITUTION
from outpub.manifests.generated import Generated, file_name
from outpub.manifests.objects import MANAGED_BY, document
from outpub.manifests.values_file import data_in, new_values
from outpub.model.consumers import Assignment, ExternalSecret, FluxConfigMap, ResolvedConsumer, Section
from outpub.model.references import Fixed, Steps
from outpub.model.values import Json, as_text
from outpub.yaml_files.text import needs_quotes

_WATCH, _ENABLED = "reconcile.fluxcd.io/watch", "Enabled"


def watched(secret: ExternalSecret) -> ExternalSecret:
    return replace(
        secret,
        assignments=(*secret.assignments, Assignment(_WATCH, Fixed(_ENABLED), Section.LABEL)),
        for_flux=True,
    )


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


def config_map_file(resolved: ResolvedConsumer, config_map: FluxConfigMap) -> Generated:
    def render(notice: str, existing: str | None) -> str:
        earlier = data_in(existing, ("data",)) if resolved.partial else None
        earlier = earlier if isinstance(earlier, dict) else {}
        data = {key: as_text(value) for key, value in earlier.items() if resolved.carries_all}
        for key in resolved.keys:
            if key.value is not None:
                data[key.assignment.key] = key.value.text
            elif key.assignment.key in earlier:
                data[key.assignment.key] = as_text(earlier[key.assignment.key])
        return document(
            notice,
            "v1",
            "ConfigMap",
            config_map.namespace,
            config_map.name,
            {"data": dict(sorted(data.items()))},
            labels=MANAGED_BY | {_WATCH: _ENABLED},
            annotations=NO_FLUX_SUBSTITUTION,
        )

    name = file_name("ConfigMap", config_map.namespace, config_map.name)
    values: dict[Steps, Json] = {
        ("data", key.assignment.key): key.value.text for key in resolved.keys if key.value
    }
    return Generated(config_map.out, name, config_map.label, render, new_values=partial(new_values, values))

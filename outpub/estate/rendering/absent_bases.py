"""Makes an overlay build without its remote bases and charts. A change to an object of theirs would fail it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from outpub.estate.kinds.objects import texts_of
from outpub.estate.rendering.documents import as_yaml, documents_in
from outpub.estate.rendering.workshop import Workshop
from outpub.manifests.external_secret_spec import Fields, mappings_in, text_at


def loosen(folder: Path, settings: dict[str, Any], workshop: Workshop) -> None:
    """Gives each patch a target, which may match nothing, and drops the other changes that name an object."""
    merges = [
        {"patch" if "\n" in each else "path": each}
        for each in texts_of(settings.get("patchesStrategicMerge"))
    ]
    patches = [*merges, *mappings_in(settings.get("patches"))]
    for key in ("patchesStrategicMerge", "replacements", "vars", "replicas"):
        settings.pop(key, None)
    settings["patches"] = [each for patch in patches for each in _with_targets(folder, patch, workshop)]
    for key in (key for key in ("configMapGenerator", "secretGenerator") if key in settings):
        settings[key] = [
            each for each in mappings_in(settings[key]) if text_at(each, "behavior") in ("", "create")
        ]


def _with_targets(folder: Path, patch: Fields, workshop: Workshop) -> Iterator[Fields]:
    if "target" in patch:
        yield patch
        return
    path = text_at(patch, "path")
    own = workshop.originals(workshop.repositories.inside(folder / path)) if path else ()
    for document in mappings_in(list(documents_in(own[0].text if own else text_at(patch, "patch")))):
        kind, name = identity_of(document)
        if kind and name:
            target = {"kind": kind, "name": re.escape(name)}
            if namespace := text_at(document, "metadata", "namespace"):
                target["namespace"] = namespace
            yield {"patch": as_yaml(document), "target": target}


def identity_of(document: object) -> tuple[str, str]:
    return text_at(document, "kind"), text_at(document, "metadata", "name")

"""The readers of an overlay, as `kustomize build` renders it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.errors import ConfigError
from outpub.readers.documents import documents_in
from outpub.readers.files import read_text, readers_in, shown
from outpub.readers.found import Found, Location
from outpub.readers.locating import Originals
from outpub.readers.objects import HAS_READERS, Origin
from outpub.readers.programs import output_of

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_LISTS = ("resources", "bases", "components", "patchesStrategicMerge", "transformers", "generators")
# A kustomization with only these leaves every name and every reference as its files have them.
_HARMLESS = {
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "images",
    "replicas",
    "configMapGenerator",
}
_HARMLESS |= {"labels", "commonLabels", "commonAnnotations", "generatorOptions", "configurations"}


@dataclass(slots=True)
class Kustomization:
    """A kustomization, with all the local files and folders that it reaches."""

    folder: Path
    texts: dict[Path, str] = field(default_factory=dict)
    bases: set[str] = field(default_factory=set)  # real paths
    is_component: bool = False
    changes_objects: bool = False
    needs_network: bool = False

    @property
    def has_readers(self) -> bool:
        return any(map(HAS_READERS.search, self.texts.values()))


def trace(folder: Path) -> Kustomization:
    traced, waiting = Kustomization(folder), [folder]
    while waiting:
        current = waiting.pop()
        settings = _settings(current, traced)
        traced.is_component |= current is folder and settings.get("kind") == "Component"
        traced.changes_objects |= not settings.keys() <= _HARMLESS
        traced.needs_network |= "helmCharts" in settings
        for name in _named_paths(settings):
            path = Path(os.path.normpath(current / name))
            if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
                traced.needs_network |= "://" in name or name.startswith(("git@", "github.com", "gitlab.com"))
                _add_text(path, traced)
            elif os.path.realpath(path) not in traced.bases:
                traced.bases.add(os.path.realpath(path))
                waiting.append(path)
    return traced


def readers_in_overlay(overlay: Kustomization) -> Found:
    """Raises ConfigError."""
    program = ["kubectl", "kustomize"] if shutil.which("kubectl") else ["kustomize", "build"]
    program = ["kustomize", "build"] if shutil.which("kustomize") else program
    options = ["--enable-helm"] if overlay.needs_network else []
    rendered = output_of([*program, *options, str(overlay.folder.absolute())])
    unit = shown(overlay.folder)
    originals = Originals({shown(path): text for path, text in overlay.texts.items()})
    fallback = Location(shown(next(iter(overlay.texts), overlay.folder)), 1, f"in {unit}")
    return readers_in(rendered, unit, Origin(originals.locator(fallback), unit))


def _settings(folder: Path, traced: Kustomization) -> Fields:
    for path in (folder / name for name in NAMES):
        if _add_text(path, traced):
            return next((mapping_at(found) for found in documents_in(traced.texts[path]) if found), {})
    return {}


def _add_text(path: Path, traced: Kustomization) -> bool:
    with suppress(ConfigError, ValueError):  # kustomize, or the walk of the folder, reports it
        traced.texts[path] = read_text(path)
    return path in traced.texts


def _named_paths(settings: Fields) -> Iterator[str]:
    for key in _LISTS:
        if isinstance(names := settings.get(key), list):
            yield from (name for name in names if isinstance(name, str) and name and "\n" not in name)
    for key in ("patches", "patchesJson6902", "replacements"):
        yield from filter(None, (text_at(patch, "path") for patch in mappings_in(settings.get(key))))

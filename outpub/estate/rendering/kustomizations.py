"""Traces a kustomization to all the local files that it reaches, and leaves out what needs a network or a plugin."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from outpub.estate.rendering.documents import documents_in, first_fault, first_mapping, texts_below
from outpub.estate.rendering.files import KUSTOMIZATIONS, walk
from outpub.estate.rendering.workshop import Workshop
from outpub.manifests.external_secret_spec import Fields, mappings_in, text_at
from outpub.model.errors import ConfigError

MOST_FOLDERS = 2_000
_OBJECTS = ("resources", "bases", "components")
_PLUGINS = ("transformers", "generators", "validators")
_PATH_KEYS = frozenset(
    {
        "path",
        "paths",
        "files",
        "envs",
        "env",
        "crds",
        "configurations",
        "patchesStrategicMerge",
        "targetFilePath",
    }
)
_REMOTE = re.compile(
    r"[\w+]+://|[\w.-]+@[\w.-]+[:/]|(git::|github\.com|gitlab\.com|bitbucket\.org)|.*(\.git|/_git)(/|\?|$)|.*\?ref="
)
_CHANGES_ANOTHER = re.compile(r"""kustomize\.config\.k8s\.io/behavior: *["']?(merge|replace)""")
# A kustomization with only these changes no name and no reference, so it needs no build.
_HARMLESS = {
    "apiVersion",
    "kind",
    "metadata",
    "resources",
    "bases",
    "namespace",
    "images",
    "replicas",
    "generatorOptions",
    "configurations",
}


@dataclass(slots=True, repr=False)
class Trace:
    """A kustomization, with all that it reaches."""

    folder: Path
    settings: dict[Path, dict[str, Any]] = field(default_factory=dict)  # by folder, as they will be built
    manifests: dict[Path, str] = field(
        default_factory=dict
    )  # the files of objects, each with the namespace it gets
    other_files: dict[Path, None] = field(default_factory=dict)  # patches, and what generators read
    own_files: list[Path] = field(default_factory=list)  # the kustomization files
    remote: list[str] = field(default_factory=list)
    charts: list[tuple[Path, Fields, str]] = field(
        default_factory=list
    )  # folder, `helmCharts` item, namespace
    has_plugins: bool = False
    has_repeats: bool = False  # it includes a folder twice, perhaps in a cycle
    includes_itself: bool = False
    fetches: bool = False

    @property
    def files(self) -> list[Path]:
        return [*self.manifests, *self.other_files, *self.own_files]

    @property
    def changes_objects(self) -> bool:
        return any(
            value and key not in _HARMLESS for each in self.settings.values() for key, value in each.items()
        )

    @property
    def is_component(self) -> bool:
        return self.settings[self.folder].get("kind") == "Component"


def kustomization_in(folder: Path) -> Path | None:
    return next((folder / name for name in KUSTOMIZATIONS if (folder / name).is_file()), None)


def trace(
    folder: Path, workshop: Workshop, edits: Mapping[str, Any] | None = None, *, is_trusted: bool = False
) -> Trace:
    """Raises ConfigError for a path that leaves the repositories, unless the user declared the overlay."""
    tracer = _Tracer(Trace(folder), workshop, is_trusted)
    waiting: list[tuple[Path, Mapping[str, Any], str]] = [(folder, edits or {}, "")]
    while waiting:
        current, own_edits, namespace = waiting.pop()
        if len(tracer.trace.settings) > MOST_FOLDERS:
            raise ConfigError(f"it includes more than the limit of {MOST_FOLDERS:,} folders. Split it.")
        if current in tracer.trace.settings:
            tracer.trace.has_repeats = True
            tracer.trace.includes_itself |= current == folder
        else:
            settings = tracer.trace.settings[current] = _edited(tracer.settings_in(current), own_edits)
            namespace = namespace or text_at(settings, "namespace")
            waiting += ((base, {}, namespace) for base in list(tracer.follow(current, settings, namespace)))
    return tracer.trace


def _edited(settings: Fields, edits: Mapping[str, Any]) -> dict[str, Any]:
    edited = dict(settings)
    for key, value in edits.items():
        own = edited.get(key)
        edited[key] = [*own, *value] if isinstance(own, list) and isinstance(value, list) else value
    return edited


@dataclass(frozen=True, slots=True)
class _Tracer:
    trace: Trace
    workshop: Workshop
    is_trusted: bool

    def settings_in(self, folder: Path) -> Fields:
        if path := kustomization_in(folder):
            self.trace.own_files.append(self._inside(folder, path.name))
            if path not in self.workshop.kustomizations:
                own = self.workshop.original(path)
                if fault := first_fault(own.text):
                    raise ConfigError(f"{own.file}:{fault.line}: {fault.problem}")
                self.workshop.kustomizations[path] = first_mapping(own.text)
            return self.workshop.kustomizations[path]
        if folder != self.trace.folder:
            raise ConfigError(f"{self.workshop.repositories.shown(folder)} has no kustomization. Add one.")
        return {"resources": [str(path.relative_to(folder)) for path in self._found_below(folder)]}

    def _found_below(self, folder: Path) -> Iterator[Path]:
        """What Flux builds of a folder with no kustomization: each YAML file, but of an overlay only itself."""
        tree = walk(folder, self.workshop.repositories, into_charts=True)
        overlays = set(tree.overlays)
        yield from (each for each in tree.overlays if overlays.isdisjoint(each.parents))
        for path in tree.files:
            if path.suffix != ".json" and overlays.isdisjoint(path.parents):
                texts = (each.text for each in self.workshop.originals(path))
                if any(re.search(r"(?m)^[{\s]*\"?kind\"?:", text) for text in texts):
                    yield path

    def follow(self, folder: Path, settings: dict[str, Any], namespace: str) -> Iterator[Path]:
        """Notes the files that the settings name, drops what cannot be built, and yields the folders."""
        if not (self.is_trusted or self.workshop.may_fetch):
            self._drop_remote(settings)
        self._drop_plugins(folder, settings)
        self.trace.charts += (
            (folder, {"home": text_at(settings, "helmGlobals", "chartHome"), **each}, namespace)
            for each in mappings_in(settings.get("helmCharts"))
        )
        for key in ("helmCharts", "helmGlobals", "helmChartInflationGenerator"):
            settings.pop(key, None)
        for key in (*_OBJECTS, *_PLUGINS):
            for name in _names(settings.get(key)):
                self.trace.fetches |= bool(_REMOTE.match(name))
                if "\n" not in name and not _REMOTE.match(name):
                    path = self._inside(folder, name)
                    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
                        yield path
                    elif key in _OBJECTS:
                        self.trace.has_repeats |= path in self.trace.manifests
                        self.trace.manifests[path] = namespace
                    else:
                        self.trace.other_files[path] = None
        self._note_files(folder, settings)

    def _drop_remote(self, settings: dict[str, Any]) -> None:
        for key in (key for key in (*_OBJECTS, *_PLUGINS) if key in settings):
            remote = [name for name in _names(settings[key]) if "\n" not in name and _REMOTE.match(name)]
            # An address may hold a password.
            self.trace.remote += (
                f"the base {re.sub(r'[^/]*@', '', name.partition('?')[0])}" for name in remote
            )
            settings[key] = [name for name in _names(settings[key]) if name not in remote]

        patches = mappings_in(settings.get("patches"))
        if any("://" in text_at(each, "path") for each in patches):
            settings["patches"] = [each for each in patches if "://" not in text_at(each, "path")]
            self.trace.remote.append("a patch")

    def _drop_plugins(self, folder: Path, settings: dict[str, Any]) -> None:
        """Only kustomize's own run. The files that KSOPS would decrypt show their keys as they are."""
        for key in (key for key in _PLUGINS if key in settings):
            kept = []
            for name in _names(settings[key]):
                texts = (
                    [name]
                    if "\n" in name
                    else [each.text for each in self.workshop.originals(self._inside(folder, name))]
                )
                configs = [each for text in texts for each in documents_in(text) if isinstance(each, dict)]
                if all(
                    text_at(each, "apiVersion") == "builtin" and "Helm" not in text_at(each, "kind")
                    for each in configs
                ):
                    kept.append(name)
                    self.trace.has_plugins = True
                    for each in configs:
                        self._note_files(folder, each)
                for each in (each for each in configs if text_at(each, "kind") == "ksops"):
                    self._add_encrypted(folder, settings, _names(each.get("files")))
            settings[key] = kept

    def _add_encrypted(self, folder: Path, settings: dict[str, Any], names: list[str]) -> None:
        for name in names:
            if self.workshop.originals_with(_CHANGES_ANOTHER, self._inside(folder, name)):
                settings["patches"] = [*mappings_in(settings.get("patches")), {"path": name}]
            else:
                settings["resources"] = [*_names(settings.get("resources")), name]

    def _note_files(self, folder: Path, settings: Fields) -> None:
        for holder, key, text in texts_below(settings):
            name = text.partition("=")[2] if key == "files" and "=" in text else text
            if key not in _PATH_KEYS or "\n" in name or not name or "op" in holder or name.startswith("{"):
                continue
            if "://" in name and not (self.is_trusted or self.workshop.may_fetch):
                raise ConfigError("it uses a file from the network, which is fetched only with --fetch.")
            if "://" not in name and (path := self._inside(folder, name)) and os.path.isfile(path):  # noqa: PTH113
                self.trace.other_files[path] = None

    def _inside(self, folder: Path, name: str) -> Path:
        if self.is_trusted:
            return Path(os.path.normpath(folder / name))
        try:
            return self.workshop.repositories.inside(folder / name)
        except ConfigError as error:
            raise ConfigError(f"it names {name}: {error.problems[0]}") from None


def _names(items: object) -> list[str]:
    return [item for item in items if isinstance(item, str) and item] if isinstance(items, list) else []

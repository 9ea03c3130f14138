"""Argo CD's Application: each of its sources is a chart, an overlay or a folder of manifests."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from outpub.estate.deployers.base import Deploys, Lookups, Step
from outpub.estate.facts import Unread
from outpub.estate.kinds.objects import KubeObject, is_true, known
from outpub.estate.origins import Doubt
from outpub.estate.rendering.documents import as_yaml
from outpub.estate.rendering.files import walk
from outpub.estate.rendering.jobs import ChartJob, FilesJob, OverlayJob, RemoteChart
from outpub.estate.rendering.kustomizations import kustomization_in
from outpub.estate.rendering.repositories import name_in
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import UNFILLED, UNKNOWN_PART

_OWN_CLUSTER = ("", "in-cluster", "https://kubernetes.default.svc")
_KUSTOMIZE_KEYS = (
    "namespace",
    "namePrefix",
    "nameSuffix",
    "patches",
    "components",
    "commonLabels",
    "commonAnnotations",
)
_SETTING_NAME = re.compile(r"(?:[^=,\\]|\\.)+")


def follow(obj: KubeObject, lookups: Lookups) -> Iterator[Step]:
    spec = obj.spec
    sources = mappings_in(spec.get("sources")) or mappings_in(
        [spec.get("source") or mapping_at(spec, "sourceHydrator", "drySource")]
    )
    references = {f"${text_at(each, 'ref')}": each for each in sources if text_at(each, "ref")}
    cluster = cluster_of(spec)
    for source in sources:
        try:
            for step in _Source(obj, source, references, lookups).steps():
                if isinstance(step, Deploys):
                    namespace = known(text_at(spec, "destination", "namespace"))
                    step = replace(
                        step,
                        namespace=namespace,
                        cluster="" if cluster.rstrip("/") in _OWN_CLUSTER else cluster,
                    )
                yield step
        except ConfigError as error:
            yield Unread(str(obj.origin.location), f"{obj.origin}: {error.problems[0]}", hides_readers=False)


def cluster_of(spec: Fields) -> str:
    return text_at(spec, "destination", "name") or text_at(spec, "destination", "server")


class _Source:
    def __init__(
        self, obj: KubeObject, source: Fields, references: Mapping[str, Fields], lookups: Lookups
    ) -> None:
        self._obj, self._source, self._references, self._lookups = obj, source, references, lookups
        self._repositories = lookups.workshop.repositories
        self._lacks_values = False  # whether a values file could not be found

    def steps(self) -> Iterator[Step]:
        source, url, path = self._source, text_at(self._source, "repoURL"), text_at(self._source, "path")
        if name := text_at(source, "chart"):
            version = text_at(source, "targetRevision")
            yield self._chart(
                self._lookups.local_chart(url, name, version) or RemoteChart(url, name, version)
            )
        elif path or (source and "ref" not in source):
            is_open = UNFILLED.search(path)
            folder = (
                self._lookups.folder_ending(path)
                if is_open
                else self._repositories.find(url, path, self._lookups.near)
            )
            if folder:
                yield from self._folder(folder)
            elif "helm" in source:
                yield self._chart(
                    RemoteChart(url if url.startswith("oci:") else "", f"{name_in(url)}/{path}")
                )
            else:
                yield self._lookups.not_found(self._obj, url, path)

    def _folder(self, folder: Path) -> Iterator[Step]:
        source = self._source
        # Argo CD drops a `directory` that has only its defaults.
        options = mapping_at(source, "directory")
        is_directory = is_true(options.get("recurse")) or options.get("include") or options.get("exclude")
        if not (is_directory or source.get("kustomize")) and (folder / "Chart.yaml").is_file():
            yield self._chart(folder)
        elif not is_directory and kustomization_in(folder):
            options = mapping_at(source, "kustomize")
            yield Deploys(
                OverlayJob(folder, {key: options[key] for key in _KUSTOMIZE_KEYS if options.get(key)}),
                doubt=self._plugin_doubt(),
            )
        else:
            yield Deploys(FilesJob(tuple(self._files(folder))), doubt=self._plugin_doubt())

    def _plugin_doubt(self) -> Doubt | None:
        """A plugin may do anything, though most only fill in placeholders."""
        is_known = "plugin" not in self._source or re.search(
            "vault|avp|outpub", text_at(self._source, "plugin", "name")
        )
        return None if is_known else Doubt.NOT_RENDERED

    def _files(self, folder: Path) -> Iterator[Path]:
        options = mapping_at(self._source, "directory")
        include, exclude = (_alternatives(text_at(options, key)) for key in ("include", "exclude"))
        for path in walk(
            folder, self._repositories, into_charts=True, depth=None if is_true(options.get("recurse")) else 0
        ).files:
            name = path.relative_to(folder).as_posix()
            is_included = not include or any(fnmatchcase(name, glob) for glob in include)
            if is_included and not any(fnmatchcase(name, glob) for glob in exclude):
                yield path

    def _chart(self, chart: Path | RemoteChart) -> Deploys:
        helm = mapping_at(self._source, "helm")
        values: list[Path | str] = [*self._value_files(chart, helm)]
        # valuesObject takes the place of values; the two are not merged.
        if inline := as_yaml(helm["valuesObject"]) if helm.get("valuesObject") else text_at(helm, "values"):
            values.append(inline)
        release = text_at(helm, "releaseName") or self._obj.origin.name
        job = ChartJob(chart, release, tuple(values), tuple(self._settings(chart, helm)), self._obj.origin)
        return Deploys(job, doubt=Doubt.DEFAULT_VALUES if self._lacks_values else self._plugin_doubt())

    def _value_files(self, chart: Path | RemoteChart, helm: Fields) -> Iterator[Path]:
        names = helm.get("valueFiles")
        for name in (name for name in names if isinstance(name, str)) if isinstance(names, list) else []:
            path = self._file(chart, name)
            if path is None:
                self._lacks_values = True
            elif "*" in path.name:
                yield from map(
                    self._repositories.inside, sorted(path.parent.glob(path.name.replace("**", "*")))
                )
            elif os.path.isfile(path) or not is_true(helm.get("ignoreMissingValueFiles")):  # noqa: PTH113
                yield path

    def _file(self, chart: Path | RemoteChart, name: str) -> Path | None:
        """A file that the source names, or None if it is not here."""
        reference, _, rest = name.partition("/")
        if reference in self._references:
            if UNFILLED.search(rest):
                return self._lookups.file_ending(rest)
            url = text_at(self._references[reference], "repoURL")
            return self._repositories.find_file(url, rest, self._lookups.near)
        if "://" in name or UNFILLED.search(name) or not isinstance(chart, Path):
            return None
        holding = self._repositories.holding(chart)
        try:
            return self._repositories.inside(
                (holding.root if holding and name.startswith("/") else chart) / name.lstrip("/")
            )
        except ConfigError as error:
            raise ConfigError(f"it names {name}: {error.problems[0]}") from None

    def _settings(self, chart: Path | RemoteChart, helm: Fields) -> Iterator[tuple[str, str, str]]:
        for parameter in mappings_in(helm.get("parameters")):
            value = text_at(parameter, "value")
            for variable, text in self._build_variables().items():
                value = re.sub(rf"\$(\{{{variable}\}}|{variable}\b)", text.replace("\\", ""), value)
            yield from setting(
                text_at(parameter, "name"), value, is_text=is_true(parameter.get("forceString"))
            )
        for parameter in mappings_in(helm.get("fileParameters")):
            if path := self._file(chart, text_at(parameter, "path")):
                # Its content is no name, and may be a key.
                yield from setting(
                    text_at(parameter, "name"), "$(file)" if path.is_file() else "", is_text=True
                )

    def _build_variables(self) -> dict[str, str]:
        namespace = text_at(self._obj.spec, "destination", "namespace")
        return {"ARGOCD_APP_NAME": self._obj.origin.name, "ARGOCD_APP_NAMESPACE": namespace}


def setting(name: str, value: str, *, is_text: bool) -> Iterator[tuple[str, str, str]]:
    """One of helm's `--set`, in which a comma must not start another."""
    if _SETTING_NAME.fullmatch(name):
        # Helm would take a template that was not filled in for a list.
        value = UNKNOWN_PART if value.startswith("{{") else value
        is_list = value.startswith("{") and value.endswith("}")
        yield (
            "set-string" if is_text else "set",
            name,
            value if is_list else re.sub(r"(?<!\\),", r"\\,", value),
        )


def _alternatives(glob: str) -> list[str]:
    """A glob such as `{a.yaml,b/*}`, as plain ones."""
    start, brace, rest = glob.partition("{")
    choices, _, end = rest.partition("}")
    return [f"{start}{choice}{end}" for choice in choices.split(",")] if brace else [glob] if glob else []

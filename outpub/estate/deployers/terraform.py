"""Terraform's resources that deploy: `helm_release`, `kubectl_manifest` and `kubernetes_manifest`."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from outpub.estate.deployers.application import setting
from outpub.estate.deployers.base import Deploys, Lookups, Step
from outpub.estate.kinds.objects import known
from outpub.estate.origins import Doubt, Origin
from outpub.estate.rendering.jobs import ChartJob, RemoteChart, TextJob
from outpub.manifests.external_secret_spec import Fields, mappings_in, text_at
from outpub.model.errors import ConfigError
from outpub.model.links import UNFILLED
from outpub.model.values import compact_json

_UNKNOWN = "$(unknown)"


@dataclass(frozen=True, slots=True, repr=False)
class DeployingResource:
    """Its attributes may hold secrets, which go to helm in a file and nowhere else."""

    type: str
    origin: Origin
    attributes: Fields
    is_known: bool  # False if what it deploys is partly known only after apply
    folder: Path | None = None  # its Terraform root, if that is known
    files: tuple[Path, ...] = ()  # those that its values are written in, if they are known


def follow(resource: DeployingResource, lookups: Lookups) -> Iterator[Step]:
    return TYPES[resource.type](resource, lookups)


def _helm_release(resource: DeployingResource, lookups: Lookups) -> Iterator[Step]:
    attributes = resource.attributes
    listed = attributes.get("values")
    items = listed if isinstance(listed, list) else []
    values = tuple(text for text in items if isinstance(text, str) and not UNFILLED.fullmatch(text))
    is_known = resource.is_known and len(values) == len(items)
    job = ChartJob(
        _chart(resource, lookups),
        text_at(attributes, "name"),
        values,
        tuple(_settings(attributes)),
        resource.origin,
    )
    yield Deploys(
        job, known(attributes.get("namespace", "default")), doubt=None if is_known else Doubt.DEFAULT_VALUES
    )


def _settings(attributes: Fields) -> Iterator[tuple[str, str, str]]:
    for item in mappings_in(attributes.get("set")):
        value = item.get("value")
        text = value if isinstance(value, str) else _UNKNOWN if value is None else compact_json(value)
        yield from setting(text_at(item, "name"), text, is_text=text_at(item, "type") == "string")
    for item in mappings_in(attributes.get("set_list")):
        if isinstance(texts := item.get("value"), list):
            yield from setting(text_at(item, "name"), f"{{{','.join(map(str, texts))}}}", is_text=False)
    for item in (*mappings_in(attributes.get("set_sensitive")), *mappings_in(attributes.get("set_wo"))):
        yield from setting(text_at(item, "name"), _UNKNOWN, is_text=True)


def _chart(resource: DeployingResource, lookups: Lookups) -> Path | RemoteChart:
    name, url = text_at(resource.attributes, "chart"), text_at(resource.attributes, "repository")
    if name.startswith("oci://"):
        url, _, name = name.rpartition("/")
    remote = RemoteChart(url, name, text_at(resource.attributes, "version"))
    if "://" in url:
        return lookups.local_chart(url, name, remote.version) or remote
    repositories, path = lookups.workshop.repositories, os.path.join(url, name)  # noqa: PTH118
    # A state does not say where its root is, so the path's end has to tell.
    parts = [part for part in Path(os.path.normpath(path)).parts if part not in ("..", "/")]
    beside = [resource.folder / path] if resource.folder else []
    for folder in (
        *beside,
        *(found[0] for at in range(len(parts)) if len(found := repositories.ending_in(parts[at:])) == 1),
    ):
        try:
            if ((chart := repositories.inside(folder)) / "Chart.yaml").is_file():
                return chart
        except (ConfigError, OSError):
            continue
    return remote


def _kubectl_manifest(resource: DeployingResource, _: Lookups) -> Iterator[Step]:
    namespace = known(resource.attributes.get("override_namespace"))
    yield Deploys(TextJob(text_at(resource.attributes, "yaml_body"), resource.origin.location), namespace)


def _kubernetes_manifest(resource: DeployingResource, _: Lookups) -> Iterator[Step]:
    manifest: Any = resource.attributes.get("manifest")
    # A state wraps a value of no fixed type.
    if isinstance(manifest, dict) and manifest.keys() == {"value", "type"}:
        manifest = manifest["value"]
    yield Deploys(
        TextJob(compact_json(manifest), resource.origin.location),
        doubt=None if resource.is_known else Doubt.DEFAULT_VALUES,
    )


TYPES: dict[str, Callable[[DeployingResource, Lookups], Iterator[Step]]] = {
    "helm_release": _helm_release,
    "kubectl_manifest": _kubectl_manifest,
    "kubernetes_manifest": _kubernetes_manifest,
}
# The attributes that say what is deployed.
ATTRIBUTES = frozenset(
    {
        "name",
        "namespace",
        "chart",
        "repository",
        "version",
        "values",
        "set",
        "set_list",
        "set_sensitive",
        "set_wo",
    }
    | {"yaml_body", "override_namespace", "manifest"}
)

"""The Secrets and ConfigMaps that a workload of Terraform's Kubernetes provider uses."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from outpub.estate.facts import Need
from outpub.estate.kinds import workloads
from outpub.estate.kinds.objects import KubeObject, known
from outpub.estate.origins import Origin
from outpub.estate.rendering.locating import always
from outpub.manifests.external_secret_spec import Fields, mappings_in, text_at
from outpub.model.links import UNKNOWN_PART
from outpub.sources.formats.resources import Resource

TYPES = (
    *(
        f"kubernetes_{name}{version}"
        for name in ("deployment", "stateful_set", "job", "cron_job", "pod")
        for version in ("", "_v1")
    ),
    "kubernetes_daemonset",
    "kubernetes_daemon_set_v1",
)
# The provider has a list for every block. In a manifest, only these are lists.
_LISTS = frozenset(
    {"container", "init_container", "env", "env_from", "image_pull_secrets", "volume", "items", "sources"}
)


def facts(resource: Resource, origin: Origin) -> Iterator[Need]:
    if resource.is_data:
        return
    hidden = resource.unknown_paths() | resource.sensitive_paths()
    data = _as_manifest(dict(resource.attributes), (), hidden)
    has_metadata = isinstance(data, dict) and isinstance(data.get("metadata"), dict)
    namespace = known(text_at(data, "metadata", "namespace") or "default") if has_metadata else None
    obj = KubeObject({}, replace(origin, namespace=namespace), always(origin.location))
    for holder in _mappings(data):
        yield from (replace(need, origin=origin) for need in workloads.facts(obj, holder))


def _as_manifest(data: Any, path: tuple[str, ...], hidden: set[tuple[str, ...]]) -> Any:
    if path[-1:] == ("optional",) and (path in hidden or data == UNKNOWN_PART):
        return True
    if path in hidden:
        return UNKNOWN_PART
    if isinstance(data, list):
        items = [_as_manifest(item, (*path, str(at)), hidden) for at, item in enumerate(data)]
        return items if path[-1] in _LISTS else next(iter(items), None)
    if not isinstance(data, dict):
        return data
    # A plan leaves out what it does not know.
    keys = [*data, *(each[-1] for each in hidden if each and each[:-1] == path)]
    return {_in_camel_case(key): _as_manifest(data.get(key), (*path, key), hidden) for key in keys}


def _in_camel_case(key: str) -> str:
    return "volumes" if key == "volume" else re.sub("_(.)", lambda found: found[1].upper(), key)


def _mappings(data: object) -> Iterator[Fields]:
    for each in mappings_in(data if isinstance(data, list) else [data]):
        yield each
        for key, member in each.items():
            if key != "valueFrom":  # the variable that holds it has said all
                yield from _mappings(member)

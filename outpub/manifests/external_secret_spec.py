"""Reads the spec of an ExternalSecret or a ClusterExternalSecret: from a file, a chart or a cluster."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import yaml

from outpub.model.entries import RemoteRef

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
Fields = Mapping[str, Any]


@dataclass(frozen=True, repr=False)
class ExternalSecretSpec:
    """Anybody may have written the spec, so a part that has the wrong type counts as absent."""

    whole: Fields

    @staticmethod
    def of(manifest: object) -> "ExternalSecretSpec":
        return ExternalSecretSpec(mapping_at(manifest, "spec"))

    @staticmethod
    def in_file(text: str | None) -> "ExternalSecretSpec":
        """The spec in a file of one manifest. It is empty if the file is absent or damaged."""
        try:
            return ExternalSecretSpec.of(yaml.load(text or "", _LOADER))
        except (yaml.YAMLError, RecursionError):
            return ExternalSecretSpec({})

    @cached_property
    def inner(self) -> Fields:
        """The spec of the ExternalSecret itself, which a ClusterExternalSecret wraps."""
        return mapping_at(self.whole, "externalSecretSpec") or self.whole

    @property
    def store_ref(self) -> Fields:
        return mapping_at(self.inner, "secretStoreRef")

    @property
    def target(self) -> Fields:
        return mapping_at(self.inner, "target")

    @property
    def templates(self) -> Fields:
        return mapping_at(self.target, "template", "data")

    @property
    def data(self) -> list[Fields]:
        return mappings_in(self.inner.get("data"))

    @property
    def data_from(self) -> list[Fields]:
        return mappings_in(self.inner.get("dataFrom"))

    @cached_property
    def fetched(self) -> dict[str, Fields]:
        """Each `remoteRef` of `data`, by its `secretKey`."""
        return {text_at(item, "secretKey"): mapping_at(item, "remoteRef") for item in self.data}

    @property
    def remote_refs(self) -> set[RemoteRef]:
        """All that it fetches by name."""
        extracted = [mapping_at(item, "extract") for item in self.data_from]
        return {
            RemoteRef(text_at(remote, "key"), text_at(remote, "property") or None)
            for remote in [*(mapping_at(item, "remoteRef") for item in self.data), *extracted]
            if text_at(remote, "key")
        }


def mapping_at(data: object, *keys: str) -> Fields:
    """The mapping at the path, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def text_at(data: object, *keys: str) -> str:
    """The text at the path, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else ""


def mappings_in(items: object) -> list[Fields]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []

"""The `rawResources` of bjw-s' app-template, on which many charts are built. The chart gives them their names."""

from typing import Any

from outpub.estate.rendering.documents import texts_below
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at

_KEY = "rawResources"


def with_named_resources(values: Fields, release: str) -> Fields:
    """The values with each of those as a whole object. A chart may also have app-template as a subchart."""
    parts = {key: _named(part, release) for key, part in values.items() if mapping_at(part, _KEY)}
    return _named({**values, **parts}, release)


def _named(values: Fields, release: str) -> Fields:
    items = {
        key: item
        for key, item in mapping_at(values, _KEY).items()
        if isinstance(item, dict) and text_at(item, "enabled") != "false"
    }
    if not items:
        return values
    override = text_at(values, "global", "nameOverride")
    start = release if override in release else f"{release}-{override}"
    start = text_at(values, "global", "fullnameOverride") or start
    texts = {text for _, _, text in texts_below(values)}
    objects = []
    for key, item in items.items():
        # Older versions add the key even to the only one, and then the values use that name.
        adds_key = (len(items) > 1 or f"{start}-{key}" in texts) and not f"-{start}".endswith(f"-{key}")
        parts = (text_at(item, "prefix"), start, key if adds_key else "", text_at(item, "suffix"))
        objects.append(_object(item, text_at(item, "forceRename") or "-".join(filter(None, parts))))
    return {**values, _KEY: objects}


def _object(item: Fields, name: str) -> dict[str, Any]:
    # In older versions, `spec` holds all that follows the metadata.
    older = {"apiVersion": item.get("apiVersion"), "kind": item.get("kind"), **mapping_at(item, "spec")}
    whole = mapping_at(item, "manifest") or older
    return {**whole, "metadata": {**mapping_at(whole, "metadata"), "name": name}}

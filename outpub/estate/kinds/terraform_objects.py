"""The Secrets and ConfigMaps that Terraform's Kubernetes provider makes or adds to."""

from collections.abc import Iterator
from dataclasses import replace

from outpub.estate.facts import Plain, Provides
from outpub.estate.kinds.objects import WHOLE_COPY, known
from outpub.estate.kinds.secret import CLUSTER_KEYS, is_filled_by_others
from outpub.estate.origins import Origin
from outpub.estate.places import CONFIG_MAP, SECRET, ObjectName
from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.model.links import UNFILLED
from outpub.model.values import Json, as_text
from outpub.sources.formats.resources import Resource

_UNKNOWN = "$(unknown)"
_METADATA = ("metadata", "0")


def secret(resource: Resource, origin: Origin) -> Iterator[Provides]:
    if resource.is_data:
        return
    attributes = _Attributes(resource)
    made = _made(attributes, origin, SECRET)
    shown: dict[str, str | None] = {}
    if made.plain.labels.get(SECRET_TYPE) == "cluster":
        # The provider marks all of `data` as sensitive, so only a mark on the key itself tells anything.
        attributes.sensitive.discard(("data",))
        texts, _ = attributes.texts("data")
        shown = {key: texts[key] for key in CLUSTER_KEYS if key in texts}
    # A state does not show the keys of a write-only value.
    revisions = (attributes.at(name) for name in ("data_wo_revision", "binary_data_wo_revision"))
    is_write_only = any(each and as_text(each) != "0" for each in revisions)
    yield replace(
        made, has_other_keys=made.has_other_keys or is_write_only, plain=replace(made.plain, data=shown)
    )


def config_map(resource: Resource, origin: Origin) -> Iterator[Provides]:
    if not resource.is_data:
        attributes = _Attributes(resource)
        made = _made(attributes, origin, CONFIG_MAP)
        yield replace(made, plain=replace(made.plain, data=attributes.texts("data")[0]))


def marks(resource: Resource, origin: Origin) -> Iterator[Provides]:
    """The annotations or labels that a resource puts on an object which something else makes."""
    attributes, kind = _Attributes(resource), resource.attributes.get("kind")
    if kind in (SECRET, CONFIG_MAP):
        yield Provides(origin, _name(attributes, kind), {}, plain=_plain(attributes), is_merged=True)


class _Attributes:
    """A resource's attributes, without the values that are sensitive or not yet known."""

    def __init__(self, resource: Resource) -> None:
        self.resource = resource
        self.unknown = resource.unknown_paths()
        self.sensitive = resource.sensitive_paths()
        if not resource.attributes.get("metadata"):
            self.unknown.add(("metadata",))

    def at(self, *path: str) -> Json:
        data: Json = dict(self.resource.attributes)
        for step in path:
            if step == "0" and not isinstance(data, dict):
                data = data[0] if isinstance(data, list) and data else data
            elif isinstance(data, dict):
                data = data.get(step)
            elif data != _UNKNOWN:
                return None
        return data

    def text(self, *path: str) -> str:
        """Empty if it is not set. A value that cannot be told is a variable."""
        if _lies_in(path, self.unknown) or _lies_in(path, self.sensitive):
            return _UNKNOWN
        value = self.at(*path)
        return "" if value is None or isinstance(value, dict | list) else as_text(value)

    def texts(self, *path: str) -> tuple[dict[str, str | None], bool]:
        """The map at this path, and whether those are all of its keys."""
        data = self.at(*path)
        keys = [key for key, value in data.items() if value is not None] if isinstance(data, dict) else []
        keys += sorted(each[-1] for each in self.unknown if each[:-1] == path)
        texts = {key: self.text(*path, key) for key in keys if not UNFILLED.search(key)}
        is_whole = not (_lies_in(path, self.unknown) or isinstance(data, str) or len(texts) < len(set(keys)))
        return {key: None if _UNKNOWN in text else text for key, text in texts.items()}, is_whole


def _lies_in(path: tuple[str, ...], marked: set[tuple[str, ...]]) -> bool:
    return any(path[:length] in marked for length in range(len(path) + 1))


def _made(attributes: _Attributes, origin: Origin, kind: str) -> Provides:
    name, plain = _name(attributes, kind), _plain(attributes, *_METADATA)
    (data, is_data_whole), (binary, is_binary_whole) = map(attributes.texts, ("data", "binary_data"))
    keys = dict.fromkeys([*data, *binary])
    is_merged = attributes.resource.type.endswith("_data")
    is_open = not (is_data_whole and is_binary_whole) or (not is_merged and is_filled_by_others(name, plain))
    return Provides(origin, name, keys, is_open, plain, is_merged)


def _name(attributes: _Attributes, kind: str) -> ObjectName:
    name = attributes.text(*_METADATA, "name")
    if name in ("", _UNKNOWN):
        name = attributes.text(*_METADATA, "generate_name").removesuffix(_UNKNOWN) + _UNKNOWN
    return ObjectName(kind, known(attributes.text(*_METADATA, "namespace") or "default"), name)


def _plain(attributes: _Attributes, *path: str) -> Plain:
    labels, are_labels_whole = attributes.texts(*path, "labels")
    annotations, are_annotations_whole = attributes.texts(*path, "annotations")
    annotations.pop(WHOLE_COPY, None)
    return Plain(labels, annotations, is_whole=are_labels_whole and are_annotations_whole)

"""Manifests as data, and the fields in them that hold placeholders."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from outpub.estate.placeholders import Defaults, Placeholder, is_malformed, split_text
from outpub.model.errors import ConfigError, LineError, in_file
from outpub.model.references import Steps, format_steps
from outpub.substitute.modifiers import from_base64
from outpub.yaml_files.text import Verbatim, double_quoted, is_ambiguous
from outpub.yaml_files.tree import Node, expand, parse_documents

ANNOTATION = "avp.kubernetes.io/"
_TRUE = ("1", "t", "T", "true", "True", "TRUE")


@dataclass(frozen=True, slots=True, repr=False)
class Field:
    """A string with at least one placeholder: `holder[key]`."""

    resource: str
    kind: str  # empty unless the resource is a core Secret or ConfigMap
    steps: Steps
    holder: Any
    key: object
    parts: list[str | Placeholder]
    is_base64: bool  # the parts were found by decoding it
    is_optional: bool

    @property
    def may_hold_secrets(self) -> bool:
        return self.kind == "Secret" and self.steps[0] in ("data", "stringData")

    def __str__(self) -> str:
        return f"{self.resource}: {format_steps(self.steps)}"


def read_manifests(name: str, text: str) -> tuple[list[Any], list[Field]]:
    """A file's documents, and their fields that hold placeholders.

    Aliases are written out, so that each use of a value is judged where it lands.
    """
    documents: list[Any] = []
    fields: list[Field] = []
    with in_file(name):
        roots = [root for root in parse_documents(text) if not (root.is_null or root.holds({}))]
        for root in roots:
            documents.append(document := expand(root, _as_written, _as_written, last_key_wins=True))
            if not (isinstance(document, dict) and isinstance(document.get("kind"), str)):
                raise LineError(root.line, "this has no kind. Give only Kubernetes manifests.")
    for root, document in zip(roots, documents, strict=True):
        for resource in _resources(document):
            fields += _fields(f"{name}:{root.line}", resource)
    return documents, fields


def _as_written(node: Node) -> str | Verbatim:
    if node.tag:
        is_text = node.tag in ("!", "tag:yaml.org,2002:str")
        return node.text if is_text else Verbatim(f"!<{node.tag}> {double_quoted(node.text)}")
    return Verbatim(node.text or "null") if not node.style and is_ambiguous(node.text) else node.text


def _resources(document: dict[Any, Any]) -> Iterator[dict[Any, Any]]:
    if str(document.get("kind")).endswith("List") and isinstance(items := document.get("items"), list):
        for item in items:
            if isinstance(item, dict):
                yield from _resources(item)
    else:
        yield document


def _fields(place: str, resource: dict[Any, Any]) -> Iterator[Field]:
    metadata = _mapping(resource, "metadata")
    annotations = _mapping(metadata, "annotations")
    path, version, kv_version, ignore, remove_missing = (
        _text(annotations, ANNOTATION + name)
        for name in ("path", "secret-version", "kv-version", "ignore", "remove-missing")
    )
    if ignore in _TRUE:
        return
    kind = _text(resource, "kind")
    title = f"{place}: {kind} " + "/".join(filter(None, (_text(metadata, k) for k in ("namespace", "name"))))
    core_kind = kind if resource.get("apiVersion") == "v1" and kind in ("Secret", "ConfigMap") else ""
    if remove_missing in _TRUE and not core_kind:
        raise ConfigError(
            f"{title}: {ANNOTATION}remove-missing is only for a Secret or ConfigMap. Remove it."
        )
    defaults = Defaults(path, version, kv_version)
    yield from _fields_in(resource, title, core_kind, defaults, remove_missing=remove_missing in _TRUE)


def _fields_in(
    resource: dict[Any, Any], title: str, core_kind: str, defaults: Defaults, *, remove_missing: bool
) -> Iterator[Field]:
    for steps, holder, key in _strings(resource, ()):
        # Kustomize's secretGenerator encodes the placeholder along with the rest.
        decoded = from_base64(holder[key]) if core_kind == "Secret" and steps[0] == "data" else None
        parts = _parts(holder[key], decoded, defaults)
        if any(map(is_malformed, (*parts, *steps))):
            raise ConfigError(
                f"{title}: {format_steps(steps)}: a placeholder is <path:PATH#KEY>, and only in a value. "
                f'Correct it or, if it is plain text, annotate the resource with {ANNOTATION}ignore: "true".'
            )
        if any(isinstance(part, Placeholder) for part in parts):
            is_optional = remove_missing and isinstance(holder, dict)
            yield Field(
                title.rstrip(), core_kind, steps, holder, key, parts, decoded is not None, is_optional
            )


def _parts(text: str, decoded: str | None, defaults: Defaults) -> list[str | Placeholder]:
    # Binary data often has a < and a > close together.
    if decoded is not None and not is_unicode(decoded):
        return []
    text = decoded or text
    return split_text(text, defaults) if "<" in text else []


def is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _strings(holder: Any, steps: Steps) -> Iterator[tuple[Steps, Any, object]]:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        below = (*steps, key.text if isinstance(key, Verbatim) else key)
        if isinstance(value, str):
            yield below, holder, key
        elif isinstance(value, dict | list):
            yield from _strings(value, below)


def _mapping(holder: dict[Any, Any], key: str) -> dict[Any, Any]:
    value = holder.get(key)
    return value if isinstance(value, dict) else {}


def _text(holder: dict[Any, Any], key: str) -> str | None:
    value = holder.get(key)
    if isinstance(value, Verbatim):
        return None if value.text in ("null", "~") else value.text
    return value if isinstance(value, str) else None

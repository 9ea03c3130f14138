"""Kubernetes Secrets: the backend's, which hold a state, and those that hold one output a key."""

import base64
from collections.abc import Collection

from outpub.model.errors import SourceError, suggestion
from outpub.model.outputs import Snapshot
from outpub.model.values import Json, as_text, decoded, member, parse_json
from outpub.sources.formats.documents import Document
from outpub.sources.formats.outputs import checked

_TYPE = "__type"


def listed(document: Document) -> list[Document]:
    items = document.get("items")
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else [document]


def joined_state(secrets: list[Document]) -> bytes:
    """Joins the Secrets' parts into one state.

    Terraform cuts one gzip stream into NAME, NAME-part-1, NAME-part-2 and so on.
    """
    by_name = {_name_of(secret): secret for secret in secrets}
    first = min(by_name, key=len, default="")
    names = [first, *(f"{first}-part-{number}" for number in range(1, len(secrets)))]
    parts = [_data(by_name.get(name, {})).get("tfstate") for name in names]
    if None in parts or not parts[0] or not parts[0].startswith(b"\x1f\x8b"):
        raise SourceError(
            "these are not the Secrets of exactly one whole state. Use kubernetes://NAMESPACE/SUFFIX for "
            "a state, or kubernetes://NAMESPACE/secret/NAME for a Secret of outputs."
        )
    return b"".join(filter(None, parts))


def from_outputs_secret(secret: Document, plain: Collection[str]) -> Snapshot:
    data = _data(secret)
    if data.get("tfstate", b"").startswith(b"\x1f\x8b"):
        raise SourceError("this Secret holds a state. Use: kubernetes://NAMESPACE/SUFFIX")
    # tofu-controller writes anything but a string as JSON, with its type under a second key.
    names = [key for key in data if not (key.endswith(_TYPE) and key.removesuffix(_TYPE) in data)]
    has_types = len(names) < len(data) or _is_tofu_controllers(secret)
    outputs = {}
    for name in names:
        content: Json = data[name].decode(errors="surrogateescape")
        if data.get(name + _TYPE, b"string").strip(b'"\n') != b"string":
            try:
                content = parse_json(data[name])
            except (ValueError, RecursionError):
                raise SourceError(f"the key {name} has a type but is not JSON. Write it again.") from None
        elif not has_types and as_text(decoded(content)) == content:
            # Crossplane writes a list or a map as compact JSON, with no type.
            content = decoded(content)
        if content is not None:
            outputs[name] = checked(name, content, name not in plain)
    unknown = [name for name in plain if name not in names]
    warnings = (
        f"plain lists {name}, but the Secret has no such key.{suggestion(name, names)}" for name in unknown
    )
    return Snapshot(outputs, warnings=tuple(warnings))


def _is_tofu_controllers(secret: Document) -> bool:
    owners = member(secret, "metadata", "ownerReferences")
    return isinstance(owners, list) and any(member(owner, "kind") == "Terraform" for owner in owners)


def _name_of(secret: Document) -> str:
    match secret:
        case {"metadata": {"name": str(name)}}:
            return name
    return ""


def _data(secret: Document) -> dict[str, bytes]:
    data = secret.get("data")
    if not isinstance(data, dict):
        return {}
    try:
        return {
            key: base64.b64decode(text, validate=True) for key, text in data.items() if isinstance(text, str)
        }
    except ValueError:
        raise SourceError("the Secret's data is not base64. Use: kubectl get secret NAME -o json") from None

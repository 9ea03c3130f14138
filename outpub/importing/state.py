"""What `import` needs of a state: its store resources with their values, and where else each value is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

from outpub.model.errors import SourceError
from outpub.model.links import vault_namespace
from outpub.model.references import Steps
from outpub.model.scans import Scan
from outpub.model.values import Json, Value, as_text, compact_json, decoded, member
from outpub.sources.formats.resources import Reducer, Resource
from outpub.sources.locations import shown
from outpub.sources.read import read_source
from outpub.sources.resource_types import TYPES, StoreResource, store_resources

_VALUE_ATTRIBUTES = ("insecure_value", "value", "secret_string", "data_json", "secret_data")
_DEEPEST = 3


@dataclass(frozen=True, slots=True)
class ValuePlace:
    """A place that holds a value: an output's member or, with `address`, a resource's attribute."""

    steps: Steps
    kind: type
    address: str = ""
    module: str = ""
    sensitive: bool = False

    @property
    def label(self) -> str:
        """Its last name, which is what resembles a field's."""
        return next((step for step in reversed(self.steps) if isinstance(step, str)), "")


@dataclass(frozen=True, slots=True, repr=False)
class Written:
    """What one resource gives its entry."""

    type: str
    value: Value | None  # None if the state does not hold it
    is_binary: bool
    is_disabled: bool


@dataclass(frozen=True, slots=True)
class Mount:
    """A Vault mount that the state makes or names."""

    path: str
    namespace: str | None
    kv_version: int | None  # None for another engine


@dataclass(slots=True, repr=False)
class State:
    store_resources: list[StoreResource] = field(default_factory=list)
    mounts: set[Mount] = field(default_factory=set)
    written: dict[str, Written] = field(default_factory=dict)  # by address
    rotated: set[object] = field(default_factory=set)
    outputs: Mapping[str, Value] = field(default_factory=dict)
    _origins: dict[bytes, list[ValuePlace]] = field(default_factory=lambda: defaultdict(list))

    def origins_of(self, data: Json) -> list[ValuePlace]:
        return self._origins.get(_digest(data), [])

    def note(self, resource: Resource) -> list[StoreResource] | None:
        self.mounts.update(_mounts(resource))
        if resource.type not in TYPES or resource.type == "azurerm_key_vault_certificate":
            for steps, data in _members(dict(resource.attributes), ()):
                self._origins[_digest(data)].append(
                    ValuePlace(steps, type(data), resource.address, resource.module)
                )
            return None
        found = store_resources(resource)
        if resource.type.endswith("_rotation"):
            self.rotated.update(rotation.entry.key for rotation in found)
        self.written[resource.address] = _written(resource)
        return None if resource.type == "outpub_entries" else found

    def note_outputs(self, outputs: Mapping[str, Value]) -> None:
        self.outputs = outputs
        for name, value in outputs.items():
            for steps, data in [((name,), value.data), *_members(decoded(value.data), (name,))]:
                self._origins[_digest(data)].append(ValuePlace(steps, type(data), sensitive=value.sensitive))


def read_state(location: str) -> State:
    state = State()
    snapshot = read_source(location, Path(), reducer=Reducer(state.note))
    scan: Scan[list[StoreResource]] = snapshot.scan
    if scan.resources is None:
        raise SourceError(
            f"{shown(location)} has outputs only, and import needs the resources. Give it the state itself."
        )
    state.store_resources = [resource for found in scan.resources for resource in found]
    state.note_outputs(snapshot.outputs)
    return state


def _written(resource: Resource) -> Written:
    attributes = resource.attributes
    text = next(
        (text for name in _VALUE_ATTRIBUTES if isinstance(text := attributes.get(name), str) and text), None
    )
    is_plain = resource.type == "aws_ssm_parameter" and attributes.get("type") != "SecureString"
    is_binary = bool(attributes.get("secret_binary") or attributes.get("is_secret_data_base64"))
    value = None if text is None else Value(text, not is_plain)
    return Written(resource.type, value, is_binary, is_disabled=attributes.get("enabled") is False)


def _mounts(resource: Resource) -> Iterator[Mount]:
    attributes = resource.attributes
    if resource.type == "vault_kv_secret_v2":
        path, version = attributes.get("mount"), 2
    elif resource.type == "vault_mount":
        engine = str(attributes.get("type"))
        is_kv2 = engine == "kv-v2" or (engine == "kv" and member(attributes.get("options"), "version") == "2")
        path, version = (
            attributes.get("path"),
            2 if is_kv2 else 1 if engine in ("kv", "kv-v1", "generic") else 0,
        )
    else:
        return
    if isinstance(path, str):
        yield Mount(path.strip("/"), vault_namespace(str(attributes.get("namespace") or "")), version or None)


def _members(data: Json, steps: Steps) -> Iterator[tuple[Steps, Json]]:
    """Each value that an expression can name. A list may be a set, so only the sole item of one is named."""
    if len(steps) >= _DEEPEST:
        return
    members: Mapping[str, Json] | Mapping[int, Json] = {}
    if isinstance(data, dict):
        members = data
    elif isinstance(data, list) and len(data) == 1:
        members = {0: data[0]}
    for step, inner in members.items():
        # A state wraps a value of no fixed type.
        if isinstance(inner, dict) and inner.keys() == {"type", "value"} and not steps:
            inner = inner["value"]
        if inner not in (None, "", [], {}):
            yield (*steps, step), inner
            yield from _members(inner, (*steps, step))


def _digest(data: Json) -> bytes:
    """A digest that is equal for a value and for its text. It spares keeping a large state's attributes."""
    structure = decoded(data)
    text = compact_json(structure) if isinstance(structure, dict | list) else as_text(data)
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()

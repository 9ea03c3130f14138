"""What each type of store resource says of its entry. Values are looked at here, and never leave."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from outpub.model.errors import ConfigError
from outpub.model.links import (
    NO_FIELDS,
    UNFILLED,
    EntryName,
    Fields,
    Loss,
    fields_in,
    gcp_project,
    if_known,
    vault_namespace,
)
from outpub.model.urls import Url
from outpub.model.values import Json, as_text, parse_json
from outpub.sources.formats.resources import Resource

# What people put in an entry that they mean to fill in by hand. A state does not show `ignore_changes`.
_STAND_IN = re.compile(
    r"\W*(|x+|todo|tbd|none|null|unset|empty|initial|n/?a)\W*"
    r"|.{0,40}(change.?(me|this)|replace.?(me|this|with)|(fill|set|update|overwrite).?(me|this|later|in.?console)"
    r"|place.?holder|dummy|manual|by.?hand|not.?set|to.?be.?(set|replaced|updated|filled)).{0,60}",
    re.IGNORECASE,
)
_GCP_PATH = re.compile(r"projects/([^/]+)/(?:locations/([^/]+)/)?secrets/([^/]+)")


class Role(Enum):
    ENTRY = auto()  # removing the resource removes the entry
    VERSION = auto()  # gives a value to an entry that another resource, or somebody else, made
    ROTATION = auto()  # lets something else than Terraform write the value
    DATA = auto()  # reads the entry
    SEARCH = auto()  # reads every entry below its name


@dataclass(frozen=True, slots=True)
class StoreResource:
    address: str
    module: str
    role: Role
    entry: EntryName  # its name is empty if it is known only after apply
    fields: Fields = None
    has_value: bool = True  # False for a secret whose value is in a resource of its own
    changes_value: bool = False  # in a plan
    name_start: str = ""  # all that is known of a name that is not
    version_address: str | None = None  # the resource that gives it its value, once the two are joined
    is_superseded: bool = False  # a version that says that it is not the current one
    version_number: int | None = None  # in GCP, where readers get the highest
    is_stand_in: bool = False  # its value only waits for somebody to replace it
    is_write_only: bool = False
    is_disabled: bool = False
    stays: bool = False  # destroying the resource leaves what it made
    loss: Loss | None = None  # in a plan


def store_resources(resource: Resource) -> list[StoreResource]:
    return list(TYPES[resource.type](resource))


def _text(resource: Resource, *names: str) -> str:
    """The first of these attributes that is text and is not empty."""
    return next(
        (text for name in names if isinstance(text := resource.attributes.get(name), str) and text), ""
    )


def _without_value(resource: Resource, entry: EntryName, role: Role = Role.ENTRY) -> StoreResource:
    role = Role.DATA if resource.is_data else role
    return StoreResource(resource.address, resource.module, role, entry, has_value=False)


def _with_value(
    resource: Resource, entry: EntryName, *attributes: str, role: Role = Role.ENTRY
) -> StoreResource:
    """Adds what the resource's value shows.

    The first of `attributes` that is set holds the value. With none set, it is write-only or not known.
    """
    found = _without_value(resource, entry, role)
    if resource.is_data:
        return found
    text = _text(resource, *attributes)
    is_write_only = bool(_write_only_version(resource.attributes, attributes))
    fields = None if is_write_only or is_stand_in(text) else fields_in(text)
    changes = _changes(resource, attributes)
    return replace(
        found,
        fields=fields,
        has_value=True,
        changes_value=changes,
        is_write_only=is_write_only,
        is_stand_in=bool(text) and is_stand_in(text),
    )


def _write_only_version(values: Mapping[str, Json], attributes: tuple[str, ...]) -> str:
    """The version of a write-only value.

    Empty for an ordinary value, for which the Google and Azure providers put 0 there.
    """
    versions = (as_text(version) for name in attributes if (version := values.get(f"{name}_wo_version")))
    return next((version for version in versions if version != "0"), "")


def is_stand_in(text: str) -> bool:
    """Whether the value, or each field of it, only waits for somebody to replace it."""
    data: Json = text
    if text.lstrip().startswith("{"):
        try:
            data = parse_json(text)
        except (ValueError, RecursionError):
            return False
    parts = data.values() if isinstance(data, dict) else [data]
    return all(isinstance(part, str) and len(part) < 120 and _STAND_IN.fullmatch(part) for part in parts)


def _changes(resource: Resource, attributes: tuple[str, ...]) -> bool:
    if resource.previous is None:
        return False
    now, before = (
        _text(resource, *attributes),
        _text(replace(resource, attributes=resource.previous), *attributes),
    )
    versions = [
        _write_only_version(values, attributes) for values in (resource.attributes, resource.previous)
    ]
    return versions[0] != versions[1] if any(versions) else now != before


def _in_aws(resource: Resource, store: str, name: str) -> EntryName:
    """The entry that an AWS resource names.

    `name` may be an ARN. The resource's own ARN has the region, and the account.
    """
    if named := EntryName.of_arn(name):
        return named[0]
    arn = _text(resource, "arn", "secret_arn") or str((resource.previous or {}).get("arn"))
    own = next(iter(EntryName.of_arn(arn)), EntryName(store, name))
    return EntryName(store, name, if_known(_text(resource, "region")) or own.region, own.account)


def _ssm_parameter(resource: Resource) -> Iterator[StoreResource]:
    entry = _in_aws(
        resource, "ssm", _text(resource, "name", "arn") if resource.is_data else _text(resource, "name")
    )
    # A data block may ask for a version or a label.
    yield _with_value(resource, replace(entry, name=entry.name.partition(":")[0]), "value", "insecure_value")


def _ssm_parameters_by_path(resource: Resource) -> Iterator[StoreResource]:
    entry = _in_aws(resource, "ssm", _text(resource, "path"))
    yield StoreResource(resource.address, resource.module, Role.SEARCH, entry, has_value=False)


def _aws_secret(resource: Resource) -> Iterator[StoreResource]:
    entry = _in_aws(resource, "secretsmanager", _text(resource, "name", "arn"))
    if resource.attributes.get("replica"):
        entry = replace(entry, region=None)
    yield replace(_without_value(resource, entry), name_start=_text(resource, "name_prefix"))


def _aws_secret_version(resource: Resource) -> Iterator[StoreResource]:
    entry = _in_aws(resource, "secretsmanager", _text(resource, "secret_arn", "arn", "secret_id"))
    found = _with_value(resource, entry, "secret_string", role=Role.VERSION)
    stages = resource.attributes.get("version_stages")
    # Once somebody writes a newer version, this one is no longer what readers get.
    is_superseded = isinstance(stages, list) and "AWSCURRENT" not in stages
    yield replace(found, fields=None, is_superseded=True) if is_superseded else found


def _aws_rotation(resource: Resource) -> Iterator[StoreResource]:
    if not resource.is_data:
        yield _without_value(
            resource, _in_aws(resource, "secretsmanager", _text(resource, "secret_id")), Role.ROTATION
        )


def _vault_secret(resource: Resource) -> Iterator[StoreResource]:
    mount, name = _text(resource, "mount").strip("/"), _text(resource, "name").strip("/")
    if resource.type == "vault_kv_secret_v2":
        path = f"{mount}/{name}" if mount and name else ""
    else:
        # These take the path as `vault kv` does, so a `data` in it is a folder.
        path = "/".join(filter(None, _text(resource, "path").split("/")))
    entry = EntryName("vault", path, None, vault_namespace(_text(resource, "namespace")), if_known(mount))
    yield _with_value(resource, entry, "data_json")


def _in_gcp(resource: Resource, name: str) -> EntryName:
    project, location = _text(resource, "project"), _text(resource, "location")
    if path := _GCP_PATH.fullmatch(name):
        project, location, name = path.groups()
    return EntryName("gcp", name, if_known(location), gcp_project(project))


def _gcp_secret(resource: Resource) -> Iterator[StoreResource]:
    found = _without_value(resource, _in_gcp(resource, _text(resource, "secret_id")))
    yield replace(found, stays=_text(resource, "deletion_policy") == "ABANDON")


def _gcp_secret_version(resource: Resource) -> Iterator[StoreResource]:
    found = _with_value(
        resource, _in_gcp(resource, _text(resource, "secret")), "secret_data", role=Role.VERSION
    )
    number = _text(resource, "version", "name", "id").rpartition("/")[2]
    if re.fullmatch("[0-9]{1,18}", number):
        found = replace(found, version_number=int(number))
    is_disabled = resource.attributes.get("enabled") is False
    found = replace(found, is_disabled=is_disabled, stays=_text(resource, "deletion_policy") == "ABANDON")
    is_hidden = is_disabled or resource.attributes.get("is_secret_data_base64")
    yield replace(found, fields=None) if is_hidden else found


def _azure_secret(resource: Resource) -> Iterator[StoreResource]:
    """Yields the entry of a Key Vault secret or certificate.

    A certificate makes the secret of its name too, whose value is not in the state.
    """
    vault = _text(resource, "key_vault_id").rpartition("/")[2].lower()
    known_vault = None if UNFILLED.search(vault) else vault or None
    yield _with_value(resource, EntryName("azure", _text(resource, "name"), None, known_vault), "value")


def _outpub_entries(resource: Resource) -> Iterator[StoreResource]:
    try:
        url = Url.parse(_text(resource, "to"))
    except ConfigError:
        url = Url("", "", {})
    names, entries = resource.attributes.get("names"), dict[str, StoreResource]()
    for key, text in names.items() if isinstance(names, dict) and url.scheme else [("", None)]:
        if _member(resource.attributes.get("status"), key) == "absent":
            continue
        name, fields = _outpub_entry(resource, url, key, text if isinstance(text, str) else "")
        entry = EntryName.at(url, name) if name else EntryName(url.scheme, "")
        changes = _outpub_key_changes(resource, key)
        if name and (bundle := entries.get(name)):
            fields, changes = {**(bundle.fields or {}), **(fields or {})}, changes or bundle.changes_value
        entries[name] = StoreResource(
            resource.address, resource.module, Role.ENTRY, entry, fields, True, changes
        )
    yield from entries.values()


def _outpub_entry(resource: Resource, url: Url, key: str, name: str) -> tuple[str, Fields]:
    if url.options.get("layout") == "bundle" and "#" in name:
        bundle, _, field = name.rpartition("#")
        return bundle, {field: NO_FIELDS}
    # An empty list stands for text, and null for fields that the state does not tell.
    listed = _member(resource.attributes.get("fields"), key)
    return name, dict.fromkeys(map(str, listed)) if isinstance(listed, list) else None


def _outpub_key_changes(resource: Resource, key: str) -> bool:
    previous = resource.previous
    return previous is not None and any(
        _member(resource.attributes.get(name), key) != _member(previous.get(name), key)
        for name in ("plain", "status")
    )


def _member(data: object, key: str) -> object:
    return data.get(key) if isinstance(data, dict) else None


TYPES: dict[str, Callable[[Resource], Iterator[StoreResource]]] = {
    "aws_ssm_parameter": _ssm_parameter,
    "aws_ssm_parameters_by_path": _ssm_parameters_by_path,
    "aws_secretsmanager_secret": _aws_secret,
    "aws_secretsmanager_secret_version": _aws_secret_version,
    "aws_secretsmanager_secret_rotation": _aws_rotation,
    "vault_kv_secret_v2": _vault_secret,
    "vault_kv_secret": _vault_secret,
    "vault_generic_secret": _vault_secret,
    "google_secret_manager_secret": _gcp_secret,
    "google_secret_manager_secret_version": _gcp_secret_version,
    "google_secret_manager_secret_version_access": _gcp_secret_version,
    "google_secret_manager_regional_secret": _gcp_secret,
    "google_secret_manager_regional_secret_version": _gcp_secret_version,
    "azurerm_key_vault_secret": _azure_secret,
    "azurerm_key_vault_certificate": _azure_secret,
    "outpub_entries": _outpub_entries,
}

"""The two ends of a link: an entry as both Terraform and its readers can name it, and its fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from outpub.model.urls import Url
from outpub.model.values import Json, Unknown, parse_json

# The names inside a JSON value, without the values. Text has none; None stands for "not known".
Fields: TypeAlias = "Mapping[str, Fields] | None"
NO_FIELDS: Fields = {}
_DEEPEST_FIELD = 8
_ARN = re.compile(r"arn:[^:]*:(ssm|secretsmanager):([^:]*):([^:]*):(?:parameter|secret:)(.+)")
_RANDOM_SUFFIX = re.compile(r"-[A-Za-z0-9]{6}\Z")
# Operators of gjson, the path language of ESO's `property`.
_PATH_OPERATOR = re.compile(r"[*?|#@!]|^[\[{.]")
_PATH_DOT = re.compile(r"(?<!\\)\.")


@dataclass(frozen=True, slots=True)
class EntryName:
    """Where an entry lies. A region or an account that is None is not known, and matches any."""

    store: str  # as in a store's URL
    name: str  # in Vault, the mount and the path, without KV 2's `data/`
    region: str | None = None
    account: str | None = None  # an AWS account, a GCP project, an Azure vault or a Vault namespace
    mount: str | None = None

    @staticmethod
    def at(url: Url, name: str) -> "EntryName":
        """The entry that the store at this URL calls `name`."""
        first, options = url.path.strip("/").partition("/")[0], url.options
        if url.scheme == "vault":
            mount = options.get("mount", first).strip("/")
            return EntryName(
                "vault", f"{mount}/{name}", None, vault_namespace(options.get("namespace")), mount
            )
        if url.scheme == "gcp":
            return EntryName("gcp", name, options.get("location"), gcp_project(first))
        if url.scheme == "azure":
            return EntryName("azure", name, None, first.lower())
        return EntryName(url.scheme, name, options.get("region"), options.get("account"))

    @staticmethod
    def of_arn(text: str) -> "list[EntryName]":
        """What an ARN may name. A secret's ARN may or may not end in the six characters that AWS adds."""
        match = _ARN.fullmatch(text)
        if match is None:
            return []
        store, region, account, name = match.groups()
        names = [_RANDOM_SUFFIX.sub("", name), name] if store == "secretsmanager" else [name]
        return [EntryName(store, name, region or None, account or None) for name in dict.fromkeys(names)]

    @property
    def key(self) -> tuple[str, str]:
        """Equal for two spellings of one name."""
        if self.store == "azure":
            return self.store, self.name.lower()
        if self.store == "ssm" and "/" not in self.name[1:]:
            return self.store, self.name.removeprefix("/")
        return self.store, self.name

    @property
    def below_mount(self) -> str:
        """The name that outpub's client of the store takes. A Vault mount that is not known has one part."""
        if self.store != "vault":
            return self.name
        return self.name.removeprefix(f"{self.mount}/") if self.mount else self.name.partition("/")[2]

    def may_be(self, other: "EntryName") -> bool:
        return self.key == other.key and self.may_lie_beside(other)

    def may_lie_beside(self, other: "EntryName") -> bool:
        """Whether nothing shows that the two are in different stores."""
        pairs = ((self.region, other.region), (self.account, other.account))
        return self.store == other.store and all(not one or not two or one == two for one, two in pairs)


def gcp_project(name: str | None) -> str | None:
    """A project's number cannot be compared with its id."""
    return name if name and not name.isdigit() else None


def vault_namespace(path: str | None) -> str | None:
    """Only the last part, since a resource's namespace starts at its provider's."""
    return (path or "").strip("/").rpartition("/")[2] or None


def without_data(path: str) -> str:
    """A path of Vault's KV 2 API, as the mount and the entry's path."""
    return "/".join(filter(None, path.split("/"))).replace("/data/", "/", 1)


def fields_of(data: Json, depth: int = 0) -> Fields:
    if isinstance(data, Unknown) or depth > _DEEPEST_FIELD:
        return None
    if isinstance(data, list):
        return {str(index): fields_of(item, depth + 1) for index, item in enumerate(data)}
    if isinstance(data, dict):
        return {name: fields_of(member, depth + 1) for name, member in data.items()}
    return NO_FIELDS


def fields_in(text: str) -> Fields:
    """The fields of a value that a store holds as text."""
    if not text.lstrip().startswith(("{", "[")):
        return NO_FIELDS
    try:
        return fields_of(parse_json(text))
    except (ValueError, RecursionError):
        return None  # ESO finds properties even in JSON that is not valid


def has_field(fields: Fields, path: str) -> bool | None:
    """Whether ESO finds this `property`, as one name or as a path. Returns None if that cannot be told."""
    if fields is None:
        return None
    if path in fields:
        return True
    if _PATH_OPERATOR.search(path):
        return None
    for step in _PATH_DOT.split(path):
        if fields is None:
            return None
        if (name := step.replace("\\", "")) not in fields:
            return False
        fields = fields[name]
    return True

"""The two ends of a link: an entry as both Terraform and its readers can name it, and its fields."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from outpub.model.urls import Url
from outpub.model.values import Json, Unknown, parse_json

# The names inside a JSON value, without the values. Text has none; None stands for "not known".
Fields: TypeAlias = "Mapping[str, Fields] | None"
NO_FIELDS: Fields = {}
# What Helm, Flux, envsubst, argocd-vault-plugin or Terraform still has to fill in.
UNFILLED = re.compile(r"\$\{[^}]*\}|\{\{.*?\}\}|\$\(\w+\)|<[^<>]+>|\$[A-Z_][A-Z0-9_]+", re.DOTALL)
# What stands in a text for a part that Terraform's source does not tell, and for the end of a secret's ARN.
UNKNOWN_PART, UNKNOWN_SUFFIX = "$(unknown)", "$(unknown_suffix)"
_UNKNOWN_MEMBER = re.compile(r'(?<=": )\$\(unknown\)|(?<=":)\$\(unknown\)')
_BASE64 = re.compile(r"[A-Za-z0-9+/_\r\n-]*+[=\r\n]*+")
_DEEPEST_FIELD = 8
_ARN = re.compile(r"arn:[^:]*:(ssm|secretsmanager):([^:]*):([^:]*):(?:parameter|secret:)(.+)")
_RANDOM_SUFFIX = re.compile(r"-[A-Za-z0-9]{6}\Z")
# Operators of gjson, the path language of ESO's `property`.
_PATH_OPERATOR = re.compile(r"[*?|#@!]|^[\[{.]")
_PATH_DOT = re.compile(r"(?<!\\)\.")


def has_unknown_part(text: str) -> bool:
    return "$(unknown" in text


def with_stars(text: str) -> str:
    """The text as a report shows it, with * for each unknown part."""
    return text.replace(UNKNOWN_SUFFIX, "*").replace(UNKNOWN_PART, "*")


def if_known(text: str | None) -> str | None:
    return text if text and not has_unknown_part(text) else None


class Loss(Enum):
    """How a plan loses a value while the entry's name stays in the configuration."""

    REPLACED = auto()  # it replaces a secret that was filled by hand
    STAND_IN = auto()  # it puts a stand-in over a real value
    NO_VERSION = auto()  # it destroys or disables the only version
    DELETED_LAST = auto()  # it writes the name, and then deletes an older object of that name


class ListItems(dict[str, Fields]):
    """The fields of a JSON list, which are its indexes."""


class NotBase64(dict[str, Fields]):
    """The fields of a text that no Base64 decoder accepts. Like any text, it has none."""


class ObjectText(NotBase64):
    """The fields of a field that holds a JSON object as text. No path leads into it."""


_NOT_BASE64, _OBJECT_TEXT = NotBase64(), ObjectText()


@dataclass(frozen=True, slots=True)
class StoreView:
    """A store as a SecretStore sees it."""

    store: str  # outpub's name for the kind of store, or else ESO's
    region: str | None = None
    account: str | None = None
    prefix: str = ""
    mount: str | None = None
    is_kv2: bool = True

    def entry(self, name: str, store: str = "") -> "EntryName":
        return EntryName(
            store or self.store, name, self.region, self.account, self.mount and self.mount.strip("/")
        )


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
        if name.endswith(f"-{UNKNOWN_SUFFIX}"):
            names = [name.removesuffix(f"-{UNKNOWN_SUFFIX}")]
        return [EntryName(store, name, if_known(region), if_known(account)) for name in dict.fromkeys(names)]

    @property
    def key(self) -> tuple[str, str]:
        """A key that is equal for two spellings of one name."""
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
    """The project's id, or None for a project's number, which cannot be compared with an id."""
    return if_known(name) if name and not name.isdigit() else None


def vault_namespace(path: str | None) -> str | None:
    """The last part of a Vault namespace, since a resource's namespace starts at its provider's."""
    return if_known((path or "").strip("/").rpartition("/")[2])


def without_data(path: str) -> str:
    """A path of Vault's KV 2 API, as the mount and the entry's path."""
    return "/".join(filter(None, path.split("/"))).replace("/data/", "/", 1)


def fields_of(data: Json, depth: int = 0) -> Fields:
    if isinstance(data, Unknown) or depth > _DEEPEST_FIELD:
        return None
    if isinstance(data, list):
        return ListItems((str(index), fields_of(item, depth + 1)) for index, item in enumerate(data))
    if isinstance(data, dict):
        if any(map(has_unknown_part, data)):
            return None
        return {name: fields_of(member, depth + 1) for name, member in data.items()}
    return _fields_of_text(data) if isinstance(data, str) else NO_FIELDS


def _fields_of_text(text: str) -> Fields:
    if text.lstrip().startswith("{"):
        return _OBJECT_TEXT
    if has_unknown_part(text):
        # Only a known start shows that it is no JSON.
        return None if text.lstrip().startswith(("$(", "[")) else NO_FIELDS
    is_padded = (len(text) - text.count("\n") - text.count("\r")) % 4 == 0
    return NO_FIELDS if is_padded and _BASE64.fullmatch(text) else _NOT_BASE64


def fields_in(text: str) -> Fields:
    """The fields of a value that a store holds as text."""
    if not text.lstrip().startswith(("{", "[")):
        return _fields_of_text(text)
    try:
        return fields_of(parse_json(_UNKNOWN_MEMBER.sub(r'"\g<0>"', text)))
    except (ValueError, RecursionError):
        return None  # ESO finds properties even in JSON that is not valid


def fields_of_value(data: Json) -> Fields:
    """The fields of a value as a store will hold it, where JSON text and an object are the same."""
    return fields_in(data) if isinstance(data, str) else fields_of(data)


def field_at(fields: Fields, path: str) -> tuple[bool | None, Fields]:
    """Whether ESO finds this `property`, as one name or as a path, and its own fields. None means unknown."""
    if fields is None:
        return None, None
    if path in fields:
        return True, fields[path]
    if _PATH_OPERATOR.search(path):
        return None, None
    for step in _PATH_DOT.split(path):
        if fields is None:
            return None, None
        if (name := step.replace("\\", "")) not in fields:
            return False, None
        fields = fields[name]
    return True, fields


def needs_field(path: str | None, field: str | None) -> bool:
    """Whether a reader of this `property` needs the field. None stands for the whole entry."""
    if path is None or field is None or _PATH_OPERATOR.search(path) or UNFILLED.search(path):
        return True
    return field in (path, path.replace("\\", "")) or path.startswith(f"{field}.")

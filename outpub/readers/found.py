"""The readers that were found, as their manifests spell them. Nothing here holds a secret's value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum

from outpub.manifests.external_secret_spec import Fields
from outpub.model.links import EntryName

CLUSTER = "cluster"
# What Helm, Flux, envsubst or argocd-vault-plugin still has to fill in.
UNFILLED = re.compile(r"\$\{[^}]*\}|\{\{.*?\}\}|\$\(\w+\)|<[^<>]+>|\$[A-Z_][A-Z0-9_]+", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int | None = None
    note: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place} ({self.note})" if self.note else place


@dataclass(frozen=True, slots=True)
class Manifest:
    """The object that a reader is, or is part of."""

    kind: str  # empty for a part of a file that is no object, such as a chart's values
    namespace: str | None
    name: str
    location: Location
    unit: str = ""  # the chart, overlay or cluster that it came from
    # False if a chart or a patch may still change it, so that nothing follows from what it lacks.
    is_final: bool = True
    is_generated: bool = False  # by outpub

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.label}".strip()


@dataclass(frozen=True, slots=True)
class Target:
    """An entry, or one field of it, that a reader may mean."""

    entry: EntryName
    field: str | None = None


@dataclass(frozen=True, slots=True)
class SecretStore:
    manifest: Manifest
    store: str  # outpub's name for the kind of store, or else ESO's
    region: str | None = None
    account: str | None = None
    prefix: str = ""
    mount: str | None = None
    is_kv2: bool = True


class Method(StrEnum):
    DATA = "data"
    EXTRACT = "extract"
    FIND = "find"


@dataclass(frozen=True, slots=True, kw_only=True)
class Fetch:
    """One item of an ExternalSecret's `data` or `dataFrom`."""

    method: Method
    location: Location
    store_ref: tuple[str, str]  # kind and name
    key: str = ""  # for `find`, its path
    property: str | None = None
    secret_key: str = ""
    # It asks for an older version or for the tags, so today's fields say nothing about it.
    reads_other_content: bool = False
    regexp: str = ""
    has_tags: bool = False
    rewrites: tuple[Fields, ...] = ()
    conversion: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExternalSecretReader:
    manifest: Manifest
    fetches: tuple[Fetch, ...]
    secret: str  # the name of the Secret that it makes
    templates: Mapping[str, str]  # by the Secret's key
    other_templates: tuple[str, ...] = ()  # the literals of templateFrom, whose keys are not known
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    passes_keys: bool  # whether what it fetches becomes the Secret's keys, beside the templates
    # Whether the Secret has more than this shows: it is merged, or has a generator or a templateFrom.
    has_other_keys: bool
    has_other_inputs: bool  # a generator's, which its templates may use
    namespaces: tuple[str, ...] | None = None  # of a ClusterExternalSecret; empty if a selector chooses them
    store: SecretStore | None = None  # if a config says which store it reads


@dataclass(frozen=True, slots=True)
class DirectRead:
    """A read with no Secret in between: a placeholder, or a Terraform data block."""

    manifest: Manifest
    location: Location
    name: str  # as it is spelled
    field: str | None
    targets: tuple[Target, ...]
    is_optional: bool = False
    reads_other_content: bool = False


class Use(StrEnum):
    WORKLOAD = "workload"
    ARGOCD = "argocd"  # a `$secret:key` in Argo CD's settings


@dataclass(frozen=True, slots=True)
class SecretUse:
    manifest: Manifest
    location: Location
    namespace: str | None
    secret: str
    key: str | None  # None for the whole Secret
    is_optional: bool = False
    use: Use = Use.WORKLOAD


@dataclass(frozen=True, slots=True)
class AnnotationUse:
    """An ApplicationSet's use of an annotation of the clusters that its generators select."""

    manifest: Manifest
    location: Location
    key: str
    selectors: tuple[Fields, ...]
    is_optional: bool


@dataclass(frozen=True, slots=True)
class OtherSecret:
    """A Secret that something else than ESO makes."""

    manifest: Manifest
    secret: str
    keys: frozenset[str] | None


@dataclass(frozen=True, slots=True)
class Unread:
    """A file, chart, source or store that could not be read."""

    place: str
    reason: str
    is_named: bool = False  # the user named it, and did not just point at a folder that holds it
    hides_readers: bool = True  # False if its files were read all the same, as they are

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


@dataclass(slots=True)
class Found:
    external_secrets: list[ExternalSecretReader] = field(default_factory=list)
    secret_stores: list[SecretStore] = field(default_factory=list)
    direct_reads: list[DirectRead] = field(default_factory=list)
    secret_uses: list[SecretUse] = field(default_factory=list)
    annotation_uses: list[AnnotationUse] = field(default_factory=list)
    other_secrets: list[OtherSecret] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)

    def add(self, other: "Found") -> None:
        for part in fields(self):
            getattr(self, part.name).extend(getattr(other, part.name))

"""What reads outputs: a Secret that ESO fills, or something committed to Git."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

from outpub.model.entries import RemoteRef
from outpub.model.references import Binding, Reference, Steps, references_in, sources_in
from outpub.model.values import Value


class Section(StrEnum):
    DATA = "data"
    ANNOTATION = "annotation"
    LABEL = "label"
    CONFIG = "config"  # a member of a cluster Secret's JSON `config`
    PART = "part"  # a reference inside a text, which ESO fetches only for its template


@dataclass(frozen=True, slots=True)
class Assignment:
    """One key of a consumer, and what fills it."""

    key: str
    binding: Binding
    section: Section = Section.DATA
    steps: Steps = ()  # the key as a path, in a values file or a cluster's config
    # What it is, if people without access to Secrets can read it: "an annotation".
    exposure: str | None = None
    # Of `data`: a template writes it, so that ESO fails instead of dropping the key when its entry is gone.
    required: bool = False


@dataclass(frozen=True, slots=True)
class Route:
    """How ESO reaches one of the config's stores."""

    store: str
    secret_store: str
    kind: str = "ClusterSecretStore"


@dataclass(frozen=True, slots=True)
class Eso:
    version: tuple[int, int] = (2, 9)
    refresh_interval: str = "1h0m0s"

    @property
    def api_version(self) -> str:
        return "external-secrets.io/" + ("v1" if self.version >= (0, 16) else "v1beta1")


@dataclass(frozen=True, slots=True, kw_only=True)
class _Consumer:
    label: str
    place: str
    assignments: tuple[Assignment, ...] = ()
    all_of: tuple[str, ...] = ()  # sources whose every output becomes a key
    exposure: str | None = None  # as in Assignment, for those keys

    @property
    def references(self) -> list[Reference]:
        return [found for assignment in self.assignments for found in references_in(assignment.binding)]

    @property
    def sources(self) -> set[str]:
        return set(self.all_of).union(*(sources_in(assignment.binding) for assignment in self.assignments))


@dataclass(frozen=True, slots=True, kw_only=True)
class ExternalSecret(_Consumer):
    out: Path | None
    namespace: str | None
    name: str
    target: str
    route: Route
    templates: Mapping[str, str] = field(default_factory=dict)
    template_only: bool = False
    type: str | None = None
    creation_policy: str = "Owner"
    deletion_policy: str = "Retain"
    namespace_selector: Mapping[str, object] | None = None
    for_flux: bool = False
    is_cluster: bool = False  # an Argo CD cluster Secret
    is_referenced_by_argocd: bool = False
    # The keys that argocd-secret should point at this Secret.
    argocd_pointers: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return "ExternalSecret" if self.namespace_selector is None else "ClusterExternalSecret"


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfigMap(_Consumer):
    out: Path | None
    namespace: str | None
    name: str
    for_flux: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class ValuesFile(_Consumer):
    path: Path
    patch: bool = False
    document: int | None = None


Consumer: TypeAlias = ExternalSecret | ConfigMap | ValuesFile


@dataclass(frozen=True, slots=True)
class ResolvedKey:
    """An assignment, with all that this run knows of its content."""

    assignment: Assignment
    value: Value | None = None  # None for an external source, and for one that this run does not read
    entry: str | None = None  # the entry's name, if ESO fetches it
    remote: RemoteRef | None = None
    encoded: bool = False
    # Its source is not part of this run, so it stays as the file has it.
    carried: bool = False


@dataclass(frozen=True, slots=True)
class ResolvedConsumer:
    consumer: Consumer
    keys: tuple[ResolvedKey, ...]
    # The source of `all` is not part of this run, so its keys stay as the file has them.
    carries_all: bool = False

    @property
    def partial(self) -> bool:
        return self.carries_all or any(key.carried for key in self.keys)

"""The ways in which a need can say what it reads. A place holds named keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from outpub.model.links import EntryName

SECRET, CONFIG_MAP = "Secret", "ConfigMap"


class Part(StrEnum):
    """Which of an object's keys are meant."""

    DATA = "key"
    ANNOTATIONS = "annotation"
    LABELS = "label"


@dataclass(frozen=True, slots=True)
class ObjectName:
    """A Secret, a ConfigMap, or any other object that others name."""

    kind: str
    namespace: str | None  # None if it is not known
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True, slots=True)
class AnyOf:
    """Several objects, of which one must have the key, as Flux's sources of variables."""

    objects: tuple[ObjectName, ...]


@dataclass(frozen=True, slots=True)
class Clusters:
    """Every cluster Secret of Argo CD that one of these label selectors picks."""

    selectors: tuple[Mapping[str, Any], ...] = field(compare=False)


@dataclass(frozen=True, slots=True)
class Target:
    """An entry, or one field of it, that a reader may mean."""

    entry: EntryName
    field: str | None = None


@dataclass(frozen=True, slots=True)
class Entries:
    """An entry that is read with no SecretStore, as by a placeholder or a `data` block."""

    name: str  # as the reader spells it
    targets: tuple[Target, ...] = field(compare=False)  # all that it may mean


@dataclass(frozen=True, slots=True)
class StoreRef:
    kind: str
    name: str


@dataclass(frozen=True, slots=True)
class ThroughStore:
    """An entry as an ExternalSecret names it. Its SecretStore says what the name means."""

    store: StoreRef
    name: str


@dataclass(frozen=True, slots=True)
class Search:
    """Every entry in a path that matches, as with ESO's `find`."""

    store: StoreRef | EntryName  # or, with no SecretStore, an entry of no name in the store that is searched
    path: str
    regexp: str = ""
    has_tags: bool = False

    @property
    def name(self) -> str:
        return " ".join(filter(None, [self.path, self.regexp])) or "*"


@dataclass(frozen=True, slots=True)
class OutputRef:
    """A reference of the config to an output. The planner has already said whether it can be filled."""

    source: str  # empty for an entry that the config only names
    reference: str
    entry: Entries | None = field(default=None, compare=False)  # where ESO fetches it
    lack: str = field(default="", compare=False)  # why it cannot be filled
    is_read: bool = field(default=True, compare=False)  # whether its source could be read
    is_settled: bool = field(default=True, compare=False)  # False if only the entry's writer can tell
    changes: bool = field(default=False, compare=False)  # whether a plan changes its value


InStore: TypeAlias = Entries | ThroughStore | Search | OutputRef
InCluster: TypeAlias = ObjectName | AnyOf | Clusters

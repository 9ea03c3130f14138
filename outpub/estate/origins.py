"""Where a fact comes from, and why it may not be so."""

import re
from dataclasses import dataclass
from enum import Enum, auto

CLUSTER = "cluster"
_CONTENT_HASH = re.compile(r"-[2456789bcdfghkmt]{10}$")  # as Kustomize adds to what it generates


class Doubt(Enum):
    """Why a fact may differ from what is deployed. Nothing is called broken on a doubt."""

    DEFAULT_VALUES = auto()  # its chart was rendered with default values
    NOT_RENDERED = auto()  # it is in a chart's values, a patch, or an overlay that could not be built
    GUESSED = auto()  # a key such as `existingSecret` suggests it
    MENTIONED = auto()  # an object of an unknown kind holds the name
    OVERRIDABLE = auto()  # it rests on a default that something unseen may override
    UNREACHED = auto()  # no deployer or kustomization reaches its file
    MAY_NOT_EXIST = auto()  # a count, a for_each or a condition is not known
    VARIABLE = auto()  # a name in it holds a variable
    MOVED_IN_STATE = auto()  # a resource has a new address, which its state may have too
    NAME_HIDDEN = auto()  # its block is still there, with names that can no longer be told
    MAY_BE_TEXT = auto()  # it looks like one of Flux's variables, and may be a shell's

    @property
    def yields_to_a_change(self) -> bool:
        """Whether a change that takes away what it needs is still a certain break."""
        return self in (Doubt.DEFAULT_VALUES, Doubt.NOT_RENDERED, Doubt.GUESSED, Doubt.OVERRIDABLE)


def stronger(one: Doubt | None, other: Doubt | None) -> Doubt | None:
    """The doubt that stands when there are two."""
    return one if one and not one.yields_to_a_change else other or one


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int | None = None
    note: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place} ({self.note})" if self.note else place


@dataclass(frozen=True, slots=True)
class Environment:
    """All that one root deploys."""

    name: str
    stage: str = ""  # such as production, if the root's name or place says so
    cluster: str = ""  # its destination, if that is not the root's own cluster


@dataclass(frozen=True, slots=True)
class Deployment:
    """What all the objects of one file, render or state have in common."""

    unit: str = ""  # the chart, overlay or cluster that they came from
    env: Environment | None = None  # None for what belongs to no environment in particular
    deployer: str = ""  # such as "Application argocd/billing"
    source: str = ""  # the state, plan or folder of a Terraform resource
    is_generated: bool = False  # by outpub


@dataclass(frozen=True, slots=True)
class Origin:
    """The object or the resource that a fact is about."""

    kind: str  # empty for a part of a file that is no object, such as a chart's values
    namespace: str | None
    name: str
    location: Location
    deployment: Deployment = Deployment()
    doubt: Doubt | None = None

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def identity(self) -> tuple[str, str | None, str]:
        """Equal before and after a change that only moves the object."""
        if self.kind == "ConfigMap":
            return self.kind, self.namespace, _CONTENT_HASH.sub("", self.name)
        return self.kind, self.namespace, self.name if self.kind else ""

    def __str__(self) -> str:
        return f"{self.kind} {self.label}".strip()

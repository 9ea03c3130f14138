"""What was kept of the resources of a state or a plan."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class ResourceChange(Generic[T]):
    addresses: tuple[str, ...]  # the one that it has, and the one that it is moved from
    actions: tuple[str, ...]
    before: T | None
    after: T | None
    is_deposed: bool = False  # an old object that a replacement left behind


@dataclass(slots=True, repr=False)
class Scan(Generic[T]):
    """Each T is what the caller's `Reducer` made of one resource."""

    resources: list[T] | None = None  # of a state, or of a plan's prior state; None if the input has none
    changes: list[ResourceChange[T]] = field(default_factory=list)
    # In a plan: by a block's address without indexes, then by argument, what its expression refers to.
    references: dict[str, dict[str, list[str]]] = field(default_factory=dict)

"""Which instances of `outpub_entries` hold an entry, and what one of them may therefore do with it.

Terraform shows a provider a replacement or a rename as a create and a destroy, in either order, and perhaps in
two applies. So an entry can have several holders, and only the last one to leave deletes it.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

from outpub.model.marks import Mark, Owner

# Stands for the resource that wrote a mark with no holder, as release 0.2.0 did.
UNNAMED = "0"
_AWAITED = "next"


@dataclass(frozen=True, slots=True)
class Holding:
    """A mark's holder, as WORKSPACE/ID+ID/VERSION. It is a stored format."""

    workspace: str = ""  # empty if it is not known that the holders share one
    ids: frozenset[str] = frozenset()  # empty while the entry waits for the resource that comes next
    version: str = ""  # the digest of the secrets_version that the value belongs to
    # A holder left it for a resource that has not come yet. Terraform gives a deposed holder no way to know that.
    is_awaited: bool = False

    @staticmethod
    def of(mark: Mark) -> "Holding":
        if mark.owner.holder is None:
            return Holding(ids=frozenset([UNNAMED]))
        workspace, ids, version, *_ = f"{mark.owner.holder}//".split("/")
        listed = frozenset(ids.split("+"))
        return Holding(workspace, listed - {"", _AWAITED}, version, _AWAITED in listed)

    def encode(self) -> str:
        ids = self.ids | {_AWAITED} if self.is_awaited else self.ids
        return f"{self.workspace}/{'+'.join(sorted(ids))}/{self.version}"

    def put_in(self, mark: Mark) -> Mark:
        return replace(mark, owner=replace(mark.owner, holder=self.encode()))


def version_digest(owner: str, secrets_version: str | None) -> str:
    """Short and salted, since people derive a version from the secret itself."""
    if secrets_version is None:
        return ""
    return hashlib.sha256(f"{owner}\n{secrets_version}".encode()).hexdigest()[:8]


class Right(Enum):
    """What an instance may do with an entry that it declares."""

    TAKE = auto()  # become its only holder; for another owner's entry, the planner has the last word
    WRITE = auto()  # change it, beside its other holders
    SHARE = auto()  # hold it, as long as that changes no value
    NONE = auto()


@dataclass(frozen=True, slots=True, kw_only=True)
class Instance:
    id: str
    workspace: str
    owner: str
    earlier_owner: str | None = None  # its `owner` at the last apply
    version: str = ""  # as in Holding
    is_new: bool = False
    is_unfinished: bool = False  # its create failed
    adopts: bool = False
    was_unnamed: bool = False  # marks with no holder may be its own
    inherits: Owner | None = None  # after an import or a move
    # From an entry's name to the instances in this state that are known to publish it.
    neighbours: Callable[[str], set[str]] = lambda _: set()
    was_applied: Callable[[str], bool] = lambda _: False  # whether this run has applied that instance

    @property
    def alone(self) -> Holding:
        return Holding(self.workspace, frozenset([self.id]), self.version)

    @property
    def _ids(self) -> set[str]:
        return {self.id, UNNAMED} if self.was_unnamed else {self.id}

    def has_owner_of(self, mark: Mark) -> bool:
        return mark.owner.anchor is not None and mark.owner.anchor in (self.owner, self.earlier_owner)

    def is_heir_to(self, mark: Mark) -> bool:
        return self.inherits is not None and mark.owner.same_as(self.inherits)

    def holds(self, mark: Mark) -> bool:
        return self.is_heir_to(mark) or (self.has_owner_of(mark) and bool(Holding.of(mark).ids & self._ids))

    def others_in(self, mark: Mark) -> frozenset[str]:
        return frozenset() if self.is_heir_to(mark) else Holding.of(mark).ids - self._ids

    def right_to(self, name: str, mark: Mark | None) -> Right:
        if mark is None or self.is_heir_to(mark) or not self.has_owner_of(mark):
            return Right.TAKE
        if self.adopts and self.is_new:
            return Right.TAKE
        holding, others = Holding.of(mark), self.others_in(mark)
        # Only the resource that came first can have written a mark with no holder.
        is_first = self.holds(mark) and (not others or (self.was_unnamed and UNNAMED in holding.ids))
        if is_first or holding.workspace == self.workspace or (others and others <= self.neighbours(name)):
            return Right.WRITE if mark.owner.anchor == self.owner else Right.TAKE
        if self.adopts:
            return Right.TAKE
        return Right.SHARE if self.holds(mark) or not holding.workspace else Right.NONE

    def joining(self, mark: Mark | None, right: Right) -> Holding:
        """The holding once this instance has written the entry."""
        if mark is None or right is Right.TAKE or not (others := self.others_in(mark)):
            return self.alone
        holding = Holding.of(mark)
        version = self.version if right is Right.WRITE else holding.version
        return Holding(holding.workspace, others | {self.id}, version)

    def leaving(self, name: str, mark: Mark, *, is_claimed: bool) -> Holding:
        """The holding once this instance has let go of the entry."""
        holding, others = Holding.of(mark), self.others_in(mark)
        version = self.version if self.was_unnamed and UNNAMED in holding.ids else holding.version
        workspace = self.workspace if others <= self.neighbours(name) else holding.workspace
        is_awaited = holding.is_awaited or (is_claimed and not any(map(self.was_applied, others)))
        return Holding(workspace, others, version, is_awaited and bool(others))

    def speaks_for(self, mark: Mark) -> bool:
        """Whether it holds an entry among its names, or would if its create had not failed."""
        is_here = self.has_owner_of(mark) and Holding.of(mark).workspace == self.workspace
        return self.holds(mark) or (self.is_unfinished and is_here) or self.failed_to_adopt(mark)

    def failed_to_adopt(self, mark: Mark) -> bool:
        """Whether a resource with another owner left the entry for this one, whose create then failed."""
        holding = Holding.of(mark)
        is_left = mark.owner.anchor is not None and holding.workspace == self.workspace and not holding.ids
        return self.is_unfinished and self.adopts and is_left and not self.has_owner_of(mark)

    def may_delete(self, mark: Mark) -> bool:
        return self.speaks_for(mark) and not self.others_in(mark) and not Holding.of(mark).is_awaited

"""What the resources of one run tell each other. Terraform plans them at the same time, in no fixed order."""

import threading
import time
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from secrets import token_hex

from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.urls import Url

# How many seconds a removal waits for a resource that takes the entries over.
PATIENCE = 1.5


def shared_names(url: str, names: Iterable[str], other_url: str, others: Iterable[str]) -> dict[str, str]:
    """Each of `names` that may be the same entry as one of `others`, with that one."""
    one, two = Url.parse(url), Url.parse(other_url)
    if one.scheme == two.scheme == "file" and Path(one.path).resolve() != Path(two.path).resolve():
        return {}
    by_key = {EntryName.at(two, name).key: name for name in others}
    entries = {name: EntryName.at(one, name) for name in names}
    return {
        name: by_key[entry.key]
        for name, entry in entries.items()
        if entry.key in by_key and entry.may_be(EntryName.at(two, by_key[entry.key]))
    }


@dataclass(frozen=True, slots=True)
class Claim:
    """What a resource is going to publish. None stands for what is known only after apply."""

    to: str | None
    owner: str | None
    version: str = ""  # as in Holding
    names: Sequence[str] | None = None
    new_names: Sequence[str] | None = None  # those of them that it does not hold yet
    id: str = field(default_factory=lambda: token_hex(4))


@dataclass(frozen=True, slots=True)
class Removal:
    """The entries that one resource is about to delete at one URL."""

    to: str
    owner: str
    names: frozenset[str]
    version: str = ""  # as in Holding
    only_copies: frozenset[str] = frozenset()  # the secrets among them, if it has a secrets_version

    def taken_by(self, claim: Claim) -> set[str]:
        """The names that must stay for the resource with this claim."""
        if claim.to is None or claim.new_names is None:
            if claim.owner not in (None, self.owner):
                return set()
            return set(self.names if self._may_reach(claim) else self.only_copies)
        taken = set(shared_names(self.to, self.names, claim.to, claim.new_names))
        # Under another name or URL, that resource may have been given no value, or a new one.
        is_continued = claim.version == self.version and claim.new_names == claim.names
        return taken | self.only_copies if is_continued else taken

    def _may_reach(self, claim: Claim) -> bool:
        if claim.to is None:
            return True
        one, two = (url.partition("?")[0].rstrip("/") + "/" for url in (self.to, claim.to))
        return one.startswith(two) or two.startswith(one)


class Claims:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._declared: dict[str, Claim] = {}
        self._values: dict[Hashable, dict[str, str]] = {}  # by entry, then by claim
        self._doomed: dict[str, list[Removal]] = {}  # by instance: what the plan of its destroy deletes
        self._published: dict[tuple[str, str], set[str]] = {}  # instances, by URL and name
        self._patient_until: float | None = None

    def note_instance(self, instance: str, url: str, names: Iterable[str]) -> None:
        """Records that this run's state has an instance which published these names."""
        with self._changed:
            for name in names:
                self._published.setdefault((url, name), set()).add(instance)

    def publishers_of(self, url: str, name: str) -> set[str]:
        with self._changed:
            return set(self._published.get((url, name), ()))

    def declare(self, claim: Claim, *, is_new: bool) -> None:
        """Raises ConfigError if a destroy that is planned already would delete what the resource needs."""
        with self._changed:
            if lost := self._lost_to_a_destroy(claim, is_new=is_new):
                raise ConfigError(
                    f"this plan destroys a resource that has {min(lost)}, which this one takes over, and the entry "
                    "could be lost between the two. Add a moved block, or first apply with -target for this resource."
                )
            self._declared[claim.id] = claim
            if self._patient_until is not None and is_new:
                self._patient_until = time.monotonic() + PATIENCE
            self._changed.notify_all()

    def declare_values(self, claim: Claim, service: Hashable, texts: Mapping[str, str]) -> None:
        """Raises ConfigError if another resource with this owner gives one of the names another value."""
        with self._changed:
            for name, text in texts.items():
                given = self._values.setdefault((service, claim.owner, name), {})
                if any(other != text and by in self._declared for by, other in given.items()):
                    raise ConfigError(f"two resources give {name} different values. Remove the key from one.")
                given[claim.id] = text

    def declared(self) -> list[Claim]:
        with self._changed:
            return list(self._declared.values())

    def withdraw(self, claim: Claim) -> None:
        with self._changed:
            self._declared.pop(claim.id, None)

    def wait_for(
        self, removal: Removal, *, own: Sequence[Claim] = (), destroyed: str | None = None
    ) -> list[Claim]:
        """Returns the claims besides `own`, once they cover the removal, or no more seem to come.

        With `destroyed`, the answer goes into the plan of that instance's destroy, and cannot be changed later.
        """
        with self._changed:
            if removal.names and self._patient_until is None:
                self._patient_until = time.monotonic() + PATIENCE
            while True:
                claims = [claim for claim in self.declared() if claim not in own]
                left = removal.names.difference(*map(removal.taken_by, claims))
                seconds = (self._patient_until or 0) - time.monotonic()
                if not left or seconds <= 0:
                    break
                self._changed.wait(seconds)
            if destroyed is not None and left:
                doomed = Removal(removal.to, removal.owner, left, removal.version, removal.only_copies & left)
                self._doomed.setdefault(destroyed, []).append(doomed)
            return claims

    def forget_destroy(self, instance: str) -> None:
        with self._changed:
            self._doomed.pop(instance, None)

    def _lost_to_a_destroy(self, claim: Claim, *, is_new: bool) -> set[str]:
        lost: set[str] = set()
        for removal in chain.from_iterable(self._doomed.values()):
            taken = removal.taken_by(claim)
            lost |= taken if is_new else taken & removal.only_copies
        return set() if lost and is_new and self._is_replacement(claim) else lost

    def _is_replacement(self, claim: Claim) -> bool:
        """Whether a create replaces an instance. Terraform then plans a deposed one's destroy again after it."""
        publishers = (self._published.get((claim.to or "", name), set()) for name in claim.names or ())
        return any(instances - self._doomed.keys() for instances in publishers)

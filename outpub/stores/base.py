"""What a store provides: its rules, which need no SDK, and its client.

A scope is a path such as `prod/eks`, before any character is replaced. It does not include the part of the
URL that picks the place: Vault's mount, GCP's project, Azure's vault.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Container, Hashable, Mapping, Sequence
from typing import ClassVar

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.identity import Identity, PolicyRole
from outpub.model.urls import Url
from outpub.model.values import Value
from outpub.stores.limits import Limits
from outpub.stores.paths import is_within, segments_of
from outpub.stores.starter import StarterStore

NEARBY = 500


class Client(ABC):
    """Speaks to one store, from many threads. Raises only OutpubError, never chained to an SDK's error.

    Every request goes through the Pacer that the client was made with, which paces and retries it.
    The reply to a request that carried a value is never quoted, since some stores repeat the value.
    """

    @abstractmethod
    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        """Each of `names` that exists, with its value, and every other entry marked with one of `scopes`.

        The others need no value, and more of them do no harm. With no scopes, only the names are asked for.
        A failed read is an error, never "absent".
        """

    @abstractmethod
    def write(self, entry: Entry, previous: Stored | None) -> None:
        """Write the mark with the value or before it, restoring a soft-deleted entry first.

        With no `previous`, never overwrite an entry that somebody else made meanwhile. If only the mark or
        the settings differ, add no version where the store allows that.
        """

    def write_all(self, writes: Sequence[tuple[Entry, Stored | None]]) -> None:
        """Makes at most `Rules.write_batch` writes, for a store that can make several at once."""
        for entry, previous in writes:
            self.write(entry, previous)

    @abstractmethod
    def delete(self, entries: Sequence[Stored]) -> None:
        """Delete at most `Rules.delete_batch` entries, after checking that their marks are still the same.

        One that is already gone is no error. One whose mark changed is left, and is a StoreError.
        """

    @abstractmethod
    def unmark(self, stored: Stored) -> None:
        """Take the mark off, after checking that it is still the same, and leave all else as it is."""

    @abstractmethod
    def marked_under(self, prefix: str) -> list[Stored]:
        """Our live entries at or below the prefix, which need no value. Others do no harm."""

    def marked_nearby(self, prefix: str, known: Container[str]) -> list[Stored]:
        """As `marked_under`, but it may pass over the `known` names, and stop after `NEARBY` others."""
        return self.marked_under(prefix)

    def destination(self) -> str | None:
        """The account or server that the client reaches, where the URL alone does not say."""
        return None

    def scopes_under(self, prefix: str) -> set[str]:
        marks = [stored.mark for stored in self.marked_under(prefix)]
        return {mark.scope for mark in marks if mark and not mark.is_exact}

    @abstractmethod
    def lookup(self, name: str, version: str | None) -> Value | None:
        """Anybody's entry, for `substitute`: its text or, in Vault, the object of its fields."""


class Rules(ABC):
    """One URL's names, limits and ESO settings. The constructor checks the URL and contacts nothing."""

    title: ClassVar[str]
    options: ClassVar[frozenset[str]]  # besides `layout`; "tag." allows ?tag.NAME=VALUE
    # The options that say how an entry is written or how to log in, and not where it lies.
    setting_options: ClassVar[frozenset[str]] = frozenset()
    limits: Limits
    accepts_empty: ClassVar[bool]
    # Requests a second that the service allows, by lane. Applied only once it throttles.
    quotas: ClassVar[Mapping[str, float]] = {}
    concurrency: ClassVar[int] = 8  # the most requests at a time
    write_batch: ClassVar[int] = 1
    delete_batch: ClassVar[int] = 1
    keeps_history: bool = True
    keeps_deleted: bool = False  # for a time, with its mark
    writes_mark_apart: bool = False  # in a request of its own, so that a run can stop between mark and value
    # The field that holds an entry's value, where entries are objects.
    value_field: ClassVar[str | None] = None

    prefix: str  # the scope that the URL names; the constructor sets it

    def __init__(self, url: Url) -> None:
        url.allow(self.options | {"layout"})
        self.url = url
        self.bundled = url.choice("layout", "entries", "bundle") == "bundle"
        self.tags = {k.removeprefix("tag."): v for k, v in url.options.items() if k.startswith("tag.")}

    @property
    def place(self) -> object:
        """A key that is equal for two URLs that lead to the same entries."""
        return self.reach, self.prefix, self.bundled

    @property
    def reach(self) -> Hashable:
        """A key that is equal for two URLs that one SecretStore can read, whatever their paths and layouts."""
        ignored = {*self.setting_options, "layout", "scope", "mount"}
        options = {
            (k, v) for k, v in self.url.options.items() if k not in ignored and not k.startswith("tag.")
        }
        return self.url.scheme, self.container, frozenset(options)

    @property
    def container(self) -> str:
        """The part of the URL's path before the scope: a mount, a project or a vault."""
        return self.url.path.strip("/").removesuffix(self.prefix).rstrip("/")

    @abstractmethod
    def name(self, segments: Sequence[str]) -> str:
        """The entry's name for a scope's segments and the output; a forbidden character becomes `-`."""

    def warning(self) -> str | None:
        """What is probably a slip in a URL that is valid."""
        return None

    def fold(self, name: str) -> str:
        """A form of the name that is equal for two names that the store takes as one."""
        return name

    def name_problem(self, name: str) -> str | None:
        """Why the store would refuse this name, with the remedy."""
        return self.limits.name_problem(name)

    def exact_name_problem(self, name: str) -> str | None:
        """Why the store would refuse a name that the user chose, or why this URL does not reach it."""
        if not name.strip("/"):
            return "the name is empty. Give the entry's name in the store."
        if problem := self.spelling_problem(name) or self.name_problem(name):
            return problem
        path = self.name(segments_of(self.prefix))
        if self.prefix and not self.is_below(self.fold(name), self.fold(path)):
            return f"it does not lie below {path}, the path of {self.url}. Correct one of the two."
        return None

    def spelling_problem(self, name: str) -> str | None:
        """The slips in a typed name that `name` would have put right in one that it made."""
        return None

    def is_below(self, name: str, path: str) -> bool:
        return is_within(name, path)

    def entry_problem(self, entry: Entry, stored: Stored | None = None) -> str | None:
        """Why the store would refuse this value or mark, with the remedy. Never quotes the value.

        `stored` is the entry that it would replace, whose settings may allow more than the URL's.
        """
        remedy = "Exclude some outputs, or use layout=entries" if self.bundled else "Exclude or split it"
        return self.limits.size_problem(entry, remedy)

    def remote_ref(self, name: str, field: str | None) -> RemoteRef:
        """ESO's reference to an entry, or to one field of a bundle."""
        return RemoteRef(name, field)

    def exact_ref(self, name: str, field: str | None) -> RemoteRef:
        """ESO's reference to all of an entry, or to a field of any name."""
        # ESO tries a property with dots as one key first. These other characters are operators in it.
        escaped = field and re.sub(r"^[@!]|[\\*?|#]", r"\\\g<0>", field)
        return RemoteRef(self.remote_ref(name, None).key, escaped)

    @abstractmethod
    def eso_provider(self, identity: Identity) -> dict[str, object]:
        """A SecretStore's `spec.provider`. A ConfigError says what the identity or the URL lacks."""

    @abstractmethod
    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        """The least permissions for the scopes and the exact names, in which `{key}` is a wildcard."""

    @abstractmethod
    def starter(self) -> StarterStore:
        """The SecretStore that `outpub init` suggests."""

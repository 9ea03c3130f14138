"""What a store provides: its rules, which need no SDK, and its client.

A scope is a path such as `prod/eks`, before any character is replaced. It does not include the part of the
URL that picks the place: Vault's mount, GCP's project, Azure's vault.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.identity import Identity, Role
from outpub.model.urls import Url
from outpub.model.values import Value
from outpub.stores.limits import Limits
from outpub.stores.starter import StarterStore


class Client(ABC):
    """Speaks to one store, from many threads. Raises only OutpubError, never chained to an SDK's error.

    Every request goes through the Pacer that the client was made with, which paces and retries it.
    The reply to a request that carried a value is never quoted, since some stores repeat the value.
    """

    @abstractmethod
    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        """Each of `names` that exists, with its value, and every other entry marked with one of `scopes`.

        The others need no value, and more of them do no harm. A failed read is an error, never "absent".
        """

    @abstractmethod
    def write(self, entry: Entry, previous: Stored | None) -> None:
        """Write the mark with the value or before it, restoring a soft-deleted entry first.

        With no `previous`, never overwrite an entry that somebody else made meanwhile. If only the mark or
        the settings differ, add no version where the store allows that.
        """

    @abstractmethod
    def delete(self, entries: Sequence[Stored]) -> None:
        """Delete at most `Rules.delete_batch` entries, after checking that their marks are still the same.

        One that is already gone is no error. One whose mark changed is left, and is a StoreError.
        """

    @abstractmethod
    def scopes_under(self, prefix: str) -> set[str]:
        """The scopes of our live entries at or below the prefix. Others do no harm."""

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
    concurrency: ClassVar[int] = 8
    delete_batch: ClassVar[int] = 1
    keeps_history: bool = True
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
        """Equal for two URLs that lead to the same entries."""
        ignored = {*self.setting_options, "layout"}
        options = {k: v for k, v in self.url.options.items() if k not in ignored and not k.startswith("tag.")}
        return self.url.scheme, self.url.path.rstrip("/"), self.bundled, options

    @abstractmethod
    def name(self, segments: Sequence[str]) -> str:
        """The entry's name for a scope's segments and the output; a forbidden character becomes `-`."""

    def fold(self, name: str) -> str:
        """Equal for two names that the store takes as one."""
        return name

    def name_problem(self, name: str) -> str | None:
        """Why the store would refuse this name, with the remedy."""
        return self.limits.name_problem(name)

    def entry_problem(self, entry: Entry) -> str | None:
        """Why the store would refuse this value or mark, with the remedy. Never quotes the value."""
        remedy = "Exclude some outputs, or use layout=entries" if self.bundled else "Exclude or split it"
        return self.limits.size_problem(entry, remedy)

    def remote_ref(self, name: str, field: str | None) -> RemoteRef:
        """ESO's reference to an entry, or to one field of a bundle."""
        return RemoteRef(name, field)

    @abstractmethod
    def eso_provider(self, identity: Identity) -> dict[str, object]:
        """A SecretStore's `spec.provider`. A ConfigError says what the identity or the URL lacks."""

    @abstractmethod
    def policy(self, role: Role, scopes: Sequence[str]) -> str:
        """The least permissions for the role, in the store's own policy language."""

    @abstractmethod
    def starter(self) -> StarterStore:
        """The SecretStore that `outpub init` suggests."""

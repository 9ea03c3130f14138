"""Entries as we want them and as a store holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from outpub.model.marks import Mark
from outpub.model.values import Json, Value


@dataclass(frozen=True, slots=True)
class Entry:
    """What to write. `value.sensitive` equals `mark.sensitive`."""

    name: str
    value: Value
    mark: Mark
    # The user's own description, where the store keeps the mark in the description.
    description: str = ""
    plain_fields: frozenset[str] = frozenset()  # of an exact entry: those whose values a plan may show
    defaults: frozenset[str] = frozenset()  # its fields that take their default; "" is the whole value
    changes_owner: bool = False  # so the earlier owner's other fields are not ours


@dataclass(frozen=True, slots=True)
class Stored:
    """What a store holds under a name."""

    name: str
    mark: Mark | None
    # None if it has no value, is soft-deleted, is binary, may not be read, or was only listed.
    value: Value | None
    # By its mark or its type. Without a mark, all but an SSM String are sensitive.
    sensitive: bool
    # A mark made for another name, so somebody copied it here. `mark` is then None.
    copied_mark: Mark | None = None
    # Soft-deleted: a write restores it.
    deleted: bool = False
    is_binary: bool = False
    # It should be a JSON object and is not, so no write could keep the fields that people added to it.
    is_garbled: bool = False
    # It is plain, and the mark's digest shows that outpub wrote this value. No other may be shown.
    is_as_written: bool = False
    # Why the value may not be read, with the remedy. `plan` goes on; `apply` stops.
    unreadable: str | None = None
    # Why outpub must leave it alone, such as "Secrets Manager rotates it".
    managed: str | None = None
    # Settings that differ from the URL's and that a write puts right, such as "KMS key".
    outdated: tuple[str, ...] = ()
    description: str = ""  # as in Entry
    # Where the store's entries are objects, as in Vault: all the fields, with their types. None elsewhere.
    fields: Mapping[str, Json] | None = field(default=None, repr=False)
    # The client's own notes for its next write or delete: a version, an etag, other people's tags.
    detail: object = field(default=None, repr=False, compare=False)

    @property
    def has_value(self) -> bool:
        return self.value is not None or self.is_binary

    @property
    def was_edited(self) -> bool:
        """Whether a plain entry is known to hold another value than outpub wrote."""
        return bool(self.mark and self.mark.digest and self.value and not self.is_as_written)


@dataclass(frozen=True, slots=True)
class RemoteRef:
    """How ESO finds one whole value."""

    key: str
    property: str | None = None

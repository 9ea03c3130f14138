"""`--from`: what a store holds under the names that no state settles. Only the names of fields are kept."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from outpub.check.writers import Written
from outpub.model.entries import Stored
from outpub.model.errors import OutpubError
from outpub.model.links import EntryName, Fields, fields_in, fields_of
from outpub.publishing.connections import Connections
from outpub.readers.names import ANY_MOUNT
from outpub.stores.store import Store


@dataclass(slots=True)
class StoreFacts:
    held: dict[EntryName, Written] = field(default_factory=dict)
    lacking: dict[EntryName, str] = field(default_factory=dict)  # with the store that was asked
    errors: list[str] = field(default_factory=list)


def look_up(entries: Collection[EntryName], stores: Sequence[Store], connections: Connections) -> StoreFacts:
    facts = StoreFacts()
    for store in stores:
        names = {entry: name for entry in entries if (name := _name_in(store, entry))}
        try:
            found = connections.read_named(store, names.values())
        except OutpubError as error:
            facts.errors += error.problems
            continue
        fold = store.rules.fold
        by_name = {fold(stored.name): stored for stored in found if not stored.deleted}
        for entry, name in names.items():
            if stored := by_name.get(fold(name)):
                own_name = EntryName.at(store.rules.url, name)
                facts.held[entry] = Written(own_name, store.name, _writer(stored), _fields(stored))
            else:
                facts.lacking[entry] = store.name
    return facts


def _name_in(store: Store, entry: EntryName) -> str | None:
    """The store's own name for the entry. Returns None if the entry cannot lie below the store's URL."""
    url, name = store.rules.url, entry.below_mount
    here = EntryName.at(url, name)
    if not entry.may_lie_beside(here) or (entry.key != here.key and not entry.name.startswith(ANY_MOUNT)):
        return None
    if entry.store == "ssm" and "/" not in name:
        name = f"/{name}"
    return None if store.rules.exact_name_problem(name) else name


def _writer(stored: Stored) -> str:
    return f"outpub, for {stored.mark.scope}" if stored.mark else "(outside Terraform)"


def _fields(stored: Stored) -> Fields:
    if stored.fields is not None and not stored.unreadable:
        return fields_of(dict(stored.fields))
    return fields_in(stored.value.text) if stored.value else None

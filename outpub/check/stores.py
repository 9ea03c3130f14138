"""`--from`: what a store holds under the names that no state settles. Only the names of fields are kept."""

from collections.abc import Collection, Sequence

from outpub.estate.facts import Provides, Standing
from outpub.estate.origins import Deployment, Location, Origin
from outpub.model.entries import Stored
from outpub.model.errors import OutpubError
from outpub.model.links import EntryName, Fields, fields_in, fields_of
from outpub.publishing.connections import Connections
from outpub.stores.spelling import ANY_MOUNT
from outpub.stores.store import Store


def look_up(
    entries: Collection[EntryName], stores: Sequence[Store], connections: Connections
) -> tuple[list[Provides], list[str]]:
    """A fact on each entry that one of the stores could have, and the errors."""
    facts, errors = list[Provides](), list[str]()
    for store in stores:
        names = dict.fromkeys(filter(None, (_name_in(store, entry) for entry in entries)))
        try:
            found = connections.read_named(store, names)
        except OutpubError as error:
            errors += error.problems
            continue
        by_name = {store.rules.fold(stored.name): stored for stored in found if not stored.deleted}
        facts += (_fact(store, name, by_name.get(store.rules.fold(name))) for name in names)
    return facts, errors


def _name_in(store: Store, entry: EntryName) -> str | None:
    """The store's own name for the entry, or None if the entry cannot lie below the store's URL."""
    url, name = store.rules.url, entry.below_mount
    here = EntryName.at(url, name)
    if not entry.may_lie_beside(here) or (entry.key != here.key and not entry.name.startswith(ANY_MOUNT)):
        return None
    if entry.store == "ssm" and "/" not in name:
        name = f"/{name}"
    return None if store.rules.exact_name_problem(name) else name


def _fact(store: Store, name: str, stored: Stored | None) -> Provides:
    writer = f"outpub, for {stored.mark.scope}" if stored and stored.mark else "(outside Terraform)"
    origin = Origin("store", None, writer, Location(store.name), Deployment(source=store.name))
    entry = EntryName.at(store.rules.url, name)
    if stored is None:
        return Provides(origin, entry, None, standing=Standing.ABSENT)
    has_value = bool(stored.value or stored.unreadable or stored.fields or stored.is_binary)
    return Provides(origin, entry, _fields(stored), standing=Standing.SEEN, has_value=has_value)


def _fields(stored: Stored) -> Fields:
    if stored.fields is not None and not stored.unreadable:
        return fields_of(dict(stored.fields))
    return fields_in(stored.value.text) if stored.value else None

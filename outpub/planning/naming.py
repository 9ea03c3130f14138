"""Where a value lies in a store. Entries and manifests both take their names from here."""

from dataclasses import dataclass

from outpub.model.entries import RemoteRef
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference
from outpub.model.sources import Source
from outpub.planning.selection import Item, MissingError, key_of, published_key
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class NamedItem:
    item: Item
    name: str
    remote: RemoteRef


def named_in(store: Store, source: Source, item: Item) -> NamedItem:
    name = store.layout.name(store.scope(source), item.key)
    return NamedItem(item, name, store.layout.remote_ref(name))


def published_name(store: Store, reference: Reference, snapshot: Snapshot) -> NamedItem:
    """The entry of a published scope that holds the reference's whole value."""
    key = published_key(reference, snapshot)
    if key is None:
        raise MissingError(
            reference,
            f"{store.rules.url} has no entry {key_of(reference)}, and ESO reads whole entries. Have its publisher "
            "output that part, or refer to the whole output.",
        )
    name = store.layout.name(store.rules.prefix, snapshot.encoded.get(key, key))
    return NamedItem(Item(key, reference, key in snapshot.encoded, None), name, store.layout.remote_ref(name))

"""Where a value lies in a store. Entries and manifests both take their names from here."""

from dataclasses import dataclass

from outpub.model.entries import RemoteRef
from outpub.model.sources import Source
from outpub.planning.selection import Item
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class NamedItem:
    item: Item
    name: str
    remote: RemoteRef


def named_in(store: Store, source: Source, item: Item) -> NamedItem:
    name = store.layout.name(store.scope(source), item.key)
    return NamedItem(item, name, store.layout.remote_ref(name))

"""Tells whether two URLs, or one URL in two runs, lead to the same entries."""

from collections.abc import Mapping

from outpub.provider.change import EntriesChange
from outpub.provider.holding import Holding
from outpub.provider.reading import PlaceContents


def is_elsewhere(change: EntriesChange, place: PlaceContents) -> bool:
    """Whether the URL of the last apply now leads to another account, region, server or namespace.

    One store can have many addresses, so an entry with this instance's id shows that it is the same.
    """
    written_to = change.prior and change.prior["written_to"]
    marks = (stored.mark for stored in place.by_name.values() if stored.mark)
    if not written_to or any(change.instance.id in Holding.of(mark).ids for mark in marks):
        return False
    return bool(written_to != place.connections.destination(place.store))


def are_apart(old: PlaceContents, new: PlaceContents, shared: Mapping[str, str]) -> bool:
    """Whether one of the names that both URLs give has an entry at the old one that the new one does not show."""
    marks = old.marks(shared)
    # A listing can lag behind a deletion, so the old entries are asked for by name.
    differing = {old.whole_name(name) for name, mark in marks.items() if mark != new.mark_of(shared[name])}
    return any(not stored.deleted for stored in old.connections.read_named(old.store, differing))

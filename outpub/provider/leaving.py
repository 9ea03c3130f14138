"""Decides what becomes of the entries that a resource no longer publishes, and lets go of those that stay."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.model.values import Value
from outpub.provider.change import EntriesChange
from outpub.provider.claims import Claim, Removal, shared_names
from outpub.provider.holding import Instance
from outpub.provider.reading import PlaceContents
from outpub.provider.settings import Settings
from outpub.publishing.connections import Connections, naming
from outpub.stores.store import Store


@dataclass(slots=True)
class Leaving:
    removable: set[str] = field(default_factory=set)
    let_go: set[str] = field(default_factory=set)  # names in the store that stay, without this instance's id
    claimed: set[str] = field(default_factory=set)  # those of them that another resource is about to take
    postponed: set[str] = field(default_factory=set)  # fields of a bundle that another resource holds too
    claims: list[Claim] = field(default_factory=list)  # those that made something stay
    warnings: list[str] = field(default_factory=list)


def plan_leaving(change: EntriesChange, settings: Settings, gone: set[str], place: PlaceContents) -> Leaving:
    if not gone:
        return Leaving()
    instance, marks = change.instance, place.marks(gone)
    last = {name for name, mark in marks.items() if instance.may_delete(mark)}
    shared = {name for name, mark in marks.items() if name not in last and instance.speaks_for(mark)}
    shared_fields = {name for name in shared if place.whole_name(name) != name}
    is_destroy = change.settings is None

    removal = _removal(change, settings, last | shared if is_destroy else last, place)
    claims = change.claims_on(removal) if removal.names or shared else []
    taken = set[str]().union(*map(removal.taken_by, claims))
    there = gone | {stored.name for stored in place.by_name.values()}
    declared = _declared(settings.to, there, claims)
    leaving = Leaving(removable=last - taken)
    if is_destroy:
        leaving.removable |= _undeclared_fields(shared_fields - taken, declared, place)
    else:
        leaving.postponed = shared_fields

    staying = (last | shared) - leaving.removable
    still_wanted = {place.whole_name(name) for name in settings.wanted_names()}
    leaving.let_go = set(map(place.whole_name, staying | shared)) - still_wanted
    leaving.claimed = set(map(place.whole_name, taken))
    leaving.claims = [c for c in claims if removal.taken_by(c) or _declared(settings.to, there, [c])]
    leaving.warnings = [
        _why_it_stays(name, is_shared=name in shared - taken) for name in sorted(staying - declared)
    ]
    return leaving


def _removal(change: EntriesChange, settings: Settings, names: set[str], place: PlaceContents) -> Removal:
    if change.settings is not None or not change.instance.version:
        return Removal(settings.to, settings.owner, frozenset(names))
    secrets = frozenset(name for name in names if (stored := place.get(name)) and stored.sensitive)
    return Removal(settings.to, settings.owner, frozenset(names), change.instance.version, secrets)


def _declared(url: str, names: Collection[str], claims: Iterable[Claim]) -> set[str]:
    return {name for c in claims if c.to for name in shared_names(url, names, c.to, c.names or ())}


def _undeclared_fields(fields: set[str], declared: set[str], place: PlaceContents) -> set[str]:
    """A bundle has one mark, so only its other holder's claim can tell which fields that one publishes."""
    by_bundle: dict[str, set[str]] = defaultdict(set)
    for name in fields:
        by_bundle[place.whole_name(name)].add(name)
    claimed = set(map(place.whole_name, declared))
    return {name for bundle in by_bundle.keys() & claimed for name in by_bundle[bundle] - declared}


def _why_it_stays(name: str, *, is_shared: bool) -> str:
    if is_shared:
        return (
            f"{name} stays, since another resource holds it too. If that one was removed from its state, remove "
            "the entry with outpub destroy --to."
        )
    return (
        f"{name} stays, since a new resource with this owner may need it. If that one does not take it over, "
        "remove the entry with outpub destroy --to."
    )


def let_go(instance: Instance, store: Store, leaving: Leaving, connections: Connections) -> None:
    """Takes the instance's id out of the marks, and changes no value."""
    names = leaving.let_go
    if not names:
        return
    client, wanted = connections.client(store), set(map(store.rules.fold, names))

    def rewrite(stored: Stored) -> None:
        if stored.mark is None or not instance.speaks_for(stored.mark):
            return
        if stored.unreadable:
            raise StoreError(f"{stored.name}: {stored.unreadable}")
        if value := _whole_value(stored, stored.mark):
            holding = instance.leaving(stored.name, stored.mark, is_claimed=stored.name in leaving.claimed)
            if (mark := holding.put_in(stored.mark)) != stored.mark:
                client.write(Entry(stored.name, value, mark, stored.description), stored)

    with naming(store):
        found: Sequence[Stored] = client.read([], sorted(names))
        connections.each(rewrite, [stored for stored in found if store.rules.fold(stored.name) in wanted])


def _whole_value(stored: Stored, mark: Mark) -> Value | None:
    if mark.is_exact and stored.fields is not None:
        return Value(dict(stored.fields), mark.sensitive)
    return stored.value and Value(stored.value.data, mark.sensitive)

"""Reads what the store holds of one resource at one URL."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from outpub.model.entries import Stored
from outpub.model.marks import Mark
from outpub.provider.settings import SOURCE, Settings
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents, read_stores
from outpub.publishing.desired import DesiredState, desired_state
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True, repr=False)
class PlaceContents:
    store: Store
    asked_for: frozenset[tuple[bool, str]]
    contents: StoreContents
    connections: Connections
    by_name: dict[str, Stored]  # by the folded name in a plan

    def get(self, name: str) -> Stored | None:
        """The live entry, or field of a bundle, that a plan calls by this name."""
        stored = self.by_name.get(self.store.rules.fold(name))
        return None if stored is None or stored.deleted else stored

    def whole(self, name: str) -> Stored | None:
        """The store's own entry: for a field of a bundle, the bundle."""
        stored = self.get(name)
        return stored.detail if stored and isinstance(stored.detail, Stored) else stored

    def mark_of(self, name: str) -> Mark | None:
        whole = self.whole(name)
        return whole.mark if whole else None

    def whole_name(self, name: str) -> str:
        whole = self.whole(name)
        return whole.name if whole and whole is not self.get(name) else name

    def marks(self, names: Iterable[str]) -> dict[str, Mark]:
        return {name: mark for name in names if (mark := self.mark_of(name))}


def read_place(
    settings: Settings,
    gone: Collection[str],
    connections: Connections,
    refreshed: PlaceContents | None = None,
) -> tuple[DesiredState, PlaceContents]:
    """`refreshed` is what a refresh read, which the plan that follows it need not read again."""
    desired = desired_of(settings, gone)
    asked_for = frozenset(
        (scope.store.layout.exact, entry.name) for scope in desired.scopes for entry in scope.entries
    )
    if refreshed and not gone and refreshed.asked_for == asked_for and not desired.config.consumers:
        return desired, refreshed
    contents, fold = read_stores(desired, connections), settings.store.rules.fold
    by_name: dict[str, Stored] = {}
    for scope in desired.scopes:
        found = {fold(stored.name): stored for stored in contents.of(scope.store, scope.scope)}
        # A listing shows an entry without its value, so the scope that asked for it has the better copy.
        wanted = {fold(entry.name) for entry in scope.entries}
        by_name = found | by_name | {name: found[name] for name in wanted & found.keys()}
    return desired, PlaceContents(settings.store, asked_for, contents, connections, by_name)


def desired_of(settings: Settings, removable: Collection[str]) -> DesiredState:
    desired = desired_state(settings.config(removable), {SOURCE: settings.snapshot()})
    # With no values there is no manifest to write, and the folder serves only to keep what it names.
    return (
        desired if settings.values else replace(desired, folders=(), report=replace(desired.report, files=()))
    )

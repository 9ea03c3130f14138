"""What the stores hold of a run's entries."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from outpub.model.declarations import name_matcher
from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.planning.changes import may_update
from outpub.planning.consumers import EntryFetch, OutputFetch
from outpub.planning.entries import DesiredScope
from outpub.planning.exact import exact_entries
from outpub.planning.forecast import as_applied, as_published, as_stored
from outpub.planning.holders import ConfigId, is_gone
from outpub.publishing.config_id import config_id
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState
from outpub.stores.store import Store

log = logging.getLogger(__name__)


@dataclass(slots=True)
class StoreContents:
    # By store, whether the names are exact, and scope.
    scopes: dict[tuple[str, bool, str], Sequence[Stored]] = field(default_factory=dict)
    # By store and folded name: each exact name that was read, with None if there is no such entry.
    named: dict[tuple[str, str], Stored | None] = field(default_factory=dict)
    # By scope: the marks of exact entries that were listed only for their serials.
    undeclared: dict[str, list[Stored]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def of(self, store: Store, scope: str) -> Sequence[Stored]:
        return self.scopes.get((store.name, store.layout.exact, scope), ())

    def add(self, store: Store, by_scope: dict[str, list[Stored]]) -> None:
        self.scopes |= {(store.name, store.layout.exact, scope): found for scope, found in by_scope.items()}


def read_stores(desired: DesiredState, connections: Connections, *, searching: bool = False) -> StoreContents:
    """Reads what the stores hold for the run's scopes.

    With `searching`, also looks below each store's path for exact entries that are no longer declared.
    """
    reader = _StoreReader(desired, connections, searching)
    jobs: list[Callable[[], None]] = []
    for store in desired.config.chosen_stores:
        jobs += [partial(reader.read_scopes, store), partial(reader.read_exact, store)]
    jobs += [partial(reader.read_fetched, store) for store in desired.config.stores.values()]
    connections.gather(lambda job: job(), jobs)
    return reader.contents


def assumed_contents(desired: DesiredState) -> StoreContents:
    """For `--offline`: the stores are taken to hold what the Terraform plans say is applied."""
    config, contents = desired.config, StoreContents()
    applied = {name: as_applied(snapshot) for name, snapshot in desired.snapshots.items()}
    exact = exact_entries(config.entries, config.sources, applied, config.stores, config.variant)
    for scope in desired.scopes:
        source = scope.source.name
        if scope.store.layout.exact:
            stored = as_stored(exact.by_source[source, scope.store.name])
        else:
            fetches = desired.resolution.fetches[source]
            stored = as_published(scope, desired.snapshots[source], fetches, publish_all=config.publish_all)
        contents.add(scope.store, {scope.scope: stored})
    return contents


def own_id(desired: DesiredState, contents: StoreContents) -> ConfigId:
    """What the run's config is called in marks, and was called before."""
    declared, undeclared, adds_entries = [], [], False
    for scope in desired.scopes:
        fold = scope.store.layout.fold
        wanted = {fold(entry.name): entry for entry in scope.entries if entry.name not in scope.kept_current}
        found = {
            fold(s.name): s.mark
            for s in contents.of(scope.store, scope.scope)
            if s.mark and may_update(scope, s) and (s.has_value or s.unreadable or fold(s.name) not in wanted)
        }
        declared += [mark for name, mark in found.items() if name in wanted]
        undeclared += [mark for name, mark in found.items() if _is_more_than(wanted.get(name), mark, scope)]
        # In a later state, a whole output may be new to the config that was here before.
        is_same_state = any(mark.owner.serial == scope.owner.serial for mark in found.values())
        new = (entry.mark for name, entry in wanted.items() if name not in found)
        adds_entries |= any(is_same_state or mark.is_exact or mark.is_named_by_config for mark in new)
    return config_id(desired.config, declared, undeclared, adds_entries=adds_entries)


def _is_more_than(entry: Entry | None, mark: Mark, scope: DesiredScope) -> bool:
    """Whether the mark's config publishes an entry or a field that this one could, and does not."""
    if entry is None:
        return not is_gone(scope, mark)
    return not set(mark.fields or ()) <= set(entry.mark.fields or ())


def external_fetches(desired: DesiredState, store: Store) -> Iterator[tuple[str, OutputFetch]]:
    """Each entry of an external source that ESO reads from this store, with its scope."""
    for source in desired.config.chosen_sources:
        for fetch in desired.resolution.fetches[source.name]:
            if source.external and fetch.secret.route.store == store.name:
                yield store.scope(source), fetch


@dataclass(frozen=True, slots=True)
class _StoreReader:
    desired: DesiredState
    connections: Connections
    searching: bool
    contents: StoreContents = field(default_factory=StoreContents)

    def read_scopes(self, store: Store) -> None:
        keys = {scope.scope: scope.keys for scope in self._scopes(store) if self._is_worth_reading(scope)}
        for scope, fetch in external_fetches(self.desired, store):
            keys.setdefault(scope, []).append(fetch.named.item.key)
        log.info("reading %d scopes of %s", len(keys), store.name)
        self.contents.add(store, self.connections.read(store, keys))

    def read_exact(self, store: Store) -> None:
        keys = {scope.scope: scope.keys for scope in self._scopes(store.exact)}
        names = [name for scope_keys in keys.values() for name in scope_keys]
        names += (
            name for name in self.desired.config.removable or () if not store.rules.exact_name_problem(name)
        )
        if self.searching and keys:
            names += self._search(store, list(keys))
        self.contents.add(store.exact, store.exact.layout.unpack(keys, self._read_named(store, names)))
        if not self.searching and self._may_bring_back(store):
            for stored in self.connections.exact_names(store, self.desired.config.variant, must_know=False):
                assert stored.mark is not None
                self.contents.undeclared.setdefault(stored.mark.scope, []).append(stored)

    def _may_bring_back(self, store: Store) -> bool:
        """Whether the run creates an entry that a newer state may have pruned, under names that this one lacks."""
        fold = store.rules.fold
        may_vanish = [
            entry
            for entry in self.desired.config.entries
            if entry.store == store.name and (entry.each or any(found.optional for found in entry.references))
        ]
        depends_on_state = name_matcher(may_vanish, fold)
        scopes = (scope for scope in self._scopes(store.exact) if scope.owner.serial is not None)
        found = {name: self.contents.named[store.name, fold(name)] for scope in scopes for name in scope.keys}
        return any(
            (stored is None or stored.deleted) and depends_on_state(name) for name, stored in found.items()
        )

    def read_fetched(self, store: Store) -> None:
        """Reads other people's entries that a Secret names. outpub may well not be allowed to."""
        fetches = self.desired.resolution.entry_fetches
        names = [
            fetch.reference.name
            for fetch in fetches
            if fetch.store == store.name and self._is_in_doubt(fetch)
        ]
        try:
            self._read_named(store, names)
        except StoreError as error:
            self.contents.warnings.append(
                f"could not check that {', '.join(names)} exist: {error.problems[0]}"
            )

    def _read_named(self, store: Store, names: Sequence[str]) -> list[Stored]:
        found, fold = self.connections.read_named(store, names), store.rules.fold
        named = dict.fromkeys(map(fold, names)) | {fold(stored.name): stored for stored in found}
        self.contents.named |= {(store.name, name): stored for name, stored in named.items()}
        return found

    def _search(self, store: Store, scopes: Sequence[str]) -> Iterator[str]:
        config = self.desired.config
        known = {
            other.scope(source) for other in config.stores.values() for source in config.sources.values()
        }
        for stored in self.connections.exact_names(store, config.variant, must_know=bool(config.entries)):
            assert stored.mark is not None
            if stored.mark.scope in scopes:
                yield stored.name
            elif stored.mark.scope not in known and not self.desired.exact.declares(store, stored.name):
                self.contents.warnings.append(
                    f"{store.name}: {stored.name} is marked for {stored.mark.scope}, which is no source here, so it "
                    "is left alone. If no other config writes it, take its mark off with outpub release --name."
                )

    def _scopes(self, store: Store) -> list[DesiredScope]:
        return [
            scope
            for scope in self.desired.scopes
            if (scope.store.name, scope.store.layout.exact) == (store.name, store.layout.exact)
        ]

    def _is_worth_reading(self, scope: DesiredScope) -> bool:
        """Whether the run must read this scope.

        A config of exact names lists nothing else, unless the run looks for leftovers or changes files.
        """
        config = self.desired.config
        if scope.entries or self.searching or config.removable or not config.entries:
            return True
        return scope.source.name in self.desired.edits_by_source

    def _is_in_doubt(self, fetch: EntryFetch) -> bool:
        key = fetch.store, self.desired.config.stores[fetch.store].rules.fold(fetch.reference.name)
        is_new = fetch.secret.label in self.desired.changing_consumers
        return key not in self.desired.exact.by_name and (is_new or self.searching)

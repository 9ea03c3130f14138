"""Which entries are a config's own, told by their marks alone. Reads no source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from outpub.config.types import Config
from outpub.model.declarations import name_matcher
from outpub.model.entries import Stored
from outpub.model.marks import Mark
from outpub.model.sources import Source
from outpub.planning.changes import belongs_to
from outpub.planning.holders import ConfigId, described
from outpub.planning.outputs import both_names, is_included
from outpub.planning.selection import item_for
from outpub.publishing.config_id import config_id
from outpub.publishing.connections import Connections
from outpub.stores.bundle import field_name
from outpub.stores.store import Store

DOUBTFUL = "kept: this config does not declare it, and its mark does not say which config wrote it"


@dataclass(frozen=True, slots=True)
class OwnedScope:
    store: Store
    scope: str
    entries: Sequence[Stored]
    # Entries with this scope's mark that are, or may be, somebody else's, each with the note that says so.
    kept: Sequence[tuple[Stored, str]] = ()


@dataclass(frozen=True, slots=True)
class _MarkedScope:
    store: Store
    scope: str
    entries: Sequence[Stored]
    is_declared: Callable[[str], bool]  # by the output or the exact name in a mark


def owned_scopes(config: Config, connections: Connections, anchor: str | None = None) -> list[OwnedScope]:
    """A config's own entries, or a module's with `anchor`. With URLs alone, all that is marked with their scopes."""

    def of_store(store: Store) -> list[_MarkedScope]:
        return [*_by_scope(config, connections, store), *_exact(config, connections, store)]

    scopes = [scope for scopes in connections.gather(of_store, config.chosen_stores) for scope in scopes]
    marks = [(s.mark, scope.is_declared(s.mark.output)) for scope in scopes for s in scope.entries if s.mark]
    declared = [mark for mark, is_declared in marks if is_declared]
    undeclared = [mark for mark, is_declared in marks if not is_declared]
    own, states = config_id(config, declared, undeclared), {mark.owner.lineage for mark in declared}
    return [_owned(scope, own, states, anchor) for scope in scopes]


def _owned(marked: _MarkedScope, own: ConfigId, states: set[str | None], anchor: str | None) -> OwnedScope:
    entries, kept = [], []
    for stored in sorted(marked.entries, key=lambda stored: stored.name):
        assert stored.mark is not None
        if own.name and (note := _why_not_own(stored.mark, own, states, marked)):
            kept.append((stored, note))
        elif anchor is None or stored.mark.owner.anchor == anchor:
            entries.append(stored)
    return OwnedScope(marked.store, marked.scope, entries, kept)


def _why_not_own(mark: Mark, own: ConfigId, states: set[str | None], marked: _MarkedScope) -> str:
    """Why the entry is not this config's, or nothing.

    `states` has the lineages of the entries that the config declares.
    """
    if mark.owner.anchor or (mark.is_exact and states and mark.owner.lineage not in states):
        return f"kept: it belongs to {mark.owner}"
    if others := own.others_in(mark):
        return f"kept: it belongs to {described(others)}" + (" too" if own.is_in(mark) else "")
    return "" if own.is_in(mark) or marked.is_declared(mark.output) else DOUBTFUL


def _by_scope(config: Config, connections: Connections, store: Store) -> Iterator[_MarkedScope]:
    sources = {store.scope(source): source for source in config.published_to(store)}
    for scope, found in connections.read(store, {scope: [] for scope in sources}).items():
        marked = [stored for stored in found if belongs_to(store, scope, "", stored)]
        yield _MarkedScope(store, scope, marked, _key_matcher(config, sources[scope]))


def _key_matcher(config: Config, source: Source) -> Callable[[str], bool]:
    """Tells whether the config would publish a key, as far as that is known without the state."""
    references = (found for consumer in config.consumers for found in consumer.references)
    referred = {field_name(item_for(r, source, None).key) for r in references if r.source == source.name}
    takes_all = config.publish_all or any(source.name in consumer.all_of for consumer in config.consumers)
    return lambda key: (
        field_name(key) in referred
        or (takes_all and is_included(source, both_names(source, key.partition(".")[0])))
    )


def _exact(config: Config, connections: Connections, store: Store) -> Iterator[_MarkedScope]:
    sources = {store.scope(source): source.name for source in config.naming_sources}
    if not sources:
        return
    declarations = [entry for entry in config.entries if entry.store == store.name]
    listed = connections.exact_names(store, config.variant, must_know=bool(declarations))
    names = [stored.name for stored in listed if stored.mark and stored.mark.scope in sources]
    names += [entry.name for entry in declarations if entry.each is None and entry.source in sources.values()]
    found = connections.read_named(store, names)
    is_declared = name_matcher(declarations, store.rules.fold)
    for scope in sources:
        marked = [stored for stored in found if belongs_to(store.exact, scope, config.variant, stored)]
        yield _MarkedScope(store.exact, scope, marked, is_declared)

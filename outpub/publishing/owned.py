"""Which entries are a config's own, told by their marks alone. Reads no source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from outpub.config.types import Config
from outpub.model.declarations import name_matcher
from outpub.model.entries import Stored
from outpub.planning.changes import belongs_to
from outpub.publishing.connections import Connections
from outpub.stores.store import Store

DOUBTFUL = "kept: this config does not declare it; apply --prune tells by the state whether it is its own"


@dataclass(frozen=True, slots=True)
class OwnedScope:
    store: Store
    scope: str
    entries: Sequence[Stored]
    # Exact names with this scope's mark that may as well be those of another config with such a source.
    doubtful: Sequence[Stored] = ()


def owned_scopes(config: Config, connections: Connections, anchor: str | None = None) -> list[OwnedScope]:
    """Every entry marked with the config's scopes or, with `anchor`, only that module's."""

    def of_store(store: Store) -> list[OwnedScope]:
        return [*_by_scope(config, connections, store, anchor), *_exact(config, connections, store, anchor)]

    return [scope for scopes in connections.gather(of_store, config.chosen_stores) for scope in scopes]


def _by_scope(
    config: Config, connections: Connections, store: Store, anchor: str | None
) -> Iterator[OwnedScope]:
    contents = connections.read(store, {store.scope(source): [] for source in config.published_to(store)})
    for scope, found in contents.items():
        yield OwnedScope(store, scope, _marked(store, scope, "", anchor, found))


def _exact(
    config: Config, connections: Connections, store: Store, anchor: str | None
) -> Iterator[OwnedScope]:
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
        marked = _marked(store.exact, scope, config.variant, anchor, found)
        sure = {stored.name for stored in marked if anchor or is_declared(stored.name)}
        states = {_lineage(stored) for stored in marked if stored.name in sure} - {None}
        sure |= {stored.name for stored in marked if _lineage(stored) in states}
        doubtful = [stored for stored in marked if stored.name not in sure]
        yield OwnedScope(store.exact, scope, [stored for stored in marked if stored.name in sure], doubtful)


def _lineage(stored: Stored) -> str | None:
    return stored.mark.owner.lineage if stored.mark else None


def _marked(store: Store, scope: str, env: str, anchor: str | None, found: Sequence[Stored]) -> list[Stored]:
    ours = (stored for stored in found if belongs_to(store, scope, env, stored))
    chosen = (
        stored for stored in ours if anchor is None or (stored.mark and stored.mark.owner.anchor == anchor)
    )
    return sorted(chosen, key=lambda stored: stored.name)

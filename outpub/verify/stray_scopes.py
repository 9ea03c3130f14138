"""Scopes that outpub published once, and that no source of the config publishes now."""

import shlex

from outpub.config.scopes import spelled, url_for
from outpub.config.types import Config
from outpub.model.errors import StoreError
from outpub.publishing.connections import Connections, naming
from outpub.publishing.desired import DesiredState
from outpub.stores.store import Store
from outpub.verify.findings import StrayScope

_SHARED = "Others publish under this path too, so it may be theirs."


def stray_scopes(desired: DesiredState, connections: Connections) -> tuple[list[StrayScope], list[str]]:
    """Returns the scopes, and a warning for each store that could not be listed."""
    config = desired.config
    strays: list[StrayScope] = []
    warnings: list[str] = []
    if config.only_sources or not any(source.named_scope for source in config.sources.values()):
        return strays, warnings
    for store in config.chosen_stores:
        try:
            strays += _strays_in(store, desired, connections)
        except StoreError as error:
            warnings += [f"scopes with no source were not listed: {problem}" for problem in error.problems]
    return strays, warnings


def _strays_in(store: Store, desired: DesiredState, connections: Connections) -> list[StrayScope]:
    """Finds only the scopes that this config could have published: those directly below its prefix."""
    config, prefix = desired.config, store.rules.prefix
    # A config that only reads the store cannot tell whose the other scopes are.
    if not (prefix and config.published_to(store)):
        return []
    with naming(store):
        marks = [stored.mark for stored in connections.marked(store)]
    scopes = {mark.scope for mark in marks if mark and not mark.is_exact}
    strays = sorted(s for s in scopes - _known_scopes(store, config) if s.rpartition("/")[0] == prefix)
    is_shared = any(source.external and store.name in source.stores for source in config.sources.values())
    ours = _published_by_our_states(store, strays, desired, connections) if is_shared else strays
    return [
        StrayScope(store.name, scope, _how_to_destroy(store, scope) if scope in ours else _SHARED)
        for scope in strays
    ]


def _published_by_our_states(
    store: Store, scopes: list[str], desired: DesiredState, connections: Connections
) -> list[str]:
    """The scopes that one of this config's states published. A renamed source leaves such a scope behind."""
    lineages = {snapshot.owner.lineage for snapshot in desired.snapshots.values()} - {None}
    contents = connections.read(store, {scope: [] for scope in scopes})
    return [
        scope
        for scope, entries in contents.items()
        if any(stored.mark and stored.mark.owner.lineage in lineages for stored in entries)
    ]


def _how_to_destroy(store: Store, scope: str) -> str:
    return f"If nothing reads it: outpub destroy --to {shlex.quote(spelled(url_for(store.rules, scope)))}"


def _known_scopes(store: Store, config: Config) -> set[str]:
    alike = [other for other in config.stores.values() if other.rules.url.scheme == store.rules.url.scheme]
    return {
        other.scope(source)
        for other in alike
        for source in config.sources.values()
        if other.name in source.stores
    }

"""Scopes that outpub published once, and that no source of the config publishes now."""

import shlex

from outpub.config.scopes import spelled, url_for
from outpub.config.types import Config
from outpub.model.errors import StoreError
from outpub.publishing.connections import Connections, naming
from outpub.stores.store import Store
from outpub.verify.findings import StrayScope


def stray_scopes(config: Config, connections: Connections) -> tuple[list[StrayScope], list[str]]:
    """Returns the scopes, and a warning for each store that could not be listed."""
    strays: list[StrayScope] = []
    warnings: list[str] = []
    if config.only_sources or not any(source.named_scope for source in config.sources.values()):
        return strays, warnings
    for store in config.chosen_stores:
        try:
            strays += _strays_in(store, config, connections)
        except StoreError as error:
            warnings += [f"scopes with no source were not listed: {problem}" for problem in error.problems]
    return strays, warnings


def _strays_in(store: Store, config: Config, connections: Connections) -> list[StrayScope]:
    """Finds only the scopes that this config could have published: those directly below its prefix."""
    prefix = store.rules.prefix
    if not prefix:
        return []
    with naming(store):
        scopes = connections.client(store).scopes_under(prefix)
    remedy = "If nothing reads it: outpub destroy --to "
    return [
        StrayScope(store.name, scope, remedy + shlex.quote(spelled(url_for(store.rules, scope))))
        for scope in sorted(scopes - _known_scopes(store, config))
        if scope.rpartition("/")[0] == prefix
    ]


def _known_scopes(store: Store, config: Config) -> set[str]:
    alike = [other for other in config.stores.values() if other.rules.url.scheme == store.rules.url.scheme]
    return {
        other.scope(source)
        for other in alike
        for source in config.sources.values()
        if other.name in source.stores
    }

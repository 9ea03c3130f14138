"""What the stores hold of a run's entries."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TypeAlias

from outpub.model.entries import Stored
from outpub.planning.consumers import Fetch
from outpub.planning.forecast import as_published
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState
from outpub.stores.store import Store

log = logging.getLogger(__name__)
StoreContents: TypeAlias = Mapping[str, Mapping[str, Sequence[Stored]]]  # by store, then by scope


def read_stores(desired: DesiredState, connections: Connections) -> StoreContents:
    stores = desired.config.chosen_stores
    contents = connections.gather(partial(_read_store, desired, connections), stores)
    return {store.name: found for store, found in zip(stores, contents, strict=True)}


def assumed_contents(desired: DesiredState) -> StoreContents:
    """For `--offline`: the stores are taken to hold what the Terraform plans say is applied."""
    contents: dict[str, dict[str, list[Stored]]] = defaultdict(dict)
    for scope in desired.scopes:
        snapshot, fetches = (
            desired.snapshots[scope.source.name],
            desired.resolution.fetches[scope.source.name],
        )
        published = as_published(scope, snapshot, fetches, publish_all=desired.config.publish_all)
        contents[scope.store.name][scope.scope] = published
    return contents


def external_fetches(desired: DesiredState, store: Store) -> Iterator[tuple[str, Fetch]]:
    """Each entry of an external source that ESO reads from this store, with its scope."""
    for source in desired.config.chosen_sources:
        for fetch in desired.resolution.fetches[source.name]:
            if source.external and fetch.secret.route.store == store.name:
                yield store.scope(source), fetch


def _read_store(desired: DesiredState, connections: Connections, store: Store) -> dict[str, list[Stored]]:
    keys = {scope.scope: scope.keys for scope in desired.scopes if scope.store is store}
    for scope, fetch in external_fetches(desired, store):
        keys.setdefault(scope, []).append(fetch.named.item.key)
    log.info("reading %d scopes of %s", len(keys), store.name)
    return connections.read(store, keys)

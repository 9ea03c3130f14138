"""Stops a run without a config that would leave old values in a config's exact entries.

It learns of them from the marks of the entries that it changes, from the config in its folder, and from the store.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeAlias

from outpub.config.types import DEFAULT_FILE, Config
from outpub.model.entries import Entry, Stored
from outpub.model.errors import ConfigError, StoreError
from outpub.model.marks import Mark
from outpub.model.outputs import Snapshot
from outpub.model.report import Guard, Refusal
from outpub.planning.changes import differs
from outpub.planning.derived import is_left_behind, origins_of
from outpub.planning.entries import DesiredScope
from outpub.planning.exact import exact_entries
from outpub.planning.fields import merged_with
from outpub.planning.holders import described, holders_of
from outpub.planning.outputs import both_names, with_options
from outpub.publishing.connections import Connections, naming
from outpub.publishing.contents import StoreContents
from outpub.publishing.desired import DesiredState
from outpub.publishing.readers import configs_in_this_folder
from outpub.remote.statuses import DeniedError
from outpub.stores.bundle import field_name
from outpub.stores.digests import digests_in, name_digests
from outpub.stores.store import Store

_NewValue: TypeAlias = tuple[Entry, Stored | None]  # with what it takes the place of


def stale_exact_entries(
    desired: DesiredState, contents: StoreContents, connections: Connections
) -> Iterator[Refusal]:
    """Refuses each such entry. A run that changes no value reads nothing for this."""
    changing = [(s, changed) for s in desired.scopes if (changed := _new_values(s, contents))]
    if not changing:
        return
    try:
        configs = configs_in_this_folder(desired.config)
    except ConfigError:  # it may need variables that this run is not given
        configs = []
    nearby: dict[str, list[Stored]] = {}
    for scope, changed in changing:
        store, snapshot = scope.store, desired.snapshots[scope.source.name]
        problems = [problem for config in configs for problem in _declared(config, scope, snapshot, changed)]
        problems = problems or list(_marked(changed))
        if not problems:
            if store.name not in nearby:
                nearby[store.name] = _exact_entries_near(store, desired, connections)
            problems = list(_found(scope, snapshot, changed, nearby[store.name], connections))
        for problem in problems:
            yield Refusal(
                Guard.STALE_VALUE,
                f"{store.name}: {problem}. Run with that config first. If that has been done, pass --allow-stale.",
            )


def _new_values(scope: DesiredScope, contents: StoreContents) -> list[_NewValue]:
    if scope.owner.anchor or scope.store.layout.exact:
        return []
    fold = scope.store.layout.fold
    held = {fold(stored.name): stored for stored in contents.of(scope.store, scope.scope)}
    pairs = ((entry, held.get(fold(entry.name))) for entry in scope.entries)
    return [(entry, stored) for entry, stored in pairs if _gets_a_new_value(entry, stored)]


def _gets_a_new_value(entry: Entry, stored: Stored | None) -> bool:
    return stored is None or not (stored.has_value or stored.unreadable) or differs(entry, stored)


def _whose(mark: Mark) -> str:
    return described(holders) if (holders := holders_of(mark)) else "a config"


def _marked(changed: Sequence[_NewValue]) -> Iterator[str]:
    for entry, stored in changed:
        mark = stored and stored.mark
        if mark and name_digests([field_name(entry.mark.output)]) in digests_in(mark.fills):
            yield (
                f"an exact entry would keep an old value: {_whose(mark)} fills it from the same output as "
                f"{entry.name}, which changes"
            )


def _exact_entries_near(store: Store, desired: DesiredState, connections: Connections) -> list[Stored]:
    """Those below the path that a config's store would have, if this run's scopes are that config's."""
    scopes = [scope for scope in desired.scopes if scope.store.name == store.name]
    path = store.rules.prefix if scopes[0].source.named_scope else store.rules.prefix.rpartition("/")[0]
    known = {name for scope in scopes for name in scope.store.layout.names_to_read(scope.scope, scope.keys)}
    with naming(store), suppress(DeniedError):
        listed = map(store.exact.layout.checked, connections.client(store).marked_nearby(path, known))
        return [stored for stored in listed if stored.mark and stored.mark.is_exact and not stored.deleted]
    return []


def _found(
    scope: DesiredScope,
    snapshot: Snapshot,
    changed: Sequence[_NewValue],
    nearby: Sequence[Stored],
    connections: Connections,
) -> Iterator[str]:
    held = {entry.mark.output: stored for entry, stored in changed if entry.mark.output in snapshot.outputs}
    now = {name: snapshot.outputs[name].data for name in held}
    before = {name: stored.value.data for name, stored in held.items() if stored and stored.value}
    for listed in nearby:
        mark = listed.mark
        assert mark is not None
        has_outputs = any(path[0] in now for path in origins_of(mark)) if mark.made_from else bool(before)
        if not (has_outputs and _is_from_an_earlier_state(mark, scope)):
            continue
        try:
            found = connections.read_named(scope.store, [listed.name])
        except StoreError:  # a job's policy covers only its scope
            found = [listed]
        if any(stored.mark and is_left_behind(stored, before, now) for stored in found):
            yield f"{listed.name} would keep an old value: {_whose(mark)} fills it from an output that changes"


def _is_from_an_earlier_state(mark: Mark, scope: DesiredScope) -> bool:
    then, now = mark.owner, scope.owner
    if not (then.lineage and now.lineage):
        return mark.scope == scope.scope and not then.anchor
    return then.same_as(now) and (then.serial or 0) < (now.serial or 0)


def _declared(
    config: Config, scope: DesiredScope, snapshot: Snapshot, changed: Sequence[_NewValue]
) -> Iterator[str]:
    """Compares the config's exact entries that take a changing output, in whichever store they are."""
    changing, connections = {entry.mark.output for entry, _ in changed}, Connections()
    stores = [store for store in config.stores.values() if store.is_same_service(scope.store)]
    for declaration in config.entries:
        source = config.sources.get(declaration.source)
        if not (source and any(store.scope(source) == scope.scope for store in stores)):
            continue
        if any(changing.intersection(both_names(source, r.output)) for r in declaration.references):
            snapshots = {source.name: with_options(source, snapshot)}
            found = exact_entries([declaration], config.sources, snapshots, config.stores, config.variant)
            for name in _outdated(config.stores[declaration.store], [*found.by_name.values()], connections):
                yield f"{name} would keep an old value: {DEFAULT_FILE} fills it from an output that changes"


def _outdated(store: Store, entries: list[Entry], connections: Connections) -> Iterator[str]:
    """The names of the entries that this state published with another value."""
    by_name = {store.rules.fold(entry.name): entry for entry in entries}
    for stored in connections.read_named(store, [entry.name for entry in entries]):
        entry = by_name[store.rules.fold(stored.name)]
        if stored.mark is None or stored.mark.scope != entry.mark.scope:
            continue
        if differs(merged_with(store.rules, entry, stored, ours=True).entry, stored):
            yield entry.name

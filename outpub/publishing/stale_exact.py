"""Stops a run without a config that would leave old values in the exact entries of the config in its folder."""

from collections.abc import Iterator

from outpub.config.types import DEFAULT_FILE, Config
from outpub.model.entries import Entry
from outpub.model.errors import ConfigError
from outpub.model.outputs import Snapshot
from outpub.model.report import Guard, Refusal
from outpub.planning.changes import Needs, Permissions, compare, differs
from outpub.planning.entries import DesiredScope
from outpub.planning.exact import exact_entries
from outpub.planning.fields import merged_with
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents
from outpub.publishing.desired import DesiredState
from outpub.publishing.readers import configs_in_this_folder
from outpub.stores.store import Store


def stale_exact_entries(
    desired: DesiredState, contents: StoreContents, connections: Connections
) -> Iterator[Refusal]:
    """Refuses each such entry. Only those that are filled from a changing output are read."""
    try:
        configs = configs_in_this_folder(desired.config)
    except ConfigError:  # it may need variables that this run is not given
        return
    if not any(config.entries for config in configs):
        return
    for scope in desired.scopes:
        if scope.owner.anchor or scope.store.layout.exact:
            continue
        steps = compare(scope, contents.of(scope.store, scope.scope), Permissions(), Needs()).steps
        changing = {step.change.output for step in steps if step.change.action.is_change}
        snapshot = desired.snapshots[scope.source.name]
        entries = [entry for config in configs for entry in _filled_from(config, scope, snapshot, changing)]
        for name in _outdated(scope.store, entries, connections):
            yield Refusal(
                Guard.STALE_VALUE,
                f"{scope.store.name}: {name} would keep an old value: {DEFAULT_FILE} fills it from an output "
                "that changes. Run with that config first.",
            )


def _filled_from(
    config: Config, scope: DesiredScope, snapshot: Snapshot, outputs: set[str]
) -> Iterator[Entry]:
    """The config's exact entries that take any of these outputs of the scope, with their new values."""
    for declaration in config.entries:
        store, source = config.stores[declaration.store], config.sources.get(declaration.source)
        if not (source and store.is_same_service(scope.store) and store.scope(source) == scope.scope):
            continue
        if any(reference.output in outputs for reference in declaration.references):
            snapshots = {source.name: snapshot}
            found = exact_entries([declaration], config.sources, snapshots, config.stores, config.variant)
            yield from found.by_name.values()


def _outdated(store: Store, entries: list[Entry], connections: Connections) -> Iterator[str]:
    """The names of the entries that this state published with another value."""
    by_name = {store.rules.fold(entry.name): entry for entry in entries}
    for stored in connections.read_named(store, [entry.name for entry in entries]):
        entry = by_name[store.rules.fold(stored.name)]
        if stored.mark is None or stored.mark.scope != entry.mark.scope:
            continue
        if differs(merged_with(store.rules, entry, stored, ours=True).entry, stored):
            yield entry.name

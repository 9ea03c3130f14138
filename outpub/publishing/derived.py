"""Adds to a run without a config the derived entries that its scopes hold."""

from collections.abc import Sequence
from dataclasses import replace

from outpub.model.entries import Stored
from outpub.planning.changes import Needs, Permissions, compare
from outpub.planning.derived import derived_leftovers, with_derived_entries
from outpub.planning.entries import DesiredScope
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents
from outpub.publishing.desired import DesiredState


def with_derived(
    desired: DesiredState, contents: StoreContents, connections: Connections, *, always_read: bool = False
) -> DesiredState:
    """Reads their values into `contents`, and returns the desired state with those that have to change.

    Derived entries are written before whole outputs, so they need no reading while the outputs are unchanged.
    """
    if desired.config.file is not None:
        return desired
    scopes, refusals = [], list(desired.report.refusals)
    for scope in desired.scopes:
        held = contents.of(scope.store, scope.scope)
        leftovers = derived_leftovers(scope, held) if scope.owner.anchor is None else {}
        is_only_listed = any(stored.value is None for stored in leftovers.values())
        if not leftovers or (is_only_listed and not (always_read or _changes(scope, held))):
            scopes.append(scope)
            continue
        if is_only_listed:
            contents.add(scope.store, connections.read(scope.store, {scope.scope: [*scope.keys, *leftovers]}))
        snapshot = desired.snapshots[scope.source.name]
        current, refused = with_derived_entries(scope, snapshot, contents.of(scope.store, scope.scope))
        scopes.append(current)
        refusals += refused
    return replace(desired, scopes=tuple(scopes), report=replace(desired.report, refusals=tuple(refusals)))


def _changes(scope: DesiredScope, held: Sequence[Stored]) -> bool:
    changes = (step.change for step in compare(scope, held, Permissions(), Needs()).steps)
    return any(change.action.is_change or change.output in scope.empty_keys for change in changes)

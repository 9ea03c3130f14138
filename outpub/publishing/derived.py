"""Adds to a run the entries that its scopes hold, and that a config which it does not have derived."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from outpub.model.entries import Stored
from outpub.planning.changes import Needs, Permissions, compare, may_update
from outpub.planning.derived import derived_leftovers, with_derived_entries
from outpub.planning.entries import DesiredScope
from outpub.planning.holders import ConfigId, holders_of
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents, own_id
from outpub.publishing.desired import DesiredState


def with_derived(
    desired: DesiredState,
    contents: StoreContents,
    connections: Connections,
    permissions: Permissions,
    *,
    always_read: bool = False,
) -> DesiredState:
    """Reads their values into `contents`, and returns the desired state with those that have to change.

    Derived entries are written before whole outputs, so they need no reading while the outputs are unchanged.
    """
    has_config = desired.config.file is not None
    config = cache(partial(own_id, desired, contents))
    scopes, refusals = [], list(desired.report.refusals)
    for scope in desired.scopes:
        held = contents.of(scope.store, scope.scope)
        leftovers = derived_leftovers(scope, held) if scope.owner.anchor is None else {}
        if leftovers and has_config:
            leftovers = _of_others(scope, leftovers, config(), permissions) if _changes(scope, held) else {}
        is_only_listed = any(stored.value is None for stored in leftovers.values())
        if not leftovers or (is_only_listed and not (always_read or _changes(scope, held))):
            scopes.append(scope)
            continue
        if is_only_listed:
            contents.add(scope.store, connections.read(scope.store, {scope.scope: [*scope.keys, *leftovers]}))
        snapshot, held = desired.snapshots[scope.source.name], contents.of(scope.store, scope.scope)
        current, refused = with_derived_entries(scope, snapshot, held, leftovers, has_config=has_config)
        scopes.append(current)
        # Two configs may each have an entry that only it can update, and one of them has to go first.
        if not (has_config and permissions.allow_stale):
            refusals += refused
    return replace(desired, scopes=tuple(scopes), report=replace(desired.report, refusals=tuple(refusals)))


def _of_others(
    scope: DesiredScope, leftovers: dict[str, Stored], config: ConfigId, permissions: Permissions
) -> dict[str, Stored]:
    """Those that another config derived from this state, or may have, and that this run does not remove."""
    found = {}
    for key, stored in leftovers.items():
        may_be_own = config.is_in(stored.mark) or not holders_of(stored.mark)
        is_own_alone = config.is_in(stored.mark) and not config.others_in(stored.mark)
        is_removed = may_be_own and permissions.adopt and permissions.prune
        if may_update(scope, stored) and not (is_own_alone or is_removed):
            found[key] = stored
    return found


def _changes(scope: DesiredScope, held: Sequence[Stored]) -> bool:
    changes = (step.change for step in compare(scope, held, Permissions(), Needs()).steps)
    return any(change.action.is_change or change.output in scope.empty_keys for change in changes)

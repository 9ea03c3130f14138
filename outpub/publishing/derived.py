"""Adds to a run the entries that it does not declare, and that must follow their outputs all the same.

Those are what another config derived, and what this config has dropped while a reader still uses it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from outpub.model.entries import Stored
from outpub.model.report import Guard, Refusal
from outpub.planning.changes import Needs, Permissions, compare, may_update
from outpub.planning.derived import leftovers_of, with_derived_entries
from outpub.planning.entries import DesiredScope
from outpub.planning.holders import ConfigId, holders_of
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents, own_id
from outpub.publishing.desired import DesiredState
from outpub.publishing.needs import needs_of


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
    run = _Refresher(desired, contents, connections, permissions, always_read)
    scopes = tuple(scope if scope.owner.anchor else run.kept_current(scope) for scope in desired.scopes)
    refusals = (*desired.report.refusals, *run.refusals)
    return replace(desired, scopes=scopes, report=replace(desired.report, refusals=refusals))


@dataclass(frozen=True)
class _Refresher:
    desired: DesiredState
    contents: StoreContents
    connections: Connections
    permissions: Permissions
    always_read: bool
    refusals: list[Refusal] = field(default_factory=list)

    @cached_property
    def _config(self) -> ConfigId:
        return own_id(self.desired, self.contents)

    @cached_property
    def _needs(self) -> Needs:
        return needs_of(self.desired, self.permissions)

    def kept_current(self, scope: DesiredScope) -> DesiredScope:
        held = self.contents.of(scope.store, scope.scope)
        leftovers = {} if scope.store.layout.exact else leftovers_of(scope, held)
        if not leftovers:
            return scope
        has_changes = _changes(scope, held)
        derived = {key: s for key, s in leftovers.items() if s.mark and s.mark.is_named_by_config}
        if self.desired.config.file is None:
            may_pass = not (has_changes or self.always_read) and any(
                s.value is None for s in derived.values()
            )
            return scope if may_pass else self._with_others(scope, derived)
        others = {key: s for key, s in derived.items() if has_changes and self._is_anothers(scope, s)}
        own = {
            key: stored
            for key, stored in leftovers.items()
            if key not in others
            and (has_changes or self._may_change_unseen(scope, key, stored))
            and self._is_kept_for_a_reader(scope, key, stored)
        }
        return self._with_own(self._with_others(scope, others), own)

    def _with_others(self, scope: DesiredScope, leftovers: dict[str, Stored]) -> DesiredScope:
        has_config = self.desired.config.file is not None
        scope, stale = self._with(scope, leftovers, sees_all_outputs=not has_config)
        # Two configs may each have an entry that only it can update, and one of them has to go first.
        if not (has_config and self.permissions.allow_stale):
            remedy = "Run with that config, and with --prune if it no longer uses the entry."
            if has_config:
                remedy += " If that run is refused too, pass --allow-stale here, and run it next."
            why = "a config derived it from an output, and its name does not say how"
            self.refusals.extend(_refusal(scope, stored, why, remedy) for stored in stale)
        return scope

    def _with_own(self, scope: DesiredScope, leftovers: dict[str, Stored]) -> DesiredScope:
        snapshot = self.desired.snapshots[scope.source.name]
        scope, stale = self._with(scope, leftovers, sees_all_outputs=not snapshot.left_out)
        dropped = self.desired.dropped_refs(scope)
        for stored in stale:
            if not (self.permissions.allow_stale or scope.store.layout.remote_ref(stored.name) in dropped):
                why = "it is still read, and the config no longer says how it is made"
                remedy = "Declare it again, or remove its reader, or pass --allow-stale."
                self.refusals.append(_refusal(scope, stored, why, remedy))
        return scope

    def _with(
        self, scope: DesiredScope, leftovers: dict[str, Stored], *, sees_all_outputs: bool
    ) -> tuple[DesiredScope, list[Stored]]:
        if not leftovers:
            return scope, []
        if any(stored.value is None for stored in leftovers.values()):
            keys = {scope.scope: [*scope.keys, *leftovers]}
            self.contents.add(scope.store, self.connections.read(scope.store, keys))
        snapshot, held = self.desired.snapshots[scope.source.name], self.contents.of(scope.store, scope.scope)
        return with_derived_entries(scope, snapshot, held, leftovers, sees_all_outputs=sees_all_outputs)

    def _is_anothers(self, scope: DesiredScope, stored: Stored) -> bool:
        """Whether another config derived it from this state, or may have, and this run does not remove it."""
        config = self._config
        may_be_own = config.is_in(stored.mark) or not holders_of(stored.mark)
        is_own_alone = config.is_in(stored.mark) and not config.others_in(stored.mark)
        is_removed = may_be_own and self.permissions.adopt and self.permissions.prune
        return may_update(scope, stored) and not (is_own_alone or is_removed)

    def _may_change_unseen(self, scope: DesiredScope, key: str, stored: Stored) -> bool:
        """Whether it may come from an output that the run does not publish, and the state has moved on since."""
        serial = stored.mark.owner.serial if stored.mark else None
        is_published = self.desired.config.publish_all or key.partition(".")[0] in scope.keys
        return not is_published and (serial is None or serial != scope.owner.serial)

    def _is_kept_for_a_reader(self, scope: DesiredScope, key: str, stored: Stored) -> bool:
        mark, layout = stored.mark, scope.store.layout
        has_origin = mark and (
            mark.is_named_by_config or key in self.desired.snapshots[scope.source.name].outputs
        )
        if not (has_origin and may_update(scope, stored)) or not self._config.is_in(mark):
            return False
        name = layout.stored_name(scope.scope, key)
        return bool(self._needs.why_read(scope.store, name, key if layout.bundled else None))


def _refusal(scope: DesiredScope, stored: Stored, why: str, remedy: str) -> Refusal:
    message = f"{scope.store.name}: {stored.name} would keep an old value: {why}. {remedy}"
    return Refusal(Guard.STALE_VALUE, message)


def _changes(scope: DesiredScope, held: Sequence[Stored]) -> bool:
    changes = (step.change for step in compare(scope, held, Permissions(), Needs()).steps)
    return any(change.action.is_change or change.output in scope.empty_keys for change in changes)

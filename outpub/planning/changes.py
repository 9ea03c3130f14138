"""Compares a scope's desired entries with what its store holds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.marks import Owner
from outpub.model.report import Action, Change
from outpub.model.values import UNKNOWN, Value
from outpub.planning.entries import DesiredScope
from outpub.stores.layout import Write
from outpub.stores.store import Store

DEFAULT_MAX_DELETES = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Permissions:
    """What the user allowed for this run."""

    prune: bool = False
    adopt: bool = False
    allow_stale: bool = False
    max_deletes: int = DEFAULT_MAX_DELETES


@dataclass(frozen=True, slots=True)
class Step:
    change: Change
    entry: Entry | None
    stored: Stored | None


@dataclass(frozen=True, slots=True)
class ScopePlan:
    store: Store
    scope: str
    steps: tuple[Step, ...]

    @property
    def writes(self) -> list[Write]:
        return self.store.layout.pack(
            [(s.entry, s.stored) for s in self.steps if s.entry and s.change.action.is_change]
        )

    @property
    def deletes(self) -> list[Stored]:
        return [step.stored for step in self.steps if step.stored and step.change.action is Action.DELETE]


def newest_serial(desired: DesiredScope, steps: Iterable[Step]) -> int:
    """The highest that this state has marked in the scope."""
    marks = (step.stored.mark for step in steps if step.stored and step.stored.mark)
    ours = (mark for mark in marks if mark.scope == desired.scope and mark.owner.same_as(desired.owner))
    return max((mark.owner.serial or 0 for mark in ours), default=0)


def may_update(owner: Owner, stored: Stored) -> bool:
    if stored.mark is None:
        return False
    theirs = stored.mark.owner
    if stored.deleted or theirs.same_as(owner):
        return True
    return not (owner.anchor or theirs.anchor) and not (owner.lineage and theirs.lineage)


def compare(
    desired: DesiredScope,
    contents: Sequence[Stored],
    permissions: Permissions,
    is_in_use: Callable[[RemoteRef], bool],
    *,
    knows_derived: bool,
) -> ScopePlan:
    layout = desired.store.layout
    leftovers = {layout.fold(stored.name): stored for stored in contents}
    steps = [
        _desired_step(desired, entry, leftovers.pop(layout.fold(entry.name), None))
        for entry in desired.entries
    ]
    for _, stored in sorted(leftovers.items()):
        mark = stored.mark
        if mark is None or mark.scope != desired.scope or stored.deleted:
            continue
        if not mark.owner.same_as(desired.owner):
            kept = f"kept: it belongs to {mark.owner}"
        elif stored.managed:
            kept = f"kept: {stored.managed}"
        elif mark.derived and not knows_derived:
            kept = "kept: it is derived, and only a run with the config knows if it is still needed"
        elif is_in_use(layout.remote_ref(stored.name)):
            kept = "kept: a manifest named it when this run began; prune once the cluster has the new one"
        else:
            kept = "" if permissions.prune else "no longer published; --prune removes it"
        steps.append(leftover_step(desired.store, desired.scope, stored, kept))
    return ScopePlan(desired.store, desired.scope, tuple(steps))


def leftover_step(store: Store, scope: str, stored: Stored, kept: str) -> Step:
    """Deletes the entry, unless `kept` gives a reason."""
    change = Change(
        store=store.name,
        scope=scope,
        name=stored.name,
        output=stored.mark.output if stored.mark else "",
        action=Action.ORPHANED if kept else Action.DELETE,
        sensitive=stored.sensitive,
        notes=(kept,) if kept else (),
    )
    return Step(change, None, stored)


def _desired_step(desired: DesiredScope, entry: Entry, stored: Stored | None) -> Step:
    ours = stored is not None and may_update(desired.owner, stored)
    notes = []
    if stored is not None:
        entry = _merged(entry, stored, ours)
        notes = _reasons_to_rewrite(entry, stored, ours)
    action = _action(entry, stored, must_rewrite=bool(notes))
    if not entry.value.known:
        notes.append(UNKNOWN.value)
    change = Change(
        store=desired.store.name,
        scope=desired.scope,
        name=entry.name,
        output=entry.mark.output,
        action=action,
        sensitive=entry.mark.sensitive,
        notes=tuple(notes),
        consumers=tuple(dict.fromkeys(desired.readers.get(entry.name, ()))),
    )
    if action.is_change and not entry.mark.sensitive:
        # Somebody else's value is not ours to print, whatever its type.
        change = _with_values(change, stored.value if stored and ours else None, entry.value)
    return Step(change, entry, stored)


def _action(entry: Entry, stored: Stored | None, *, must_rewrite: bool) -> Action:
    if stored is not None and stored.unreadable:
        return Action.UPDATE if must_rewrite else Action.NOT_COMPARED
    if stored is None or stored.value is None:
        return Action.CREATE
    same = entry.value.known and stored.value.text == entry.value.text
    return Action.UNCHANGED if same and not must_rewrite else Action.UPDATE


def _with_values(change: Change, before: Value | None, after: Value) -> Change:
    return replace(change, before=before.text if before else None, after=after.text if after.known else None)


def _merged(entry: Entry, stored: Stored, ours: bool) -> Entry:
    """Sensitivity never falls, and an input with no lineage leaves a state's entry to that state."""
    mark = replace(entry.mark, sensitive=entry.mark.sensitive or stored.sensitive)
    if ours and stored.mark and not stored.deleted and mark.owner.same_as(Owner()):
        mark = replace(mark, owner=stored.mark.owner)
    return Entry(entry.name, Value(entry.value.data, mark.sensitive), mark)


def _reasons_to_rewrite(entry: Entry, stored: Stored, ours: bool) -> list[str]:
    if not ours or stored.mark is None:
        return ["taken over"]
    if stored.deleted:
        return ["restored"]
    reasons = [f"new {setting}" for setting in stored.outdated]
    if not entry.mark.owner.same_as(stored.mark.owner):
        reasons.append("gains the state's lineage")
    if entry.mark.sensitive and not stored.mark.sensitive:
        reasons.append("turns sensitive")
    # Otherwise a run without the config would take it for an output that is gone.
    if entry.mark.derived and not stored.mark.derived:
        reasons.append("now derived")
    return reasons

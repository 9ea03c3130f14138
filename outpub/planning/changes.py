"""Compares a scope's wanted entries with what its store holds."""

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


def newest_serial(wanted: DesiredScope, steps: Iterable[Step]) -> int:
    """The highest that this state has marked in the scope."""
    marks = (step.stored.mark for step in steps if step.stored and step.stored.mark)
    ours = (mark for mark in marks if mark.scope == wanted.scope and mark.owner.same_as(wanted.owner))
    return max((mark.owner.serial or 0 for mark in ours), default=0)


def may_update(owner: Owner, stored: Stored) -> bool:
    if stored.mark is None:
        return False
    theirs = stored.mark.owner
    if stored.deleted or theirs.same_as(owner):
        return True
    return not (owner.anchor or theirs.anchor) and not (owner.lineage and theirs.lineage)


def compare(
    wanted: DesiredScope,
    held: Sequence[Stored],
    permissions: Permissions,
    is_in_use: Callable[[RemoteRef], bool],
    *,
    knows_derived: bool,
) -> ScopePlan:
    layout = wanted.store.layout
    left = {layout.fold(stored.name): stored for stored in held}
    steps = [_wanted_step(wanted, entry, left.pop(layout.fold(entry.name), None)) for entry in wanted.entries]
    for _, stored in sorted(left.items()):
        mark = stored.mark
        if mark is None or mark.scope != wanted.scope or stored.deleted:
            continue
        if not mark.owner.same_as(wanted.owner):
            kept = f"kept: it belongs to {mark.owner}"
        elif stored.managed:
            kept = f"kept: {stored.managed}"
        elif mark.derived and not knows_derived:
            kept = "kept: it is derived, and only a run with the config knows if it is still needed"
        elif is_in_use(layout.remote_ref(wanted.scope, mark.output)):
            kept = "kept: a manifest named it when this run began; prune once the cluster has the new one"
        else:
            kept = "" if permissions.prune else "no longer published; --prune removes it"
        steps.append(leftover_step(wanted.store, wanted.scope, stored, kept))
    return ScopePlan(wanted.store, wanted.scope, tuple(steps))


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


def _wanted_step(wanted: DesiredScope, entry: Entry, stored: Stored | None) -> Step:
    ours = stored is not None and may_update(wanted.owner, stored)
    notes = []
    if stored is not None:
        entry = _merged(entry, stored, ours)
        notes = _reasons_to_rewrite(entry, stored, ours)
    before = stored.value if stored else None
    if stored and stored.unreadable and not notes:
        action = Action.NOT_COMPARED
    elif before is None and not (stored and stored.unreadable):
        action = Action.CREATE
    else:
        same = before is not None and entry.value.known and before.text == entry.value.text
        action = Action.UNCHANGED if same and not notes else Action.UPDATE
    if not entry.value.known:
        notes.append(UNKNOWN.value)
    shown = action.is_change and not entry.mark.sensitive
    change = Change(
        store=wanted.store.name,
        scope=wanted.scope,
        name=entry.name,
        output=entry.mark.output,
        action=action,
        sensitive=entry.mark.sensitive,
        # Somebody else's value is not ours to print, whatever its type.
        before=before.text if shown and before and ours else None,
        after=entry.value.text if shown and entry.value.known else None,
        notes=tuple(notes),
        consumers=tuple(dict.fromkeys(wanted.readers.get(entry.name, ()))),
    )
    return Step(change, entry, stored)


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

"""Compares a scope's desired entries with what its store holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from outpub.model.entries import Entry, Stored
from outpub.model.marks import Mark, Owner
from outpub.model.passwords import HIDDEN, is_ordinary_name, listed_fields, without_passwords
from outpub.model.report import Action, EntryChange
from outpub.model.values import UNKNOWN, Value
from outpub.planning.entries import DesiredScope
from outpub.planning.fields import Merge, merged_with
from outpub.planning.holders import UNNAMED, ConfigId, described, holders_of, why_another_configs
from outpub.stores.digests import digests_in
from outpub.stores.exact import fields_of, one_field
from outpub.stores.layout import Write
from outpub.stores.store import Store

DEFAULT_MAX_DELETES = 10
TAKEN_OVER, NOT_OURS = "taken over", "somebody else's"
NOT_PUBLISHED_HERE = "kept: it has this owner, but this resource did not publish it"
NO_ROOM = "kept: its mark has no room to say which fields are outpub's"
GARBLED = "kept: it is not valid JSON, so outpub's fields cannot be told from other people's"


@dataclass(frozen=True, slots=True, kw_only=True)
class Permissions:
    """What the user allowed for this run."""

    prune: bool = False
    adopt: bool = False
    allow_stale: bool = False
    max_deletes: int = DEFAULT_MAX_DELETES
    earlier_owner: Owner | None = None  # one whose entries the run inherits

    def inherits(self, stored: Stored) -> bool:
        return bool(self.earlier_owner and stored.mark and stored.mark.owner.same_as(self.earlier_owner))

    def may_adopt(self, stored: Stored) -> bool:
        return self.adopt or self.inherits(stored)


@dataclass(frozen=True, slots=True)
class StillRead:
    """A reader is all that keeps an entry."""

    note: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Needs:
    """Who else needs an entry that its scope no longer has."""

    # From the entry's name in the store, and a field or None for all of it, to why a reader keeps it.
    why_read: Callable[[Store, str, str | None], StillRead | None] = lambda *_: None
    # Whether the config gives that name in the store to another of its entries.
    is_declared: Callable[[Store, str], bool] = lambda *_: False
    knows_derived: bool = False
    config: ConfigId = field(default_factory=ConfigId)  # the run's own, among those that read its states
    removable: frozenset[str] | None = None  # None for every name


@dataclass(frozen=True, slots=True)
class Step:
    change: EntryChange
    entry: Entry | None
    stored: Stored | None
    renews_mark: bool = False  # the entry is unchanged, and its mark is written all the same
    overwritten: tuple[str, ...] = ()  # as in Merge
    is_kept_for_a_reader: bool = False
    is_taken_over: bool = False  # it was somebody else's, and the run may adopt it
    leaving: ConfigId | None = None  # the config that takes its name off the mark, and changes nothing else

    @property
    def is_written(self) -> bool:
        return self.entry is not None and (self.change.action.is_change or self.renews_mark)


@dataclass(frozen=True)
class ScopePlan:
    store: Store
    scope: str
    steps: tuple[Step, ...]
    last_serial: int | None = None  # to be put in the marks of the entries that go, since none stays

    @cached_property
    def writes(self) -> list[Write]:
        return self.store.layout.pack(
            [(step.entry, step.stored) for step in self.steps if step.entry and step.is_written],
            unchanged=[step.entry for step in self.steps if step.entry and not step.is_written],
        )

    @property
    def deletes(self) -> list[Stored]:
        return [step.stored for step in self.steps if step.stored and step.change.action is Action.DELETE]


def newest_serial(desired: DesiredScope, contents: Iterable[Stored | None]) -> int:
    """The highest serial that this state has marked on these entries."""
    marks = (stored.mark for stored in contents if stored and stored.mark)
    return max((mark.owner.serial or 0 for mark in marks if mark.owner.same_as(desired.owner)), default=0)


def may_update(desired: DesiredScope, stored: Stored) -> bool:
    mark, owner = stored.mark, desired.owner
    if mark is None or stored.deleted:
        return mark is not None
    if mark.is_exact and mark.env not in ("", desired.env):
        return False
    if mark.is_exact and mark.scope != desired.scope:
        # The source was renamed, if it is known to be the same state.
        return mark.owner.same_as(owner) and not owner.same_as(Owner())
    if mark.owner.same_as(owner):
        return True
    return not (owner.anchor or mark.owner.anchor) and not (owner.lineage and mark.owner.lineage)


def compare(
    desired: DesiredScope, contents: Sequence[Stored], permissions: Permissions, needs: Needs
) -> ScopePlan:
    comparison, layout = _Comparison(desired, permissions, needs), desired.store.layout
    for_others = _Comparison(desired, permissions, replace(needs, config=ConfigId()))
    leftovers = {layout.fold(stored.name): stored for stored in contents}
    steps: list[Step] = []
    for entry in desired.entries:
        comparing = for_others if entry.name in desired.kept_current else comparison
        steps += comparing.steps_for(entry, leftovers.pop(layout.fold(entry.name), None))
    for _, stored in sorted(leftovers.items()):
        steps += comparison.leftover_steps(stored)
    return ScopePlan(desired.store, desired.scope, tuple(steps))


def belongs_to(store: Store, scope: str, env: str, stored: Stored) -> bool:
    """Whether the entry is live, and marked for this scope and this way of naming."""
    mark = stored.mark
    if mark is None or stored.deleted or mark.from_newer_release:
        return False
    return (
        mark.scope == scope and mark.is_exact == store.layout.exact and (not mark.is_exact or mark.env == env)
    )


def why_fields_are_unknown(stored: Stored) -> str:
    """The note for an entry that cannot be removed, since other people's fields might go with it."""
    if stored.is_garbled:
        return GARBLED
    return NO_ROOM if stored.mark and stored.mark.fields is None else ""


def leftover_step(store: Store, scope: str, stored: Stored, kept: str | StillRead) -> Step:
    """Deletes the entry, unless `kept` gives a reason."""
    notes = [kept.note if isinstance(kept, StillRead) else kept] if kept else []
    if not kept and stored.mark and stored.mark.is_exact:
        notes += _stay(sorted((fields_of(stored.value) or {}).keys() - set(stored.mark.fields or ())))
    change = EntryChange(
        store=store.name,
        scope=scope,
        name=stored.name,
        output=stored.mark.output if stored.mark else "",
        action=Action.ORPHANED if kept else Action.DELETE,
        sensitive=stored.sensitive,
        notes=tuple(notes),
    )
    if store.layout.bundled and stored.managed and not is_ordinary_name(change.output):
        change = replace(change, name=store.layout.stored_name(scope, "") + f"#{HIDDEN}", output=HIDDEN)
    return Step(change, None, stored, is_kept_for_a_reader=isinstance(kept, StillRead))


@dataclass(frozen=True, slots=True)
class _Comparison:
    desired: DesiredScope
    permissions: Permissions
    needs: Needs

    def steps_for(self, entry: Entry, stored: Stored | None) -> Iterator[Step]:
        """The entry's own step, then one for each field that it no longer has."""
        store, config = self.desired.store, self.needs.config
        ours = stored is not None and may_update(self.desired, stored)
        earlier = self._continued_mark(stored, ours)
        if stored is not None:
            entry = _continuing(
                entry, stored, ours, changes_owner=stored.mark is not None and earlier is None
            )
        merge = Merge(entry)
        if store.layout.exact:
            merge = merged_with(store.rules, entry, stored, ours=earlier is not None)
        entry = merge.entry
        # Naming this config in the mark would claim the fields that it does not declare.
        is_unclaimed = self._names_no_config(earlier) and (store.layout.bundled or bool(merge.dropped))
        mark = _with_others_fills(
            entry.mark if is_unclaimed else config.added_to(entry.mark, earlier), earlier, config
        )
        if mark is not entry.mark:
            entry = replace(entry, mark=mark)
        change = self._change(replace(merge, entry=entry), stored, ours)
        # Somebody's edit has become Terraform's value too, and the teams that read this scope may now show it.
        renews_digest = change.action is Action.UNCHANGED and stored is not None and stored.was_edited
        renews_mark = renews_digest and not store.layout.exact
        is_taken_over = stored is not None and not ours and self.permissions.may_adopt(stored)
        yield Step(change, entry, stored, renews_mark, merge.overwritten, is_taken_over=is_taken_over)
        for name in merge.dropped:
            assert stored is not None
            kept = (
                UNNAMED
                if is_unclaimed
                else self._why_field_is_kept(entry.name, name, config.others_in(earlier))
            )
            yield leftover_step(store, self.desired.scope, one_field(stored, entry.mark, name), kept)

    def _continued_mark(self, stored: Stored | None, ours: bool) -> Mark | None:
        """The stored mark, unless the run takes the entry from another owner or another config."""
        if stored is None or stored.deleted or not (ours or self.permissions.inherits(stored)):
            return None
        is_taken = (
            self.permissions.adopt and self.needs.config.name and self.needs.config.others_in(stored.mark)
        )
        return None if is_taken else stored.mark

    def _names_no_config(self, mark: Mark | None) -> bool:
        """Whether a run with a config meets a mark from an earlier release, or from a run without one."""
        is_unnamed = mark is not None and not (mark.owner.anchor or holders_of(mark))
        return is_unnamed and bool(self.needs.config.name) and not self.permissions.adopt

    def _why_field_is_kept(self, name: str, field: str, other_configs: set[str]) -> str | StillRead:
        if other_configs:
            return f"kept: {described(other_configs)} may write it"
        return self.needs.why_read(self.desired.store, name, field) or self._unless_pruning()

    def leftover_steps(self, stored: Stored) -> Iterator[Step]:
        desired, store = self.desired, self.desired.store
        if stored.mark is None or not belongs_to(store, desired.scope, desired.env, stored):
            return
        name = store.layout.stored_name(desired.scope, stored.mark.output)
        if self.needs.is_declared(store, name):
            return
        kept = self._why_kept(stored, stored.mark, name)
        step = leftover_step(store, desired.scope, stored, kept)
        if not kept and self._is_left_to_others(stored.mark):
            note = (
                f"no longer this config's; it stays for {described(self.needs.config.others_in(stored.mark))}"
            )
            change = replace(step.change, action=Action.UPDATE, notes=(note,))
            step = replace(step, change=change, leaving=self.needs.config)
        yield step

    def _is_left_to_others(self, mark: Mark) -> bool:
        """Whether a prune only takes this config's name off the mark, since it cannot see the others' readers.

        One name stands for all the fields of a bundle or an exact entry, so it stays on those.
        """
        config, layout = self.needs.config, self.desired.store.layout
        is_shared = config.is_in(mark) and bool(config.others_in(mark))
        return is_shared and not (self.permissions.adopt or layout.bundled or layout.exact)

    def _why_kept(self, stored: Stored, mark: Mark, name: str) -> str | StillRead:
        store = self.desired.store
        if not (mark.owner.same_as(self.desired.owner) or self.permissions.inherits(stored)):
            # An exact name may be another config's, and a module may share the scope for good.
            may_succeed = mark.owner.lineage and self.desired.owner.lineage and not mark.is_exact
            if not may_succeed:
                return f"kept: it belongs to {mark.owner}"
            if not self.permissions.adopt:
                return f"kept: it belongs to {mark.owner}; if this state replaces that, --adopt --prune removes it"
        if self.needs.removable is not None and stored.name not in self.needs.removable:
            return NOT_PUBLISHED_HERE
        if stored.managed:
            return f"kept: {stored.managed}"
        if mark.is_named_by_config and not self.needs.knows_derived:
            return "kept: it is derived, and only a run with the config knows if it is still needed"
        may_let_go = self.permissions.adopt or self._is_left_to_others(mark)
        return (
            why_fields_are_unknown(stored)
            or why_another_configs(self.needs.config, self.desired, mark, adopt=may_let_go)
            or self.needs.why_read(store, name, mark.output if store.layout.bundled else None)
            or self._unless_pruning()
        )

    def _unless_pruning(self) -> str:
        return "" if self.permissions.prune else "no longer published; --prune removes it"

    def _change(self, merge: Merge, stored: Stored | None, ours: bool) -> EntryChange:
        entry, notes = merge.entry, []
        if stored is not None:
            notes = _reasons_to_rewrite(entry, stored, merge) if ours else self._adoption_notes(merge, stored)
            notes += self._holder_notes(entry, stored) if ours else []
        action = _action(entry, stored, must_rewrite=bool(notes))
        if not entry.value.known:
            notes.append(UNKNOWN.value)
        change = EntryChange(
            store=self.desired.store.name,
            scope=self.desired.scope,
            name=entry.name,
            output=entry.mark.output,
            action=action,
            sensitive=entry.mark.sensitive,
            notes=(*notes, *_stay(merge.foreign)),
            consumers=tuple(dict.fromkeys(self.desired.readers.get(entry.name, ()))),
            fields=merge.changes,
        )
        is_object = entry.mark.is_exact and fields_of(entry.value) is not None
        if action.is_change and not entry.mark.sensitive and not is_object:
            # Somebody else's value is not ours to print, whatever its type.
            before = stored.value if stored and ours and stored.is_as_written else None
            change = _with_values(change, before, entry.value)
        return change

    def _holder_notes(self, entry: Entry, stored: Stored) -> list[str]:
        """The notes on a change to the configs that a mark names.

        A mark that names no config gains one with its next write, or with --adopt.
        """
        name, held = self.needs.config.name, holders_of(stored.mark)
        if not name or stored.deleted:
            return []
        if self.permissions.adopt and held != holders_of(entry.mark):
            return ["now this config's alone"]
        return ["its mark gains this config"] if held and name not in held else []

    def _adoption_notes(self, merge: Merge, stored: Stored) -> list[str]:
        if not self.permissions.may_adopt(stored):
            return [NOT_OURS]
        if stored.unreadable or not merge.entry.value.known:
            return [TAKEN_OVER, "value not compared"]
        if not stored.has_value:
            return [TAKEN_OVER, "it has no value yet"]
        if not differs(merge.entry, stored):
            return [TAKEN_OVER, "same value"]
        fields = ", ".join(change.name for change in merge.changes)
        return [TAKEN_OVER, f"value differs in {fields}" if fields else "value differs"]


def differs(entry: Entry, stored: Stored) -> bool:
    """Whether the store is known to hold another value."""
    if stored.is_binary:
        return True
    return stored.value is not None and entry.value.known and stored.value.text != entry.value.text


def _action(entry: Entry, stored: Stored | None, *, must_rewrite: bool) -> Action:
    if stored is not None and stored.unreadable:
        return Action.UPDATE if must_rewrite else Action.NOT_COMPARED
    if stored is None or not stored.has_value:
        return Action.CREATE
    return (
        Action.UPDATE if must_rewrite or not entry.value.known or differs(entry, stored) else Action.UNCHANGED
    )


def _with_values(change: EntryChange, before: Value | None, after: Value) -> EntryChange:
    return replace(
        change,
        before=without_passwords(before.text) if before else None,
        after=without_passwords(after.text) if after.known else None,
    )


def _with_others_fills(mark: Mark, earlier: Mark | None, config: ConfigId) -> Mark:
    """The mark, which still says that other configs fill exact entries from its outputs."""
    if earlier and earlier.fills and (not config.name or config.others_in(earlier)):
        return replace(mark, fills="".join(sorted(digests_in(earlier.fills) | digests_in(mark.fills))))
    return mark


def _continuing(entry: Entry, stored: Stored, ours: bool, *, changes_owner: bool) -> Entry:
    """The entry, with what it keeps of the stored mark.

    Sensitivity never falls, and an input with no lineage leaves a state's entry to that state.
    """
    mark = entry.mark
    if stored.sensitive and not mark.sensitive:
        mark = replace(mark, sensitive=True)
    if ours and stored.mark and not stored.deleted and mark.owner.same_as(Owner()):
        mark = replace(mark, owner=stored.mark.owner)
    return replace(
        entry,
        value=Value(entry.value.data, mark.sensitive),
        mark=mark,
        description=stored.description,
        changes_owner=changes_owner,
    )


def _reasons_to_rewrite(entry: Entry, stored: Stored, merge: Merge) -> list[str]:
    """Why an entry of ours has to be written even if its value is the same."""
    assert stored.mark is not None
    if stored.deleted:
        return ["restored"]
    new, old = entry.mark, stored.mark
    unlisted = set(new.fields or ()) - set(old.fields or ()) - {change.name for change in merge.changes}
    reasons = {
        "gains the state's lineage": not new.owner.same_as(old.owner),
        "holds binary data": stored.is_binary,
        "turns sensitive": new.sensitive and not old.sensitive,
        # Otherwise a run without the config would take it for an output that is gone.
        "now derived": new.derived and not old.derived,
        "new mark": (new.version, new.scope, new.env) != (old.version, old.scope, old.env),
        f"now writes {', '.join(sorted(unlisted))}": bool(unlisted),
    }
    return [
        *(f"new {setting}" for setting in stored.outdated),
        *(reason for reason, holds in reasons.items() if holds),
    ]


def _stay(fields: Sequence[str]) -> list[str]:
    return [f"fields that outpub did not write stay: {listed_fields(fields)}"] if fields else []

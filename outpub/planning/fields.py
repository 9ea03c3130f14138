"""Compares an exact entry with what the store holds: by meaning, and field by field."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from outpub.model.entries import Entry, Stored
from outpub.model.report import Action, FieldChange
from outpub.model.values import Json, Value, as_text, decoded, is_known, means_the_same
from outpub.stores.base import Rules
from outpub.stores.exact import fields_of


@dataclass(frozen=True, slots=True)
class Merge:
    entry: Entry  # with every field that stays. If nothing differs, it has the stored bytes.
    changes: tuple[FieldChange, ...] = ()
    dropped: tuple[str, ...] = ()  # fields that outpub wrote, and no longer wants
    foreign: tuple[str, ...] = ()  # fields that it never wrote, or cannot tell from those


def with_field_list(rules: Rules, entry: Entry, names: Iterable[str]) -> Entry:
    """Records in the mark which fields are outpub's, if the store has room for that."""
    listed = replace(entry, mark=replace(entry.mark, fields=tuple(sorted(names))))
    if listed.mark.fields and rules.entry_problem(replace(listed, value=Value("-", entry.value.sensitive))):
        return replace(entry, mark=replace(entry.mark, fields=None))
    return listed


def merged_with(rules: Rules, entry: Entry, stored: Stored | None, *, ours: bool) -> Merge:
    desired = fields_of(entry.value)
    if desired is None:
        return Merge(_in_stored_spelling(entry, stored))
    if stored is None or stored.deleted:
        return Merge(entry, tuple(_changes(entry, desired, {}, ())))
    written = set(stored.mark.fields or ()) if stored.mark else set()
    if stored.unreadable:
        return Merge(
            with_field_list(rules, entry, {*desired, *written}),
            dropped=tuple(sorted(written - desired.keys())),
        )
    held = fields_of(stored.value) or {}
    kept = {name: data for name, data in held.items() if name not in desired}
    # Somebody else's value is not ours to print, nor is any old value of an entry that has held a secret.
    changes = tuple(_changes(entry, desired, held, written if ours and not entry.mark.sensitive else ()))
    if kept:
        entry = replace(entry, value=replace(entry.value, data={**kept, **desired}))
    entry = with_field_list(rules, _in_stored_spelling(entry, stored), {*desired, *(written & kept.keys())})
    return Merge(entry, changes, tuple(sorted(written & kept.keys())), tuple(sorted(kept.keys() - written)))


def _in_stored_spelling(entry: Entry, stored: Stored | None) -> Entry:
    """Other spacing or key order is no change, and a reader of the whole text should not see one."""
    if stored and stored.value and means_the_same(decoded(entry.value.data), decoded(stored.value.data)):
        return replace(entry, value=replace(entry.value, data=stored.value.data))
    return entry


def _changes(
    entry: Entry, desired: Mapping[str, Json], held: Mapping[str, Json], may_show_before: Iterable[str]
) -> Iterator[FieldChange]:
    may_show_before = set(may_show_before)
    for name in sorted(desired):
        if name in held and means_the_same(desired[name], held[name]):
            continue
        is_plain = name in entry.plain_fields
        before = as_text(held[name]) if is_plain and name in held and name in may_show_before else None
        after = as_text(desired[name]) if is_plain and is_known(desired[name]) else None
        action = Action.UPDATE if name in held else Action.CREATE
        yield FieldChange(name=name, action=action, sensitive=not is_plain, before=before, after=after)

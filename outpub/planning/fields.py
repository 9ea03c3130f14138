"""Compares an exact entry with what the store holds: by meaning, and field by field."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from outpub.model.entries import Entry, Stored
from outpub.model.passwords import without_passwords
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
    overwritten: tuple[str, ...] = ()  # fields that somebody added to our entry, and that get another value


def with_field_list(rules: Rules, entry: Entry, names: Iterable[str]) -> Entry:
    """Records in the mark which fields are outpub's, if the store has room for that."""
    listed = replace(entry, mark=replace(entry.mark, fields=tuple(sorted(names))))
    least = replace(listed, value=Value("-", entry.value.sensitive), mark=replace(listed.mark, made_from=()))
    if listed.mark.fields and rules.entry_problem(least):
        return replace(entry, mark=replace(entry.mark, fields=None))
    return listed


def merged_with(rules: Rules, entry: Entry, stored: Stored | None, *, ours: bool) -> Merge:
    """Merges the entry's fields with the stored ones.

    `ours` says that the fields in the stored mark are this run's, and not an earlier owner's.
    """
    desired = fields_of(entry.value)
    if desired is None:
        return Merge(_in_stored_spelling(entry, stored))
    if stored is None or stored.deleted:
        return Merge(entry, tuple(_changes(entry, desired, {}, ())))
    listed = stored.mark.fields if ours and stored.mark and stored.mark.is_exact else None
    written = set(listed or ())
    if stored.unreadable:
        return Merge(
            with_field_list(rules, entry, {*desired, *written}),
            dropped=tuple(sorted(written - desired.keys())),
        )
    held = fields_of(stored.value) or {}
    kept = {name: data for name, data in held.items() if name not in desired}
    # Somebody else's value is not ours to print, nor is any old value of an entry that has held a secret.
    may_show = stored.is_as_written and not entry.mark.sensitive
    changes = tuple(_changes(entry, desired, held, written if may_show else ()))
    if kept:
        entry = replace(entry, value=replace(entry.value, data={**kept, **desired}))
    entry = with_field_list(rules, _in_stored_spelling(entry, stored), {*desired, *(written & kept.keys())})
    replaced = {change.name for change in changes if change.action is Action.UPDATE}
    return Merge(
        entry,
        changes,
        dropped=tuple(sorted(written & kept.keys())),
        foreign=tuple(sorted(kept.keys() - written)),
        overwritten=() if listed is None else tuple(sorted(replaced - written)),
    )


def _in_stored_spelling(entry: Entry, stored: Stored | None) -> Entry:
    """The entry with the stored text, if both hold the same JSON.

    Other spacing or key order is no change, and a reader of the whole text should not see one.
    """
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
        before = _shown(held[name]) if is_plain and name in held and name in may_show_before else None
        after = _shown(desired[name]) if is_plain and is_known(desired[name]) else None
        action = Action.UPDATE if name in held else Action.CREATE
        yield FieldChange(name=name, action=action, sensitive=not is_plain, before=before, after=after)


def _shown(data: Json) -> str:
    return without_passwords(as_text(data))

"""`?layout=bundle`: a scope as the fields of one entry, which the plan sees as entries of their own."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.marks import Mark
from outpub.model.passwords import is_ordinary_name
from outpub.model.values import Json, Value, as_text, compact_json, parse_json
from outpub.stores.base import Client
from outpub.stores.digests import name_digests, wrote_field
from outpub.stores.exact import fields_of
from outpub.stores.layout import Layout, Write, hand_back
from outpub.stores.paths import segments_of

# The smallest room for a mark is Vault's 512 characters.
_ROOM_FOR_DERIVED_FIELDS = 200
_ROOM_FOR_FOREIGN_FIELDS = 100


def field_name(key: str) -> str:
    """The name of an output's field in a bundle. Other characters are operators in ESO's property paths."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", key)


class BundleLayout(Layout):
    bundled = True

    @property
    def accepts_empty(self) -> bool:
        return True

    def name(self, scope: str, key: str) -> str:
        return f"{self.stored_name(scope, key)}#{field_name(key)}"

    def stored_name(self, scope: str, key: str) -> str:
        return self.rules.name(segments_of(scope))

    def fold(self, name: str) -> str:
        bundle, _, field = name.rpartition("#")
        return f"{self.rules.fold(bundle)}#{field}"

    def remote_ref(self, name: str) -> RemoteRef:
        bundle, _, field = name.rpartition("#")
        return self.rules.remote_ref(bundle, field)

    def names_to_read(self, scope: str, keys: Iterable[str]) -> list[str]:
        return [self.stored_name(scope, "")]

    def unpack(self, wanted: Mapping[str, Sequence[str]], found: Iterable[Stored]) -> dict[str, list[Stored]]:
        bundles = {self.rules.fold(stored.name): stored for stored in found}
        contents: dict[str, list[Stored]] = {scope: [] for scope in wanted}
        for scope, keys in wanted.items():
            if bundle := bundles.get(self.rules.fold(self.stored_name(scope, ""))):
                contents[scope] = list(_as_entries(self.checked(bundle), keys))
        return contents

    def checked(self, stored: Stored) -> Stored:
        may_have_fields = stored.value is not None or (stored.is_binary and stored.mark is not None)
        is_garbled = may_have_fields and fields_of(stored.value) is None
        return super().checked(replace(stored, is_garbled=is_garbled))

    def pack(
        self, entries: Sequence[tuple[Entry, Stored | None]], unchanged: Sequence[Entry] = ()
    ) -> list[Write]:
        if not entries:
            return []
        first, previous = entries[0]
        bundle = _bundle_of(previous) if previous else None
        held, written = _fields(bundle), {_field_of(entry.name): entry for entry, _ in entries}
        kept = [name for name in held if name not in written]
        derived = {name for name, entry in written.items() if entry.mark.derived}
        derived |= {name for name in kept if bundle and _is_derived(bundle.mark, name)}
        mark = _combined([entry.mark for entry in written.values()], bundle)
        declared = {*written, *(_field_of(entry.name) for entry in unchanged)}
        changes_owner = any(entry.changes_owner for entry in written.values())
        mark = _with_writers(mark, None if changes_owner or not bundle else bundle.mark, declared, held)
        fields = held | {
            name: _typed_like(held.get(name), entry.value.text) for name, entry in written.items()
        }
        entry = _packed(first.name.rpartition("#")[0], fields, mark, derived, bundle)
        keeps_fields = any(wrote_field(mark, name) is not False for name in held.keys() - declared)
        entry = self.finished(entry, bundle, keeps_fields=keeps_fields)
        return [Write(entry, bundle, tuple(entry.name for entry, _ in entries))]

    def wholes(self, entries: Sequence[Stored]) -> Sequence[Stored]:
        return [_bundle_of(stored) for stored in entries[:1]]

    def batches(self, entries: Sequence[Stored]) -> list[Sequence[Stored]]:
        return [entries] if entries else []

    def remove(self, client: Client, batch: Sequence[Stored], written: Mapping[str, Entry]) -> None:
        seen = _bundle_of(batch[0])
        own_write = next(iter(written.values()), None)
        bundle = self.read_again(client, seen, own_write)
        if bundle is None or bundle.mark is None:
            return
        mark = own_write.mark if own_write else bundle.mark
        removed = {_field_of(stored.name) for stored in batch}
        if kept := {k: v for k, v in _fields(bundle).items() if k not in removed}:
            mark = _with_writers(mark, mark, set(), kept)
            rest = _packed(bundle.name, kept, mark, {k for k in kept if _is_derived(mark, k)}, bundle)
            mark = self.write_fewer_fields(client, bundle, rest)
            if all(wrote_field(mark, name) is False for name in kept):
                hand_back(client, bundle.name, mark)
        else:
            client.delete([bundle])


def _fields(bundle: Stored | None) -> dict[str, Json]:
    return dict(fields_of(bundle.value if bundle else None) or {})


def _as_entries(bundle: Stored, keys: Iterable[str]) -> Iterator[Stored]:
    fields, wanted = _fields(bundle), {field_name(key): key for key in keys}
    wrote = {name: wrote_field(bundle.mark, name) if bundle.mark else False for name in fields}
    # A bundle of ours with nothing in it still needs a name, or it could never be removed.
    for name in sorted({*fields, *wanted}) or [""]:
        stored, key = _as_entry(bundle, name, fields.get(name)), wanted.get(name)
        if key is None and not wrote.get(name, True):
            why = (
                "the mark has no room to say who wrote it"
                if wrote[name] is None
                else "outpub did not write it"
            )
            stored = replace(stored, managed=stored.managed or why)
        elif key and key != name and wrote.get(key) is False:
            why = f"its field {key} would go stale, since a bundle calls that {name}; `entries` keeps such names"
            stored = replace(stored, managed=why)
        elif wrote.get(name) is False:
            stored = replace(stored, mark=None)
        yield stored


def _as_entry(bundle: Stored, field: str, data: Json) -> Stored:
    mark = bundle.mark and replace(bundle.mark, output=field, derived=_is_derived(bundle.mark, field))
    value = None if data is None else Value(as_text(data), bundle.sensitive)
    return replace(bundle, name=f"{bundle.name}#{field}", mark=mark, value=value, fields=None, detail=bundle)


def _combined(marks: Sequence[Mark], bundle: Stored | None) -> Mark:
    """The bundle's mark, from those of the fields that are written."""
    was_renamed = bool(bundle and bundle.mark and bundle.mark.renamed)
    return replace(
        marks[0],
        output="",
        sensitive=any(mark.sensitive for mark in marks),
        renamed=was_renamed or any(mark.renamed for mark in marks),
    )


def _with_writers(mark: Mark, earlier: Mark | None, declared: set[str], held: Iterable[str]) -> Mark:
    """Records which fields are outpub's: the declared ones, and those that the `earlier` mark says are."""
    is_bundle = earlier is not None and not earlier.is_exact
    wrote = {name: wrote_field(earlier, name) if earlier and is_bundle else False for name in held}
    wrote |= dict.fromkeys(declared, True)
    if None in wrote.values():
        return replace(mark, own_fields=None, foreign_fields=None)
    foreign = sorted(name for name in wrote if not wrote[name])
    # A mark is not secret, and a field's name may be.
    may_list = len(json.dumps(foreign)) <= _ROOM_FOR_FOREIGN_FIELDS and all(map(is_ordinary_name, foreign))
    return replace(
        mark,
        own_fields=name_digests(wrote.keys() - set(foreign)),
        foreign_fields=tuple(foreign) if may_list else None,
    )


def _typed_like(held: Json, text: str) -> Json:
    """The field's value in the type of the stored one.

    Fields are text, but one that was adopted as a number, a list or the like stays one.
    """
    if held is None or isinstance(held, str):
        return text
    try:
        data = parse_json(text)
    except (ValueError, RecursionError):
        return text
    return data if type(data) is type(held) and as_text(data) == text else text


def _packed(
    name: str, fields: dict[str, Json], mark: Mark, derived: set[str], bundle: Stored | None
) -> Entry:
    listed = tuple(sorted(derived)) if len(" ".join(derived)) <= _ROOM_FOR_DERIVED_FIELDS else ()
    mark = replace(mark, derived=bool(derived), derived_fields=listed)
    text = (
        bundle.value.text if bundle and bundle.value and fields == _fields(bundle) else compact_json(fields)
    )
    return Entry(name, Value(text, mark.sensitive), mark, bundle.description if bundle else "")


def _is_derived(mark: Mark | None, field: str) -> bool:
    return mark is not None and mark.derived and (not mark.derived_fields or field in mark.derived_fields)


def _field_of(name: str) -> str:
    return name.rpartition("#")[2]


def _bundle_of(field: Stored) -> Stored:
    assert isinstance(field.detail, Stored)
    return field.detail

"""`?layout=bundle`: a scope as the fields of one entry, which the plan sees as entries of their own."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.marks import Mark
from outpub.model.values import Json, Value, as_text, compact_json, parse_json
from outpub.stores.base import Client
from outpub.stores.layout import Layout, Write, hand_back
from outpub.stores.paths import segments_of

# The smallest room for a mark is Vault's 512 characters.
_ROOM_FOR_DERIVED_FIELDS = 200
_ROOM_FOR_FOREIGN_FIELDS = 100


def field_name(key: str) -> str:
    """Other characters are operators in ESO's property paths."""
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

    def pack(self, entries: Sequence[tuple[Entry, Stored | None]]) -> list[Write]:
        if not entries:
            return []
        first, previous = entries[0]
        bundle = _bundle_of(previous) if previous else None
        held, written = _fields(bundle), {_field_of(entry.name): entry for entry, _ in entries}
        kept = [name for name in held if name not in written]
        derived = {name for name, entry in written.items() if entry.mark.derived}
        derived |= {name for name in kept if bundle and _is_derived(bundle.mark, name)}
        sensitive = any(entry.mark.sensitive for entry in written.values())
        mark = replace(first.mark, output="", sensitive=sensitive, foreign_fields=_foreign(bundle, kept))
        marks = [*(entry.mark for entry in written.values()), bundle.mark if bundle else None]
        mark = replace(mark, renamed=any(each and each.renamed for each in marks))
        fields = held | {
            name: _typed_like(held.get(name), entry.value.text) for name, entry in written.items()
        }
        entry = _packed(first.name.rpartition("#")[0], fields, mark, derived, bundle)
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
            rest = _packed(bundle.name, kept, mark, {k for k in kept if _is_derived(mark, k)}, bundle)
            client.write(rest, bundle)
            if kept.keys() <= set(mark.foreign_fields or ()):
                hand_back(client, bundle.name, rest.mark)
        else:
            client.delete([bundle])


def _fields(bundle: Stored | None) -> dict[str, Json]:
    try:
        fields = parse_json(bundle.value.text) if bundle and bundle.value else None
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _as_entries(bundle: Stored, keys: Iterable[str]) -> Iterator[Stored]:
    fields, wanted = _fields(bundle), {field_name(key): key for key in keys}
    foreign = bundle.mark.foreign_fields if bundle.mark else ()
    # A bundle of ours with nothing in it still needs a name, or it could never be removed.
    for name in sorted({*fields, *wanted}) or [""]:
        stored, key = _as_entry(bundle, name, fields.get(name)), wanted.get(name)
        if key is None and (foreign is None or name in foreign):
            why = "the mark has no room to say who wrote it" if foreign is None else "outpub did not write it"
            stored = replace(stored, managed=stored.managed or why)
        elif key != name and key in fields and (bundle.mark is None or key in (foreign or ())):
            why = f"its field {key} would go stale, since a bundle calls that {name}; `entries` keeps such names"
            stored = replace(stored, managed=why)
        elif name in fields and name in (foreign or ()):
            stored = replace(stored, mark=None)
        yield stored


def _as_entry(bundle: Stored, field: str, data: Json) -> Stored:
    mark = bundle.mark and replace(bundle.mark, output=field, derived=_is_derived(bundle.mark, field))
    value = None if data is None else Value(as_text(data), bundle.sensitive)
    return replace(bundle, name=f"{bundle.name}#{field}", mark=mark, value=value, fields=None, detail=bundle)


def _foreign(bundle: Stored | None, kept: Sequence[str]) -> tuple[str, ...] | None:
    """Which of the kept fields outpub never wrote. Returns None if the mark has no room for them."""
    if bundle and bundle.mark and not bundle.mark.is_exact:
        listed = bundle.mark.foreign_fields
        return listed and tuple(name for name in listed if name in kept)
    return tuple(sorted(kept)) if len(json.dumps(kept)) <= _ROOM_FOR_FOREIGN_FIELDS else None


def _typed_like(held: Json, text: str) -> Json:
    """Fields are text, but one that was adopted as a number, a list or the like stays one."""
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

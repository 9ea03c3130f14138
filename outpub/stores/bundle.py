"""`?layout=bundle`: a scope as the fields of one entry, which the plan sees as entries of their own."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.model.values import Json, Value, as_text, compact_json, parse_json
from outpub.stores.base import Client
from outpub.stores.layout import Layout, Write
from outpub.stores.paths import segments_of

# The smallest room for a mark is Vault's 512 characters.
_ROOM_FOR_DERIVED_FIELDS = 200


def field_name(key: str) -> str:
    """Other characters are operators in ESO's property paths."""
    return re.sub(r"[^A-Za-z0-9_-]", "-", key)


class BundleLayout(Layout):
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
        held: dict[str, list[Stored]] = {scope: [] for scope in wanted}
        for scope, keys in wanted.items():
            if bundle := bundles.get(self.rules.fold(self.stored_name(scope, ""))):
                bundle = self._checked(bundle)
                fields = _fields(bundle)
                # A bundle of ours with nothing in it still needs a name, or it could never be removed.
                names = sorted({*fields, *map(field_name, keys)}) or [""]
                held[scope] = [_as_entry(bundle, name, fields.get(name)) for name in names]
        return held

    def pack(self, entries: Sequence[tuple[Entry, Stored | None]]) -> list[Write]:
        if not entries:
            return []
        first, previous = entries[0]
        bundle = _bundle_of(previous) if previous else None
        written = {_field_of(entry.name): entry for entry, _ in entries}
        kept = {k: v for k, v in _fields(bundle).items() if k not in written}
        derived = {name for name, entry in written.items() if entry.mark.derived}
        derived |= {name for name in kept if bundle and _is_derived(bundle.mark, name)}
        mark = replace(first.mark, output="", sensitive=any(e.mark.sensitive for e in written.values()))
        fields = kept | {name: entry.value.text for name, entry in written.items()}
        entry = _packed(first.name.rpartition("#")[0], fields, mark, derived)
        return [Write(entry, bundle, tuple(entry.name for entry, _ in entries))]

    def batches(self, entries: Sequence[Stored]) -> list[Sequence[Stored]]:
        return [entries] if entries else []

    def remove(self, client: Client, batch: Sequence[Stored]) -> None:
        # This run may have rewritten the bundle since it was read.
        seen = _bundle_of(batch[0])
        for bundle in client.read([], [seen.name]):
            if self.rules.fold(bundle.name) != self.rules.fold(seen.name) or bundle.deleted:
                continue
            mark = bundle.mark
            if bundle.unreadable:
                raise StoreError(f"{seen.name}: {bundle.unreadable}")
            if not (
                mark and seen.mark and mark.scope == seen.mark.scope and mark.owner.same_as(seen.mark.owner)
            ):
                raise StoreError(f"{seen.name} changed its owner during this run, so it was left. Run again.")
            removed = {_field_of(stored.name) for stored in batch}
            if kept := {k: v for k, v in _fields(bundle).items() if k not in removed}:
                client.write(
                    _packed(bundle.name, kept, mark, {k for k in kept if _is_derived(mark, k)}), bundle
                )
            else:
                client.delete([bundle])


def _fields(bundle: Stored | None) -> dict[str, Json]:
    try:
        fields = parse_json(bundle.value.text) if bundle and bundle.value else None
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _as_entry(bundle: Stored, field: str, data: Json) -> Stored:
    mark = bundle.mark and replace(bundle.mark, output=field, derived=_is_derived(bundle.mark, field))
    value = None if data is None else Value(as_text(data), bundle.sensitive)
    return replace(bundle, name=f"{bundle.name}#{field}", mark=mark, value=value, detail=bundle)


def _packed(name: str, fields: dict[str, Json], mark: Mark, derived: set[str]) -> Entry:
    listed = tuple(sorted(derived)) if len(" ".join(derived)) <= _ROOM_FOR_DERIVED_FIELDS else ()
    mark = replace(mark, derived=bool(derived), derived_fields=listed)
    return Entry(name, Value(compact_json(fields), mark.sensitive), mark)


def _is_derived(mark: Mark | None, field: str) -> bool:
    return mark is not None and mark.derived and (not mark.derived_fields or field in mark.derived_fields)


def _field_of(name: str) -> str:
    return name.rpartition("#")[2]


def _bundle_of(field: Stored) -> Stored:
    assert isinstance(field.detail, Stored)
    return field.detail

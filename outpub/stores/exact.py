"""Entries under exact names, which may be JSON objects that other people write fields of too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.marks import Mark
from outpub.model.values import Json, Value, decoded
from outpub.stores.base import Client
from outpub.stores.layout import Layout, hand_back


@dataclass(frozen=True, slots=True)
class _Field:
    entry: Stored
    name: str


def fields_of(value: Value | None) -> Mapping[str, Json] | None:
    """Returns None unless the value is a JSON object, or the text of one."""
    data = decoded(value.data) if value else None
    return data if isinstance(data, dict) else None


def one_field(entry: Stored, mark: Mark, name: str) -> Stored:
    """A field as something that a plan can remove by itself. `mark` is the one that the run writes."""
    return replace(
        entry, name=f"{entry.name}#{name}", value=None, detail=_Field(replace(entry, mark=mark), name)
    )


class ExactLayout(Layout):
    exact = True

    def stored_name(self, scope: str, key: str) -> str:
        return key

    def remote_ref(self, name: str) -> RemoteRef:
        return self.rules.exact_ref(name, None)

    def checked(self, stored: Stored) -> Stored:
        stored = super().checked(stored)
        if stored.fields is None:
            return stored
        return replace(stored, value=Value(dict(stored.fields), stored.sensitive))

    def batches(self, entries: Sequence[Stored]) -> list[Sequence[Stored]]:
        """Objects go one at a time, since each is read again for other people's fields."""
        objects: dict[str, list[Stored]] = defaultdict(list)
        for stored in filter(_has_fields, entries):
            objects[_whole(stored).name].append(stored)
        return [
            *super().batches([stored for stored in entries if not _has_fields(stored)]),
            *objects.values(),
        ]

    def remove(self, client: Client, batch: Sequence[Stored], written: Mapping[str, Entry]) -> None:
        seen = _whole(batch[0])
        if not _has_fields(batch[0]):
            client.delete(batch)
        elif current := self.read_again(client, seen, written.get(seen.name)):
            named = {stored.detail.name for stored in batch if isinstance(stored.detail, _Field)}
            _remove_fields(client, current, named or None)


def _remove_fields(client: Client, current: Stored, names: Iterable[str] | None) -> None:
    """With no `names`, removes all that is outpub's: its fields and its mark, or else the whole entry."""
    assert current.mark is not None
    ours = current.mark.fields or ()
    removed = set(ours if names is None else names)
    fields = fields_of(current.value) or {}
    kept = {name: data for name, data in fields.items() if name not in removed}
    if names is None and not kept:
        client.delete([current])
        return
    mark = (
        current.mark
        if names is None
        else replace(current.mark, fields=tuple(n for n in ours if n not in removed))
    )
    client.write(Entry(current.name, Value(kept, current.sensitive), mark, current.description), current)
    if names is None:
        hand_back(client, current.name, mark)


def _has_fields(stored: Stored) -> bool:
    return isinstance(stored.detail, _Field) or bool(
        fields_of(stored.value) or (stored.mark and stored.mark.fields)
    )


def _whole(stored: Stored) -> Stored:
    return stored.detail.entry if isinstance(stored.detail, _Field) else stored

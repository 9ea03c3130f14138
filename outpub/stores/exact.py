"""Entries under exact names, which may be JSON objects that other people write fields of too."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.marks import Mark
from outpub.model.values import Json, Value, decoded
from outpub.stores.base import Client
from outpub.stores.layout import Layout, Write, hand_back

_START_OF_AN_OBJECT = re.compile(r"""[\ufeff\s']*\{(?!\{)[^:]*:|\s*"[^"]*"\s*:""")


@dataclass(frozen=True, slots=True)
class _Field:
    entry: Stored
    name: str


def fields_of(value: Value | None) -> Mapping[str, Json] | None:
    """The fields of a JSON object or of the text of one, or None for any other value."""
    data = decoded(value.data) if value else None
    return data if isinstance(data, dict) else None


def resembles_an_object(value: Value | None) -> bool:
    """Whether the value is text that was meant as a JSON object, and has a slip in it."""
    return bool(value and fields_of(value) is None and _START_OF_AN_OBJECT.match(value.text))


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
        if stored.fields is not None:
            stored = replace(stored, value=Value(dict(stored.fields), stored.sensitive))
        stored = super().checked(stored)
        was_object = stored.mark is not None and stored.mark.fields != ()
        if was_object and stored.has_value and fields_of(stored.value) is None:
            return replace(stored, is_garbled=True)
        return stored

    def pack(
        self, entries: Sequence[tuple[Entry, Stored | None]], unchanged: Sequence[Entry] = ()
    ) -> list[Write]:
        writes = []
        for entry, previous in entries:
            keeps_fields = not entry.plain_fields.issuperset(entry.mark.fields or ())
            writes.append(
                Write(self.finished(entry, previous, keeps_fields=keeps_fields), previous, (entry.name,))
            )
        return writes

    def batches(self, entries: Sequence[Stored]) -> list[Sequence[Stored]]:
        """Groups the entries for deletion.

        Objects go one at a time, since each is read again for other people's fields.
        """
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
            self._remove_fields(client, current, named or None)

    def _remove_fields(self, client: Client, current: Stored, names: Iterable[str] | None) -> None:
        """Removes these fields.

        With no `names`, removes all that is outpub's: its fields and its mark, or else the whole entry.
        """
        assert current.mark is not None
        mark, ours = current.mark, current.mark.fields or ()
        removed = set(ours if names is None else names)
        fields = fields_of(current.value) or {}
        kept = {name: data for name, data in fields.items() if name not in removed}
        if names is None and not kept:
            client.delete([current])
            return
        if names is not None:
            mark = replace(mark, fields=tuple(name for name in ours if name not in removed))
        rest = Entry(current.name, Value(kept, current.sensitive), mark, current.description)
        mark = self.write_fewer_fields(client, current, rest)
        if names is None:
            hand_back(client, current.name, mark)


def _has_fields(stored: Stored) -> bool:
    return isinstance(stored.detail, _Field) or bool(
        fields_of(stored.value) or (stored.mark and stored.mark.fields)
    )


def _whole(stored: Stored) -> Stored:
    return stored.detail.entry if isinstance(stored.detail, _Field) else stored

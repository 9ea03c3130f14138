"""How a scope's outputs lie in a store. The default: one entry each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.errors import StoreError, TransientError
from outpub.model.marks import Mark
from outpub.model.values import Value, decoded, means_the_same
from outpub.remote.retries import CATCH_UP_ATTEMPTS, retry
from outpub.stores.base import Client, Rules
from outpub.stores.digests import is_as_written, with_digest
from outpub.stores.ownership import changed_meanwhile, check_not_newer
from outpub.stores.paths import segments_of


@dataclass(frozen=True, slots=True)
class Write:
    entry: Entry
    previous: Stored | None
    covers: tuple[str, ...]  # the planned entries that it writes


def send(writes: Sequence[Write], client: Client) -> None:
    client.write_all([(write.entry, _as_read(write.previous)) for write in writes])


def _as_read(stored: Stored | None) -> Stored | None:
    """The entry with the mark that the store has.

    The client checks that the store still has the mark that it read, even one that was copied there.
    """
    return stored and replace(stored, mark=stored.mark or stored.copied_mark)


class Layout:
    bundled: ClassVar[bool] = False
    exact: ClassVar[bool] = False

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    @property
    def accepts_empty(self) -> bool:
        return self.rules.accepts_empty

    def name(self, scope: str, key: str) -> str:
        """The name in a plan."""
        return self.stored_name(scope, key)

    def stored_name(self, scope: str, key: str) -> str:
        """The name in the store."""
        return self.rules.name([*segments_of(scope), key])

    def fold(self, name: str) -> str:
        return self.rules.fold(name)

    def remote_ref(self, name: str) -> RemoteRef:
        """How ESO finds what a plan calls by this name."""
        return self.rules.remote_ref(name, None)

    def names_to_read(self, scope: str, keys: Iterable[str]) -> list[str]:
        return [self.stored_name(scope, key) for key in keys]

    def unpack(self, wanted: Mapping[str, Sequence[str]], found: Iterable[Stored]) -> dict[str, list[Stored]]:
        """For each scope, the entries under its wanted keys' names and those marked with it."""
        scope_of = {self.fold(self.name(scope, key)): scope for scope, keys in wanted.items() for key in keys}
        held: dict[str, list[Stored]] = {scope: [] for scope in wanted}
        for stored in map(self.checked, found):
            scopes = {scope_of.get(self.fold(stored.name))}
            if stored.mark and stored.mark.output and stored.mark.is_exact == self.exact:
                scopes.add(stored.mark.scope)
            for scope in scopes:
                if scope is not None and scope in held:
                    held[scope].append(stored)
        return held

    def pack(
        self, entries: Sequence[tuple[Entry, Stored | None]], unchanged: Sequence[Entry] = ()
    ) -> list[Write]:
        """The writes for one scope's new and changed entries."""
        return [Write(self.finished(entry, previous), previous, (entry.name,)) for entry, previous in entries]

    def finished(self, entry: Entry, previous: Stored | None, *, keeps_fields: bool = False) -> Entry:
        """The entry with its digest, and without those parts of its mark that the store has no room for.

        With `keeps_fields`, some of outpub's fields are copied from `previous`, where anybody may have edited them.
        """
        if entry.mark.digest:
            entry = replace(entry, mark=replace(entry.mark, digest=None))
        if not keeps_fields or (previous and previous.is_as_written):
            entry = with_digest(entry)
        shorter = _shorter_marks(entry.mark)
        while not self.rules.limits.has_room_for_mark(entry) and (mark := next(shorter, None)):
            entry = replace(entry, mark=mark)
        return entry

    def wholes(self, entries: Sequence[Stored]) -> Sequence[Stored]:
        """The store's own entries behind those of one scope's plan."""
        return entries

    def batches(self, entries: Sequence[Stored]) -> list[Sequence[Stored]]:
        size = self.rules.delete_batch
        return [entries[start : start + size] for start in range(0, len(entries), size)]

    def remove(self, client: Client, batch: Sequence[Stored], written: Mapping[str, Entry]) -> None:
        """Removes one batch of entries.

        `written` is what this run has written to the scope, by the name in the store.
        """
        client.delete(batch)

    def write_fewer_fields(self, client: Client, current: Stored, rest: Entry) -> Mark:
        """Replaces `current` with what is left of it, and returns the mark that it then has."""
        assert current.mark is not None
        rest = self.finished(rest, current, keeps_fields=True)
        claimed = replace(rest.mark, fields=current.mark.fields, own_fields=current.mark.own_fields)
        if self.rules.writes_mark_apart and claimed != rest.mark:
            # The mark lists the fields until they are gone, or a run that stops here would disown them.
            first = self.finished(replace(rest, mark=claimed), None, keeps_fields=True)
            client.write(first, current)
            now = self.read_again(client, current, first)
            if now is None or not _holds(now, rest.value):
                return first.mark
            current = now
        client.write(rest, current)
        return rest.mark

    def read_again(self, client: Client, seen: Stored, written: Entry | None) -> Stored | None:
        """An entry that is about to lose some fields, as it is after this run's own write."""
        expected = written.mark if written else seen.mark

        def read() -> Stored | None:
            fold = self.rules.fold
            found = (
                stored for stored in client.read([], [seen.name]) if fold(stored.name) == fold(seen.name)
            )
            now = next((self.checked(stored) for stored in found if not stored.deleted), None)
            if now and written and _holds(now, seen.value) and not _holds(now, written.value):
                raise TransientError(f"{seen.name} does not show what was just written. Run again.")
            return now

        current = retry(read, attempts=CATCH_UP_ATTEMPTS)
        if current and current.unreadable:
            raise StoreError(f"{seen.name}: {current.unreadable}")
        if current and current.is_garbled:
            raise changed_meanwhile(seen.name)
        if current:
            check_not_newer(current, expected)
        return current

    def checked(self, stored: Stored) -> Stored:
        """The entry, without a mark that was made for another name.

        A mark under another name than its own was copied there by somebody, and the copy is theirs.
        """
        mark = stored.mark
        if mark is None or mark.from_newer_release:
            return stored
        own_name = mark.output
        if not mark.is_exact:
            own_name = self.rules.name([*segments_of(mark.scope), *filter(None, [mark.output])])
        if self.rules.fold(own_name) == self.rules.fold(stored.name):
            return replace(stored, is_as_written=True) if is_as_written(stored) else stored
        return replace(stored, mark=None, copied_mark=mark)


def _shorter_marks(mark: Mark) -> Iterator[Mark]:
    """The mark without one part after another, the least needed first."""
    yield (mark := replace(mark, made_from=()))
    yield (mark := replace(mark, digest=None))
    yield (mark := replace(mark, own_fields=None))
    yield (mark := replace(mark, fills=None))
    if not mark.owner.anchor:
        yield replace(mark, owner=replace(mark.owner, holder=None))


def _holds(stored: Stored, value: Value | None) -> bool:
    return bool(stored.value and value and means_the_same(decoded(stored.value.data), decoded(value.data)))


def hand_back(client: Client, name: str, mark: Mark) -> None:
    """Takes the mark off an entry that this run has just left with other people's fields alone."""
    for stored in client.read([], [name]):
        if stored.name == name and stored.mark == mark:
            client.unmark(stored)

"""Whether anybody still reads an entry. A wrong "no" deletes it, so every doubt counts as a reader."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.urls import Url
from outpub.readers.found import UNFILLED, Fetch, Found, Location, Manifest, Method, SecretStore, Unread
from outpub.readers.inputs import matches_any
from outpub.readers.names import ANY_MOUNT, entries_for, found_as, is_unfilled
from outpub.readers.secret_stores import SecretStores

_MOST_LISTED = 3


@dataclass(frozen=True, slots=True)
class Reader:
    manifest: Manifest
    location: Location

    def __str__(self) -> str:
        return f"{self.manifest.label} at {self.location}"


def listed(readers: Sequence[Reader]) -> str:
    more = f" (and {len(readers) - _MOST_LISTED} more)" if len(readers) > _MOST_LISTED else ""
    return ", ".join(map(str, readers[:_MOST_LISTED])) + more


@dataclass(frozen=True, slots=True)
class _NamedRead:
    reader: Reader
    entry: EntryName
    field: str | None
    may_lack_start: bool  # an unknown SecretStore may put a prefix or a mount before the name


class KnownReaders:
    """Nothing is gathered until an entry is asked about, which a run with no leftovers never does."""

    def __init__(self, ignore: tuple[str, ...], gather: Callable[[], Found]) -> None:
        self._ignore, self._gather = ignore, gather

    def of(self, url: Url, name: str, field: str | None = None) -> list[Reader]:
        """The readers of the entry that the store at `url` calls `name` or, with `field`, of that field."""
        entry = EntryName.at(url, name)
        names = [name, entry.name]
        if matches_any(self._ignore, *names, *(f"{each}#{field}" for each in names if field)):
            return []
        readers = [*self._index.by_name(entry, field), *self._index.by_pattern(entry)]
        return list({str(reader): reader for reader in readers}.values())

    @property
    def unread(self) -> list[Unread]:
        """What may hold more readers."""
        return [unread for unread in self._found.unread if unread.hides_readers]

    def require_all_read(self) -> None:
        """Call it before deleting anything for want of a reader."""
        if self.unread:
            raise ConfigError(
                *map(str, self.unread),
                "what those read cannot be kept from the prune. Fix or remove them, or prune nothing.",
            )

    @cached_property
    def _found(self) -> Found:
        return self._gather()

    @cached_property
    def _index(self) -> "_Index":
        return _Index(self._found)


class _Index:
    def __init__(self, found: Found) -> None:
        self._named: dict[str, list[_NamedRead]] = defaultdict(list)
        self._finds: list[tuple[Reader, Fetch, Sequence[SecretStore]]] = []
        self._globs: list[tuple[Reader, str]] = []
        stores = SecretStores(found.secret_stores)
        for secret in found.external_secrets:
            for fetch in secret.fetches:
                self._add(Reader(secret.manifest, fetch.location), fetch, stores.possible(secret, fetch))
        for read in found.direct_reads:
            reader = Reader(read.manifest, read.location)
            if UNFILLED.search(read.name):
                self._globs.append((reader, _as_glob(read.name.rpartition("/data/")[2]) + "*"))
            for target in read.targets:
                self._named[_bare(target.entry)].append(_NamedRead(reader, target.entry, target.field, False))

    def _add(self, reader: Reader, fetch: Fetch, stores: Sequence[SecretStore]) -> None:
        if is_unfilled(fetch, stores):
            self._globs.append((reader, _as_glob(fetch.key) + ("*" if fetch.method is Method.FIND else "")))
        elif fetch.method is Method.FIND:
            self._finds.append((reader, fetch, stores))
        else:
            # outpub's own manifests spell out the whole name.
            may_lack_start = not stores and not reader.manifest.is_generated
            field = None if UNFILLED.search(fetch.property or "") else fetch.property
            for entry in entries_for(fetch.key, stores):
                self._named[_bare(entry)].append(_NamedRead(reader, entry, field, may_lack_start))

    def by_name(self, entry: EntryName, field: str | None) -> Iterator[Reader]:
        whole = _bare(entry)
        for end in [whole, *(whole[match.end() :] for match in re.finditer("[/-]", whole))]:
            for read in self._named.get(end, ()):
                is_named = end == whole or read.may_lack_start or _is_below_mount(read.entry, entry)
                # The file store stands in for any other.
                is_in_store = entry.store == "file" or read.entry.may_lie_beside(entry)
                if is_named and is_in_store and _covers(read.field, field):
                    yield read.reader

    def by_pattern(self, entry: EntryName) -> Iterator[Reader]:
        for reader, fetch, stores in self._finds:
            possible = stores if stores and entry.store != "file" else [None]
            if any(found_as(fetch, store, entry) for store in possible):
                yield reader
        yield from (reader for reader, glob in self._globs if fnmatchcase(entry.name, glob))


def _bare(entry: EntryName) -> str:
    return entry.key[1].removeprefix(ANY_MOUNT).strip("/")


def _is_below_mount(read: EntryName, entry: EntryName) -> bool:
    return entry.store == "vault" and read.name == ANY_MOUNT + entry.below_mount


def _covers(read: str | None, field: str | None) -> bool:
    """Whether a reader of the property `read` needs the field. A path needs the field that it starts with."""
    if read is None or field is None or re.search(r"[*?|#@]", read):
        return True
    return field in (read, read.replace("\\", "")) or read.startswith(f"{field}.")


def _as_glob(name: str) -> str:
    """Any text may fill a template, and a SecretStore may add a prefix."""
    return "*" + UNFILLED.sub("*", name.rpartition("/data/")[2]).replace("[", "[[]").lstrip("/")

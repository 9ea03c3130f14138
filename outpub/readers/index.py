"""Finds the readers of an entry, by its name or by a pattern that may match it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from outpub.model.links import EntryName
from outpub.readers.found import UNFILLED, Fetch, Found, Location, Manifest, Method, SecretStore
from outpub.readers.names import ANY_MOUNT, entries_for, found_as, is_unfilled
from outpub.readers.secret_stores import SecretStores


@dataclass(frozen=True, slots=True)
class Reader:
    manifest: Manifest
    location: Location

    def __str__(self) -> str:
        return f"{self.manifest.label} at {self.location}"


@dataclass(frozen=True, slots=True)
class _NamedRead:
    reader: Reader
    entry: EntryName
    field: str | None
    may_lack_start: bool  # an unknown SecretStore may put a prefix or a mount before the name


class Index:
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
                self._globs.append((reader, _as_glob(read.name) + "*"))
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

"""Reads and writes the file store. The file is a stored format: see docs/reference/formats.md."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeAlias

from outpub.disk import locked, scratch_files, with_home, write_atomically
from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.model.values import Value
from outpub.remote.pacing import Pacer
from outpub.stores.base import Client
from outpub.stores.file.rules import FileRules
from outpub.stores.ownership import check_deletable, check_writable, text_of
from outpub.stores.paths import is_within

FORMAT_VERSION = 1
Records: TypeAlias = dict[str, dict[str, object]]
Edit: TypeAlias = Callable[[Records], None]


class FileClient(Client):
    def __init__(self, rules: FileRules, pacer: Pacer) -> None:
        self._path = with_home(rules.url.path)
        self._waiting: list[tuple[Edit, Future[None]]] = []
        self._saving = threading.Lock()
        self._last_read: tuple[object, Records] | None = None
        # A scratch file holds secrets, so it goes even if this run has nothing to write.
        with suppress(OSError):
            if scratch_files(folder := self._path.resolve().parent):
                with locked(folder):
                    pass

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        records = self._snapshot()
        wanted = records if scopes else [name for name in names if name in records]
        return [_stored(name, records[name]) for name in wanted]

    def write(self, entry: Entry, previous: Stored | None) -> None:
        self.write_all([(entry, previous)])

    def write_all(self, writes: Sequence[tuple[Entry, Stored | None]]) -> None:
        def put(records: Records) -> None:
            for entry, previous in writes:
                if entry.name in records:
                    found = _stored(entry.name, records[entry.name])
                    is_expected = text_of(found) in (text_of(previous), entry.value.text)
                    check_writable(found.mark, entry, previous, value_changed=not is_expected)
                records[entry.name] = {"value": entry.value.text, "mark": json.loads(entry.mark.encode())}

        self._edit(put)

    def delete(self, entries: Sequence[Stored]) -> None:
        def remove(records: Records) -> None:
            for stored in entries:
                if stored.name in records:
                    check_deletable(_stored(stored.name, records[stored.name]).mark, stored)
            for stored in entries:
                records.pop(stored.name, None)

        self._edit(remove)

    def unmark(self, stored: Stored) -> None:
        def take_off(records: Records) -> None:
            if mark := _stored(stored.name, records.get(stored.name, {})).mark:
                check_deletable(mark, stored)
                del records[stored.name]["mark"]

        self._edit(take_off)

    def marked_under(self, prefix: str) -> list[Stored]:
        found = (
            _stored(name, record) for name, record in self._snapshot().items() if is_within(name, prefix)
        )
        return [stored for stored in found if stored.mark]

    def lookup(self, name: str, version: str | None) -> Value | None:
        if version is not None:
            raise StoreError("the file store keeps no versions. Leave the version out.")
        record = self._snapshot().get(name)
        return None if record is None else _stored(name, record).value

    def _edit(self, edit: Edit) -> None:
        """Makes one change to the file. Threads that wait together share one rewrite of the file."""
        outcome: Future[None] = Future()
        self._waiting.append((edit, outcome))
        with self._saving:
            if not outcome.done():
                batch = [self._waiting.pop(0) for _ in range(len(self._waiting))]
                try:
                    self._save([edit for edit, _ in batch])
                except Exception as error:
                    for _, waiter in batch:
                        waiter.set_exception(error)
                else:
                    for _, waiter in batch:
                        waiter.set_result(None)
        outcome.result()

    def _save(self, edits: Sequence[Edit]) -> None:
        try:
            with locked(self._path.resolve().parent):
                records = self._load()
                for edit in edits:
                    edit(records)
                lines = (f"{json.dumps(name)}: {json.dumps(records[name])}" for name in sorted(records))
                text = f'{{"outpub": {FORMAT_VERSION}, "entries": {{\n' + ",\n".join(lines) + "\n}}\n"
                write_atomically(self._path, text.encode(), mode=0o600)
                self._last_read = None
        except OSError as error:
            raise StoreError(f"cannot write {self._path}: {error.strerror}. Check the path.") from None

    def _snapshot(self) -> Records:
        """The file's records. The file is parsed again only when it has changed. The result must not be edited."""
        try:
            status = self._path.stat()
        except OSError:
            return self._load()
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
        if self._last_read is None or self._last_read[0] != stamp:
            self._last_read = (stamp, self._load())
        return self._last_read[1]

    def _load(self) -> Records:
        try:
            document = json.loads(self._path.read_bytes())
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise StoreError(f"cannot read {self._path}: {error.strerror}. Check the path.") from None
        except (ValueError, RecursionError):
            document = None
        match document:
            case {"outpub": int(version)} if version > FORMAT_VERSION:
                raise StoreError(f"{self._path} was written by a newer outpub. Upgrade this one.")
            case {"outpub": 1, "entries": dict(records)} if all(
                isinstance(r, dict) for r in records.values()
            ):
                return records
        raise StoreError(f"{self._path} is not an outpub file store, or is damaged. Name another file.")


def _stored(name: str, record: dict[str, object]) -> Stored:
    mark = Mark.decode(json.dumps(record.get("mark")))
    sensitive = mark is None or mark.sensitive
    text = record.get("value")
    return Stored(name, mark, Value(text, sensitive) if isinstance(text, str) else None, sensitive)

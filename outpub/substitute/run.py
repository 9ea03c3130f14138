"""The run behind `outpub substitute`: read manifests, look their values up, and fill them in."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from outpub.config.scopes import spelled
from outpub.disk import decoded
from outpub.estate.placeholders import Request
from outpub.model.entries import Stored
from outpub.model.errors import ConfigError, OutpubError, StoreError, TransientError, in_file
from outpub.model.urls import Url
from outpub.model.values import Json, Value, parse_json
from outpub.remote.pacing import Pacer
from outpub.stores.base import Rules
from outpub.stores.registry import connect, rules_for
from outpub.substitute import avp_settings
from outpub.substitute.filling import Absent, Answer, Manifests, NotAllowedError
from outpub.substitute.paths import EntryLocation, Paths

T = TypeVar("T")
SUFFIXES = (".yaml", ".yml", ".json")


def read_files(path: Path) -> list[tuple[str, bytes]]:
    """The file, or the manifests below the folder that are not hidden."""
    try:
        found = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix in SUFFIXES
            and not file.is_dir()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        return [(str(file), file.read_bytes()) for file in (found if path.is_dir() else [path])]
    except OSError as error:
        raise ConfigError(f"cannot read {error.filename}: {error.strerror}. Check the path.") from None


def substitute(
    files: Iterable[tuple[str, bytes]],
    url: Url | None,
    allowed_prefixes: Sequence[str] = (),
    plain_prefixes: Sequence[str] = (),
) -> str:
    """The filled manifests. Raises NotAllowedError if a guard is among the reasons why not."""
    validations = avp_settings.path_validations()
    stores: dict[str, Paths] = {}

    def paths_at(url: Url) -> Paths:
        if spelled(url) not in stores:
            stores[spelled(url)] = Paths(rules_for(url), allowed_prefixes, plain_prefixes, validations)
        return stores[spelled(url)]

    if url is not None:
        paths_at(url)
    url_of = avp_settings.store_by_type() if url is None else lambda _: url
    manifests = Manifests((name, _decoded(name, content)) for name, content in files)
    if not manifests:
        raise ConfigError(
            "there are no manifests, and Argo CD would prune them all. Did an earlier step fail?"
        )
    answers: dict[Request, Answer] = {}
    locations: dict[Paths, dict[Request, list[EntryLocation]]] = {}
    for request in manifests.requests():
        try:
            paths = paths_at(url_of(request))
            found = paths.locations(request)
        except OutpubError as error:
            answers[request] = Absent(str(error), refused=isinstance(error, NotAllowedError))
        else:
            locations.setdefault(paths, {})[request] = found
    for paths, wanted in locations.items():
        answers |= _Finder(paths.rules, paths).answers(wanted, manifests.requests(optional_only=True))
    return manifests.filled(answers)


def _decoded(name: str, content: bytes) -> str:
    with in_file(name):
        return decoded(content, exact=True)


class _OutageEndsTheRun(Pacer):
    """A denial moves on to the next location. An outage must not, since that may hold an old value."""

    def call(self, lane: str, request: Callable[[], T]) -> T:
        failures: list[StoreError] = []

        def watched() -> T:
            try:
                return request()
            except StoreError as error:
                failures.append(error)
                raise

        try:
            return super().call(lane, watched)
        except StoreError as error:
            if failures and isinstance(failures[-1], TransientError):
                raise OutpubError(*error.problems) from None
            raise


class _Finder:
    def __init__(self, rules: Rules, paths: Paths) -> None:
        self._rules = rules
        self._paths = paths
        self._calls = _OutageEndsTheRun(rules.quotas, rules.concurrency, threading.Event())
        self._client = connect(rules, self._calls)
        # Each entry is read once, so the fields of a bundle come from one version of it.
        self._entries: dict[tuple[str, str | None], Answer | None] = {}

    def answers(
        self, locations: dict[Request, list[EntryLocation]], optional: Sequence[Request]
    ) -> dict[Request, Answer]:
        found: dict[Request, Answer] = {}
        for turn in range(max(map(len, locations.values()))):
            waiting = {r: each[turn] for r, each in locations.items() if r not in found and turn < len(each)}
            found |= self._try(waiting)
        live = {request.path for request in found}
        for request in locations:
            if request not in found:
                found[request] = self._why_not(
                    request, locations[request], live if request in optional else None
                )
        return found

    def _try(self, locations: dict[Request, EntryLocation]) -> dict[Request, Answer]:
        """The values found at these locations, and the refusals."""
        self._read({(location.name, request.version) for request, location in locations.items()})
        found: dict[Request, Answer] = {}
        for request, location in locations.items():
            entry = self._entries[location.name, request.version]
            if isinstance(entry, Absent) and entry.refused:
                found[request] = entry
            elif isinstance(entry, Value) and (data := self._pick(entry.data, location)) is not None:
                found[request] = replace(entry, data=data)
        return found

    def _why_not(self, request: Request, locations: list[EntryLocation], live: set[str] | None) -> Absent:
        """Explains why a value was not found.

        `live` is the paths known to exist, or None if remove-missing does not apply.
        """
        entries = [self._entries[location.name, request.version] for location in locations]
        if isinstance(entries[0], Absent):
            return entries[0]
        tried = [
            location
            for location, entry in zip(locations, entries, strict=True)
            if not isinstance(entry, Absent)
        ]
        names = " or ".join("#".join([location.name, *location.fields[:1]]) for location in tried)
        reason = f"is missing: {self._rules.url} has no {names}. Publish it, or correct the placeholder."
        failure = next((entry for entry in entries if isinstance(entry, Absent)), None)
        # A policy that grants just the entry at PATH denies PATH/KEY, so that entry has the last word.
        if failure and entries[0] is None:
            return Absent(f"{reason} Its other possible place {failure.reason}")
        return Absent(
            reason, only_the_key=live is not None and (any(entries) or self._is_live(request, live))
        )

    def _is_live(self, request: Request, live: set[str]) -> bool:
        """Whether the request's path exists.

        A mistyped path or version must not empty a Secret by way of remove-missing.
        """
        path, scope = request.path, self._paths.scope(request.path)
        if request.version:
            return False
        if path in live or self._paths.is_whole_store(path) or scope in self._client.scopes_under(scope):
            live.add(path)
        return path in live

    def _read(self, wanted: set[tuple[str, str | None]]) -> None:
        new = sorted(wanted - self._entries.keys(), key=str)
        self._entries.update(zip(new, self._calls.each(lambda pair: self._lookup(*pair), new), strict=True))

    def _lookup(self, name: str, version: str | None) -> Answer | None:
        try:
            value = self._client.lookup(name, version)
            if value and version and not value.sensitive:
                # An old version may date from before the output turned sensitive.
                latest = self._client.lookup(name, None)
                value = replace(value, sensitive=latest is None or latest.sensitive)
            if value and self._paths.needs_marks:
                stored = self._stored(name)
                if not (stored and self._paths.allows_entry(name, stored.mark)):
                    return Absent(str(self._paths.outside()), refused=True)
            if value and value.sensitive and self._paths.is_declared_plain(name):
                # What Terraform called sensitive stays so.
                stored = self._stored(name)
                value = replace(value, sensitive=stored is None or stored.mark is not None)
        except StoreError as error:
            return Absent(f"cannot be read: {error}")
        return value

    def _stored(self, name: str) -> Stored | None:
        fold = self._rules.fold
        return next(
            (stored for stored in self._client.read([], [name]) if fold(stored.name) == fold(name)), None
        )

    def _pick(self, data: Json, location: EntryLocation) -> Json:
        names = location.fields or tuple(filter(None, [self._rules.value_field]))
        if not names:
            return data
        with suppress(ValueError, RecursionError):
            data = parse_json(data) if isinstance(data, str) else data
        return next((data[name] for name in names if name in data), None) if isinstance(data, dict) else None

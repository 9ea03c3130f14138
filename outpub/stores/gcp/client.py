"""Reads and writes GCP Secret Manager."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from google.cloud.secretmanager_v1 import Secret, SecretVersion

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.values import Value
from outpub.remote.pacing import Pacer
from outpub.remote.retries import retry
from outpub.remote.statuses import RejectedError
from outpub.stores.base import Client
from outpub.stores.gcp import metadata
from outpub.stores.gcp.api import GcpApi, Version, last_part
from outpub.stores.gcp.rules import LABEL_VALUE, MARK_KEY, GcpRules
from outpub.stores.ownership import changed_meanwhile, check_deletable, check_writable, overwrote, text_of

T = TypeVar("T")

_OURS = f"labels.{MARK_KEY}={LABEL_VALUE}"
# A project gets 600 GetSecret calls a minute. Beyond this many, listing everybody's secrets is cheaper.
MOST_SINGLE_READS = 30
ETAG_ATTEMPTS = 3


class GcpClient(Client):
    def __init__(self, rules: GcpRules, pacer: Pacer) -> None:
        self._rules = rules
        self._pacer = pacer
        self._api = GcpApi(rules.endpoint, rules.parent, pacer)

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        listed = self._api.secrets(_OURS) if scopes else {}
        if listed_all := len(set(names) - listed.keys()) > MOST_SINGLE_READS:
            listed |= self._api.secrets("")
        wanted = self._pacer.each(lambda name: self._read_one(name, listed.get(name), listed_all), names)
        others = [self._stored(listed[name]) for name in sorted(listed.keys() - set(names))]
        return [*filter(None, wanted), *(s for s in others if s.mark and s.mark.scope in scopes)]

    def write(self, entry: Entry, previous: Stored | None) -> None:
        name, data = entry.name, entry.value.text.encode()
        secret, latest = self._look_and_mark(entry, previous) if previous else (None, None)
        if secret is None and self._api.create(name, metadata.new_secret(entry.mark, self._rules)):
            self._add(name, data, None)
            return
        if secret is None:
            # The name is taken, perhaps by our own create, whose reply was lost.
            secret, latest = self._look_and_mark(entry, None)
            if secret is None:
                raise changed_meanwhile(name)
        number = latest.number if latest and latest.data == data else self._add(name, data, latest)
        for version in self._surplus(secret, number):
            self._api.destroy(name, version)

    def _look_and_mark(self, entry: Entry, previous: Stored | None) -> tuple[Secret | None, Version | None]:
        """Reads the newest version, then marks the secret.

        The value is read first: any run that writes after that has changed the mark, or is noticed by `_add`.
        """
        latest = self._api.latest(entry.name)
        changed = latest is not None and _text(latest) not in (text_of(previous), entry.value.text)
        return _until_etag_holds(lambda: self._mark(entry, previous, changed)), latest

    def _add(self, name: str, data: bytes, latest: Version | None) -> int:
        """Adds a version, and returns its number.

        A version cannot be added on a condition, but its number shows whether another came just before.
        """
        number = self._api.add(name, data)
        if number - 1 > (latest.number if latest else 0):
            before = self._api.enabled(name, str(number - 1))
            if before and before.data != data:
                raise overwrote(name)
        return number

    def delete(self, entries: Sequence[Stored]) -> None:
        def remove(stored: Stored) -> None:
            if (secret := self._api.get(stored.name)) is not None:
                check_deletable(metadata.mark_of(secret), stored)
                if metadata.why_managed(secret):
                    raise changed_meanwhile(stored.name)
                self._api.delete(secret)

        for stored in entries:
            _until_etag_holds(partial(remove, stored))

    def unmark(self, stored: Stored) -> None:
        def take_off() -> None:
            secret = self._api.get(stored.name)
            if secret is not None and (mark := metadata.mark_of(secret)):
                check_deletable(mark, stored)
                self._api.update(metadata.unmarked(secret), ["annotations", "labels"])

        _until_etag_holds(take_off)

    def marked_under(self, prefix: str) -> list[Stored]:
        return [stored for stored in map(self._stored, self._api.secrets(_OURS).values()) if stored.mark]

    def lookup(self, name: str, version: str | None) -> Value | None:
        if problem := self._rules.name_problem(name):
            raise StoreError(f"{name}: {problem}")
        if version is not None and not re.fullmatch(r"[A-Za-z0-9_-]+", version):
            raise StoreError(f"{name}: a version in GCP is a number, an alias or latest.")
        if (found := self._api.access(name, version or "latest")) is None:
            return None
        if (text := _text(found)) is None:
            raise StoreError(f"{name} holds binary data, not UTF-8 text. Store it as base64.")
        try:
            secret = self._api.get(name)
        except RejectedError:
            secret = None  # a reader may see values but not marks
        return Value(text, secret is None or self._stored(secret).sensitive)

    def _read_one(self, name: str, secret: Secret | None, listed_all: bool) -> Stored | None:
        latest, unreadable = self._latest_or_reason(name)
        if secret is None and latest is None and listed_all:
            return None
        if secret is None or (unreadable is None and self._may_be_stale(secret, latest)):
            secret = self._api.get(name)
        return None if secret is None else self._with_value(secret, latest, unreadable)

    def _latest_or_reason(self, name: str) -> tuple[Version | None, str | None]:
        """The newest version, or why it may not be read."""
        try:
            return self._api.latest(name), None
        except RejectedError as error:
            if error.code not in ("PERMISSION_DENIED", "FAILED_PRECONDITION"):
                raise
            return None, str(error)

    def _with_value(self, secret: Secret, latest: Version | None, unreadable: str | None) -> Stored:
        stored = self._stored(secret)
        text = _text(latest) if latest else None
        outdated = metadata.outdated(secret, self._rules)
        if latest and stored.mark and self._surplus(secret, latest.number):
            outdated += ("limit on versions",)
        return replace(
            stored,
            value=None if text is None else Value(text, stored.sensitive),
            is_binary=latest is not None and text is None,
            unreadable=unreadable,
            managed=stored.managed or metadata.why_misplaced(secret, self._rules.placement),
            outdated=outdated,
        )

    def _may_be_stale(self, listed: Secret, latest: Version | None) -> bool:
        """Whether a listed secret must be read again.

        Listings lag. A secret with no value may be gone, and a changed one may have turned sensitive.
        """
        return latest is None or (latest.number > 1 and not self._stored(listed).sensitive)

    def _stored(self, secret: Secret) -> Stored:
        mark = metadata.mark_of(secret)
        sensitive = mark is None or mark.sensitive
        return Stored(last_part(secret.name), mark, None, sensitive, managed=metadata.why_managed(secret))

    def _mark(self, entry: Entry, previous: Stored | None, value_changed: bool) -> Secret | None:
        """Bring the mark and the settings up to date. None if there is no such secret."""
        if (secret := self._api.get(entry.name)) is None:
            return None
        check_writable(metadata.mark_of(secret), entry, previous, value_changed=value_changed)
        if metadata.why_managed(secret):
            raise changed_meanwhile(entry.name)
        if fields := metadata.changes(secret, entry.mark, self._rules):
            self._api.update(Secret(name=secret.name, etag=secret.etag, **fields), list(fields))
        return secret

    def _surplus(self, secret: Secret, latest: int) -> list[SecretVersion]:
        """The versions beyond `keep`, except those that an alias names or that already await their end."""
        if self._rules.keep is None or latest <= self._rules.keep:
            return []
        aliased = set(secret.version_aliases.values())
        return [
            version
            for version in self._api.versions(last_part(secret.name))
            if (number := int(last_part(version.name))) <= latest - self._rules.keep
            and number not in aliased
            and "scheduled_destroy_time" not in version
        ]


def _until_etag_holds(read_then_change: Callable[[], T]) -> T:
    """Repeats the change while its etag is stale.

    An etag goes stale through anybody's edit, or through our own whose reply was lost.
    """

    def is_stale(error: BaseException) -> bool:
        return isinstance(error, RejectedError) and error.code in ("FAILED_PRECONDITION", "ABORTED")

    return retry(read_then_change, attempts=ETAG_ATTEMPTS, when=is_stale)


def _text(version: Version) -> str | None:
    try:
        return version.data.decode()
    except UnicodeDecodeError:
        return None

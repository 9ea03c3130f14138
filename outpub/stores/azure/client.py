"""Reads and writes Azure Key Vault."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.values import Value
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import DeniedError
from outpub.stores.azure.api import AzureApi, AzureSecret
from outpub.stores.azure.rules import AzureRules
from outpub.stores.azure.tags import without_mark
from outpub.stores.azure.writing import SecretWrite
from outpub.stores.base import Client
from outpub.stores.ownership import changed_meanwhile, check_deletable, look_then_change


class AzureClient(Client):
    def __init__(self, rules: AzureRules, pacer: Pacer) -> None:
        self._rules = rules
        self._pacer = pacer
        pacer.share_quota("azure", rules.endpoint, window=10)
        self._api = AzureApi(rules)

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        # Listing first also signs in once, where concurrent first requests would each fetch a token.
        fold = self._rules.fold
        listed = {fold(s.name): s for s in self._api.listing(self._pacer)} if scopes else {}

        def read_one(name: str) -> Stored | None:
            try:
                stored = self._read_one(name)
            except DeniedError as error:
                if not scopes:
                    raise
                secret = listed.get(fold(name))
                stored = replace(self._stored(secret), unreadable=str(error)) if secret else None
            return replace(stored, name=name) if stored else None

        wanted = self._pacer.each(read_one, names)
        others = [self._stored(listed[name]) for name in sorted(listed.keys() - set(map(fold, names)))]
        return [*filter(None, wanted), *(s for s in others if s.mark and s.mark.scope in scopes)]

    def write(self, entry: Entry, previous: Stored | None) -> None:
        SecretWrite(self._api, entry, previous, self._rules.tags).run(self._pacer)

    def delete(self, entries: Sequence[Stored]) -> None:
        def look(stored: Stored) -> Callable[[], None]:
            if (secret := self._api.current(stored.name)) is None:
                return lambda: None
            check_deletable(secret.mark, stored)
            if secret.managed:
                raise changed_meanwhile(stored.name)
            return partial(self._api.delete, stored.name)

        for stored in entries:
            look_then_change(self._pacer, "other", partial(look, stored))

    def unmark(self, stored: Stored) -> None:
        def look() -> Callable[[], None]:
            secret = self._api.current(stored.name)
            if secret is None or secret.mark is None:
                return lambda: None
            check_deletable(secret.mark, stored)
            return partial(self._api.retag, secret, without_mark(secret.tags))

        look_then_change(self._pacer, "other", look)

    def marked_under(self, prefix: str) -> list[Stored]:
        return [self._stored(secret) for secret in self._api.listing(self._pacer) if secret.mark]

    def lookup(self, name: str, version: str | None) -> Value | None:
        if problem := self._rules.name_problem(name):
            raise StoreError(f"{name}: {problem}")
        if version is not None and not re.fullmatch(r"[0-9A-Fa-f]{32}", version):
            raise StoreError(f"{name}: a version in Key Vault is 32 hexadecimal digits.")
        secret = self._pacer.call("other", lambda: self._api.get(name, version))
        value = self._stored(secret).value if secret else None
        # An old version keeps the mark that it had before the output turned sensitive.
        if value and version and not value.sensitive:
            latest = self.lookup(name, None)
            return replace(value, sensitive=latest is None or latest.sensitive)
        return value

    def _read_one(self, name: str) -> Stored | None:
        if secret := self._pacer.call("other", lambda: self._api.current(name)):
            return self._stored(secret)
        deleted = self._pacer.call("other", lambda: self._api.deleted(name))
        return replace(self._stored(deleted), deleted=True) if deleted else None

    def _stored(self, secret: AzureSecret) -> Stored:
        mark = secret.mark
        sensitive = mark is None or mark.sensitive
        return Stored(
            secret.name,
            mark,
            None if secret.text is None else Value(secret.text, sensitive),
            sensitive,
            managed="Key Vault manages it for a certificate" if secret.managed else None,
            outdated=self._api.outdated(secret),
        )

"""KV 1: the mark is a second field. There is no check-and-set, so each write looks first."""

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.model.values import Json, Value
from outpub.stores.ownership import check_deletable, check_writable
from outpub.stores.vault.client import VaultClient, VaultSecret
from outpub.stores.vault.settings import MARK_KEY


class Kv1Client(VaultClient):
    def write(self, entry: Entry, previous: Stored | None) -> None:
        seen = previous.detail if previous else None
        now = self._fetch(entry.name)
        fields = self._fields(entry, now.fields if now else None)
        if now == VaultSecret(entry.mark, fields):
            return
        if now is not None:
            is_expected = now.fields == fields or (
                isinstance(seen, VaultSecret) and now.fields == seen.fields
            )
            check_writable(now.mark, entry, previous, value_changed=not is_expected)
        self._put(entry.name, {**fields, MARK_KEY: entry.mark.encode()})

    def unmark(self, stored: Stored) -> None:
        secret = self._fetch(stored.name)
        if secret and secret.mark:
            check_deletable(secret.mark, stored)
            self._put(stored.name, secret.fields or {})

    def lookup(self, name: str, version: str | None) -> Value | None:
        if version is not None:
            raise StoreError(
                f"{self._settings.mount} is KV 1, which keeps no versions. Leave the version out."
            )
        secret = self._fetch(name)
        return None if secret is None else Value(secret.fields, secret.sensitive)

    def _fetch(self, name: str) -> VaultSecret | None:
        reply = self._api.send("GET", self._settings.data_path(name))
        fields = dict(reply.data)
        return VaultSecret(Mark.decode(fields.pop(MARK_KEY, None)), fields) if reply.found else None

    def _describe(self, name: str) -> VaultSecret | None:
        return self._fetch(name)

    def _remove(self, name: str) -> None:
        self._api.send("DELETE", self._settings.data_path(name))

    def _release(self, name: str, secret: VaultSecret, others: dict[str, Json]) -> None:
        self._put(name, others)

    def _put(self, name: str, fields: dict[str, Json]) -> None:
        self._api.send("POST", self._settings.data_path(name), fields)

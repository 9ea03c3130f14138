"""KV 2: the mark is custom metadata, and every value is check-and-set.

Vault has no check-and-set for metadata, so a plain mark could land on a secret that another run has just
written. A plain update therefore writes its value first, and every mark is checked after it is written.
"""

from dataclasses import replace
from datetime import UTC, datetime

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.model.values import Json, Number, Value
from outpub.remote.statuses import DeniedError
from outpub.stores.ownership import changed_meanwhile, check_deletable, check_writable
from outpub.stores.vault.api import VaultReply, VersionMismatchError, members
from outpub.stores.vault.client import VaultClient, VaultSecret
from outpub.stores.vault.settings import MARK_KEY

_ABSENT = VaultSecret(None, None)


class Kv2Client(VaultClient):
    def write(self, entry: Entry, previous: Stored | None) -> None:
        now = self._look(entry, previous)
        fields = self._fields(entry, now.fields)
        is_ours = now.mark is not None and now.mark.owner.same_as(entry.mark.owner)
        # A bundle's new field that its mark does not list yet would look like somebody else's.
        lists_its_fields = now.mark is not None and now.mark.own_fields in (None, entry.mark.own_fields)
        if is_ours and lists_its_fields and not entry.mark.sensitive and fields != now.fields:
            version = self._put(entry.name, fields, now.version)
            now = self._describe(entry.name) or _ABSENT
            check_writable(now.mark, entry, previous)
            if now.version != version:
                raise changed_meanwhile(entry.name)
            if self._put_mark(entry, now):
                self._confirm(entry, version)
        else:
            self._mark_then_put(entry, now, fields)

    def unmark(self, stored: Stored) -> None:
        secret = self._describe(stored.name)
        if secret and secret.mark:
            check_deletable(secret.mark, stored)
            self._unmark(stored.name, secret)

    def _look(self, entry: Entry, previous: Stored | None) -> VaultSecret:
        """The secret that is about to be written, with its fields."""
        seen = previous.detail if previous and isinstance(previous.detail, VaultSecret) else _ABSENT
        now = self._describe(entry.name)
        if now is None:
            return _ABSENT
        fields = seen.fields
        if now.version != seen.version:
            fields = (self._fetch(entry.name) or _ABSENT).fields
        is_expected = fields in (seen.fields, self._fields(entry, fields))
        check_writable(now.mark, entry, previous, value_changed=not is_expected)
        return replace(now, fields=fields)

    def _mark_then_put(self, entry: Entry, now: VaultSecret, fields: dict[str, Json]) -> None:
        self._put_mark(entry, now)
        version = now.version
        try:
            if fields != now.fields:
                version = self._put(entry.name, fields, now.version)
        except VersionMismatchError:
            if now is _ABSENT:
                self._withdraw(entry)
            else:
                self._confirm(entry, version)
            raise changed_meanwhile(entry.name) from None
        # A plain value that followed its mark is what the mark says.
        if entry.mark.sensitive or version == now.version:
            self._confirm(entry, version)

    def _confirm(self, entry: Entry, version: int) -> None:
        """Checks the mark again after a write.

        Whichever of two runs ends last takes a plain mark off what is, or may be, a secret.
        """
        now = self._describe(entry.name) or _ABSENT
        if now.version != version:
            if now.mark == entry.mark and not entry.mark.sensitive:
                self._put_mark(replace(entry, mark=replace(entry.mark, sensitive=True)), now)
            raise changed_meanwhile(entry.name)
        if entry.mark.sensitive and not (now.mark and now.mark.sensitive):
            self._put_mark(entry, now)

    def _put_mark(self, entry: Entry, now: VaultSecret) -> bool:
        """Writes the mark, and returns whether there was anything to change."""
        metadata: dict[str, Json] = {**now.metadata, **self._tags, MARK_KEY: entry.mark.encode()}
        if metadata != now.metadata:
            self._put_metadata(entry.name, metadata, now)
        return metadata != now.metadata

    def lookup(self, name: str, version: str | None) -> Value | None:
        if version is not None and not (version.isascii() and version.isdecimal()):
            raise StoreError(f"{name}: a version in Vault is a number.")
        query = {"version": version} if version else None
        secret = _with_fields(self._api.send("GET", self._settings.data_path(name), query=query))
        if secret is None or secret.fields is None:
            return None
        return Value(secret.fields, secret.sensitive)

    def _fetch(self, name: str) -> VaultSecret | None:
        try:
            secret = _with_fields(self._api.send("GET", self._settings.data_path(name)))
        except DeniedError as denial:
            secret = self._describe(name)
            has_value = secret is not None and secret.version and not secret.deleted
            return replace(secret, unreadable=str(denial)) if secret and has_value else secret
        # A run that stopped between the mark and the value leaves metadata that only its own path shows.
        return secret or self._describe(name)

    def _describe(self, name: str) -> VaultSecret | None:
        reply = self._api.send("GET", self._settings.metadata_path(name))
        if not reply.found:
            return None
        version, metadata = _whole(reply.data.get("current_version")), members(reply.data, "custom_metadata")
        # With no version there is nothing to soft-delete, and the entry would be reported for ever.
        deleted = (
            _is_deleted(members(reply.data, "versions"), version) if version else self._settings.soft_delete
        )
        return VaultSecret(
            Mark.decode(metadata.get(MARK_KEY)),
            None,
            metadata,
            version,
            deleted,
            metadata_version=_whole(reply.data.get("current_metadata_version")),
        )

    def _remove(self, name: str) -> None:
        path = self._settings.data_path if self._settings.soft_delete else self._settings.metadata_path
        self._api.send("DELETE", path(name))

    def _release(self, name: str, secret: VaultSecret, others: dict[str, Json]) -> None:
        if others != secret.fields:
            self._put(name, others, secret.version)
        self._unmark(name, secret)

    def _put(self, name: str, fields: dict[str, Json], version: int) -> int:
        """Writes the fields, and returns the new version."""
        body: dict[str, Json] = {"data": fields, "options": {"cas": Number(str(version))}}
        try:
            self._api.send("POST", self._settings.data_path(name), body, has_data=True)
        except VersionMismatchError:
            # After a lost reply, the version in the way is our own.
            now = self._fetch(name)
            if now is None or now.fields != fields:
                raise
            return now.version
        return version + 1

    def _put_metadata(self, name: str, metadata: dict[str, Json], now: VaultSecret) -> None:
        body: dict[str, Json] = {"custom_metadata": metadata}
        try:
            self._api.send("POST", self._settings.metadata_path(name), body, hide=())
        except VersionMismatchError:
            # OpenBao can require check-and-set for metadata too.
            current = self._describe(name) or _ABSENT
            if current.metadata != now.metadata:
                raise
            body["metadata_cas"] = Number(str(current.metadata_version or 0))
            self._api.send("POST", self._settings.metadata_path(name), body, hide=())

    def _withdraw(self, entry: Entry) -> None:
        """Takes our mark off again.

        Somebody made the secret just as we marked its name, and their value must not pass for ours.
        """
        secret = self._describe(entry.name)
        if secret is not None and secret.mark == entry.mark:
            self._unmark(entry.name, secret)

    def _unmark(self, name: str, secret: VaultSecret) -> None:
        self._put_metadata(
            name, {key: text for key, text in secret.metadata.items() if key != MARK_KEY}, secret
        )


def _with_fields(reply: VaultReply) -> VaultSecret | None:
    """Reads the secret's fields. A soft-deleted or destroyed version is a 404 that still carries its metadata."""
    about = members(reply.data, "metadata")
    if not about:
        return None
    metadata = members(about, "custom_metadata")
    fields = members(reply.data, "data") if reply.found else None
    return VaultSecret(
        Mark.decode(metadata.get(MARK_KEY)), fields, metadata, _whole(about.get("version")), not reply.found
    )


def _is_deleted(versions: dict[str, Json], version: int) -> bool:
    about = members(versions, str(version))
    when = about.get("deletion_time")
    # delete_version_after gives a live version a deletion time that is still to come.
    expired = isinstance(when, str) and when != "" and datetime.fromisoformat(when) <= datetime.now(UTC)
    return expired or about.get("destroyed") is True


def _whole(data: Json) -> int:
    return int(data.digits) if isinstance(data, Number) else 0

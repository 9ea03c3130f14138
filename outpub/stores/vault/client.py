"""What both KV engines share: finding a scope's secrets, and turning their fields into entries."""

import sys
from abc import abstractmethod
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from outpub.model.entries import Entry, Stored
from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.model.values import Json, Value, as_text, compact_json, parse_json
from outpub.remote.statuses import DeniedError
from outpub.stores.base import NEARBY, Client
from outpub.stores.ownership import check_deletable
from outpub.stores.vault.api import VaultApi
from outpub.stores.vault.names import bundle_of, folder_of
from outpub.stores.vault.settings import VALUE_FIELD, VaultSettings


@dataclass(frozen=True, slots=True, repr=False)
class VaultSecret:
    """One path in Vault. `fields` leaves out the mark, and is None if there are none or none were read."""

    mark: Mark | None
    fields: dict[str, Json] | None
    metadata: dict[str, Json] = field(default_factory=dict)
    version: int = 0
    deleted: bool = False
    unreadable: str | None = None
    metadata_version: int | None = None  # only OpenBao counts the changes of metadata

    @property
    def sensitive(self) -> bool:
        return self.mark is None or self.mark.sensitive


class VaultClient(Client):
    def __init__(
        self, api: VaultApi, settings: VaultSettings, bundled: bool, tags: Mapping[str, str]
    ) -> None:
        self._api = api
        self._settings = settings
        self._bundled = bundled
        self._tags = tags

    @abstractmethod
    def _fetch(self, name: str) -> VaultSecret | None:
        """The secret with its fields."""

    @abstractmethod
    def _describe(self, name: str) -> VaultSecret | None:
        """The secret, without its fields where the engine keeps the mark apart from them."""

    @abstractmethod
    def _remove(self, name: str) -> None: ...

    @abstractmethod
    def _release(self, name: str, secret: VaultSecret, others: dict[str, Json]) -> None:
        """Take out our value and then our mark, and leave the other fields."""

    def read(self, scopes: Sequence[str], names: Sequence[str]) -> list[Stored]:
        each = self._api.pacer.each
        folders = set() if self._bundled else set(map(folder_of, scopes))
        listed = {name for listing in each(self._list, folders) for name in listing if not name.endswith("/")}
        # A name that its folder does not list needs no request of its own.
        wanted = {name for name in names if name in listed or name[: name.rfind("/") + 1] not in folders}
        others = set(map(bundle_of, scopes)) - {""} if self._bundled else listed

        def look(name: str) -> Stored | None:
            return self._stored(name, self._fetch(name) if name in wanted else self._describe(name))

        return [stored for stored in each(look, sorted(wanted | others)) if stored]

    def delete(self, entries: Sequence[Stored]) -> None:
        for stored in entries:
            secret = self._fetch(stored.name)
            if secret is None:
                continue
            if secret.unreadable:
                raise StoreError(secret.unreadable)
            check_deletable(secret.mark, stored)
            others = {key: data for key, data in (secret.fields or {}).items() if key != VALUE_FIELD}
            if others and not (self._bundled or _is_exact(stored.mark)):
                self._release(stored.name, secret, others)
            else:
                self._remove(stored.name)

    def destination(self) -> str:
        namespace = f" in the namespace {self._api.namespace}" if self._api.namespace else ""
        return f"the mount {self._settings.mount}{namespace} of Vault at {self._api.address}"

    def marked_under(self, prefix: str) -> list[Stored]:
        """Lists the marked secrets below the prefix.

        Only as far as the token may look, since a policy is usually narrowed to the scopes in use.
        """
        names = self._names_below(folder_of(prefix))
        if prefix:
            names.append(bundle_of(prefix))
        return self._marked(names)

    def marked_nearby(self, prefix: str, known: Container[str]) -> list[Stored]:
        names = self._names_below(folder_of(prefix), most_folders=NEARBY)
        return self._marked([name for name in names if name not in known][:NEARBY])

    def _marked(self, names: Sequence[str]) -> list[Stored]:
        secrets = self._api.pacer.each(self._describe_if_allowed, names)
        found = map(self._stored, names, secrets)
        return [stored for stored in found if stored and stored.mark and not stored.deleted]

    def _names_below(self, folder: str, most_folders: int = sys.maxsize) -> list[str]:
        names, folders = [], [folder]
        while folders := folders[:most_folders]:
            most_folders -= len(folders)
            listings = self._api.pacer.each(self._list_if_allowed, folders)
            found = [name for listing in listings for name in listing]
            folders = [name for name in found if name.endswith("/")]
            names += [name for name in found if not name.endswith("/")]
        return names

    def _fields(self, entry: Entry, held: dict[str, Json] | None) -> dict[str, Json]:
        """What the secret should hold. Fields that other people put there stay as they are."""
        held = held or {}
        if entry.mark.is_exact and isinstance(entry.value.data, dict):
            return entry.value.data
        is_bundle = self._bundled and not entry.mark.is_exact
        wanted = parse_json(entry.value.text) if is_bundle else {**held, VALUE_FIELD: entry.value.text}
        assert isinstance(wanted, dict)
        return {
            key: held[key] if key in held and as_text(held[key]) == data else data
            for key, data in wanted.items()
        }

    def _stored(self, name: str, secret: VaultSecret | None) -> Stored | None:
        if secret is None:
            return None
        text = None
        if secret.fields is not None and self._bundled and not _is_exact(secret.mark):
            text = compact_json(secret.fields)
        elif secret.fields and VALUE_FIELD in secret.fields:
            text = as_text(secret.fields[VALUE_FIELD])
        return Stored(
            name,
            secret.mark,
            None if text is None else Value(text, secret.sensitive),
            secret.sensitive,
            deleted=secret.deleted,
            unreadable=secret.unreadable,
            outdated=() if self._tags.items() <= secret.metadata.items() else ("tags",),
            fields=secret.fields,
            detail=secret,
        )

    def _list(self, folder: str) -> list[str]:
        keys = self._api.send("LIST", self._settings.metadata_path(folder)).data.get("keys")
        return [folder + as_text(key) for key in keys] if isinstance(keys, list) else []

    def _list_if_allowed(self, folder: str) -> list[str]:
        try:
            return self._list(folder)
        except DeniedError:
            return []

    def _describe_if_allowed(self, name: str) -> VaultSecret | None:
        try:
            return self._describe(name)
        except DeniedError:
            return None


def _is_exact(mark: Mark | None) -> bool:
    return mark is not None and mark.is_exact

"""Secret Manager's requests, each paced in the lane of its quota."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from google.cloud.secretmanager_v1 import Secret, SecretVersion

from outpub.model.errors import StoreError
from outpub.remote.endpoint import empty_reply
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import RejectedError
from outpub.stores.gcp.session import ADD_VERSION, GcpSession
from outpub.stores.ownership import look_then_change

T = TypeVar("T")
PAGE_SIZE = 5000


@dataclass(frozen=True, slots=True)
class Version:
    number: int
    data: bytes = field(repr=False)


def last_part(resource: str) -> str:
    """The end of a resource's name.

    Replies name the project by its number, so only the end of a name can be compared.
    """
    return resource.rpartition("/")[2]


class GcpApi:
    def __init__(self, endpoint: str, parent: str, pacer: Pacer) -> None:
        self._session = GcpSession(endpoint)
        self._sdk = self._session.sdk
        self._parent = parent
        self._pacer = pacer
        pacer.share_quota("gcp", endpoint, parent, window=60)
        self._added: dict[str, int] = {}

    def path(self, name: str) -> str:
        return f"{self._parent}/secrets/{name}"

    def secrets(self, matching: str) -> dict[str, Secret]:
        pages = self._pages("secrets.list", self._sdk.list_secrets, self._parent, matching)
        return {last_part(secret.name): secret for page in pages for secret in page.secrets}

    def versions(self, name: str) -> list[SecretVersion]:
        method, living = self._sdk.list_secret_versions, "state:(ENABLED OR DISABLED)"
        pages = self._pages("versions.list", method, self.path(name), living)
        return [version for page in pages for version in page.versions]

    def get(self, name: str) -> Secret | None:
        request = partial(self._call, "read", "secrets.get", name, self._sdk.get_secret, name=self.path(name))
        return _unless("NOT_FOUND", request)

    def access(self, name: str, version: str) -> Version | None:
        return self._pacer.call("access", lambda: self._access_once(name, version))

    def enabled(self, name: str, version: str) -> Version | None:
        """As `access`, but a disabled or destroyed version is None too."""
        return self._pacer.call("access", lambda: self._enabled_once(name, version))

    def latest(self, name: str) -> Version | None:
        """The newest version, or None if there is no such secret or that version is missing, disabled or destroyed."""
        found = self.enabled(name, "latest")
        # `latest` can lag, and a bundle that was rebuilt from it would undo this run's own write.
        if (found.number if found else 0) < self._added.get(name, 0):
            return self.access(name, str(self._added[name]))
        return found

    def create(self, name: str, secret: Secret) -> bool:
        """Creates the secret. Gives False if the name is taken, which may be by an attempt whose reply was lost."""
        fields = {"parent": self._parent, "secret_id": name, "secret": secret}
        request = partial(self._call, "write", "secrets.create", name, self._sdk.create_secret, **fields)
        return _unless("ALREADY_EXISTS", request) is not None

    def update(self, secret: Secret, fields: list[str]) -> None:
        name, mask = last_part(secret.name), {"paths": fields}
        self._call("write", "secrets.update", name, self._sdk.update_secret, secret=secret, update_mask=mask)

    def add(self, name: str, data: bytes) -> int:
        """Adds a version, and returns its number."""
        request = {"parent": self.path(name), "payload": {"data": data}}
        sent = False

        def send() -> int:
            nonlocal sent
            sent = True
            added = self._session.send(ADD_VERSION, name, self._sdk.add_secret_version, request)
            return int(last_part(added.name))

        def look() -> Callable[[], int]:
            # The request has no id, so repeating one that did arrive would add a second, billed, version.
            latest = self._enabled_once(name, "latest") if sent else None
            return (lambda: latest.number) if latest and latest.data == data else send

        self._added[name] = look_then_change(self._pacer, "write", look)
        return self._added[name]

    def destroy(self, name: str, version: SecretVersion) -> None:
        method, fields = self._sdk.destroy_secret_version, {"name": version.name, "etag": version.etag}
        # A failed precondition means that it changed since the listing, most likely by a lost attempt.
        request = partial(self._call, "write", "versions.destroy", name, method, **fields)
        _unless("FAILED_PRECONDITION", request)

    def delete(self, secret: Secret) -> None:
        name, fields = last_part(secret.name), {"name": secret.name, "etag": secret.etag}
        request = partial(self._call, "write", "secrets.delete", name, self._sdk.delete_secret, **fields)
        _unless("NOT_FOUND", request)
        # GCP's own reply to a delete is empty, and so proves nothing.
        if (left := self.get(name)) is not None and left.etag == secret.etag:
            raise empty_reply(f"secretmanager.secrets.delete on {name}", "GCP")

    def _enabled_once(self, name: str, version: str) -> Version | None:
        try:
            return self._access_once(name, version)
        except RejectedError as error:
            # Only the text tells this from a KMS key that is out of use.
            if not re.search("is in (DISABLED|DESTROYED) state", str(error)):
                raise
            return None

    def _access_once(self, name: str, version: str) -> Version | None:
        method, request = self._sdk.access_secret_version, {"name": f"{self.path(name)}/versions/{version}"}
        reply = _unless("NOT_FOUND", lambda: self._session.send("versions.access", name, method, request))
        if reply is None:
            return None
        if not last_part(reply.name).isdecimal():
            raise StoreError(f"the reply for {name} names no version. Check the endpoint and any proxy.")
        return Version(int(last_part(reply.name)), reply.payload.data)

    def _pages(self, permission: str, method: Callable[..., Any], parent: str, matching: str) -> list[Any]:
        """Fetches a listing page by page, since the SDK's pager would make its later requests unpaced."""
        pages: list[Any] = []
        request = {"parent": parent, "filter": matching, "page_size": PAGE_SIZE}
        while not pages or request["page_token"]:
            pages.append(self._call("read", permission, parent, method, **request))
            request["page_token"] = pages[-1].next_page_token
        return pages

    def _call(self, lane: str, permission: str, place: str, method: Callable[..., T], **request: Any) -> T:
        return self._pacer.call(lane, lambda: self._session.send(permission, place, method, request))


def _unless(code: str, request: Callable[[], T]) -> T | None:
    try:
        return request()
    except RejectedError as error:
        if error.code != code:
            raise
        return None

"""Key Vault's requests. Each method but `listing` is one attempt, for the client to pace and repeat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeAlias, TypeVar
from urllib.parse import urlsplit

from azure.core.paging import ItemPaged
from azure.keyvault.secrets import SecretProperties

from outpub.model.errors import StoreError
from outpub.model.marks import Mark
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import NoSuchObjectError, RejectedError
from outpub.stores.azure.rules import AzureRules
from outpub.stores.azure.session import SET, AzureSession, EmptyReplyError
from outpub.stores.azure.tags import mark_in

T = TypeVar("T")
_Page: TypeAlias = tuple[list[SecretProperties], str | None]
PAGE_SIZE = 25


@dataclass(frozen=True, slots=True)
class AzureSecret:
    name: str
    version: str | None
    tags: Mapping[str, str]
    content_type: str | None
    managed: bool
    text: str | None = field(repr=False)  # None if it is disabled, deleted or only listed
    expires: datetime | None = None

    @staticmethod
    def of(found: SecretProperties, text: str | None = None) -> "AzureSecret":
        if not (found.id and found.name):
            raise EmptyReplyError
        return AzureSecret(
            found.name,
            found.version,
            found.tags or {},
            found.content_type,
            bool(found.managed),
            text,
            found.expires_on,
        )

    @property
    def mark(self) -> Mark | None:
        return mark_in(self.tags)


class AzureApi:
    def __init__(self, rules: AzureRules) -> None:
        self._session = AzureSession(rules)
        self._sdk = self._session.sdk
        self._endpoint = rules.endpoint
        self._rules = rules

    def outdated(self, secret: AzureSecret) -> tuple[str, ...]:
        """The settings that differ from those wanted.

        An expiry date is moved on once half of its time has passed.
        """
        rules, lifetime = self._rules, self._rules.lifetime
        checks = {
            "tags": not rules.tags.items() <= secret.tags.items(),
            "content type": rules.content_type not in (None, secret.content_type),
            "expiry date": lifetime
            and not (secret.expires and secret.expires > datetime.now(UTC) + lifetime / 2),
        }
        return tuple(setting for setting, differs in checks.items() if differs)

    def _settings(self, content_type: str | None) -> dict[str, Any]:
        lifetime = self._rules.lifetime
        expiry = {"expires_on": datetime.now(UTC) + lifetime} if lifetime else {}
        return {"content_type": self._rules.content_type or content_type, **expiry}

    def listing(self, pacer: Pacer) -> list[AzureSecret]:
        """Lists the whole vault, since there is no filter."""
        found = self._pages(self._sdk.list_properties_of_secrets, partial(pacer.call, "other"))
        return [AzureSecret.of(properties) for properties in found if properties.name]

    def get(self, name: str, version: str | None = None) -> AzureSecret | None:
        def request() -> AzureSecret:
            secret = self._sdk.get_secret(name, version)
            return AzureSecret.of(secret.properties, secret.value)

        return self._unless_missing("get", name, request)

    def current(self, name: str) -> AzureSecret | None:
        """As `get`, but a disabled secret, which shows its tags only in listings, is no error."""
        try:
            return self.get(name)
        except RejectedError as error:
            if error.code != "SecretDisabled":
                raise
        versions = self._pages(partial(self._sdk.list_properties_of_secret_versions, name), lambda ask: ask())
        # Versions come in no order and their times are whole seconds, so the disabled one wins a tie.
        return AzureSecret.of(max(versions, key=lambda version: (version.created_on, not version.enabled)))

    def version_ids(self, name: str, pacer: Pacer) -> frozenset[str]:
        try:
            listing = partial(self._sdk.list_properties_of_secret_versions, name)
            return frozenset(
                str(found.version) for found in self._pages(listing, partial(pacer.call, "other"))
            )
        except NoSuchObjectError:
            return frozenset()

    def deleted(self, name: str) -> AzureSecret | None:
        return self._unless_missing(
            "get the deleted", name, lambda: AzureSecret.of(self._sdk.get_deleted_secret(name).properties)
        )

    def set(self, name: str, text: str, tags: dict[str, str], content_type: str | None) -> None:
        request = partial(self._sdk.set_secret, name, text, tags=tags, **self._settings(content_type))
        self._session.send(SET, name, lambda: AzureSecret.of(request().properties))

    def retag(self, secret: AzureSecret, tags: dict[str, str]) -> None:
        request = partial(
            self._sdk.update_secret_properties, secret.name, secret.version, tags=tags, **self._settings(None)
        )
        self._session.send("update", secret.name, lambda: AzureSecret.of(request()))

    # These two return a poller, which makes no request until it is waited for.
    def delete(self, name: str) -> None:
        def request() -> AzureSecret:
            return AzureSecret.of(self._sdk.begin_delete_secret(name).polling_method().resource().properties)

        self._unless_missing("delete", name, request)

    def recover(self, name: str) -> None:
        self._unless_missing("recover", name, lambda: self._sdk.begin_recover_deleted_secret(name))

    def _unless_missing(self, verb: str, name: str, request: Callable[[], T]) -> T | None:
        try:
            return self._session.send(verb, name, request)
        except RejectedError as error:
            if (error.status, error.code) != (404, "SecretNotFound"):
                raise
            return None

    def _pages(
        self,
        method: Callable[..., ItemPaged[SecretProperties]],
        paced: Callable[[Callable[[], _Page]], _Page],
    ) -> list[SecretProperties]:
        def page(link: str | None) -> _Page:
            pages = method(max_page_size=PAGE_SIZE).by_page(link)
            return list(next(pages)), pages.continuation_token  # type: ignore[attr-defined]

        found: list[SecretProperties] = []
        link = None
        while True:
            items, link = paced(partial(self._session.send, "list", "its secrets", partial(page, link)))
            found += items
            if not link:
                return found
            # The SDK would follow the link, token and all, to any host.
            if _host(link) != _host(self._endpoint):
                raise StoreError(
                    f"{self._endpoint} continues its listing on another host. Check the endpoint."
                )


def _host(address: str) -> str:
    return urlsplit(address).netloc.lower().removesuffix(":443")

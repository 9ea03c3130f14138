"""The table of stores: which rules and which client serve a URL."""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from pkgutil import resolve_name
from typing import NamedTuple

from outpub.model.errors import ConfigError, needs_extra, suggestion
from outpub.model.urls import Url
from outpub.remote.pacing import Pacer
from outpub.stores.base import Client, Rules
from outpub.stores.spelling import Spelling

# SDKs do not promise that they can be imported from two threads.
_importing = threading.Lock()


class _Row(NamedTuple):
    """Both are named within this package, and are imported only when a URL needs them."""

    rules: str  # takes the Url
    client: str  # takes the rules and a Pacer
    extra: str | None = None  # of outpub's, if the client's SDK is optional


_STORES = {
    "ssm": _Row("ssm.rules:SsmRules", "ssm.client:SsmClient"),
    "secretsmanager": _Row(
        "secretsmanager.rules:SecretsManagerRules", "secretsmanager.client:SecretsManagerClient"
    ),
    "vault": _Row("vault.rules:VaultRules", "vault.connection:connect"),
    "gcp": _Row("gcp.rules:GcpRules", "gcp.client:GcpClient", extra="gcp"),
    "azure": _Row("azure.rules:AzureRules", "azure.client:AzureClient", extra="azure"),
    "file": _Row("file.rules:FileRules", "file.client:FileClient"),
}
SCHEMES = tuple(_STORES)


def rules_for(url: Url) -> Rules:
    if url.scheme not in _STORES:
        hint = suggestion(url.scheme, SCHEMES) or f" The stores are {', '.join(SCHEMES)}."
        raise ConfigError(f"there is no {url.scheme}:// store.{hint}")
    make_rules: Callable[[Url], Rules] = resolve_name(f"{__package__}.{_STORES[url.scheme].rules}")
    return make_rules(url)


@cache
def spelling_of(store: str) -> Spelling:
    """How readers name this store's entries. A store that outpub does not write takes names as they are."""
    if store not in _STORES:
        return Spelling(store)
    spelling: Spelling = resolve_name(f"{__package__}.{store}.spelling:SPELLING")
    return spelling


def connect(rules: Rules, pacer: Pacer) -> Client:
    """Imports the store's SDK, and makes its client."""
    row = _STORES[rules.url.scheme]
    with _importing, needs_extra(row.extra, rules.title) if row.extra else nullcontext():
        make_client: Callable[[Rules, Pacer], Client] = resolve_name(f"{__package__}.{row.client}")
    return make_client(rules, pacer)

"""Requests to Vault through hvac's adapter, and what their failures mean.

hvac's KV helpers are not used: they round numbers, reset delete_version_after and quote replies.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote

import requests
from hvac.adapters import RawAdapter
from requests.adapters import DEFAULT_POOLSIZE, HTTPAdapter

from outpub.disk import with_home
from outpub.model.errors import ConfigError, StoreError, UnreachableError
from outpub.model.values import Json, as_text, compact_json, parse_json
from outpub.remote.deadlines import CONNECT_TIMEOUT, REQUEST_DEADLINE, within_deadline
from outpub.remote.endpoint import empty_reply
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import error_for, is_temporary
from outpub.stores.vault.settings import VaultSettings, is_address

_CAPABILITIES = {"GET": "read", "LIST": "list", "POST": "create and update", "DELETE": "delete"}
# Vault answers these with 500, though another try cannot succeed.
_TOO_LARGE = ("exceeds allowed length", "too large")


class VersionMismatchError(StoreError):
    """Check-and-set found another version than the one that was read."""


@dataclass(frozen=True, slots=True, repr=False)
class VaultReply:
    found: bool
    body: dict[str, Json] = field(default_factory=dict)

    @property
    def data(self) -> dict[str, Json]:
        return members(self.body, "data")


def members(parent: dict[str, Json], key: str) -> dict[str, Json]:
    child = parent.get(key)
    return child if isinstance(child, dict) else {}


class VaultApi:
    def __init__(self, settings: VaultSettings, pacer: Pacer) -> None:
        address = (
            settings.endpoint
            or (os.environ.get("VAULT_AGENT_ADDR") or os.environ.get("VAULT_ADDR", "")).strip()
        )
        if not is_address(address):
            raise ConfigError(
                "Vault needs an address such as https://vault.example.com:8200, with no credential in it. "
                "Set VAULT_ADDR, or add endpoint= to the URL."
            )
        self.address = address.rstrip("/")
        self.pacer = pacer
        pacer.share_quota("vault", self.address)
        self.namespace = namespace = settings.namespace or os.environ.get("VAULT_NAMESPACE")
        self._adapter = RawAdapter(
            self.address,
            session=_session(self.address, settings.ca),
            namespace=namespace and header_value(namespace, "Vault's namespace"),
            strict_http=True,
        )

    def use_token(self, token: str | None) -> None:
        self._adapter.token = token

    def send(
        self,
        method: str,
        path: str,
        body: dict[str, Json] | None = None,
        *,
        query: dict[str, str] | None = None,
        hide: Sequence[str] | None = None,
        has_data: bool = False,
    ) -> VaultReply:
        """Sends one request.

        The reply to a request with a body is quoted only if `hide` lists every secret in that body.

        `has_data` is for a write that Vault answers with data, as it does every read.
        """
        content = None if body is None else compact_json(body).encode()

        def request() -> VaultReply:
            exchange = partial(self._exchange, method, path, content, query or {})
            response = within_deadline(exchange, f"Vault at {self.address}")
            document = _document(response)
            errors = document.get("errors") if document else None
            reason = "; ".join(map(as_text, errors)) if isinstance(errors, list) else ""
            status = response.status_code
            # A missing mount is a 404 too, but with a reason.
            absent = status == 404 and not reason and method in ("GET", "LIST")
            if status == 204 or (document is not None and (status == 200 or absent)):
                if not (absent or _is_whole(status, document or {}, has_data or method in ("GET", "LIST"))):
                    raise empty_reply(f"{method} {path}", "Vault")
                return VaultReply(not absent, document or {})
            said = self._quoted(reason, hide or ()) if body is None or hide is not None else ""
            raise self._failure(method, path, response, reason, said)

        return self.pacer.call("vault", request)

    def _exchange(
        self, method: str, path: str, content: bytes | None, query: dict[str, str]
    ) -> requests.Response:
        try:
            response: requests.Response = self._adapter.request(
                method,
                f"v1/{quote(path)}",
                headers={"Content-Type": "application/json"},
                raise_exception=False,
                data=content,
                params=query,
                timeout=(CONNECT_TIMEOUT, REQUEST_DEADLINE),
            )
        except (OSError, ValueError) as error:
            raise self._no_reply(error) from None
        return response

    def _no_reply(self, error: Exception) -> StoreError:
        if isinstance(error, requests.exceptions.SSLError) and "EOF" not in str(error):
            remedy = (
                "Its certificate is not trusted for that name: set VAULT_CACERT, or add ca= to the URL."
                if "CERTIFICATE_VERIFY_FAILED" in str(error)
                else "Check that it serves HTTPS, the CA file, and VAULT_CLIENT_CERT if it asks for one."
            )
            return StoreError(f"TLS with Vault at {self.address} failed. {remedy}")
        return UnreachableError(f"no reply from Vault at {self.address}. Check the address and the network.")

    def _failure(
        self, method: str, path: str, response: requests.Response, reason: str, said: str
    ) -> StoreError:
        status = response.status_code
        if known := self._known_failure(path, status, reason):
            return known
        answered = f"Vault answered {status} to {method} {path}{said}."
        # 412 is a standby that is behind. A new KV 2 mount is "upgrading" for a moment.
        if status == 412 or "Upgrading from non-versioned" in reason:
            status = 500
        if path.startswith("auth/") and not is_temporary(status):
            return StoreError(f"{answered} Check the credentials, role= and auth-mount=.")
        remedy = "See the server's log." if reason else f"Is {self.address} Vault's address?"
        return error_for(
            status,
            headers=response.headers,
            throttled=f"{answered} Raise its rate limit.",
            temporary=f"{answered} See the server's log.",
            denied=f"Vault denied the request: the token needs {_CAPABILITIES[method]} on {path}. "
            "`outpub policy writer` prints a policy that allows it.",
            otherwise=f"{answered} {remedy}",
        )

    def _known_failure(self, path: str, status: int, reason: str) -> StoreError | None:
        """The failures that only Vault's text tells apart from others with the same status."""
        if "Vault is sealed" in reason or "not initialized" in reason:
            return UnreachableError(f"Vault at {self.address} is sealed. Unseal it, then run again.")
        if status == 413 or (status == 500 and any(phrase in reason for phrase in _TOO_LARGE)):
            return StoreError(f"{path} is larger than this Vault takes. Split the value or exclude it.")
        if status == 400 and "check-and-set" in reason:
            return VersionMismatchError(f"{path} was changed by somebody else during this run. Run again.")
        if status == 403 and not path.startswith("auth/"):
            return self._token_problem(reason)
        return None

    def _token_problem(self, reason: str) -> StoreError | None:
        if not self._adapter.token:
            return StoreError(
                "Vault needs a token. Set VAULT_TOKEN, run vault login, or add auth= to the URL."
            )
        if "invalid token" in reason:
            return StoreError("Vault does not know the token: it is wrong, expired or revoked. Log in again.")
        return None

    def _quoted(self, reason: str, hide: Sequence[str]) -> str:
        for secret in filter(None, (self._adapter.token, *hide)):
            reason = reason.replace(secret, "<hidden>")
        line = " ".join(reason.split())[:200].rstrip(".")
        return f": {line}" if line else ""


def header_value(text: str, what: str) -> str:
    """The text, if it is fit for a header.

    Checked here, since the error that requests raises for a bad header repeats it.
    """
    text = text.strip()
    if not (text.isascii() and text.isprintable()):
        raise ConfigError(f"{what} holds a line break or a character that is not ASCII. Set it again.")
    return text


def _is_whole(status: int, document: dict[str, Json], has_data: bool) -> bool:
    """Whether the reply has all that Vault sends. Vault answers with 204 where it has nothing to say."""
    if has_data:
        return isinstance(document.get("data"), dict)
    return status == 204 or any(document.get(key) for key in ("data", "auth", "warnings"))


def _document(response: requests.Response) -> dict[str, Json] | None:
    try:
        document = parse_json(response.content)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None


def _session(address: str, ca: str | None) -> requests.Session:
    session = requests.Session()
    ca = ca or os.environ.get("VAULT_CACERT") or os.environ.get("VAULT_CAPATH")
    # Left to itself, requests searches the environment and ~/.netrc again for every request.
    found = session.merge_environment_settings(address, {}, None, _existing(ca) if ca else None, None)
    session.proxies, session.verify, session.trust_env = dict(found["proxies"]), found["verify"], False
    if proxy := os.environ.get("VAULT_PROXY_ADDR") or os.environ.get("VAULT_HTTP_PROXY"):
        session.proxies = {"http": proxy, "https": proxy}
    if name := os.environ.get("VAULT_TLS_SERVER_NAME"):
        adapter = HTTPAdapter()
        adapter.init_poolmanager(
            DEFAULT_POOLSIZE, DEFAULT_POOLSIZE, server_hostname=name, assert_hostname=name
        )
        session.mount("https://", adapter)
    if certificate := os.environ.get("VAULT_CLIENT_CERT"):
        session.cert = (_existing(certificate), _existing(os.environ.get("VAULT_CLIENT_KEY") or certificate))
    return session


def _existing(name: str) -> str:
    path = with_home(name)
    if not os.access(path, os.R_OK):
        # Not named if it is the PEM text itself, which may be a key.
        shown = "that is given as PEM text" if "-----" in name else name
        raise ConfigError(f"cannot read Vault's TLS file {shown}. Give the path of a readable file.")
    return str(path)

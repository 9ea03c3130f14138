"""Connects to a key vault, and turns the SDK's failures into errors that are safe to print."""

import re
from collections.abc import Callable
from typing import TypeVar

from azure.core import exceptions
from azure.keyvault.secrets import SecretClient

from outpub.model.errors import SettlingError, StoreError
from outpub.remote.azure_sign_in import credential, sign_in_problem
from outpub.remote.deadlines import REQUEST_DEADLINE, within_deadline
from outpub.remote.endpoint import empty_reply, is_loopback, no_reply
from outpub.remote.statuses import error_for
from outpub.stores.azure.rules import AzureRules

T = TypeVar("T")

# The SDK's default is the newest, which the other clouds get late.
API_VERSION = "7.4"
SET = "set"
_BLOCKED = "The vault's network rules block this machine. Allow its address, or use a private endpoint."
_REMEDIES = {
    "ForbiddenByFirewall": _BLOCKED,
    "ForbiddenByConnection": _BLOCKED,
    "ForbiddenByGovernancePolicy": "An Azure Policy forbids it. If that needs a content type or an expiry date, "
    "add content-type= or expires-days= to the URL.",
    "SecretDisabled": "Enable it.",
}
_UNSETTLED = ("ObjectIsBeingDeleted", "ObjectIsDeletedButRecoverable", "ObjectIsBeingRecovered")


class UnsettledError(SettlingError):
    def __init__(self, name: str) -> None:
        super().__init__(f"Key Vault is still deleting or recovering {name}. Run again in a minute.")


class EmptyReplyError(Exception):
    """The reply names no secret, which every reply of Key Vault's about one does."""


class AzureSession:
    def __init__(self, rules: AzureRules) -> None:
        self._endpoint = rules.endpoint
        self._credential = rules.credential
        self.sdk = SecretClient(
            rules.endpoint,
            credential(rules.credential, rules.cloud.authority),
            api_version=API_VERSION,
            # The check keeps a token from going to a host that it is not for. An emulator cannot pass it.
            verify_challenge_resource=not is_loopback(rules.endpoint),
            permit_redirects=False,
            retry_total=0,
            connection_timeout=5,
            read_timeout=REQUEST_DEADLINE,
        )

    def send(self, verb: str, place: str, request: Callable[[], T]) -> T:
        """One attempt at one request."""
        return within_deadline(lambda: self._send(verb, place, request), self._endpoint)

    def _send(self, verb: str, place: str, request: Callable[[], T]) -> T:
        try:
            return request()
        except EmptyReplyError:
            raise empty_reply(f"a request to {verb} {place}", "Key Vault") from None
        except (exceptions.ServiceRequestError, exceptions.ServiceResponseError) as error:
            raise self._no_reply(error) from None
        except exceptions.ClientAuthenticationError as error:
            raise StoreError(self._not_signed_in(error)) from None
        except exceptions.HttpResponseError as error:
            if error.status_code is None:
                raise self._no_reply(error) from None
            raise _error_in_reply(error, verb, place) from None
        except Exception as error:
            # The SDK's parsers raise many kinds of error, and quote the reply in them.
            if "challenge resource" in str(error):
                cause = "asked for a token that is meant for another domain, so none was sent"
            else:
                cause = f"could not be read ({type(error).__name__})"
            raise StoreError(f"{self._endpoint} {cause}. Check the endpoint and any proxy.") from None

    def _no_reply(self, error: Exception) -> StoreError:
        problem = f"no reply from {self._endpoint} or its sign-in service. Check the name and the network."
        return no_reply(error, self._endpoint, problem)

    def _not_signed_in(self, error: exceptions.ClientAuthenticationError) -> str:
        if error.status_code == 401 and "AADSTS" not in str(error):
            return f"{self._endpoint} did not accept the token. Sign in to the vault's tenant and cloud."
        return sign_in_problem(self._credential, error)


def _error_in_reply(error: exceptions.HttpResponseError, verb: str, place: str) -> StoreError:
    status, code = error.status_code or 0, _code(error)
    cause, action = f"{status} {code}".rstrip(), f"to {verb} {place}"
    if code in _UNSETTLED:
        return UnsettledError(place)
    said = ""
    if verb != SET and error.error and isinstance(error.error.message, str):
        said = ": " + " ".join(error.error.message.split())[:400].removesuffix(".")
    remedy = _REMEDIES.get(code, "`outpub policy` prints the role to grant.")
    return error_for(
        status,
        code=code,
        headers=getattr(error.response, "headers", None),
        throttled=f"Key Vault throttled a request {action}.",
        temporary=f"Key Vault failed {action} ({cause}).",
        denied=f"Key Vault denied permission {action} ({cause}). {remedy}",
        otherwise=f"Key Vault refused {action} ({cause}{said}).",
    )


def _code(error: exceptions.HttpResponseError) -> str:
    """Key Vault's most exact name for the cause, such as SecretDisabled."""
    if error.error is None:
        return ""
    inner = error.error.innererror
    code = (inner.get("code") if isinstance(inner, dict) else None) or error.error.code
    return code if isinstance(code, str) and re.fullmatch("[A-Za-z]{1,50}", code) else ""

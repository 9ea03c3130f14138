"""Signs in to GCP, and turns the SDK's failures into errors that are safe to print."""

import logging
import re
from collections.abc import Callable
from typing import Any, TypeVar

import requests
from google.api_core.exceptions import GoogleAPICallError
from google.auth import exceptions as auth_errors
from google.auth.credentials import AnonymousCredentials
from google.cloud.secretmanager_v1 import (
    AccessSecretVersionResponse,
    Secret,
    SecretManagerServiceClient,
    SecretVersion,
)

from outpub.model.errors import StoreError, TransientError, UnreachableError
from outpub.remote import google_sign_in
from outpub.remote.deadlines import REQUEST_DEADLINE, within_deadline
from outpub.remote.endpoint import empty_reply, no_reply
from outpub.remote.statuses import error_for

T = TypeVar("T")

ADD_VERSION = "versions.add"

# GOOGLE_SDK_PYTHON_LOGGING_SCOPE can switch these on, and they log whole requests and replies.
_PAYLOAD_LOGGERS = (
    "google.auth.transport.requests",
    "google.cloud.secretmanager_v1.services.secret_manager_service.client",
    "google.cloud.secretmanager_v1.services.secret_manager_service.transports.rest",
)


class GcpSession:
    def __init__(self, endpoint: str) -> None:
        logging.getLogger("google").setLevel(logging.CRITICAL + 1)
        for name in _PAYLOAD_LOGGERS:
            logging.getLogger(name).disabled = True
        self._endpoint = endpoint
        # The rules allow plain HTTP only on loopback, where an emulator needs no credentials.
        anonymous = AnonymousCredentials()  # type: ignore[no-untyped-call]
        credentials = anonymous if endpoint.startswith("http://") else google_sign_in.credentials()
        try:
            self.sdk = SecretManagerServiceClient(
                transport="rest", credentials=credentials, client_options={"api_endpoint": endpoint}
            )
        except (auth_errors.GoogleAuthError, ValueError):
            raise StoreError("Google's SDK refused its settings. Check the GOOGLE_API_* variables.") from None

    def send(self, permission: str, place: str, method: Callable[..., T], request: dict[str, Any]) -> T:
        """One attempt at one request."""
        reply = within_deadline(lambda: self._send(permission, place, method, request), self._endpoint)
        if isinstance(reply, Secret | SecretVersion | AccessSecretVersionResponse) and not reply.name:
            raise empty_reply(f"secretmanager.{permission} on {place}", "GCP")
        return reply

    def _send(self, permission: str, place: str, method: Callable[..., T], request: dict[str, Any]) -> T:
        try:
            return method(request=request, retry=None, timeout=REQUEST_DEADLINE)
        except GoogleAPICallError as error:
            raise _error_in_reply(error, permission, place) from None
        except auth_errors.TransportError:
            raise UnreachableError("cannot reach Google's sign-in service. Check the network.") from None
        except auth_errors.GoogleAuthError as error:
            kind = TransientError if error.retryable else StoreError
            raise kind(google_sign_in.refusal(error)) from None
        except requests.RequestException as error:
            raise self._no_reply(error) from None
        except Exception as error:
            # The SDK's parsers raise many kinds of error, and quote the reply in them.
            raise StoreError(
                f"the request to {self._endpoint} failed with {type(error).__name__}. "
                "Check the endpoint, the CA bundle and any proxy."
            ) from None

    def _no_reply(self, error: Exception) -> StoreError:
        problem = f"no reply from {self._endpoint}. Check the address and the network."
        return no_reply(error, self._endpoint, problem)


def _error_in_reply(error: GoogleAPICallError, permission: str, place: str) -> StoreError:
    status = int(error.code or 0)
    code, message = _code_and_message(error.response)
    cause = f"{status} {code}".rstrip()
    action = f"secretmanager.{permission} on {place}"
    carried_value = permission == ADD_VERSION
    said = f": {message}" if message and not carried_value else ""
    remedy = " Check the secret's type and its KMS key." if carried_value else ""
    return error_for(
        status,
        code=code,
        headers=error.response.headers,
        throttled=f"GCP throttled {action}.",
        temporary=f"GCP failed {action} ({cause}).",
        not_signed_in=f"GCP did not accept the credentials ({cause}). {google_sign_in.SIGN_IN}",
        denied=f"GCP denied {action} ({cause}{said}). `outpub policy` prints the role to grant.",
        otherwise=f"GCP refused {action} ({cause}{said}).{remedy}",
    )


def _code_and_message(response: requests.Response) -> tuple[str, str]:
    """The error's code and message.

    The code is Google's name for the cause, such as NOT_FOUND. Over REST the SDK's errors lose it.
    """
    try:
        body = response.json()
    except ValueError:
        body = None
    match body:
        case {"error": {"status": str(status), "message": str(message)}} if re.fullmatch("[A-Z_]+", status):
            return status, " ".join(message.split())[:400].removesuffix(".")
    return "", ""

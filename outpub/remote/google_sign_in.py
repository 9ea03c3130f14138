"""Google's credentials as Terraform finds them, for Secret Manager and for state in Cloud Storage."""

import json
import os
import re
import warnings
from importlib import import_module
from typing import Any

from outpub.disk import with_home
from outpub.model.errors import StoreError

SIGN_IN = "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# OAuth's names for a refusal. The text beside them may quote a token.
_CODE = re.compile(
    r"\b(?:invalid_\w{3,20}|unauthorized_client|access_denied|admin_policy_enforced|[A-Z]+_DENIED)\b"
)


def credentials(*, for_state: bool = False) -> Any:
    """Finds Google credentials, or raises StoreError. The gcs backend has variables of its own, which come first."""
    backend = ["BACKEND_"] if for_state else []
    keys = [
        *(f"GOOGLE_{part}CREDENTIALS" for part in [*backend, ""]),
        "GOOGLE_CLOUD_KEYFILE_JSON",
        "GCLOUD_KEYFILE_JSON",
    ]
    variable = next(filter(os.environ.get, keys), None)
    try:
        with warnings.catch_warnings(action="ignore"):
            own = _own(variable)
    except Exception:  # the SDK's errors may quote the credentials
        problem = (
            f"{variable} is not a key's JSON, or the path of it."
            if variable
            else "found no usable Google credentials."
        )
        raise StoreError(f"{problem} {SIGN_IN}") from None
    accounts = (os.environ.get(f"GOOGLE_{part}IMPERSONATE_SERVICE_ACCOUNT") for part in [*backend, ""])
    if account := next(filter(None, accounts), None):
        return import_module("google.auth.impersonated_credentials").Credentials(own, account, _SCOPES)
    return own


def _own(variable: str | None) -> Any:
    auth = import_module("google.auth")
    if token := os.environ.get("GOOGLE_OAUTH_ACCESS_TOKEN", "").strip():
        return import_module("google.oauth2.credentials").Credentials(token)
    if variable is None:
        return auth.default(scopes=_SCOPES)[0]
    key = os.environ[variable].strip()
    content = key if key.startswith("{") else with_home(key).read_bytes()
    return auth.load_credentials_from_dict(json.loads(content), scopes=_SCOPES)[0]


def refusal(error: Exception) -> str:
    code = _CODE.search(str(error))
    return f"Google did not accept the credentials{f' ({code[0]})' if code else ''}. {SIGN_IN}"

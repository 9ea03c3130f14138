"""The choice of Azure credential, for Key Vault and for state in Blob Storage."""

import logging
import os
import re
from typing import TYPE_CHECKING, Any

from outpub.model.errors import ConfigError, needs_extra

if TYPE_CHECKING:
    from azure.core.credentials import TokenCredential

# What each kind needs. The first is the default.
_NEEDS = {
    "default": "Run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET.",
    "cli": "Install the Azure CLI and run `az login`.",
    "environment": "Set AZURE_TENANT_ID, AZURE_CLIENT_ID, and AZURE_CLIENT_SECRET or "
    "AZURE_CLIENT_CERTIFICATE_PATH.",
    "workload-identity": "Set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE.",
    "managed-identity": "Give this machine an identity; for a user-assigned one, set AZURE_CLIENT_ID.",
}
KINDS = tuple(_NEEDS)


def credential(kind: str, authority: str | None = None) -> "TokenCredential":
    """Contacts nothing. `authority` is the cloud's sign-in host, unless AZURE_AUTHORITY_HOST names one."""
    with needs_extra("azure", "signing in to Azure"):
        from azure import identity

    # These log failed sign-ins as warnings and, when verbose, every request.
    for name in ("azure", "msal"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    # A sign-in happens inside the SDKs, out of reach of the run's own retries.
    limits: dict[str, Any] = {"retry_total": 2, "connection_timeout": 3, "read_timeout": 10}
    options = dict(limits)
    if authority and not os.environ.get("AZURE_AUTHORITY_HOST"):
        options["authority"] = authority
    try:
        match kind:
            case "cli":
                return identity.AzureCliCredential(process_timeout=30)
            case "environment":
                return identity.EnvironmentCredential(**options)
            case "workload-identity":
                return identity.WorkloadIdentityCredential(**options)
            case "managed-identity":
                return identity.ManagedIdentityCredential(
                    client_id=os.environ.get("AZURE_CLIENT_ID"), **limits
                )
            case _:
                return identity.DefaultAzureCredential(process_timeout=30, **options)
    except (ValueError, OSError):
        raise ConfigError(f"the AZURE_* variables are incomplete or wrong. {_NEEDS[kind]}") from None


def sign_in_problem(kind: str, error: Exception) -> str:
    """For a ClientAuthenticationError. Only Entra's code is quoted: its text can repeat a secret."""
    if code := re.search(r"AADSTS[0-9]+", str(error)):
        return f"Microsoft Entra ID refused the {kind} credential with {code[0]}. {_NEEDS[kind]}"
    return f"cannot sign in to Azure with the {kind} credential. {_NEEDS[kind]}"

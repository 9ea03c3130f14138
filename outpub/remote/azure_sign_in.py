"""The choice of Azure credential, for Key Vault and for state in Blob Storage."""

import logging
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from outpub.disk import decoded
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
    "terraform": "Set ARM_TENANT_ID, ARM_CLIENT_ID, and ARM_CLIENT_SECRET, ARM_OIDC_TOKEN or ARM_OIDC_TOKEN_FILE_PATH.",
}
KINDS = tuple(_NEEDS)
_ARM_IDS = ("ARM_TENANT_ID", "ARM_CLIENT_ID")
_ARM_PROOFS = ("ARM_CLIENT_SECRET", "ARM_OIDC_TOKEN", "ARM_OIDC_TOKEN_FILE_PATH")


def credential(kind: str, authority: str | None = None) -> "TokenCredential":
    """The credential to sign in with.

    Contacts nothing. `authority` is the cloud's sign-in host, unless AZURE_AUTHORITY_HOST names one.
    """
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
            case "terraform":
                return _terraforms(options)
        default = identity.DefaultAzureCredential(process_timeout=30, **options)
        has_terraforms = all(map(os.environ.get, _ARM_IDS)) and any(map(os.environ.get, _ARM_PROOFS))
        return _FirstThatWorks(default, _terraforms(options)) if has_terraforms else default
    except (ValueError, OSError, KeyError):
        prefix = "ARM" if kind == "terraform" else "AZURE"
        raise ConfigError(f"the {prefix}_* variables are incomplete or wrong. {_NEEDS[kind]}") from None


def _terraforms(options: dict[str, Any]) -> "TokenCredential":
    from azure import identity

    tenant, client = (os.environ[name] for name in _ARM_IDS)
    if secret := os.environ.get("ARM_CLIENT_SECRET"):
        return identity.ClientSecretCredential(tenant, client, secret, **options)
    token = (
        os.environ.get("ARM_OIDC_TOKEN")
        or decoded(Path(os.environ["ARM_OIDC_TOKEN_FILE_PATH"]).read_bytes()).strip()
    )
    return identity.ClientAssertionCredential(tenant, client, lambda: token, **options)


class _FirstThatWorks:
    """The SDK's own chain ends when its default credential finds nothing."""

    def __init__(self, first: "TokenCredential", second: "TokenCredential") -> None:
        self._chosen, self._second = first, second

    def get_token(self, *scopes: str, **options: Any) -> Any:
        from azure.core.exceptions import ClientAuthenticationError

        try:
            return self._chosen.get_token(*scopes, **options)
        except ClientAuthenticationError:
            if self._chosen is self._second:
                raise
            self._chosen = self._second
        return self._second.get_token(*scopes, **options)


def sign_in_problem(kind: str, error: Exception) -> str:
    """Describes a ClientAuthenticationError. Only Entra's code is quoted: its text can repeat a secret."""
    if code := re.search(r"AADSTS[0-9]+", str(error)):
        return f"Microsoft Entra ID refused the {kind} credential with {code[0]}. {_NEEDS[kind]}"
    if "authority configuration" in str(error):
        return f"Microsoft Entra ID does not know the tenant of the {kind} credential. Check its id and the cloud."
    return f"cannot sign in to Azure with the {kind} credential. {_NEEDS[kind]}"

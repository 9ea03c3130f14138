"""The likeliest SecretStore for a URL, as a first config declares it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from outpub.model.urls import Url
from outpub.stores.vault.settings import is_address

_ESO = "external-secrets"
_OWN_ACCOUNT = "For a service account of your own, add serviceAccount: NAMESPACE/NAME."


@dataclass(frozen=True, slots=True)
class StarterStore:
    url: Url
    advice: tuple[str, ...]
    create: Mapping[str, str] = field(default_factory=dict)  # empty if ESO cannot read the store
    warnings: tuple[str, ...] = ()


def starter_store(url: Url) -> StarterStore:
    """What the environment adds to the URL is written down, since ESO does not share that environment."""
    match url.scheme:
        case "ssm" | "secretsmanager":
            advice = (
                "ESO reads with its own pod's IAM role.",
                "For a service account of your own, use auth: irsa and serviceAccount: NAMESPACE/NAME.",
            )
            region = url.options.get("region") or _aws_region(url.options.get("profile"))
            return StarterStore(_with(url, "region", region), advice, {"auth": "pod-identity"})
        case "gcp" | "azure":
            advice = ("ESO reads with its own pod's workload identity.", _OWN_ACCOUNT)
            return StarterStore(url, advice, {"auth": "gke" if url.scheme == "gcp" else "aks"})
        case "vault":
            return _vault(url)
    return StarterStore(url, ("ESO cannot read this store. To fill a Secret, change the URL.",))


def _vault(url: Url) -> StarterStore:
    server = url.options.get("endpoint") or os.environ.get("VAULT_ADDR", "").strip()
    guess = "https://vault.vault.svc:8200"
    create = {
        "server": server if is_address(server) else guess,
        "role": _ESO,
        "serviceAccount": f"{_ESO}/{_ESO}",
    }
    advice = (
        "ESO logs in to Vault's Kubernetes auth method with this role and service account.",
        "server is Vault's address as the cluster sees it.",
    )
    warning = f"VAULT_ADDR gives no address, so the SecretStore has {guess}. Check server in the config."
    url = _with(url, "namespace", os.environ.get("VAULT_NAMESPACE"))
    return StarterStore(url, advice, create, () if is_address(server) else (warning,))


def _with(url: Url, option: str, value: str | None) -> Url:
    return replace(url, options={option: value, **url.options}) if value else url


def _aws_region(profile: str | None) -> str | None:
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    try:
        return os.environ.get("AWS_REGION") or Session(profile=profile).get_config_variable("region")
    except BotoCoreError:
        return None

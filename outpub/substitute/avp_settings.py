"""argocd-vault-plugin's own settings, so that a sidecar which has them needs no others."""

import os
from collections.abc import Callable

from outpub.estate.placeholders import Request
from outpub.model import go_regexp
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.links import EntryName
from outpub.model.urls import Url

_CREDENTIALS = {
    "AVP_ROLE_ID": "VAULT_ROLE_ID",
    "AVP_SECRET_ID": "VAULT_SECRET_ID",
    "AVP_K8S_TOKEN_PATH": "VAULT_JWT_FILE",
}
# An Application's author can set the second, which can only narrow what the first allows.
_VALIDATIONS = ("AVP_PATH_VALIDATION", "ARGOCD_ENV_AVP_PATH_VALIDATION")


def pass_on_credentials() -> None:
    for theirs, ours in _CREDENTIALS.items():
        if value := os.environ.get(theirs):
            os.environ.setdefault(ours, value)


def path_validations() -> list[str]:
    patterns = [pattern for name in _VALIDATIONS if (pattern := os.environ.get(name))]
    if any(go_regexp.matches(pattern, "") is None for pattern in patterns):
        raise ConfigError("AVP_PATH_VALIDATION is not a valid regular expression. Correct it.")
    return patterns


def store_by_type() -> Callable[[Request], Url]:
    """Finds each placeholder's store from argocd-vault-plugin's settings.

    As in that plugin, each placeholder names its own mount, project or vault.
    """
    kind = os.environ.get("AVP_TYPE", "").strip()
    stores = {"vault": _vault, "awssecretsmanager": _aws, "gcpsecretmanager": _gcp, "azurekeyvault": _azure}
    if not kind:
        raise ConfigError("there is no store to read. Add --from URL, or set AVP_TYPE.")
    if kind not in stores:
        raise ConfigError(
            f"AVP_TYPE is {kind}, and outpub reads only {', '.join(stores)}. Add --from URL for another."
        )
    if kind == "vault":
        _vault_login()
    return stores[kind]


def _vault(request: Request) -> Url:
    version, path = request.kv_version or os.environ.get("AVP_KV_VERSION") or "2", request.path.strip("/")
    mount = path.partition("/data/" if version == "2" and "/data/" in path else "/")[0]
    return Url("vault", mount, {"mount": mount, "kv": version, **_vault_login()})


def _vault_login() -> dict[str, str]:
    method = os.environ.get("AVP_AUTH_TYPE", "token").strip()
    if method not in ("token", "approle", "k8s"):
        raise ConfigError(
            f"AVP_AUTH_TYPE is {method}, and outpub logs in with token, approle or k8s. Choose one."
        )
    if method == "token":
        return {}
    mount = os.environ.get("AVP_MOUNT_PATH") or (
        os.environ.get("AVP_K8S_MOUNT_PATH") if method == "k8s" else None
    )
    options = {
        "auth": "kubernetes" if method == "k8s" else method,
        "role": os.environ.get("AVP_K8S_ROLE") if method == "k8s" else None,
        "auth-mount": mount and mount.strip("/").removeprefix("auth/"),
    }
    return {name: value for name, value in options.items() if value}


def _aws(request: Request) -> Url:
    region = next((entry.region for entry in EntryName.of_arn(request.path)), None)
    return Url("secretsmanager", "", {"region": region} if region else {})


def _gcp(request: Request) -> Url:
    match request.path.strip("/").split("/"):
        case ["projects", project, "secrets", _]:
            return Url("gcp", project, {})
    raise OutpubError("names no project. Write projects/PROJECT/secrets/NAME, or use --from.")


def _azure(request: Request) -> Url:
    return Url("azure", request.path.strip("/").partition("/")[0], {})

"""Logs in, checks the mount, and picks the client for its engine."""

import os
import re
import subprocess
from pathlib import Path

from outpub.disk import decoded
from outpub.model.errors import ConfigError, StoreError
from outpub.model.values import Json
from outpub.remote.pacing import Pacer
from outpub.remote.statuses import DeniedError
from outpub.stores.base import Client
from outpub.stores.vault.api import VaultApi, header_value, members
from outpub.stores.vault.kv1 import Kv1Client
from outpub.stores.vault.kv2 import Kv2Client
from outpub.stores.vault.rules import VaultRules
from outpub.stores.vault.settings import VaultSettings

SERVICE_ACCOUNT_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"


def connect(rules: VaultRules, pacer: Pacer) -> Client:
    settings = rules.settings
    api = VaultApi(settings, pacer)
    api.use_token(_given_token() if settings.auth == "token" else _log_in(api, settings))
    _check_mount(api, settings)
    return (Kv2Client if settings.kv == 2 else Kv1Client)(api, settings, rules.bundled, rules.tags)


def _given_token() -> str | None:
    """The token that the user has set up, or None. That is no error yet: a Vault Proxy adds its own."""
    if token := os.environ.get("VAULT_TOKEN"):
        return header_value(token, "VAULT_TOKEN")
    if helper := _token_helper():
        return header_value(_ask(helper), "the token from token_helper") or None
    saved = Path("~/.vault-token").expanduser()
    return header_value(_read(saved, str(saved)), str(saved)) if os.access(saved, os.F_OK) else None


def _token_helper() -> str | None:
    config = Path(os.environ.get("VAULT_CONFIG_PATH") or "~/.vault").expanduser()
    text = _read(config, str(config)) if os.path.isfile(config) else ""  # noqa: PTH113 - is_file can raise
    found = re.search(r'^[\s{]*"?token_helper"?\s*[=:]\s*"([^"]+)"', text, re.MULTILINE)
    return found[1] if found else None


def _ask(helper: str) -> str:
    """Runs the token helper. Its output is never shown, since that is the token."""
    try:
        done = subprocess.run(
            [helper, "get"], stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=60
        )
    except (OSError, subprocess.SubprocessError):
        raise ConfigError(
            f"Vault's token_helper failed. Run `{helper} get` to see why, or set VAULT_TOKEN."
        ) from None
    return done.stdout.decode(errors="replace")


def _log_in(api: VaultApi, settings: VaultSettings) -> str:
    credentials = _approle() if settings.auth == "approle" else {"jwt": _jwt(settings.auth)}
    body: dict[str, Json] = {**credentials, **({"role": settings.role} if settings.role else {})}
    reply = api.send("POST", f"auth/{settings.auth_mount}/login", body, hide=list(credentials.values()))
    token = members(reply.body, "auth").get("client_token")
    if not (isinstance(token, str) and token):
        raise StoreError(f"Vault's login at auth/{settings.auth_mount} gave no token. Does it ask for MFA?")
    return token


def _approle() -> dict[str, str]:
    role_id, secret_id = (os.environ.get(name, "").strip() for name in ("VAULT_ROLE_ID", "VAULT_SECRET_ID"))
    if not role_id:
        raise ConfigError("auth=approle needs VAULT_ROLE_ID and VAULT_SECRET_ID in the environment.")
    # A role that is bound to addresses may have no secret id.
    return {"role_id": role_id, "secret_id": secret_id} if secret_id else {"role_id": role_id}


def _jwt(auth: str) -> str:
    if jwt := os.environ.get("VAULT_JWT", "").strip():
        return jwt
    if path := os.environ.get("VAULT_JWT_FILE"):
        # The path is not repeated, since it may be the token itself by mistake.
        return _read(Path(path), "the file that VAULT_JWT_FILE names")
    if auth == "kubernetes" and os.access(SERVICE_ACCOUNT_TOKEN, os.F_OK):
        return _read(Path(SERVICE_ACCOUNT_TOKEN), SERVICE_ACCOUNT_TOKEN)
    in_a_pod = ", or run in a pod that mounts its service account's token" if auth == "kubernetes" else ""
    raise ConfigError(f"auth={auth} needs a token. Set VAULT_JWT or VAULT_JWT_FILE{in_a_pod}.")


def _read(path: Path, what: str) -> str:
    try:
        return decoded(path.read_bytes()).strip()
    except OSError as error:
        raise ConfigError(f"cannot read {what}: {error.strerror}.") from None


def _check_mount(api: VaultApi, settings: VaultSettings) -> None:
    """Refuses a mount of the wrong KV version.

    A KV 2 write to a KV 1 mount succeeds, at the wrong path and without check-and-set.

    `vault kv` asks the same endpoint, which answers any token that has some right within the mount.
    """
    try:
        found = api.send("GET", f"sys/internal/ui/mounts/{settings.mount}/{settings.prefix}").data
    except DeniedError:
        found = {}
    mount = found.get("path")
    if not isinstance(mount, str):
        raise StoreError(
            f"Vault at {api.address} has no mount {settings.mount}, or the token has no right within it. "
            "Check the mount, the namespace and the token's policy."
        )
    mount = mount.rstrip("/")
    if mount != settings.mount:
        raise StoreError(f"the Vault mount is {mount}, not {settings.mount}. Add mount={mount} to the URL.")
    if found.get("type") not in ("kv", "generic"):
        raise StoreError(f"the Vault mount {mount} is a {found.get('type')} engine. Name a KV mount.")
    version = 2 if members(found, "options").get("version") == "2" else 1
    if version != settings.kv:
        raise StoreError(
            f"the Vault mount {mount} is KV {version}, not {settings.kv}. Set kv={version} in the URL."
        )

"""Vault's KV engines: names, limits and ESO settings."""

import os
import re
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.errors import ConfigError
from outpub.model.identity import Identity, PolicyRole
from outpub.model.urls import Url
from outpub.model.values import Json, Number, means_the_same
from outpub.stores.base import Rules
from outpub.stores.limits import Limits
from outpub.stores.starter import StarterStore, with_option
from outpub.stores.vault.names import name_of
from outpub.stores.vault.policy import policy_for
from outpub.stores.vault.settings import LONGEST_METADATA_VALUE, VALUE_FIELD, is_address, read_settings

# Vault's default limit on one JSON string, and on one entry of its integrated storage.
LARGEST_VALUE = 1024 * 1024
_ESO = "external-secrets"
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


class VaultRules(Rules):
    title = "Vault"
    options = frozenset(
        {"mount", "kv", "endpoint", "namespace", "ca", "auth", "role", "auth-mount", "delete", "tag."}
    )
    setting_options = frozenset({"ca", "auth", "auth-mount", "delete"})
    accepts_empty = True
    value_field = VALUE_FIELD

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        self.settings = read_settings(url, self.tags)
        self.prefix = self.settings.prefix
        self.keeps_history = self.writes_mark_apart = self.settings.kv == 2
        self.keeps_deleted = self.settings.soft_delete
        self.limits = Limits(
            service=self.title,
            example_url="vault://secret/prod/eks",
            largest_value=LARGEST_VALUE,
            largest_mark=LONGEST_METADATA_VALUE if self.settings.kv == 2 else None,
            mark_place="custom metadata",
        )

    def name(self, segments: Sequence[str]) -> str:
        return name_of(segments)

    def warning(self) -> str | None:
        first, _, rest = self.prefix.partition("/")
        if self.settings.kv == 1 or first != "data":
            return None
        return f"{self.url} is in a folder named data. outpub adds KV 2's data/ itself: did you mean vault://{self.settings.mount}/{rest}?"

    def name_problem(self, name: str) -> str | None:
        if any(segment in ("", ".", "..") for segment in name.split("/")):
            return "a Vault path cannot have an empty, . or .. part. Rename the output."
        return None

    def entry_problem(self, entry: Entry, stored: Stored | None = None) -> str | None:
        if self.settings.kv == 2 and entry.mark.is_exact and _has_long_number(entry.value.data):
            return 'KV 2 would round one of its numbers. Write that field as text, as in {text: "{rds.id}"}.'
        return super().entry_problem(entry, stored)

    def spelling_problem(self, name: str) -> str | None:
        mount = self.settings.mount
        below = name.removeprefix("/").removeprefix(self.settings.data_path(""))
        if self.settings.kv == 2 and not self.prefix.startswith("data"):
            below = below.removeprefix("data/")
        if name.startswith("/") or (self.settings.kv == 2 and below != name):
            own_folder = " If a folder is called data, put it in the URL." if name.startswith("data/") else ""
            return f"a name in Vault is the path below the mount {mount}. Did you mean {below}?{own_folder}"
        if name_of(name.split("/")) != name:
            return "a Vault policy could not name it, since it holds *, +, a brace or a control character."
        return None

    def remote_ref(self, name: str, field: str | None) -> RemoteRef:
        # Only the whole API path resolves whether or not the SecretStore names the mount.
        return RemoteRef(self.settings.data_path(name), field or VALUE_FIELD)

    def eso_provider(self, identity: Identity) -> dict[str, object]:
        server = identity.server or self.settings.endpoint
        if identity.auth not in (None, "kubernetes"):
            raise ConfigError(f"ESO logs in to Vault with auth: kubernetes, not {identity.auth}.")
        if not server or not is_address(server):
            raise ConfigError(
                "Vault's SecretStore needs server: Vault's address as the cluster sees it, "
                "such as https://vault.example.com:8200."
            )
        if not identity.role:
            raise ConfigError("Vault's SecretStore needs role: a role of Vault's Kubernetes auth method.")
        login: dict[str, object] = {"mountPath": identity.mount or "kubernetes", "role": identity.role}
        if identity.service_account:
            login["serviceAccountRef"] = _present(
                name=identity.service_account,
                namespace=identity.namespace,
                audiences=list(identity.audiences),
            )
        elif identity.audiences:
            raise ConfigError("audiences are for a service account's token. Name the service account.")
        provider = _present(
            server=server,
            path=self.settings.mount,
            version=f"v{self.settings.kv}",
            namespace=self.settings.namespace,
            caBundle=self.settings.ca and self._ca_bundle(self.settings.ca),
            auth={"kubernetes": login},
        )
        return {"vault": provider}

    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        return policy_for(role, scopes, names, self.settings, self.bundled)

    def starter(self) -> StarterStore:
        server = self.settings.endpoint or os.environ.get("VAULT_ADDR", "").strip()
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
        url = with_option(self.url, "namespace", os.environ.get("VAULT_NAMESPACE"))
        return StarterStore(url, advice, create, () if is_address(server) else (warning,))

    def _ca_bundle(self, path: str) -> str:
        """The file's certificates in base64, and nothing else: the manifest goes to Git, and the file may hold a
        key.
        """
        try:
            certificates = _CERTIFICATE.findall(Path(path).expanduser().read_bytes())
        except OSError as error:
            raise ConfigError(f"{self.url}: cannot read ca={path}: {error.strerror}.") from None
        if not certificates:
            raise ConfigError(f"{self.url}: ca={path} holds no PEM certificate. Name the CA's file.")
        return b64encode(b"\n".join(certificates).replace(b"\r", b"") + b"\n").decode()


def _present(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value}


def _has_long_number(data: Json) -> bool:
    """Whether the data has a number that Vault would round. KV 2 keeps each number as a 64-bit float."""
    if isinstance(data, Number):
        return not means_the_same(data, Number(repr(float(data.digits))))
    members = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return any(map(_has_long_number, members))

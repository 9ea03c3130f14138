"""Azure Key Vault: azure://VAULT/SCOPE."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import ClassVar, NamedTuple

from outpub.model.entries import Entry, Stored
from outpub.model.errors import ConfigError
from outpub.model.identity import Identity, PolicyRole
from outpub.model.urls import Url
from outpub.remote.azure_sign_in import KINDS
from outpub.remote.endpoint import checked_endpoint
from outpub.stores.azure.policy import MOST_SCOPES, role_and_condition
from outpub.stores.azure.tags import LONGEST_TAG, MOST_TAGS, is_mark_tag, mark_tags
from outpub.stores.base import Rules
from outpub.stores.flat import flat_name, policy_names
from outpub.stores.limits import Limits
from outpub.stores.paths import checked_path
from outpub.stores.service_account import service_account_ref
from outpub.stores.starter import WORKLOAD_IDENTITY_ADVICE, StarterStore

_FORBIDDEN = r"[^A-Za-z0-9-]"
_VAULT = re.compile(r"[A-Za-z][A-Za-z0-9-]{1,22}[A-Za-z0-9]")


class Cloud(NamedTuple):
    domain: str
    # Both are None in the public cloud, which is the SDK's and ESO's default.
    authority: str | None = None
    eso_name: str | None = None


_CLOUDS = {
    "public": Cloud("vault.azure.net"),
    "china": Cloud("vault.azure.cn", "login.chinacloudapi.cn", "ChinaCloud"),
    "usgovernment": Cloud("vault.usgovcloudapi.net", "login.microsoftonline.us", "USGovernmentCloud"),
}


class AzureRules(Rules):
    title = "Azure Key Vault"
    setting_options = frozenset({"credential", "tenant", "content-type", "expires-days"})
    options = setting_options | {"cloud", "endpoint", "tag."}
    keeps_deleted = True
    limits = Limits(
        service="Key Vault",
        example_url="azure://my-vault/prod/eks",
        longest_name=127,
        forbidden_in_name=_FORBIDDEN,
        allowed_in_name="letters, digits and -",
        largest_value=25 * 1024,
    )
    accepts_empty = True
    quotas: ClassVar[Mapping[str, float]] = {"set": 30, "other": 400}

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        vault, _, path = url.path.partition("/")
        if not _VAULT.fullmatch(vault):
            raise ConfigError(
                f"{url} must start with a vault's name, not its host, as in azure://my-vault/prod/eks. "
                "The name has 3 to 24 letters, digits and hyphens."
            )
        self.prefix = checked_path(url, "/" + path)
        self.cloud = _CLOUDS[url.choice("cloud", *_CLOUDS)]
        self.credential = url.choice("credential", *KINDS)
        self.vault_url = f"https://{vault.lower()}.{self.cloud.domain}"
        if url.options.get("endpoint", "").startswith("http://"):
            raise ConfigError(f"{url}: Azure's SDK sends no token unencrypted. Use an https:// endpoint.")
        self.endpoint = checked_endpoint(url) or self.vault_url
        self.content_type = url.options.get("content-type")
        days = url.count("expires-days", 1, 3650)
        self.lifetime = timedelta(days=days) if days else None
        self._check_tags()

    def name(self, segments: Sequence[str]) -> str:
        return flat_name(segments, _FORBIDDEN)

    def fold(self, name: str) -> str:
        return name.lower()

    def entry_problem(self, entry: Entry, stored: Stored | None = None) -> str | None:
        if (tags := len(mark_tags(entry.mark)) + len(self.tags)) > MOST_TAGS:
            return f"with its mark it needs {tags} tags, and Key Vault allows {MOST_TAGS}. Set fewer tags."
        return super().entry_problem(entry)

    def is_below(self, name: str, path: str) -> bool:
        return name.startswith(path)

    def eso_provider(self, identity: Identity) -> dict[str, object]:
        if identity.auth not in (None, "aks"):
            raise ConfigError(f"{self.url}: ESO reaches Key Vault with auth: aks, not {identity.auth}.")
        if identity.role or identity.mount or identity.cluster_project:
            raise ConfigError(f"{self.url}: Azure takes no role, mount or cluster project. Leave them out.")
        provider = {
            "vaultUrl": identity.server or self.vault_url,
            "tenantId": self.url.options.get("tenant"),
            "environmentType": self.cloud.eso_name,
            "authType": "WorkloadIdentity",
            "serviceAccountRef": service_account_ref(self.url, identity),
        }
        return {"azurekv": {key: value for key, value in provider.items() if value}}

    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        whole, prefixes = policy_names(scopes, names, _FORBIDDEN, bundled=self.bundled, most=MOST_SCOPES)
        return role_and_condition(role, whole, prefixes)

    def starter(self) -> StarterStore:
        return StarterStore(self.url, WORKLOAD_IDENTITY_ADVICE, {"auth": "aks"})

    def _check_tags(self) -> None:
        for name, value in self.tags.items():
            if is_mark_tag(name):
                raise ConfigError(f"{self.url}: tag.{name} is outpub's own. Choose another name.")
            if max(len(name), len(value)) > LONGEST_TAG:
                raise ConfigError(f"{self.url}: tag.{name} is over {LONGEST_TAG} characters. Shorten it.")
        if len(self.tags) >= MOST_TAGS:
            raise ConfigError(f"{self.url}: Key Vault has room for {MOST_TAGS - 1} tags. Remove some.")

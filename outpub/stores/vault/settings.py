"""What a vault:// URL says."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from outpub.model.errors import ConfigError
from outpub.model.urls import Url
from outpub.stores.paths import checked_path, is_within

VALUE_FIELD = "value"
# A key of the custom metadata in KV 2, and a field in KV 1. A bundle's fields hold no dot.
MARK_KEY = "outpub.mark"
# Vault's limits on custom metadata, in bytes and keys.
LONGEST_METADATA_KEY = 128
LONGEST_METADATA_VALUE = 512
MOST_METADATA_KEYS = 64

_ADDRESS = re.compile(r"https?://[^\s/@?#]+(/[^\s?#]*)?")


@dataclass(frozen=True, slots=True)
class VaultSettings:
    mount: str
    prefix: str
    kv: int
    endpoint: str | None
    namespace: str | None
    ca: str | None
    auth: str
    auth_mount: str
    role: str | None
    soft_delete: bool

    def data_path(self, name: str) -> str:
        return f"{self.mount}/data/{name}" if self.kv == 2 else f"{self.mount}/{name}"

    def metadata_path(self, name: str) -> str:
        """Where Vault lists names and removes them for good."""
        return f"{self.mount}/metadata/{name}" if self.kv == 2 else f"{self.mount}/{name}"


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


def read_settings(url: Url, tags: Mapping[str, str]) -> VaultSettings:
    path = checked_path(url, url.path)
    mount = checked_path(url, url.options.get("mount", path.partition("/")[0]))
    if not mount:
        raise ConfigError("vault:// needs a mount, as in vault://secret/prod/eks.")
    if not is_within(path, mount):
        raise ConfigError(
            f"{url}: the path must start with the mount, as in vault://{mount}/{path}?mount={mount}."
        )
    auth = url.choice("auth", "token", "approle", "jwt", "kubernetes")
    settings = VaultSettings(
        mount=mount,
        prefix=path[len(mount) + 1 :],
        kv=int(url.choice("kv", "2", "1")),
        endpoint=url.options.get("endpoint"),
        namespace=url.options.get("namespace"),
        ca=url.options.get("ca"),
        auth=auth,
        auth_mount=checked_path(url, url.options.get("auth-mount", auth)),
        role=url.options.get("role"),
        soft_delete=url.choice("delete", "final", "soft") == "soft",
    )
    problems = [*_option_problems(settings, url), *_tag_problems(tags)]
    if problems:
        raise ConfigError(*(f"{url}: {problem}" for problem in problems))
    return settings


def _option_problems(settings: VaultSettings, url: Url) -> list[str]:
    checks = {
        "endpoint must be an address such as https://vault.example.com:8200.": (
            settings.endpoint is not None and not is_address(settings.endpoint)
        ),
        "auth=kubernetes needs a role. Add role=NAME.": settings.auth == "kubernetes" and not settings.role,
        "role is only for auth=jwt and auth=kubernetes. Set one of them, or leave role out.": (
            settings.role and settings.auth in ("token", "approle")
        ),
        "auth-mount is only for a login. Set auth, or leave auth-mount out.": (
            settings.auth == "token" and "auth-mount" in url.options
        ),
        "KV 1 has no soft delete. Leave delete=soft out.": settings.kv == 1 and settings.soft_delete,
        "KV 1 has no custom metadata to hold tags. Leave them out.": (
            settings.kv == 1 and any(name.startswith("tag.") for name in url.options)
        ),
    }
    return [problem for problem, found in checks.items() if found]


def _tag_problems(tags: Mapping[str, str]) -> list[str]:
    problems = [
        f"tag.{name} needs a printable name of at most {LONGEST_METADATA_KEY} bytes "
        f"and a printable value of 1 to {LONGEST_METADATA_VALUE} bytes."
        for name, value in tags.items()
        if not (name + value).isprintable()
        or len(name.encode()) > LONGEST_METADATA_KEY
        or not 0 < len(value.encode()) <= LONGEST_METADATA_VALUE
    ]
    if MARK_KEY in tags:
        problems.append(f"tag.{MARK_KEY} is where outpub keeps its mark. Choose another name.")
    if len(tags) >= MOST_METADATA_KEYS:
        problems.append(f"Vault has room for {MOST_METADATA_KEYS - 1} tags beside the mark. Use fewer.")
    return problems

"""The least Vault policy for each role, as HCL."""

import json
from collections.abc import Iterator, Sequence

from outpub.model.identity import PolicyRole
from outpub.stores.paths import segments_of
from outpub.stores.vault.names import bundle_of, folder_of
from outpub.stores.vault.settings import VaultSettings

_ORDER = ("create", "read", "update", "delete", "list")


def policy_for(
    role: PolicyRole, scopes: Sequence[str], names: Sequence[str], settings: VaultSettings, bundled: bool
) -> str:
    grants: list[tuple[str, str]] = []
    for scope in sorted(scopes):
        # + matches one segment. * would reach the scopes nested in this one as well.
        name, folders = (bundle_of(scope), []) if bundled else (folder_of(scope) + "+", [folder_of(scope)])
        grants += _grants(role, name, folders, settings)
    for name in sorted(names):
        segments = ["+" if "{key}" in segment else segment for segment in name.split("/")]
        # A prune finds exact names by walking down from the URL's path.
        depths = range(len(segments_of(settings.prefix)), len(segments))
        folders = ["".join(f"{segment}/" for segment in segments[:depth]) for depth in depths]
        grants += _grants(role, "/".join(segments), folders, settings)
    if role is PolicyRole.READER:
        # ESO calls both, and only the default policy would otherwise allow them.
        grants += [("auth/token/lookup-self", "read"), ("auth/token/revoke-self", "update")]
    granted: dict[str, set[str]] = {}
    for path, capabilities in grants:
        granted.setdefault(path, set()).update(capabilities.split())
    return "\n".join(
        f"path {json.dumps(path, ensure_ascii=False)} {{\n"
        f"  capabilities = {json.dumps(sorted(capabilities, key=_ORDER.index))}\n}}\n"
        for path, capabilities in granted.items()
    )


def _grants(
    role: PolicyRole, name: str, folders: Sequence[str], settings: VaultSettings
) -> Iterator[tuple[str, str]]:
    data, metadata = settings.data_path(name), settings.metadata_path(name)
    if role is PolicyRole.READER:
        yield data, "read"
        return
    for folder in folders:
        yield settings.metadata_path(folder), "list"
    yield metadata, "read"
    if role is PolicyRole.WRITER:
        yield metadata, "create update"
        yield data, "create read update"
        yield data if settings.soft_delete else metadata, "delete"

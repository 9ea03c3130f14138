"""The URL of the store in which a resource's entry lies."""

from collections.abc import Iterator
from dataclasses import replace

from outpub.importing.state import Mount, State
from outpub.model.links import EntryName
from outpub.model.urls import Url

# vault_generic_secret writes to any path, and people configure Vault itself with it.
_VAULTS_OWN_PATHS = ("auth/", "cubbyhole/", "identity/", "sys/")


def located(entry: EntryName, state: State) -> EntryName:
    """The entry with its Vault mount, if its own resource does not name that and another does."""
    mount = _mount_of(entry, state)
    return replace(entry, mount=mount.path) if mount and not entry.mount else entry


def is_outside_kv(entry: EntryName, state: State) -> bool:
    mount = _mount_of(entry, state)
    if mount:
        return mount.kv_version is None
    return entry.store == "vault" and entry.name.startswith(_VAULTS_OWN_PATHS)


def store_url(entry: EntryName, resource_type: str, state: State) -> Url:
    if entry.store == "vault":
        path = entry.name.removesuffix(entry.below_mount).rstrip("/")
        is_kv1 = _is_kv1(entry, resource_type, state)
        options = {
            "mount": path if "/" in path else None,
            "namespace": entry.account,
            "kv": "1" if is_kv1 else None,
        }
        # Unless the URL names this folder, a name that starts with it is refused as a slip.
        if entry.below_mount.startswith("data/") and not is_kv1:
            path += "/data"
    elif entry.store in ("gcp", "azure"):
        path, options = entry.account or "", {"location": entry.region}
    else:
        path, options = "", {"region": entry.region, "account": entry.account}
    return Url(entry.store, path, {name: value for name, value in options.items() if value})


def store_notes(url: str, entry: EntryName, resource_type: str, state: State) -> Iterator[str]:
    if entry.store == "vault" and not entry.mount:
        yield (
            f"{url} is a guess: the state does not say where the mount ends. For a mount with a slash, write "
            "vault://A/B?mount=A/B, and start each name below it."
        )
    if _is_kv1(entry, resource_type, state):
        yield "on KV 1 the mark is a field, outpub.mark, which a reader of every field will get too."


def _is_kv1(entry: EntryName, resource_type: str, state: State) -> bool:
    mount = _mount_of(entry, state)
    if mount and resource_type == "vault_generic_secret":
        return mount.kv_version == 1
    return resource_type == "vault_kv_secret"


def _mount_of(entry: EntryName, state: State) -> Mount | None:
    if entry.store != "vault":
        return None
    mounts = (mount for mount in state.mounts if mount.namespace == entry.account)
    return next((mount for mount in mounts if entry.name.startswith(f"{mount.path}/")), None)

"""The entries that a reader's key may mean, by the rules of ESO's providers and of argocd-vault-plugin."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from outpub.model.links import EntryName, gcp_project, without_data
from outpub.readers import go_regexp
from outpub.readers.found import UNFILLED, Fetch, SecretStore, Target
from outpub.readers.placeholders import Request
from outpub.stores.bundle import field_name

STORES = ("ssm", "secretsmanager", "vault", "gcp", "azure", "file")
# Starts a Vault name whose mount only a SecretStore could tell.
ANY_MOUNT = "*/"
_GCP_PATH = re.compile(r"projects/([^/]+)/secrets/([^/]+)")


def is_unfilled(fetch: Fetch, stores: Sequence[SecretStore]) -> bool:
    """Whether a template or a variable still hides the name."""
    parts = [fetch.key, *(f"{store.prefix} {store.mount}" for store in stores)]
    return any(map(UNFILLED.search, parts)) or "${" in fetch.regexp or "{{" in fetch.regexp


def entries_for(key: str, stores: Sequence[SecretStore]) -> list[EntryName]:
    """With no SecretStore, the name may be in any store."""
    if stores:
        return list(dict.fromkeys(entry for store in stores for entry in _through(store, key)))
    if arns := _arns(key):
        return arns
    path = without_data(key)
    return [
        EntryName("ssm", key.partition(":")[0]),
        EntryName("secretsmanager", key),
        EntryName("vault", path),
        EntryName("vault", ANY_MOUNT + "/".join(filter(None, key.split("/")))),
        EntryName("gcp", key),
        EntryName("azure", key.removeprefix("secret/")),
        EntryName("file", key),
    ]


def is_pinned(key: str, entry: EntryName) -> bool:
    """Whether an SSM name ends in a version or a label."""
    return entry.store == "ssm" and ":" in key.rpartition("/")[2]


def _through(store: SecretStore, key: str) -> list[EntryName]:
    name, kind = store.prefix + key, store.store
    if kind in ("ssm", "secretsmanager") and (arns := _arns(name)):
        return arns
    if kind == "ssm":
        name = name.partition(":")[0]
    elif kind == "vault":
        name = _vault_path(store, key)
    elif kind == "azure" and "/" in key:
        kind_of_object, name = key.split("/")[:2]
        kind = "azure" if kind_of_object == "secret" else f"azure {kind_of_object}"
    return [EntryName(kind, name, store.region, store.account, store.mount and store.mount.strip("/"))]


def _arns(key: str) -> list[EntryName]:
    return [replace(entry, name=entry.name.partition(":")[0]) for entry in EntryName.of_arn(key)]


def _vault_path(store: SecretStore, key: str) -> str:
    if store.mount is None:
        return without_data(key) if store.is_kv2 else key.strip("/")
    if key.startswith(f"{store.mount}/"):
        key = key.removeprefix(f"{store.mount}/")
        key = key.removeprefix("data/") if store.is_kv2 else key
    return "/".join(filter(None, f"{store.mount}/{key}".split("/")))


def found_as(fetch: Fetch, store: SecretStore | None, entry: EntryName) -> str | None:
    """The name under which a `find` gets the entry, tags aside. Returns None if it does not get it."""
    if store and not entry.may_lie_beside(EntryName(store.store, "", store.region, store.account)):
        return None
    name, path = entry.name, fetch.key
    if entry.store == "vault":
        mount = store.mount.strip("/") if store and store.mount else None
        if mount and not name.startswith(f"{mount}/"):
            return None
        name = replace(entry, mount=mount or entry.mount).below_mount
    if entry.store in ("ssm", "vault", "file") and path.strip("/"):
        is_below = name.strip("/").startswith(f"{path.strip('/')}/")
    else:
        # Key Vault's provider ignores the path.
        is_below = entry.store == "azure" or name.startswith(path) or (entry.store == "ssm" and path == "/")
    return name if is_below and go_regexp.matches(fetch.regexp, name) is not False else None


def placeholder_targets(request: Request) -> Iterator[Target]:
    """A field of the entry at the path, as the plugin reads it, or the entry below it, as `substitute` does."""
    path, key = request.path.strip("/"), request.key
    if gcp := _GCP_PATH.fullmatch(path):
        yield Target(EntryName("gcp", gcp[2], None, gcp_project(gcp[1])), None if key == gcp[2] else key)
        return
    if arns := EntryName.of_arn(path):
        yield from (Target(entry, key) for entry in arns)
        return
    for entry in _in_every_store(request.path):
        yield from (Target(entry, field) for field in dict.fromkeys([key, field_name(key)]))
    for entry in _in_every_store(f"{path}/{key}"):
        yield Target(entry)
    if "/" not in path:
        yield Target(EntryName("azure", key, None, path.lower()))


def _in_every_store(path: str) -> Iterator[EntryName]:
    segments = path.strip("/").split("/")
    yield EntryName("secretsmanager", path)
    yield EntryName("vault", without_data(path))
    yield EntryName("vault", ANY_MOUNT + "/".join(segments))
    yield EntryName("ssm", "/" + "/".join(segments))
    yield EntryName("file", "/".join(segments))
    yield EntryName("gcp", "--".join(re.sub(r"[^\w-]", "-", segment) for segment in segments))
    yield EntryName("azure", "--".join(re.sub(r"[^A-Za-z0-9-]", "-", segment) for segment in segments))


def lookup_keys(entry: EntryName) -> Iterator[tuple[str, str]]:
    """Each `EntryName.key` by which a reader may ask for this entry."""
    yield entry.key
    if entry.store == "vault":
        yield "vault", ANY_MOUNT + entry.below_mount

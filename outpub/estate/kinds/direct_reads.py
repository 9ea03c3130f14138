"""How the kinds that need no SecretStore name an entry."""

from collections.abc import Iterable
from dataclasses import replace

from outpub.estate.kinds.objects import known
from outpub.estate.places import Entries, Target
from outpub.model.links import EntryName, StoreView, vault_namespace
from outpub.stores.registry import spelling_of


def entries(names: Iterable[EntryName], path: str | None = None) -> Entries:
    """`names` are all that one name may mean, the likeliest first. `path` leads to a field."""
    targets = [
        Target(replace(name, region=known(name.region), account=known(name.account)), path) for name in names
    ]
    return Entries(targets[0].entry.name, tuple(dict.fromkeys(targets)))


def as_path(field: str) -> str | None:
    """The path to a field whose own name may hold dots, or None for no field."""
    return field.replace(".", "\\.") or None


def in_aws(store: str, name: str, region: str = "", path: str | None = None) -> Entries:
    """`name` may be an ARN."""
    return entries(spelling_of(store).through(StoreView(store, region or None), name), path)


def in_vault(api_path: str, namespace: str = "", field: str = "") -> Entries:
    """A path of Vault's API, in which `data` belongs to KV 2 or is a folder of KV 1."""
    views = [StoreView("vault", None, vault_namespace(namespace), is_kv2=each) for each in (True, False)]
    path = api_path.partition("?")[0].strip("/").removeprefix("v1/")
    names = (name for view in views for name in spelling_of("vault").through(view, path))
    return entries(names, as_path(field))

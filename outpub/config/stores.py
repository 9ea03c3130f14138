"""The `stores` key."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from outpub.config.schema import IdentityBlock, StoreBlock
from outpub.config.types import DEFAULT_SECRET_STORE
from outpub.config.validation import Findings
from outpub.disk import with_home
from outpub.manifests.objects import name_problem
from outpub.model.consumers import Route
from outpub.model.errors import ConfigError, suggestion
from outpub.model.identity import Identity
from outpub.model.sources import Source
from outpub.model.urls import Url
from outpub.stores.store import Store


def declared_stores(blocks: dict[str, StoreBlock], findings: Findings) -> dict[str, Store]:
    stores: dict[str, Store] = {}
    for name, block in blocks.items():
        with findings.at("stores", name):
            store = _store(name, block, findings.document.file.parent)
            for other in stores.values():
                if other.is_same_place(store):
                    raise ConfigError(f"its URL names the same place as {other.name}. Keep one.")
            stores[name] = store
    return stores


def require_store(name: str, stores: Collection[str]) -> None:
    if name not in stores:
        raise ConfigError(
            f"there is no store {name}.{suggestion(name, stores) or ' Declare it under stores.'}"
        )


def published_stores(sources: Iterable[Source], findings: Findings) -> dict[str, Store]:
    """A store that is only read, for each source that is a published scope."""
    stores = {}
    for source in (source for source in sources if source.published):
        with findings.at("sources", source.name):
            url = _with_paths(Url.parse(str(source.location)), findings.document.file.parent)
            store = replace(Store.at(url, Route(source.stores[0], DEFAULT_SECRET_STORE)), read_only=True)
            if not store.rules.prefix and url.scheme != "file":
                raise ConfigError(
                    f"{url} names no scope. Add the path that was published to, such as prod/eks."
                )
            stores[store.name] = store
    return stores


def _with_paths(url: Url, base: Path) -> Url:
    """The URL with its file paths resolved, since paths in a config start at its folder."""
    if url.scheme == "file" and url.path:
        url = replace(url, path=str(base / with_home(url.path)))
    if ca := url.options.get("ca"):
        url = replace(url, options={**url.options, "ca": str(base / with_home(ca))})
    return url


def _store(name: str, block: StoreBlock, base: Path) -> Store:
    url, named = _with_paths(Url.parse(block.url), base), block.secret_store
    kind = (named and named.kind) or block.kind or "ClusterSecretStore"
    route = Route(name, named.name if named else DEFAULT_SECRET_STORE, kind)
    if problem := name_problem(route.secret_store):
        raise ConfigError(problem)
    store = Store.at(url, route, _identity(named.create) if named and named.create else None)
    if store.identity:
        store.rules.eso_provider(store.identity)
    return store


def _identity(block: IdentityBlock) -> Identity:
    namespace, _, account = (block.service_account or "").rpartition("/")
    return Identity(
        auth=block.auth,
        service_account=account or None,
        namespace=namespace or None,
        role=block.role,
        mount=block.mount,
        server=block.server,
        audiences=tuple(block.audiences),
        cluster_project=block.cluster_project,
    )

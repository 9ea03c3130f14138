"""SecretStores, and which of them a `secretStoreRef` means."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model.links import EntryName, gcp_project, vault_namespace
from outpub.model.urls import Url
from outpub.readers.found import UNFILLED, ExternalSecretReader, Fetch, Manifest, SecretStore
from outpub.readers.nearness import nearest

KINDS = ("SecretStore", "ClusterSecretStore")
_AWS_SERVICES = {"ParameterStore": "ssm", "SecretsManager": "secretsmanager"}


def secret_store(manifest: Manifest, provider: Fields) -> SecretStore | None:
    """Returns None if the manifest does not say which kind of store it is."""
    if aws := mapping_at(provider, "aws"):
        store = _AWS_SERVICES.get(text_at(aws, "service"))
        account = "".join((_filled(aws, "role") or "").split(":")[4:5]) or None
        return (
            SecretStore(manifest, store, _filled(aws, "region"), account, text_at(aws, "prefix"))
            if store
            else None
        )
    if vault := mapping_at(provider, "vault"):
        namespace, mount = vault_namespace(_filled(vault, "namespace")), text_at(vault, "path") or None
        return SecretStore(manifest, "vault", None, namespace, "", mount, text_at(vault, "version") != "v1")
    if "gcpsm" in provider:
        gcp = mapping_at(provider, "gcpsm")
        return SecretStore(manifest, "gcp", _filled(gcp, "location"), gcp_project(_filled(gcp, "projectID")))
    if azure := mapping_at(provider, "azurekv"):
        return SecretStore(manifest, "azure", None, _vault_name(_filled(azure, "vaultUrl")))
    return SecretStore(manifest, next(iter(provider))) if provider else None


def secret_store_at(manifest: Manifest, url: Url) -> SecretStore:
    """The SecretStore through which a generated manifest reads one of a config's stores."""
    entry = EntryName.at(url, "")
    return SecretStore(
        manifest, entry.store, entry.region, entry.account, "", entry.mount, url.options.get("kv") != "1"
    )


class SecretStores:
    def __init__(self, stores: Iterable[SecretStore]) -> None:
        self._by_name: dict[tuple[str, str], dict[str | None, list[SecretStore]]] = defaultdict(dict)
        for store in stores:
            manifest = store.manifest
            namespace = manifest.namespace if manifest.kind == "SecretStore" else None
            self._by_name[manifest.kind, manifest.name].setdefault(namespace, []).append(store)

    def possible(self, reader: ExternalSecretReader, fetch: Fetch) -> Sequence[SecretStore]:
        """All that it may mean. A repository may have one of that name for each cluster."""
        if reader.store:
            return [reader.store]
        by_namespace, namespace = self._by_name.get(fetch.store_ref, {}), reader.manifest.namespace
        if namespace is None:
            return [store for stores in by_namespace.values() for store in stores]
        return by_namespace.get(namespace) or by_namespace.get(None, [])

    def likely(self, reader: ExternalSecretReader, fetch: Fetch) -> Sequence[SecretStore]:
        return nearest(reader.manifest, self.possible(reader, fetch))


def _filled(mapping: Fields, key: str) -> str | None:
    text = text_at(mapping, key)
    return text if text and not UNFILLED.search(text) else None


def _vault_name(address: str | None) -> str | None:
    try:
        name, _, domain = (urlsplit(address or "").hostname or "").partition(".")
    except ValueError:
        return None
    return name if domain.startswith("vault.") else None

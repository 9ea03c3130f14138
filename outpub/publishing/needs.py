"""Who else needs the entries that a run's scopes no longer have."""

from pathlib import Path
from typing import TYPE_CHECKING

from outpub.config.readers import known_readers
from outpub.config.types import Config
from outpub.planning.changes import Needs, Permissions
from outpub.publishing.desired import DesiredState
from outpub.readers.known import listed
from outpub.stores.store import Store

if TYPE_CHECKING:
    from outpub.readers.index import Reader


def needs_of(desired: DesiredState, permissions: Permissions) -> Needs:
    config = desired.config
    readers = known_readers(config)
    by_scope = {
        (scope.store.rules.reach, scope.store.rules.fold(name))
        for scope in desired.scopes
        if not scope.store.layout.exact
        for name in scope.store.layout.names_to_read(scope.scope, scope.keys)
    }

    def why_read(store: Store, name: str, field: str | None) -> str | None:
        if label := _secret_that_names(desired, store, name, field):
            return f"kept: {label} reads it"
        if permissions.prune:
            readers.require_all_read()
        found = readers.of(store.rules.url, name, field)
        if not found:
            return None
        if all(reader.manifest.is_generated and _is_in_an_out_folder(config, reader) for reader in found):
            return f"kept: {found[0]} named it when this run began; prune once the new manifest is committed and synced"
        return f"kept: {listed(found)} reads it; --ignore lets it go"

    def is_declared(store: Store, name: str) -> bool:
        is_by_scope_now = store.layout.exact and (store.rules.reach, store.rules.fold(name)) in by_scope
        return is_by_scope_now or desired.exact.declares(store, name)

    return Needs(
        why_read=why_read,
        is_declared=is_declared,
        knows_derived=config.file is not None,
        removable=config.removable,
    )


def _is_in_an_out_folder(config: Config, reader: "Reader") -> bool:
    file = Path(reader.location.file).resolve()
    return any(file.is_relative_to(folder.resolve()) for folder in config.out_folders)


def _secret_that_names(desired: DesiredState, store: Store, name: str, field: str | None) -> str | None:
    """A Secret of the config with `{entry: NAME}`, whose manifest may not be written yet."""
    fold = store.rules.fold
    for fetch in desired.resolution.entry_fetches:
        reference = fetch.reference
        if fold(reference.name) != fold(name) or not store.is_same_service(
            desired.config.stores[fetch.store]
        ):
            continue
        if (
            field is None
            or reference.field is None
            or field in (reference.field, reference.field.partition(".")[0])
        ):
            return fetch.secret.label
    return None

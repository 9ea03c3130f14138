"""Who else needs the entries that a run's scopes no longer have."""

from outpub.planning.changes import Needs, Permissions
from outpub.publishing.desired import DesiredState
from outpub.readers.out_folders import Usage
from outpub.stores.store import Store


def needs_of(desired: DesiredState, permissions: Permissions) -> Needs:
    config = desired.config
    usage = Usage(config.out_folders, must_know=permissions.prune)
    by_scope = {
        (scope.store.rules.reach, scope.store.rules.fold(name))
        for scope in desired.scopes
        if not scope.store.layout.exact
        for name in scope.store.layout.names_to_read(scope.scope, scope.keys)
    }

    def why_read(store: Store, name: str, field: str | None) -> str | None:
        if label := _secret_that_names(desired, store, name, field):
            return f"kept: {label} reads it"
        remote = (
            store.rules.exact_ref(name, field) if store.layout.exact else store.rules.remote_ref(name, field)
        )
        if usage.is_in_use(remote, bundled=field is not None):
            return "kept: a manifest named it when this run began; prune once the cluster has the new one"
        return None

    def is_declared(store: Store, name: str) -> bool:
        is_by_scope_now = store.layout.exact and (store.rules.reach, store.rules.fold(name)) in by_scope
        return is_by_scope_now or desired.exact.declares(store, name)

    return Needs(why_read=why_read, is_declared=is_declared, knows_derived=config.file is not None)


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

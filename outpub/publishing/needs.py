"""Who else needs the entries that a run's scopes no longer have."""

from pathlib import Path
from typing import TYPE_CHECKING

from outpub.config.types import Config
from outpub.planning.changes import Needs, Permissions, StillRead
from outpub.publishing.desired import DesiredState
from outpub.publishing.readers import KnownReaders, listed
from outpub.stores.store import Store

if TYPE_CHECKING:
    from outpub.estate.facts import Need


def needs_of(desired: DesiredState, permissions: Permissions) -> Needs:
    config = desired.config
    readers = KnownReaders(config, desired.resolution.entry_fetches, reads_states=permissions.prune)
    by_scope = {
        (scope.store.rules.reach, scope.store.rules.fold(name))
        for scope in desired.scopes
        if not scope.store.layout.exact
        for name in scope.store.layout.names_to_read(scope.scope, scope.keys)
    }

    def why_read(store: Store, name: str, field: str | None) -> StillRead | None:
        if own := readers.in_config(store.rules.url, name, field):
            return StillRead(f"kept: {own[0].origin.name} reads it")
        if permissions.prune:
            readers.require_all_read()
        found = readers.of(store.rules.url, name, field)
        if not found:
            return None
        if all(
            reader.origin.deployment.is_generated and _is_in_an_out_folder(config, reader) for reader in found
        ):
            return StillRead(
                f"kept: {listed(found[:1])} named it when this run began; "
                "prune once the new manifest is committed and synced"
            )
        return StillRead(f"kept: {listed(found)} reads it; --ignore lets it go")

    def is_declared(store: Store, name: str) -> bool:
        is_by_scope_now = store.layout.exact and (store.rules.reach, store.rules.fold(name)) in by_scope
        return is_by_scope_now or desired.exact.declares(store, name)

    return Needs(
        why_read=why_read,
        is_declared=is_declared,
        knows_derived=config.file is not None,
        removable=config.removable,
    )


def _is_in_an_out_folder(config: Config, reader: "Need") -> bool:
    file = Path(reader.location.file).resolve()
    return any(file.is_relative_to(folder.resolve()) for folder in config.out_folders)

"""Plans the removal of whole scopes. Reads no source."""

from collections.abc import Iterator

from outpub.config.readers import known_readers
from outpub.config.types import Config
from outpub.disk import yaml_files
from outpub.manifests.argocd_secret import removal_warnings
from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.model.entries import Stored
from outpub.model.errors import StoreError
from outpub.model.report import Report
from outpub.planning.changes import NO_ROOM, ScopePlan, leftover_step
from outpub.publishing.connections import Connections
from outpub.publishing.owned import DOUBTFUL, OwnedScope, owned_scopes
from outpub.publishing.plan import Plan
from outpub.readers.known import listed


def plan_destroy(config: Config, connections: Connections, anchor: str | None = None) -> Plan:
    """Every entry marked with the config's scopes or, with `anchor`, only that module's."""
    scopes = [_removal(owned) for owned in owned_scopes(config, connections, anchor)]
    changes = tuple(step.change for plan in scopes for step in plan.steps)
    warnings = [*_reader_warnings(config, scopes), *_webhook_warnings(config, scopes)]
    if not changes and config.file is None and anchor is None:
        warnings.append(
            "there is nothing of outpub's here. If there should be, check the URL and its layout."
        )
    return Plan(tuple(scopes), (), Report(changes=changes, warnings=tuple(warnings)))


def _reader_warnings(config: Config, scopes: list[ScopePlan]) -> Iterator[str]:
    readers = known_readers(config)
    for plan in scopes:
        layout = plan.store.layout
        for stored in plan.deletes:
            key = stored.mark.output if stored.mark else ""
            name, field = layout.stored_name(plan.scope, key), key if layout.bundled else None
            if found := readers.of(plan.store.rules.url, name, field):
                yield f"{stored.name} is still read by {listed(found)}, which will stop refreshing."
    if any(plan.deletes for plan in scopes):
        yield from (f"more readers may be in {unread}" for unread in readers.unread)


def _webhook_warnings(config: Config, scopes: list[ScopePlan]) -> Iterator[str]:
    removed = {plan.store.layout.remote_ref(stored.name) for plan in scopes for stored in plan.deletes}
    for folder in config.out_folders:
        for _, text in yaml_files(folder):
            if "webhook." in text:
                yield from removal_warnings(ExternalSecretSpec.in_file(text), removed)


def _removal(owned: OwnedScope) -> ScopePlan:
    store, scope = owned.store, owned.scope
    for stored in owned.entries:
        # Its value says which fields are somebody else's, and must stay.
        if stored.unreadable and (store.layout.bundled or (stored.mark and stored.mark.fields)):
            raise StoreError(f"{store.name}: {scope}: {stored.unreadable}")
    steps = [leftover_step(store, scope, stored, _why_kept(stored)) for stored in owned.entries]
    steps += [leftover_step(store, scope, stored, DOUBTFUL) for stored in owned.doubtful]
    return ScopePlan(store, scope, tuple(steps))


def _why_kept(stored: Stored) -> str:
    if stored.managed:
        return f"kept: {stored.managed}"
    return NO_ROOM if stored.mark and stored.mark.fields is None else ""

"""Plans the removal of whole scopes. Reads no source."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from outpub.config.types import DEFAULT_FILE, Config
from outpub.disk import read_text, yaml_files
from outpub.manifests.argocd_secret import removal_warnings
from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.manifests.generated import origin_of
from outpub.model.consumers import ExternalSecret
from outpub.model.entries import Stored
from outpub.model.errors import OutpubError, StoreError
from outpub.model.report import Guard, Refusal, Report
from outpub.planning.changes import ScopePlan, leftover_step, why_fields_are_unknown
from outpub.publishing.connections import Connections
from outpub.publishing.owned import OwnedScope, owned_scopes
from outpub.publishing.plan import Plan
from outpub.publishing.readers import KnownReaders, listed
from outpub.stores.exact import fields_of

if TYPE_CHECKING:
    from outpub.estate.facts import Need


def plan_destroy(config: Config, connections: Connections, anchor: str | None = None) -> Plan:
    """Removes what `owned_scopes` finds, and is refused if somebody else's manifest still reads any of it."""
    scopes = [_removal(owned) for owned in owned_scopes(config, connections, anchor)]
    changes = tuple(step.change for plan in scopes for step in plan.steps)
    readers = KnownReaders(config, reads_states=False)
    warnings, refusals = list(_webhook_warnings(config, scopes)), []
    for plan in scopes:
        for stored in plan.deletes:
            found = _readers_of(readers, plan, stored)
            if others := [reader for reader in found if not _is_own(config, reader, anchor)]:
                name = plan.store.layout.stored_name(plan.scope, stored.mark.output if stored.mark else "")
                way = (
                    "apply with remove_on_destroy = false" if anchor else f"pass --ignore {shlex.quote(name)}"
                )
                message = (
                    f"{plan.store.name}: {stored.name} is still read by {listed(others)}. Remove that reader "
                    f"first, or {way}."
                )
                refusals.append(Refusal(Guard.STILL_READ, message))
            elif found:
                warnings.append(
                    f"{stored.name} is still read by {listed(found)}, which will stop refreshing."
                )
    if any(plan.deletes for plan in scopes):
        readers.require_all_read()
    if config.file is None:
        warnings += _found_nothing(scopes, connections, anchor)
    return Plan(
        tuple(scopes), (), Report(changes=changes, refusals=tuple(refusals), warnings=tuple(warnings))
    )


def _found_nothing(scopes: list[ScopePlan], connections: Connections, anchor: str | None) -> Iterator[str]:
    if anchor is None:
        if not any(plan.steps for plan in scopes):
            yield "there is nothing of outpub's here. If there should be, check the URL and its layout."
        return
    # A provisioner can put nothing in the state, so the module does not know where it published.
    for plan in scopes:
        if not (plan.steps or plan.store.layout.exact):
            yield (
                f"{plan.store.name}: {connections.destination(plan.store)} has no entry of this module. If it "
                "published to another server, account or region, remove the entries there with outpub destroy --to."
            )


def _readers_of(readers: KnownReaders, plan: ScopePlan, stored: Stored) -> list["Need"]:
    """The readers that the removal of an entry would break.

    Where other people's fields stay, only the readers of outpub's count.
    """
    assert stored.mark is not None
    layout, mark = plan.store.layout, stored.mark
    fields: list[str | None] = [mark.output if layout.bundled else None]
    if mark.fields and (fields_of(stored.value) or {}).keys() - set(mark.fields):
        fields = list(mark.fields)
    name = layout.stored_name(plan.scope, mark.output)
    found = (reader for field in fields for reader in readers.of(plan.store.rules.url, name, field))
    return list(dict.fromkeys(found))


def _is_own(config: Config, reader: "Need", anchor: str | None) -> bool:
    """Whether the config generates this reader: by its file's header or, in a cluster or in Git, by its name."""
    file, manifest = Path(reader.location.file), reader.origin
    if file.is_file():
        try:
            origin = origin_of(read_text(file) or "") or ""
        except OutpubError:  # too large or unreadable, so not known to be generated
            return False
        # A run with URLs alone learns of these readers from the config in its folder, in any environment.
        folders_config = replace(config, file=Path(DEFAULT_FILE)).origin(file.parent)
        is_of_the_folder = not (config.file or anchor) and origin.partition(" (")[0] == folders_config
        return origin == config.origin(file.parent) or is_of_the_folder
    if manifest.deployment.is_generated and any(
        file.resolve().is_relative_to(out.resolve()) for out in config.out_folders
    ):
        return True
    secrets = (consumer for consumer in config.consumers if isinstance(consumer, ExternalSecret))
    return manifest.kind.endswith("ExternalSecret") and any(
        secret.name == manifest.name and secret.namespace in (None, manifest.namespace) for secret in secrets
    )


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
    steps += [leftover_step(store, scope, stored, note) for stored, note in owned.kept]
    return ScopePlan(store, scope, tuple(steps))


def _why_kept(stored: Stored) -> str:
    if stored.managed:
        return f"kept: {stored.managed}"
    return why_fields_are_unknown(stored)

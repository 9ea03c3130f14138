"""Plans the removal of whole scopes. Reads no source."""

from collections.abc import Iterator

from outpub.config.types import Config
from outpub.disk import yaml_files
from outpub.manifests.argocd_secret import removal_warnings
from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.model.entries import Stored
from outpub.model.errors import StoreError
from outpub.model.report import Action, Report
from outpub.planning.changes import ScopePlan, leftover_step
from outpub.publishing.connections import Connections
from outpub.publishing.plan import Plan
from outpub.readers.out_folders import Usage
from outpub.stores.store import Store


def plan_destroy(config: Config, connections: Connections, anchor: str | None = None) -> Plan:
    """Every entry marked with the config's scopes or, with `anchor`, only that module's."""

    def plan_store(store: Store) -> list[ScopePlan]:
        contents = connections.read(store, {store.scope(source): [] for source in config.published_to(store)})
        plans = []
        for scope, entries in contents.items():
            ours = sorted(
                (s for s in entries if _is_doomed(s, scope, anchor)), key=lambda stored: stored.name
            )
            if store.rules.bundled and ours and ours[0].unreadable:
                raise StoreError(f"{store.name}: {scope}: {ours[0].unreadable}")
            steps = (leftover_step(store, scope, s, f"kept: {s.managed}" if s.managed else "") for s in ours)
            plans.append(ScopePlan(store, scope, tuple(steps)))
        return plans

    scopes = [plan for plans in connections.gather(plan_store, config.chosen_stores) for plan in plans]
    usage = Usage(config.out_folders, must_know=False)
    in_use = sum(
        usage.is_in_use(plan.store.layout.remote_ref(step.change.name), bundled=plan.store.rules.bundled)
        for plan in scopes
        for step in plan.steps
        if step.change.action is Action.DELETE
    )
    warning = f"manifests in the out folder still name {in_use} of these entries, and will stop refreshing."
    changes = tuple(step.change for plan in scopes for step in plan.steps)
    warnings = [warning] if in_use else []
    warnings += _webhook_warnings(config, scopes)
    if not changes and config.file is None and anchor is None:
        warnings.append(
            "there is nothing of outpub's here. If there should be, check the URL and its layout."
        )
    return Plan(tuple(scopes), (), Report(changes=changes, warnings=tuple(warnings)))


def _webhook_warnings(config: Config, scopes: list[ScopePlan]) -> Iterator[str]:
    removed = {plan.store.layout.remote_ref(stored.name) for plan in scopes for stored in plan.deletes}
    for folder in config.out_folders:
        for _, text in yaml_files(folder):
            if "webhook." in text:
                yield from removal_warnings(ExternalSecretSpec.in_file(text), removed)


def _is_doomed(stored: Stored, scope: str, anchor: str | None) -> bool:
    mark = stored.mark
    if mark is None or mark.from_newer_release or mark.scope != scope or stored.deleted:
        return False
    return anchor is None or mark.owner.anchor == anchor

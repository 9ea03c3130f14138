"""Reads every store and plans it. Writes nothing."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from outpub.model.entries import Stored
from outpub.model.errors import ConfigError
from outpub.model.report import Action, Guard, Refusal, Report
from outpub.planning import guards
from outpub.planning.changes import Permissions, ScopePlan, compare
from outpub.planning.entries import DesiredScope, content_problems
from outpub.planning.forecast import as_published
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState
from outpub.publishing.folders import Folder
from outpub.readers.out_folders import Usage
from outpub.stores.store import Store

log = logging.getLogger(__name__)
StoreContents = Mapping[str, Mapping[str, Sequence[Stored]]]  # by store, then by scope


@dataclass(frozen=True, slots=True)
class Plan:
    scopes: tuple[ScopePlan, ...]
    folders: tuple[Folder, ...]
    report: Report


def read_stores(desired: DesiredState, connections: Connections) -> StoreContents:
    def read(store: Store) -> dict[str, list[Stored]]:
        keys = {wanted.scope: wanted.keys for wanted in desired.wanted if wanted.store is store}
        external: dict[str, list[str]] = defaultdict(list)
        for scope, key, _ in _external_needs(desired, store):
            external[scope].append(key)
        log.info("reading %d scopes of %s", len(keys) + len(external), store.name)
        return connections.read(store, keys | external)

    stores = desired.config.chosen_stores
    return dict(zip((store.name for store in stores), connections.gather(read, stores), strict=True))


def make_plan(desired: DesiredState, held: StoreContents | None, permissions: Permissions) -> Plan:
    """With `held` None, the stores are taken to hold what a Terraform plan says is applied."""
    config = desired.config
    usage = Usage(config.out_folders, must_know=permissions.prune)
    scopes = []
    problems: list[str] = []
    refusals, warnings = list(desired.report.refusals), list(desired.report.warnings)
    for wanted in desired.wanted:
        bundled = wanted.store.rules.bundled
        stored = _assumed(desired, wanted) if held is None else held[wanted.store.name][wanted.scope]
        in_use = partial(usage.is_in_use, bundled=bundled)
        plan = compare(wanted, stored, permissions, in_use, knows_derived=config.file is not None)
        scopes.append(plan)
        if plan.steps and desired.snapshots[wanted.source.name].never_applied:
            problems.append(
                f"source {wanted.source.name} has no state, yet {wanted.store.name} has entries of "
                f"{wanted.scope}. Check its backend, or destroy that scope."
            )
        edits = desired.edits_by_source.get(wanted.source.name, ())
        dropped = {ref for edit in edits for ref in edit.dropped_refs}
        refusals += guards.refusals(wanted, plan, permissions, changes_files=bool(edits), dropped=dropped)
        warnings += guards.warnings(wanted, plan, permissions)
        # A bundle's size, and an entry's sensitivity, also depend on what the store holds.
        problems += content_problems(wanted.store, plan.writes) if held is not None else ()
    if problems:
        raise ConfigError(*problems, *(refusal.message for refusal in refusals))
    for store in config.chosen_stores if held is not None else ():
        refusals += _unpublished(desired, store, (held or {})[store.name])
    changes = tuple(step.change for plan in scopes for step in plan.steps)
    if unread := sum(change.action is Action.NOT_COMPARED for change in changes):
        warnings.append(f"{unread} entries were not compared, since their values may not be read.")
    if desired.report.manifests:
        warnings.append(
            f"manifests are not written, for want of a folder. {config.how_to_set_out}, or use render."
        )
    report = replace(
        desired.report,
        changes=changes,
        refusals=tuple(refusals),
        warnings=tuple(dict.fromkeys(warnings)),
        manifests="",
    )
    return Plan(tuple(scopes), desired.folders, report)


def _assumed(desired: DesiredState, wanted: DesiredScope) -> list[Stored]:
    name = wanted.source.name
    return as_published(
        wanted,
        desired.snapshots[name],
        desired.resolution.items[name],
        publish_all=desired.config.publish_all,
    )


def _external_needs(desired: DesiredState, store: Store) -> Iterator[tuple[str, str, str]]:
    """The scope, the key and who needs it, for each reference to an external source."""
    for source in desired.config.chosen_sources:
        for item, consumer in desired.resolution.items[source.name] if source.external else ():
            if consumer.route.store == store.name:
                yield (
                    store.scope(source),
                    item.key,
                    f"{item.reference.place}: {consumer.label} needs {item.reference}",
                )


def _unpublished(
    desired: DesiredState, store: Store, held: Mapping[str, Sequence[Stored]]
) -> Iterator[Refusal]:
    layout = store.layout
    for scope, key, need in _external_needs(desired, store):
        name = layout.name(scope, key)
        if not any(
            layout.fold(s.name) == layout.fold(name) and (s.value or s.unreadable) for s in held[scope]
        ):
            message = f"{need}, but {store.name} has no {name}. Apply the Terraform that publishes it first."
            yield Refusal(Guard.MISSING_OUTPUT, message)

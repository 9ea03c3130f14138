"""Compares the desired state with what the stores hold, and checks the result. Writes nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from outpub.model.errors import ConfigError
from outpub.model.report import Action, Guard, Refusal, Report
from outpub.planning import guards
from outpub.planning.changes import Permissions, ScopePlan, compare
from outpub.planning.entries import content_problems
from outpub.publishing.contents import StoreContents, external_fetches
from outpub.publishing.desired import DesiredState
from outpub.publishing.folders import Folder
from outpub.readers.out_folders import Usage


@dataclass(frozen=True, slots=True)
class Plan:
    scopes: tuple[ScopePlan, ...]
    folders: tuple[Folder, ...]
    report: Report


def make_plan(desired: DesiredState, contents: StoreContents, permissions: Permissions) -> Plan:
    plans = tuple(_compared(desired, contents, permissions))
    refusals = [*desired.report.refusals, *_refusals(desired, plans, permissions)]
    if problems := list(_problems(desired, plans)):
        raise ConfigError(*problems, *(refusal.message for refusal in refusals))
    report = replace(
        desired.report,
        changes=tuple(step.change for plan in plans for step in plan.steps),
        refusals=(*refusals, *_unpublished(desired, contents)),
        warnings=tuple(dict.fromkeys(_warnings(desired, plans, permissions))),
        manifests="",
    )
    return Plan(plans, desired.folders, report)


def _compared(
    desired: DesiredState, contents: StoreContents, permissions: Permissions
) -> Iterator[ScopePlan]:
    config = desired.config
    usage = Usage(config.out_folders, must_know=permissions.prune)
    for scope in desired.scopes:
        in_use = partial(usage.is_in_use, bundled=scope.store.rules.bundled)
        stored = contents[scope.store.name][scope.scope]
        yield compare(scope, stored, permissions, in_use, knows_derived=config.file is not None)


def _refusals(
    desired: DesiredState, plans: Sequence[ScopePlan], permissions: Permissions
) -> Iterator[Refusal]:
    for scope, plan in zip(desired.scopes, plans, strict=True):
        edits = desired.edits_by_source.get(scope.source.name, ())
        dropped = {ref for edit in edits for ref in edit.dropped_refs}
        yield from guards.refusals(scope, plan, permissions, changes_files=bool(edits), dropped=dropped)


def _problems(desired: DesiredState, plans: Sequence[ScopePlan]) -> Iterator[str]:
    for scope, plan in zip(desired.scopes, plans, strict=True):
        if plan.steps and desired.snapshots[scope.source.name].never_applied:
            yield (
                f"source {scope.source.name} has no state, yet {scope.store.name} has entries of "
                f"{scope.scope}. Check its backend, or destroy that scope."
            )
        # A bundle's size, and an entry's sensitivity, also depend on what the store holds.
        if not desired.config.offline:
            yield from content_problems(scope.store, plan.writes)


def _unpublished(desired: DesiredState, contents: StoreContents) -> Iterator[Refusal]:
    """A refusal for each reference to an external source that the store cannot fill."""
    for store in desired.config.chosen_stores:
        fold = store.layout.fold
        for scope, fetch in external_fetches(desired, store):
            name, reference = fetch.named.name, fetch.named.item.reference
            named = (stored for stored in contents[store.name][scope] if fold(stored.name) == fold(name))
            if not any(stored.value or stored.unreadable for stored in named):
                yield Refusal(
                    Guard.MISSING_OUTPUT,
                    f"{reference.place}: {fetch.secret.label} needs {reference}, but {store.name} has no {name}. "
                    "Apply the Terraform that publishes it first.",
                )


def _warnings(desired: DesiredState, plans: Sequence[ScopePlan], permissions: Permissions) -> Iterator[str]:
    yield from desired.report.warnings
    for scope, plan in zip(desired.scopes, plans, strict=True):
        yield from guards.warnings(scope, plan, permissions)
    unread = [step for plan in plans for step in plan.steps if step.change.action is Action.NOT_COMPARED]
    if unread:
        yield f"{len(unread)} entries were not compared, since their values may not be read."
    if desired.report.manifests:
        yield f"manifests are not written, for want of a folder. {desired.config.how_to_set_out}, or use render."

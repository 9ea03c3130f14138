"""Compares the desired state with what the stores hold, and checks the result. Writes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from outpub.model.errors import ConfigError
from outpub.model.report import Action, EntryChange, Refusal, Report
from outpub.planning import guards, rivals, stale_values
from outpub.planning.changes import Permissions, ScopePlan, Step, compare, newest_serial
from outpub.planning.entries import content_problems
from outpub.planning.holders import ConfigId
from outpub.planning.serials import with_serials_recorded
from outpub.publishing.contents import StoreContents, own_id
from outpub.publishing.desired import DesiredState
from outpub.publishing.folders import Folder
from outpub.publishing.needs import needs_of
from outpub.publishing.unfilled import unfilled_references


@dataclass(frozen=True, slots=True)
class Plan:
    scopes: tuple[ScopePlan, ...]
    folders: tuple[Folder, ...]
    report: Report


def make_plan(desired: DesiredState, contents: StoreContents, permissions: Permissions) -> Plan:
    needs = replace(needs_of(desired, permissions), config=own_id(desired, contents))
    compared = [compare(s, contents.of(s.store, s.scope), permissions, needs) for s in desired.scopes]
    compared = stale_values.with_fills_recorded(desired.scopes, compared)
    plans = tuple(with_serials_recorded(desired.scopes, compared))
    resources = list(rivals.rivals(desired.scopes, desired.snapshots, desired.exact.places))
    refusals = [
        *desired.report.refusals,
        *_refusals(desired, contents, plans, permissions, needs.config),
        *rivals.refusals(resources),
    ]
    if problems := list(_problems(desired, plans)):
        raise ConfigError(*problems, *(refusal.message for refusal in refusals))
    refusals += unfilled_references(desired, contents)
    steps = [step for plan in plans for step in plan.steps]
    warnings = [*_warnings(desired, plans, permissions), *contents.warnings, *rivals.warnings(resources)]
    report = replace(
        desired.report,
        changes=tuple(_as_refused(step) if refusals else step.change for step in steps),
        refusals=tuple(refusals),
        warnings=tuple(dict.fromkeys(warnings)),
        manifests="",
    )
    return Plan(plans, desired.folders, report)


def _as_refused(step: Step) -> EntryChange:
    """The change as a refused plan shows it. An adoption's first note must not say that it happened."""
    if not step.is_taken_over:
        return step.change
    return replace(step.change, notes=("to be adopted", *step.change.notes[1:]))


def _refusals(
    desired: DesiredState,
    contents: StoreContents,
    plans: Sequence[ScopePlan],
    permissions: Permissions,
    config: ConfigId,
) -> Iterator[Refusal]:
    newest: dict[str, int] = defaultdict(int)  # by source
    for scope in desired.scopes:
        seen = [*contents.of(scope.store, scope.scope), *contents.undeclared.get(scope.scope, ())]
        newest[scope.source.name] = max(newest[scope.source.name], newest_serial(scope, seen))
    for scope, plan in zip(desired.scopes, plans, strict=True):
        edits = desired.edits_by_source.get(scope.source.name, ())
        dropped = desired.dropped_refs(scope)
        yield from guards.refusals(
            scope,
            plan,
            permissions,
            changes_files=bool(edits),
            dropped=dropped,
            newest_serial=newest[scope.source.name],
            config=config,
        )
        yield from stale_values.wrong_workspace(scope, plan, permissions)
        # The provider decides for itself what becomes of a value that it no longer has.
        if desired.config.removable is None:
            yield from stale_values.emptied_outputs(scope, plan, permissions, dropped)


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


def _warnings(desired: DesiredState, plans: Sequence[ScopePlan], permissions: Permissions) -> Iterator[str]:
    yield from desired.report.warnings
    for scope, plan in zip(desired.scopes, plans, strict=True):
        yield from guards.warnings(scope, plan, permissions)
    unread = [step for plan in plans for step in plan.steps if step.change.action is Action.NOT_COMPARED]
    if unread:
        yield f"{len(unread)} entries were not compared, since their values may not be read."
    if desired.report.manifests:
        yield f"manifests are not written, for want of a folder. {desired.config.how_to_set_out}, or use render."

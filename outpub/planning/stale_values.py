"""Stops a run that would succeed and leave readers an old value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from outpub.model.entries import RemoteRef
from outpub.model.report import Action, Guard, Refusal
from outpub.planning.changes import Permissions, ScopePlan, Step, may_update
from outpub.planning.entries import DesiredScope
from outpub.stores.digests import digests_in


def emptied_outputs(
    desired: DesiredScope, plan: ScopePlan, permissions: Permissions, dropped: set[RemoteRef]
) -> Iterator[Refusal]:
    """Refuses to leave the entry of an output that has turned empty, in a store that holds no empty value."""
    store = plan.store
    for step in plan.steps:
        if step.change.action is not Action.ORPHANED or step.change.output not in desired.empty_keys:
            continue
        assert step.stored is not None
        # A prune takes two runs, and the first has to get as far as writing the manifest.
        is_on_its_way_out = permissions.prune and store.layout.remote_ref(step.stored.name) in dropped
        if may_update(desired, step.stored) and not is_on_its_way_out:
            remedy = f"It is {'; '.join(step.change.notes)}" if permissions.prune else "--prune removes it"
            yield Refusal(
                Guard.STALE_VALUE,
                f"{store.name}: {step.change.name} would keep an old value: its output is now empty, which "
                f"{store.rules.title} cannot hold. {remedy}. To keep the entry, give the output a value.",
            )


def with_fills_recorded(scopes: Sequence[DesiredScope], plans: Sequence[ScopePlan]) -> list[ScopePlan]:
    """When a source's exact entries are written, renews the marks that do not yet say which outputs fill them."""
    sources = {
        scope.source.name
        for scope, plan in zip(scopes, plans, strict=True)
        if scope.store.layout.exact and any(step.is_written for step in plan.steps)
    }
    return [
        replace(plan, steps=tuple(map(_recording_fills, plan.steps)))
        if scope.source.name in sources
        else plan
        for scope, plan in zip(scopes, plans, strict=True)
    ]


def _recording_fills(step: Step) -> Step:
    if not (step.entry and step.stored and step.stored.mark and step.change.action is Action.UNCHANGED):
        return step
    is_recorded = digests_in(step.entry.mark.fills) <= digests_in(step.stored.mark.fills)
    return step if is_recorded else replace(step, renews_mark=True)


def wrong_workspace(desired: DesiredScope, plan: ScopePlan, permissions: Permissions) -> Iterator[Refusal]:
    """Refuses a state with no outputs in a scope that another state publishes. A prune has its own guard."""
    if not (desired.source_is_empty and desired.owner.lineage) or permissions.prune or permissions.adopt:
        return
    owners = (step.stored.mark.owner for step in plan.steps if step.stored and step.stored.mark)
    if other := next((o for o in owners if o.lineage not in (None, desired.owner.lineage)), None):
        yield Refusal(
            Guard.EMPTY_SOURCE,
            f"{plan.store.name}: this state has no outputs, and {plan.scope} is published by {other}. "
            "Is it the wrong workspace? Name the right one with ?workspace=NAME.",
        )

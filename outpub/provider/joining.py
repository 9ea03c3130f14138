"""Puts a resource's id into the marks that its plan writes, and finds the entries that it must not write."""

from collections.abc import Iterator
from dataclasses import replace

from outpub.model.marks import Mark
from outpub.model.report import Action
from outpub.planning.changes import Step, differs
from outpub.provider.change import EntriesChange
from outpub.provider.holding import Holding, Right
from outpub.provider.reading import PlaceContents
from outpub.publishing.plan import Plan


def with_holders(change: EntriesChange, plan: Plan, place: PlaceContents) -> Plan:
    scopes = tuple(
        replace(scope, steps=tuple(_joined(change, step, place) for step in scope.steps))
        for scope in plan.scopes
    )
    changes = tuple(step.change for scope in scopes for step in scope.steps)
    return replace(plan, scopes=scopes, report=replace(plan.report, changes=changes))


def _joined(change: EntriesChange, step: Step, place: PlaceContents) -> Step:
    if step.entry is None:
        return step
    whole = place.whole(step.entry.name)
    # A write that stopped between the mark and the value leaves an id that its instance could not take out.
    mark = whole.mark if whole and (whole.value or whole.unreadable) else None
    holding = change.instance.joining(mark, change.instance.right_to(step.entry.name, mark))
    if mark and change.defers_version:
        holding = replace(holding, version=Holding.of(mark).version)
    step = replace(step, entry=replace(step.entry, mark=holding.put_in(step.entry.mark)))
    if mark and step.change.action is Action.UNCHANGED and _is_outdated(change, mark, holding):
        return replace(step, change=replace(step.change, action=Action.UPDATE))
    return step


def _is_outdated(change: EntriesChange, mark: Mark, wanted: Holding) -> bool:
    """Neither a new workspace id nor a new release is a reason to plan a change."""
    instance, held = change.instance, Holding.of(mark)
    if instance.was_unnamed and not change.is_applying and instance.holds(mark) and not instance.inherits:
        return False
    return held.is_awaited or held.ids != wanted.ids or (mark.sensitive and held.version != wanted.version)


def held_by_others(change: EntriesChange, plan: Plan, place: PlaceContents) -> Iterator[str]:
    """A problem for each entry that has this resource's owner, and that another state's resource holds."""
    for scope in plan.scopes:
        for step in scope.steps:
            name = step.change.name if step.entry else step.change.name.rpartition("#")[0]
            right = change.instance.right_to(name, place.mark_of(name))
            if (right is Right.NONE and step.entry) or (right is Right.SHARE and _changes_a_value(step)):
                yield (
                    f"{place.whole_name(name)} is held by another resource with the owner {change.instance.owner}, "
                    "perhaps in another workspace or state. Give this one a `to` and an owner of its own or, if it "
                    "replaces that one, set adopt = true."
                )


def _changes_a_value(step: Step) -> bool:
    if step.entry is None or step.stored is None:
        return step.change.action is Action.DELETE
    return differs(step.entry, step.stored)

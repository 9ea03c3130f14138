"""Keeps the serial of a run that only deletes, so that an older state cannot bring back what it removed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from outpub.model.report import Action
from outpub.planning.changes import ScopePlan, Step
from outpub.planning.entries import DesiredScope

RECORDS_SERIAL = "its mark records the serial of this prune"


def with_serials_recorded(scopes: Sequence[DesiredScope], plans: Sequence[ScopePlan]) -> list[ScopePlan]:
    """Where a scope loses an entry and no mark would show the state's serial, renews one that stays.

    If nothing stays in that scope, another scope of the same source serves, or else the deleted entries themselves.
    """
    recorded, by_source = list(plans), defaultdict(list)
    for index, scope in enumerate(scopes):
        by_source[scope.source.name].append(index)
    for index, scope in enumerate(scopes):
        if scope.owner.serial is None or not plans[index].deletes:
            continue
        for other in (index, *by_source[scope.source.name]):
            if any(step.entry for step in plans[other].steps):
                recorded[other] = _with_serial(recorded[other], scope.owner.serial)
                break
        else:
            if scope.store.rules.keeps_deleted:
                recorded[index] = replace(plans[index], last_serial=scope.owner.serial)
    return recorded


def _with_serial(plan: ScopePlan, serial: int) -> ScopePlan:
    staying = [step for step in plan.steps if step.entry]
    if any(step.is_written or _serial_of(step) >= serial for step in staying):
        return plan
    # An older state is most likely to have the oldest entry too, and so to read its mark.
    oldest = min(staying, key=lambda step: (_serial_of(step), step.change.sensitive))
    if oldest.change.action is not Action.UNCHANGED:
        return plan
    change = replace(oldest.change, notes=(*oldest.change.notes, RECORDS_SERIAL))
    renewed = replace(oldest, change=change, renews_mark=True)
    return replace(plan, steps=tuple(renewed if step is oldest else step for step in plan.steps))


def _serial_of(step: Step) -> int:
    return (step.stored.mark.owner.serial or 0) if step.stored and step.stored.mark else 0

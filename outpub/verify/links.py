"""Each reference on its own, so that one that is broken does not hide its neighbours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from outpub.manifests.template import input_keys
from outpub.model.consumers import Assignment, Consumer, ResolvedConsumer, ResolvedKey, Section
from outpub.model.entries import Stored
from outpub.model.references import Fixed, Reference
from outpub.model.report import Action, Guard
from outpub.planning.changes import Step, may_update, newest_serial
from outpub.planning.consumers import Resolution
from outpub.planning.entries import DesiredScope
from outpub.verify.findings import OK, Status, Verdict

APPLY = "Run outpub apply."


@dataclass(frozen=True, slots=True)
class Link:
    reference: Reference
    filled: ResolvedKey
    input_key: str  # its `secretKey`
    broken: Verdict | None = None  # why the state cannot fill it

    @property
    def key(self) -> str:
        assignment = self.filled.assignment
        return (
            assignment.key if assignment.section is Section.DATA else f"{assignment.section} {assignment.key}"
        )


def links_of(
    consumer: Consumer, resolve: Callable[[Consumer], Resolution]
) -> tuple[ResolvedConsumer, list[Link]]:
    """In the Resolved, a broken reference is carried: it stays as the file has it."""
    pairs: list[tuple[ResolvedKey, Verdict | None]] = []
    for assignment in consumer.assignments:
        resolution = resolve(replace(consumer, assignments=(assignment,), all_of=()))
        pairs += [(r.filled[0], None) for r in resolution.resolved] or [_broken(assignment, resolution)]
    carries_all = False
    declared = {assignment.key for assignment in consumer.assignments if assignment.section is Section.DATA}
    for source in consumer.all_of:
        # Declared keys take the place of outputs, which must then not be judged.
        taken = tuple(Assignment(key, Fixed("")) for key in declared)
        resolution = resolve(replace(consumer, assignments=taken, all_of=(source,)))
        carries_all |= not resolution.resolved or resolution.resolved[0].carries_all
        if resolution.resolved:
            pairs += [(filled, None) for filled in resolution.resolved[0].filled[len(taken) :]]
        else:
            pairs.append(_broken(Assignment("*", Reference(source, "*")), resolution))
    keys = input_keys([filled.assignment for filled, _ in pairs])
    links = [
        Link(filled.assignment.binding, filled, key, broken)
        for key, (filled, broken) in zip(keys, pairs, strict=True)
        if isinstance(filled.assignment.binding, Reference)
    ]
    return ResolvedConsumer(consumer, tuple(filled for filled, _ in pairs), carries_all), links


def _broken(assignment: Assignment, resolution: Resolution) -> tuple[ResolvedKey, Verdict]:
    refusal = resolution.refusals[0]
    status = Status.MISSING if refusal.guard is Guard.MISSING_OUTPUT else Status.FAILED
    return ResolvedKey(assignment, carried=True), Verdict(status, refusal.message)


def state_verdict(wanted: DesiredScope, steps: Sequence[Step]) -> Verdict:
    """For a scope's entries that differ. If the store is ahead, apply would be the wrong remedy."""
    serial = wanted.owner.serial
    newest = newest_serial(wanted, steps)
    if serial is None or serial >= newest:
        return OK
    problem = f"{wanted.scope} was published from serial {newest}, and this state has serial {serial}."
    return Verdict(Status.STALE, problem, "Use the current state.")


def store_verdict(wanted: DesiredScope, step: Step) -> Verdict:
    change, stored = step.change, step.stored
    name = f"{change.name} in {change.store}"
    if change.action is Action.UNCHANGED:
        return OK
    if stored is None or stored.deleted:
        return Verdict(Status.MISSING, f"{name} does not exist.", APPLY)
    if not may_update(wanted.owner, stored):
        whose = f"belongs to {stored.mark.owner}" if stored.mark else "was not written by outpub"
        return Verdict(Status.FAILED, f"{name} {whose}.", "If it is yours, run outpub apply --adopt.")
    if change.action is Action.NOT_COMPARED:
        return _unreadable(change.store, stored)
    if change.action is Action.CREATE:
        return Verdict(Status.MISSING, f"{name} has no value.", APPLY)
    if stored.value and step.entry and stored.value.text != step.entry.value.text:
        return Verdict(Status.STALE, f"{name} differs from the state.", APPLY)
    return Verdict(Status.STALE, f"{name} needs rewriting: {'; '.join(change.notes)}.", APPLY)


def external_verdict(store: str, name: str, stored: Stored | None) -> Verdict:
    """The Terraform module publishes these, so the store is all that we know of them."""
    if stored and stored.unreadable:
        return _unreadable(store, stored)
    if stored and stored.value:
        return OK
    remedy = "Apply the Terraform that publishes it."
    return Verdict(Status.MISSING, f"{name} in {store} does not exist.", remedy)


def _unreadable(store: str, stored: Stored) -> Verdict:
    return Verdict(Status.NOT_COMPARED, f"{store}: {stored.unreadable}")

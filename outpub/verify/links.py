"""Each reference on its own, so that one that is broken does not hide its neighbours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from outpub.manifests.template import input_keys
from outpub.model.consumers import (
    Assignment,
    Consumer,
    ExternalSecret,
    ResolvedConsumer,
    ResolvedKey,
    Section,
)
from outpub.model.entries import Stored
from outpub.model.references import EntryReference, Fixed, Reference, Text
from outpub.model.report import Action, Guard
from outpub.planning.changes import Step, may_update, newest_serial
from outpub.planning.consumers import Resolution
from outpub.planning.entries import DesiredScope
from outpub.planning.guards import whose
from outpub.verify.findings import OK, Status, Verdict

APPLY = "Run outpub apply."


@dataclass(frozen=True, slots=True)
class Link:
    reference: Reference | Text | EntryReference
    resolved: ResolvedKey
    input_key: str  # its `secretKey`
    broken: Verdict | None = None  # why the state cannot fill it

    @property
    def key(self) -> str:
        assignment = self.resolved.assignment
        if assignment.section is Section.DATA:
            return assignment.key
        return f"{assignment.section} {assignment.key}"


Resolver = Callable[[Consumer], Resolution]
_KeyAndProblem = tuple[ResolvedKey, Verdict | None]


def links_of(consumer: Consumer, resolve: Resolver) -> tuple[ResolvedConsumer, list[Link]]:
    """In the returned consumer, a key with a broken reference stays as the file has it."""
    keys = [
        key for assignment in consumer.assignments for key in _declared_key(consumer, assignment, resolve)
    ]
    carries_all = False
    for source in consumer.all_of:
        outputs, is_carried = _keys_for_all_outputs(consumer, source, resolve)
        keys += outputs
        carries_all |= is_carried
    resolved = tuple(key for key, _ in keys)
    names = input_keys([key.assignment for key in resolved])
    links = [
        Link(key.assignment.binding, key, name, problem)
        for name, (key, problem) in zip(names, keys, strict=True)
        if not isinstance(key.assignment.binding, Fixed)
        # In a Secret, each part of a text is a link of its own.
        if not (isinstance(key.assignment.binding, Text) and isinstance(consumer, ExternalSecret))
    ]
    return ResolvedConsumer(consumer, resolved, carries_all), links


def _declared_key(consumer: Consumer, assignment: Assignment, resolve: Resolver) -> list[_KeyAndProblem]:
    """Returns no key for an optional reference that is absent."""
    resolution = resolve(replace(consumer, assignments=(assignment,), all_of=()))
    if not resolution.resolved:
        return [_broken(assignment, resolution)]
    return [(key, None) for key in resolution.resolved[0].keys]


def _keys_for_all_outputs(
    consumer: Consumer, source: str, resolve: Resolver
) -> tuple[list[_KeyAndProblem], bool]:
    """Returns the keys that `all` adds, and whether they have to stay as the file has them."""
    # Declared keys take the place of outputs, which must then not be judged.
    declared = {assignment.key for assignment in consumer.assignments if assignment.section is Section.DATA}
    taken = tuple(Assignment(key, Fixed("")) for key in declared)
    resolution = resolve(replace(consumer, assignments=taken, all_of=(source,)))
    if not resolution.resolved:
        return [_broken(Assignment("*", Reference(source, "*")), resolution)], True
    resolved = resolution.resolved[0]
    return [(key, None) for key in resolved.keys[len(taken) :]], resolved.carries_all


def _broken(assignment: Assignment, resolution: Resolution) -> tuple[ResolvedKey, Verdict]:
    refusal = resolution.refusals[0]
    status = Status.MISSING if refusal.guard is Guard.MISSING_OUTPUT else Status.FAILED
    return ResolvedKey(assignment, carried=True), Verdict(status, refusal.message)


def store_of(secret: ExternalSecret, link: Link) -> str:
    """A declared entry may belong to another of the config's stores that the same SecretStore reaches."""
    declared = link.reference.store if isinstance(link.reference, EntryReference) else None
    return declared or secret.route.store


def state_verdict(scope: DesiredScope, steps: Sequence[Step]) -> Verdict:
    """Whether the state is older than the store. If it is, apply would be the wrong remedy."""
    serial = scope.owner.serial
    newest = newest_serial(scope, (step.stored for step in steps))
    if serial is None or serial >= newest:
        return OK
    problem = f"{scope.scope} was published from serial {newest}, and this state has serial {serial}."
    return Verdict(Status.STALE, problem, "Use the current state.")


def store_verdict(scope: DesiredScope, step: Step) -> Verdict:
    change, stored = step.change, step.stored
    name = f"{change.name} in {change.store}"
    if change.action is Action.UNCHANGED:
        return OK
    if stored is None or stored.deleted:
        return Verdict(Status.MISSING, f"{name} does not exist.", APPLY)
    if not may_update(scope, stored):
        problem = f"{name} {whose(scope, stored) if stored.mark else 'was not written by outpub'}."
        return Verdict(Status.FAILED, problem, "If it is yours, run outpub apply --adopt.")
    if change.action is Action.NOT_COMPARED:
        return _unreadable(change.store, stored)
    if change.action is Action.CREATE:
        return Verdict(Status.MISSING, f"{name} has no value.", APPLY)
    if stored.value and step.entry and stored.value.text != step.entry.value.text:
        fields = f" in {', '.join(field.name for field in change.fields)}" if change.fields else ""
        return Verdict(Status.STALE, f"{name} differs from the state{fields}.", APPLY)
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

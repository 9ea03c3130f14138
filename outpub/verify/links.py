"""A consumer's references, and the verdicts on the state and the store behind each."""

from collections.abc import Sequence
from dataclasses import dataclass

from outpub.manifests.template import input_keys
from outpub.model.consumers import (
    Consumer,
    ExternalSecret,
    ResolvedConsumer,
    ResolvedKey,
    Section,
)
from outpub.model.entries import Stored
from outpub.model.references import EntryReference, Fixed, Reference, Text
from outpub.model.report import Action, Guard, Refusal
from outpub.planning.changes import Step, may_update, newest_serial
from outpub.planning.consumers import Inputs
from outpub.planning.each_key import resolve_each_key
from outpub.planning.entries import DesiredScope
from outpub.planning.guards import whose
from outpub.verify.findings import OK, HopVerdict, Status

APPLY = "Run outpub apply."


@dataclass(frozen=True, slots=True)
class DeclaredLink:
    reference: Reference | Text | EntryReference
    resolved: ResolvedKey
    input_key: str  # its `secretKey`
    broken: HopVerdict | None = None  # why the state cannot fill it

    @property
    def key(self) -> str:
        assignment = self.resolved.assignment
        if assignment.section is Section.DATA:
            return assignment.key
        return f"{assignment.section} {assignment.key}"


def links_of(consumer: Consumer, inputs: Inputs) -> tuple[ResolvedConsumer, list[DeclaredLink]]:
    resolved, refusals = resolve_each_key(consumer, inputs)
    names = input_keys([key.assignment for key in resolved.keys])
    links = [
        DeclaredLink(key.assignment.binding, key, name, _broken(refusal) if refusal else None)
        for name, key, refusal in zip(names, resolved.keys, refusals, strict=True)
        if not isinstance(key.assignment.binding, Fixed)
        # In a Secret, each part of a text is a link of its own.
        if not (isinstance(key.assignment.binding, Text) and isinstance(consumer, ExternalSecret))
    ]
    return resolved, links


def _broken(refusal: Refusal) -> HopVerdict:
    return HopVerdict(
        Status.MISSING if refusal.guard is Guard.MISSING_OUTPUT else Status.FAILED, refusal.message
    )


def store_of(secret: ExternalSecret, link: DeclaredLink) -> str:
    """The name of the store that holds the link's entry.

    A declared entry may belong to another of the config's stores that the same SecretStore reaches.
    """
    declared = link.reference.store if isinstance(link.reference, EntryReference) else None
    return declared or secret.route.store


def state_verdict(scope: DesiredScope, steps: Sequence[Step]) -> HopVerdict:
    """Whether the state is older than the store. If it is, apply would be the wrong remedy."""
    serial = scope.owner.serial
    newest = newest_serial(scope, (step.stored for step in steps))
    if serial is None or serial >= newest:
        return OK
    problem = f"{scope.scope} was published from serial {newest}, and this state has serial {serial}."
    return HopVerdict(Status.STALE, problem, "Use the current state.")


def store_verdict(scope: DesiredScope, step: Step) -> HopVerdict:
    change, stored = step.change, step.stored
    name = f"{change.name} in {change.store}"
    if change.action is Action.UNCHANGED:
        return OK
    if stored is None or stored.deleted:
        return HopVerdict(Status.MISSING, f"{name} does not exist.", APPLY)
    if not may_update(scope, stored):
        problem = f"{name} {whose(scope, stored) if stored.mark else 'was not written by outpub'}."
        return HopVerdict(Status.FAILED, problem, "If it is yours, run outpub apply --adopt.")
    if change.action is Action.NOT_COMPARED:
        return _unreadable(change.store, stored)
    if change.action is Action.CREATE:
        return HopVerdict(Status.MISSING, f"{name} has no value.", APPLY)
    if stored.value and step.entry and stored.value.text != step.entry.value.text:
        fields = f" in {', '.join(field.name for field in change.fields)}" if change.fields else ""
        return HopVerdict(Status.STALE, f"{name} differs from the state{fields}.", APPLY)
    return HopVerdict(Status.STALE, f"{name} needs rewriting: {'; '.join(change.notes)}.", APPLY)


def external_verdict(store: str, name: str, stored: Stored | None) -> HopVerdict:
    """Judges an external source's entry by whether it exists.

    The Terraform module publishes these, so the store is all that we know of them.
    """
    if stored and stored.unreadable:
        return _unreadable(store, stored)
    if stored and stored.has_value:
        return OK
    remedy = "Apply the Terraform that publishes it."
    return HopVerdict(Status.MISSING, f"{name} in {store} does not exist.", remedy)


def _unreadable(store: str, stored: Stored) -> HopVerdict:
    return HopVerdict(Status.NOT_COMPARED, f"{store}: {stored.unreadable}")

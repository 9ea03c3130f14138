"""Carries out one resource's change, and gives the state that follows, after a failure too."""

from collections.abc import Iterator
from dataclasses import replace

from outpub.model.errors import OutpubError
from outpub.planning.changes import differs
from outpub.provider.change import EntriesChange, NextState
from outpub.provider.leaving import let_go
from outpub.provider.memory import Memory
from outpub.provider.planning import ResourcePlan, plan_change
from outpub.provider.results import results
from outpub.provider.schema import MISSING
from outpub.provider.values import Attributes
from outpub.publishing.apply import carry_out


def apply_change(change: EntriesChange, planned_state: Attributes | None) -> NextState:
    try:
        planned = plan_change(change)
    except OutpubError as error:
        if change.prior is not None or planned_state is None:
            raise
        return replace(_before_any_write(change, planned_state), errors=error.problems)
    try:
        if _starts_a_version(change, planned):
            _write(change, plan_change(replace(change, defers_version=True)))
            planned = plan_change(change)
        _write(change, planned)
    except OutpubError as error:
        return replace(_after_failure(change, planned_state, planned), errors=error.problems)
    if planned_state is None:
        return NextState(None, Memory(), list(_left_with_no_holder(change, planned)))
    leftovers = planned.leftovers(is_done=True)
    memory = Memory(leftovers, was_unnamed=change.instance.was_unnamed, apart=planned.apart)
    revision = ((change.prior and change.prior["revision"]) or 0) + 1
    return NextState(_state(change, planned_state, planned, revision), memory if leftovers else Memory())


def _starts_a_version(change: EntriesChange, planned: ResourcePlan) -> bool:
    """Some stores take the mark before the value, and a create that is tried again believes the mark."""
    if not (change.is_create and change.settings and change.instance.version):
        return False
    steps = planned.places[0].steps
    return any(s.entry and s.stored and s.entry.mark.sensitive and differs(s.entry, s.stored) for s in steps)


def _write(change: EntriesChange, planned: ResourcePlan) -> None:
    for place in planned.places:
        carry_out(place.plan, place.found.connections)
        let_go(change.instance, place.settings.store, place.leaving, place.found.connections)


def _state(
    change: EntriesChange, planned_state: Attributes, planned: ResourcePlan, revision: int
) -> Attributes:
    own = planned.places[0]
    written_to = own.found.connections.destination(own.settings.store)
    computed = {"revision": revision, "written_to": written_to, "holder": change.instance.id}
    return planned_state | results(own) | computed


def _left_with_no_holder(change: EntriesChange, planned: ResourcePlan) -> Iterator[str]:
    """If Terraform never starts the create that follows, no state has these entries, and no destroy asks for them."""
    for place in planned.places:
        marks = place.found.marks(change.published().get(place.settings.to, ()))
        left = [name for name in marks if place.found.whole_name(name) in place.leaving.claimed]
        if any(change.instance.may_delete(marks[name]) for name in left):
            yield (
                f"the entries in {place.settings.to} stay for the resource that replaces this one. If this apply "
                "fails before it creates that one, terraform destroy will not find them. Apply again first, or "
                "remove them with outpub destroy --to. create_before_destroy avoids this gap."
            )


def _before_any_write(change: EntriesChange, planned_state: Attributes) -> NextState:
    """The state of a create that could not start, so that a destroy removes what its forerunner left for it."""
    assert change.settings is not None
    names = change.settings.names()
    computed: Attributes = {"revision": 0, "written_to": None, "holder": change.instance.id, "names": names}
    computed |= {"status": dict.fromkeys(names, MISSING), "fields": dict.fromkeys(names)}
    return NextState(planned_state | computed, change.memory.without_plan())


def _after_failure(
    change: EntriesChange, planned_state: Attributes | None, planned: ResourcePlan
) -> NextState:
    """A failed create gets a state too, which Terraform taints, so that a destroy removes what it wrote."""
    if change.prior is None:
        assert planned_state is not None
        return NextState(_state(change, planned_state, planned, revision=0), change.memory.without_plan())
    leftovers = dict(change.memory.leftovers)
    for url, names in planned.leftovers(is_done=False).items():
        leftovers[url] = sorted({*leftovers.get(url, ()), *names})
    memory = Memory(
        leftovers, change.memory.earlier_owner, was_unnamed=change.instance.was_unnamed, apart=planned.apart
    )
    return NextState(change.prior | {"holder": change.instance.id}, memory)

"""Carries out one resource's change, and gives the state that follows, after a failure too."""

from dataclasses import replace

from outpub.model.errors import OutpubError
from outpub.planning.changes import differs
from outpub.provider.change import EntriesChange, NextState
from outpub.provider.leaving import let_go
from outpub.provider.memory import Memory
from outpub.provider.planning import ResourcePlan, plan_change
from outpub.provider.results import results
from outpub.provider.values import Attributes
from outpub.publishing.apply import carry_out


def apply_change(change: EntriesChange, planned_state: Attributes | None) -> NextState:
    planned = plan_change(change)
    try:
        if _starts_a_version(change, planned):
            _write(change, plan_change(replace(change, defers_version=True)))
            planned = plan_change(change)
        _write(change, planned)
    except OutpubError as error:
        return replace(_after_failure(change, planned_state, planned), errors=error.problems)
    if planned_state is None:
        return NextState(None, Memory())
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

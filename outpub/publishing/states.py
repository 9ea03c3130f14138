"""Reads each source's outputs and resources in one pass. One that cannot be read hides no other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from outpub.config.types import Config
from outpub.estate.facts import Fact, Need, Provides, Unread
from outpub.estate.rendering.following import Progress, no_progress
from outpub.estate.terraform import TYPES, Resources, before_and_after, kept_of, origin_in
from outpub.model.errors import OutpubError
from outpub.model.outputs import Snapshot
from outpub.model.scans import Scan
from outpub.model.sources import Source
from outpub.model.urls import scheme_of
from outpub.publishing.connections import Connections
from outpub.publishing.inputs import read_snapshot
from outpub.sources.formats.resources import Reducer


@dataclass(slots=True)
class States:
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    before: Resources = field(default_factory=Resources)
    after: Resources = field(default_factory=Resources)  # once the plans are applied
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_whole: bool = True  # whether every resource of every source was seen


def read_states(
    config: Config, sources: Sequence[Source], connections: Connections, progress: Progress = no_progress
) -> States:
    with progress(len(sources)) as advance:

        def read(source: Source) -> tuple[Snapshot, tuple[Resources, Resources] | None] | OutpubError:
            reducer = Reducer(lambda each: kept_of(each, origin_in(source.name, each.address)), TYPES)
            try:
                # A plan holds its prior state, so the state itself is not read.
                snapshot = read_snapshot(replace(config, offline=True), connections, source, reducer)
                return replace(snapshot, scan=Scan()), before_and_after(snapshot.scan, source.name)
            except OutpubError as error:
                return error
            finally:
                advance(1)

        outcomes = connections.each(read, sources)
    states = States()
    for source, outcome in zip(sources, outcomes, strict=True):
        if isinstance(outcome, OutpubError):
            # A pull request's job, a fork's above all, has no credentials for the config's remote states.
            if config.file and not config.readers.is_reviewed and _is_remote(source):
                states.after.unread += (
                    Unread("a state", each, hides_readers=False) for each in outcome.problems
                )
            else:
                states.errors += outcome.problems
            states.is_whole = False
        else:
            _add(states, source, *outcome)
    if plans := {source.name for source in sources if source.tfplan}:
        _drop_states_that_plans_hold(states, plans)
    return states


def _is_remote(source: Source) -> bool:
    return not source.tfplan and isinstance(source.location, str) and bool(scheme_of(source.location))


def _add(
    states: States, source: Source, snapshot: Snapshot, resources: tuple[Resources, Resources] | None
) -> None:
    has_resources = resources or source.tfplan
    if snapshot.outputs or not has_resources:
        states.warnings += snapshot.warnings
    if not snapshot.never_applied:
        states.snapshots[source.name] = snapshot
    if not (has_resources or source.published or snapshot.never_applied):
        states.is_whole = False
        states.warnings.append(
            f"{source.name} has outputs only, so the entries that its resources write cannot be seen. "
            "Give the state itself, or terraform show -json."
        )
    for own, moment in zip(resources or (), (states.before, states.after), strict=False):
        moment.add([*own.facts, *own.deploying, *own.unread])


def _drop_states_that_plans_hold(states: States, plans: set[str]) -> None:
    """Drops the facts of a state that a plan also holds.

    A state that is given beside its own plan would otherwise hide what the plan removes.
    """
    planned = {_identity(each) for each in states.before.facts if each.origin.deployment.source in plans}
    releases = {
        each.origin.name for each in states.before.deploying if each.origin.deployment.source in plans
    }
    for moment in (states.before, states.after):
        moment.facts = [
            each
            for each in moment.facts
            if each.origin.deployment.source in plans or _identity(each) not in planned
        ]
        moment.deploying = [
            each
            for each in moment.deploying
            if each.origin.deployment.source in plans or each.origin.name not in releases
        ]


def _identity(fact: Fact) -> object:
    return fact.origin.name, fact.place if isinstance(fact, Provides | Need) else None

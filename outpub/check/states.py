"""Reads each source's outputs and store resources in one pass. One that cannot be read hides no other."""

from dataclasses import dataclass, field, replace
from functools import partial

from outpub.check.writers import Written
from outpub.config.types import Config
from outpub.model.errors import OutpubError
from outpub.model.outputs import Snapshot
from outpub.model.sources import Source
from outpub.publishing.connections import Connections
from outpub.publishing.inputs import read_snapshot
from outpub.readers.found import DirectRead, Location, Manifest, Target
from outpub.readers.gather import Progress
from outpub.sources.resources import StoreUse, planned_store_use, scanning_stores, store_use


@dataclass(slots=True)
class States:
    snapshots: dict[str, Snapshot] = field(default_factory=dict)
    before: list[Written] = field(default_factory=list)
    after: list[Written] = field(default_factory=list)  # once the plans are applied
    forgotten: list[Written] = field(default_factory=list)
    data_blocks: list[DirectRead] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_whole: bool = True  # whether every resource of every source was seen


@dataclass(frozen=True, slots=True)
class _State:
    snapshot: Snapshot
    now: StoreUse | None
    planned: StoreUse | None


def read_states(config: Config, connections: Connections, progress: Progress) -> States:
    sources = [source for source in config.sources.values() if not source.external]
    with progress(len(sources)) as advance:

        def read(source: Source) -> _State | OutpubError:
            try:
                return _read(config, connections, source)
            except OutpubError as error:
                return error
            finally:
                advance(1)

        outcomes = connections.each(read, sources)
    states = States()
    for source, outcome in zip(sources, outcomes, strict=True):
        if isinstance(outcome, OutpubError):
            states.errors += outcome.problems
            states.is_whole = False
        else:
            _add(states, config, source, outcome)
    _drop_states_that_plans_hold(states, {source.name for source in sources if source.tfplan})
    return states


def _read(config: Config, connections: Connections, source: Source) -> _State:
    with scanning_stores() as scan:
        # A plan holds its prior state, so the state itself is not read.
        snapshot = read_snapshot(replace(config, offline=True), connections, source)
    return _State(snapshot, store_use(scan), planned_store_use(scan) if source.tfplan else None)


def _add(states: States, config: Config, source: Source, state: _State) -> None:
    written, snapshot = partial(Written.of, source.name), state.snapshot
    has_only_resources = (state.now or state.planned) and not snapshot.outputs
    if not has_only_resources:
        states.warnings += snapshot.warnings
    if not snapshot.never_applied:
        states.snapshots[source.name] = snapshot
    if not (state.now or state.planned or source.published or snapshot.never_applied):
        states.is_whole = False
        states.warnings.append(
            f"{source.name} has outputs only, so the entries that its resources write cannot be seen. "
            "Give the state itself, or terraform show -json."
        )
    now = state.now or StoreUse()
    then = state.planned or now
    states.before += map(written, now.writers)
    states.after += map(written, then.writers)
    states.forgotten += map(written, then.forgotten)
    for block in then.data_blocks:
        if block.entry.name:
            manifest = Manifest("Terraform", None, block.address, Location(source.name))
            target = Target(block.entry)
            states.data_blocks.append(
                DirectRead(manifest, manifest.location, block.entry.name, None, (target,))
            )


def _drop_states_that_plans_hold(states: States, plans: set[str]) -> None:
    """A state that is given beside its own plan would otherwise hide what the plan removes."""
    planned = {(each.address, each.entry) for each in states.before if each.source in plans}

    def is_wanted(each: Written) -> bool:
        return each.source in plans or (each.address, each.entry) not in planned

    states.before = list(filter(is_wanted, states.before))
    states.after = list(filter(is_wanted, states.after))

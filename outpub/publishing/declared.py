"""What a config declares, as facts: outpub's own entries as writers, and its consumers as readers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from outpub.config.types import Config
from outpub.estate.facts import Fact, Need, Provides
from outpub.estate.origins import Deployment, Location, Origin
from outpub.estate.places import Entries, OutputRef
from outpub.model.entries import Entry
from outpub.model.errors import ConfigError
from outpub.model.links import NO_FIELDS, EntryName, Fields, fields_of, fields_of_value
from outpub.model.outputs import Snapshot
from outpub.model.report import Refusal
from outpub.planning.consumers import Inputs
from outpub.planning.entries import DesiredScope
from outpub.planning.forecast import as_applied
from outpub.publishing.declared_consumers import consumer_facts, place_and_problem
from outpub.publishing.desired import desired_scopes


@dataclass(frozen=True, slots=True, repr=False)
class _Moment:
    """The config, resolved against the outputs at one moment."""

    inputs: Inputs
    writers: Sequence[Provides]
    values: Mapping[object, object]  # by entry, only to tell whether a plan changes them
    unfilled: Mapping[str, Refusal]  # by the declared name of an entry


def declared_facts(config: Config, snapshots: Mapping[str, Snapshot]) -> tuple[list[Fact], list[Fact]]:
    """The facts before the plans, and after them. Sources that could not be read are left out."""
    config = replace(config, only_sources=frozenset(snapshots))
    after = _resolved(config, snapshots, must_be_sound=True)
    if all(snapshot.applied is None for snapshot in snapshots.values()):
        facts = list(_facts(config, after, after))
        return facts, facts
    applied = {name: each if each.applied is None else as_applied(each) for name, each in snapshots.items()}
    before = _resolved(config, applied, must_be_sound=False)
    return list(_facts(config, before, before)), list(_facts(config, after, before))


def _facts(config: Config, now: _Moment, earlier: _Moment) -> Iterator[Fact]:
    for writer in now.writers:
        yield replace(
            writer, changes_value=earlier.values.get(writer.place) not in (None, now.values[writer.place])
        )
    # An entry whose output is missing stops every `apply`, whether or not anybody reads it.
    for name, refusal in now.unfilled.items():
        location, problem = place_and_problem(refusal)
        yield Need(
            Origin("entry", None, name, location), location, OutputRef("", "", Entries(name, ()), problem)
        )
    for consumer in config.consumers:
        yield from consumer_facts(consumer, config, now.inputs, earlier.inputs)


def _resolved(config: Config, snapshots: Mapping[str, Snapshot], *, must_be_sound: bool) -> _Moment:
    inputs, exact, resolution, scopes = desired_scopes(config, snapshots)
    if must_be_sound and (problems := [*exact.problems, *resolution.problems]):
        raise ConfigError(*problems)
    found = [pair for scope in scopes for pair in _entries(scope)]
    return _Moment(
        inputs, [each for each, _ in found], {each.place: value for each, value in found}, exact.refusals
    )


def _entries(scope: DesiredScope) -> Iterator[tuple[Provides, object]]:
    layout, source = scope.store.layout, scope.source.name

    def writer(name: str, address: str, fields: Fields) -> Provides:
        origin = Origin(
            "config", None, address, Location(source), Deployment(source=source, is_generated=True)
        )
        return Provides(
            origin, EntryName.at(scope.store.rules.url, name), fields, layout.exact and bool(fields)
        )

    if layout.bundled and scope.entries:
        bundle = {layout.remote_ref(entry.name).property or "": entry.value for entry in scope.entries}
        yield (
            writer(layout.stored_name(scope.scope, ""), f"{source}.*", dict.fromkeys(bundle, NO_FIELDS)),
            bundle,
        )
        return
    for entry in scope.entries:
        address = f"the outputs of {source}" if layout.exact else f"{source}.{entry.mark.output}"
        yield writer(entry.name, address, _fields(scope, entry)), entry.value.data


def _fields(scope: DesiredScope, entry: Entry) -> Fields:
    value_field = scope.store.rules.value_field
    if value_field and not scope.store.layout.exact:
        return {value_field: fields_of(entry.value.text) if entry.value.known else None}
    return fields_of_value(entry.value.data)

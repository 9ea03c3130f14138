"""What a config declares: outpub's own entries as writers, and its consumers as readers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from outpub.check.chains import Chain, Supply, chain_of
from outpub.check.findings import Verdict
from outpub.check.secret_keys import inputs_of
from outpub.check.verdicts import Judge, Outcome, Read
from outpub.check.writers import Written
from outpub.config.types import Config
from outpub.model.consumers import ConfigMap, Consumer, ExternalSecret, ResolvedKey, Section
from outpub.model.entries import Entry
from outpub.model.errors import ConfigError
from outpub.model.links import NO_FIELDS, EntryName, Fields, fields_in, fields_of
from outpub.model.outputs import Snapshot
from outpub.model.references import EntryReference, Fixed, Text, references_in
from outpub.model.report import Refusal
from outpub.model.values import Value, as_text
from outpub.planning.consumers import Inputs
from outpub.planning.each_key import resolve_each_key
from outpub.planning.entries import DesiredScope
from outpub.planning.forecast import as_applied
from outpub.publishing.desired import desired_scopes
from outpub.readers.found import Location, Manifest, Target


@dataclass(frozen=True, slots=True, repr=False)
class Declared:
    """The config, resolved against the outputs at one moment."""

    config: Config
    inputs: Inputs
    written: Sequence[Written]
    values: Mapping[EntryName, object]  # only to tell whether a plan changes them
    unfilled: Mapping[str, Refusal]  # by the declared name of an entry


def declared(config: Config, snapshots: Mapping[str, Snapshot]) -> tuple[Declared, Declared]:
    """Before the plans, and after them. Sources that could not be read are left out."""
    config = replace(config, only_sources=frozenset(snapshots))
    after = _resolved(config, snapshots, must_be_sound=True)
    if all(snapshot.applied is None for snapshot in snapshots.values()):
        return after, after
    applied = {name: s if s.applied is None else as_applied(s) for name, s in snapshots.items()}
    before = _resolved(config, applied, must_be_sound=False)
    written = [
        replace(each, changes_value=before.values.get(each.entry) not in (None, after.values[each.entry]))
        for each in after.written
    ]
    return before, replace(after, written=written)


def _resolved(config: Config, snapshots: Mapping[str, Snapshot], *, must_be_sound: bool) -> Declared:
    inputs, exact, resolution, scopes = desired_scopes(config, snapshots)
    if must_be_sound and (problems := [*exact.problems, *resolution.problems]):
        raise ConfigError(*problems)
    found = [pair for scope in scopes for pair in _entries(scope)]
    values = {each.entry: value for each, value in found}
    return Declared(config, inputs, [each for each, _ in found], values, exact.refusals)


def _entries(scope: DesiredScope) -> Iterator[tuple[Written, object]]:
    layout, source = scope.store.layout, scope.source.name

    def written(name: str, address: str, fields: Fields) -> Written:
        entry = EntryName.at(scope.store.rules.url, name)
        return Written(
            entry, source, address, fields, is_own=True, keeps_other_fields=layout.exact and bool(fields)
        )

    if layout.bundled and scope.entries:
        bundle = {layout.remote_ref(entry.name).property or "": entry.value for entry in scope.entries}
        fields = dict.fromkeys(bundle, NO_FIELDS)
        yield written(layout.stored_name(scope.scope, ""), f"{source}.*", fields), bundle
        return
    for entry in scope.entries:
        address = f"the outputs of {source}" if layout.exact else f"{source}.{entry.mark.output}"
        yield written(entry.name, address, _fields(scope, entry)), entry.value.data


def _fields(scope: DesiredScope, entry: Entry) -> Fields:
    value_field, data = scope.store.rules.value_field, entry.value.data
    if value_field and not scope.store.layout.exact:
        return {value_field: NO_FIELDS}
    return fields_in(data) if isinstance(data, str) else fields_of(data)


def unfilled_entries(before: Declared, after: Declared) -> Iterator[Chain]:
    """An entry whose output is missing stops every `apply`, whether or not anybody reads it."""
    for name, refusal in after.unfilled.items():
        place, problem = _place_and_problem(refusal)
        outcome = Outcome(Verdict.BROKEN, None, problem, _KEEP_OUTPUT, name not in before.unfilled)
        yield chain_of(Manifest("entry", None, name, place), place, Read(name, None, ()), outcome)


_KEEP_OUTPUT = "Correct the reference, or keep the output as it was."


def supply_of(consumer: Consumer, before: Declared, after: Declared, judge: Judge) -> Supply:
    """A values file or a ConfigMap gives links and no Secret."""
    manifest, is_secret = _manifest(consumer), isinstance(consumer, ExternalSecret)
    namespaces = (manifest.namespace,) if manifest.namespace else ()
    supply = Supply(manifest, consumer.target if isinstance(consumer, ExternalSecret) else "", namespaces)
    now = _keys(consumer, after)
    earlier = now if before is after else _keys(consumer, before)
    for name, (key, refusal) in now.items():
        chains = []
        if not isinstance(key.assignment.binding, Fixed) and not (
            is_secret and isinstance(key.assignment.binding, Text)
        ):
            chains = [_chain(consumer, after.config, judge, key, refusal, earlier.get(name))]
        _give(supply, key, chains)
    for name, (key, refusal) in earlier.items():
        if name not in now and not refusal and key.entry:
            # `all` loses a key, which breaks only a workload that names it.
            lost = _chain(consumer, after.config, judge, key, None, None)
            lost.is_shown = False
            _give(supply, key, [lost])
    if isinstance(consumer, ExternalSecret):
        _add_texts(supply, consumer, [key for key, _ in now.values()])
    return supply


def _keys(consumer: Consumer, moment: Declared) -> dict[object, tuple[ResolvedKey, Refusal | None]]:
    resolved, refusals = resolve_each_key(consumer, moment.inputs)
    pairs = zip(resolved.keys, refusals, strict=True)
    return {(key.assignment.section, key.assignment.key): (key, refusal) for key, refusal in pairs}


def _manifest(consumer: Consumer) -> Manifest:
    place = Location(consumer.place)
    if isinstance(consumer, ExternalSecret):
        return Manifest(consumer.kind, consumer.namespace, consumer.name, place, is_generated=True)
    if isinstance(consumer, ConfigMap):
        return Manifest("ConfigMap", consumer.namespace, consumer.name, place, is_generated=True)
    return Manifest("values file", None, consumer.label, place, is_generated=True)


def _chain(
    consumer: Consumer,
    config: Config,
    judge: Judge,
    key: ResolvedKey,
    refusal: Refusal | None,
    earlier: tuple[ResolvedKey, Refusal | None] | None,
) -> Chain:
    manifest, binding = _manifest(consumer), key.assignment.binding
    references = references_in(binding)
    place = Location((references[0].place if references else "") or consumer.place)
    read = _read_of(consumer, config, key)
    if refusal:
        is_new = earlier is None or earlier[1] is None
        outcome = Outcome(Verdict.BROKEN, None, _place_and_problem(refusal)[1], _KEEP_OUTPUT, is_new)
        read = earlier and _read_of(consumer, config, earlier[0])
    elif key.carried:
        outcome = Outcome(Verdict.UNKNOWN, problem="its source could not be read.")
    elif read and not any(config.sources[reference.source].published for reference in references):
        outcome = judge.outcome(read)
    else:
        outcome = Outcome(Verdict.OK)
    chain = chain_of(manifest, place, read, outcome)
    chain.link = replace(chain.link, key=key.assignment.key, secret=getattr(consumer, "target", None))
    if references and not config.sources[references[0].source].external:
        changes = bool(earlier) and _differ(key.value, earlier[0].value if earlier else None)
        writer = ", ".join(map(str, references))
        chain.link = replace(chain.link, source=references[0].source, writer=writer, value_changes=changes)
    return chain


def _differ(one: Value | None, other: Value | None) -> bool:
    return bool(one and other and one.data != other.data)


def _read_of(consumer: Consumer, config: Config, key: ResolvedKey) -> Read | None:
    if key.remote is None or key.entry is None or not isinstance(consumer, ExternalSecret):
        return None
    binding = key.assignment.binding
    store = config.stores[(isinstance(binding, EntryReference) and binding.store) or consumer.route.store]
    is_bundled = store.layout.bundled and not isinstance(binding, EntryReference)
    entry = EntryName.at(store.rules.url, key.entry.rpartition("#")[0] if is_bundled else key.entry)
    return Read(entry.name, key.remote.property, [Target(entry, key.remote.property)])


def _give(supply: Supply, key: ResolvedKey, chains: list[Chain]) -> None:
    assignment = key.assignment
    supply.chains += chains
    supply.has_other_keys |= assignment.key == "*"
    if assignment.section in (Section.DATA, Section.PART):
        supply.keys[assignment.key] = chains
    elif assignment.section is Section.CONFIG:
        supply.keys.setdefault("config", []).extend(chains)
    elif assignment.section is Section.ANNOTATION:
        supply.annotations[assignment.key] = chains
    else:
        text = as_text(assignment.binding.data) if isinstance(assignment.binding, Fixed) else None
        supply.labels = {**supply.labels, assignment.key: text}


def _add_texts(supply: Supply, secret: ExternalSecret, keys: Sequence[ResolvedKey]) -> None:
    """The keys that ESO puts together from others."""
    fetched = dict(supply.keys)
    for assignment in (key.assignment for key in keys):
        if assignment.section is Section.PART or (
            secret.template_only and assignment.section is Section.DATA
        ):
            del supply.keys[assignment.key]
        elif isinstance(assignment.binding, Text):
            parts = [
                chain for part in references_in(assignment.binding) for chain in fetched.get(str(part), ())
            ]
            (supply.annotations if assignment.section is Section.ANNOTATION else supply.keys)[
                assignment.key
            ] = parts
    for name, template in secret.templates.items():
        supply.keys[name] = [chain for used in inputs_of(template) for chain in fetched.get(used, ())]
    supply.is_merged = "Merge" in secret.creation_policy
    supply.has_other_keys |= supply.is_merged or bool(secret.all_of and not supply.chains)


def _place_and_problem(refusal: Refusal) -> tuple[Location, str]:
    place, _, problem = refusal.message.partition(": ")
    return Location(place), problem

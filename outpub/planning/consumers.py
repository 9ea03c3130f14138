"""Resolves each consumer's references, and collects the entries that ESO will fetch for them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from outpub.manifests.eso_rules import key_for_output
from outpub.model.consumers import (
    Assignment,
    Consumer,
    ExternalSecret,
    ResolvedConsumer,
    ResolvedKey,
    Section,
)
from outpub.model.entries import Entry
from outpub.model.errors import ConfigError
from outpub.model.outputs import Snapshot
from outpub.model.references import EntryReference, Fixed, Reference, Text, references_in
from outpub.model.report import Guard, Refusal
from outpub.model.sources import Source
from outpub.model.values import Value
from outpub.planning.naming import NamedItem, named_in, published_name
from outpub.planning.selection import MissingError, fallback_warning, falls_back, item_for, select, value_of
from outpub.stores.exact import fields_of
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class OutputFetch:
    """An entry that ESO reads, with its reader."""

    named: NamedItem
    secret: ExternalSecret


@dataclass(frozen=True, slots=True)
class EntryFetch:
    """An entry that ESO reads by its exact name."""

    reference: EntryReference
    secret: ExternalSecret
    is_written: bool  # by this run, field and all; if not, the store must already have it

    @property
    def store(self) -> str:
        return self.reference.store or self.secret.route.store


@dataclass(slots=True)
class Resolution:
    """What the consumers ask of the sources, and what cannot be had."""

    resolved: list[ResolvedConsumer] = field(default_factory=list)
    fetches: dict[str, list[OutputFetch]] = field(default_factory=lambda: defaultdict(list))  # by source
    entry_fetches: list[EntryFetch] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Inputs:
    """What references are resolved against. A source with no snapshot is external, or not part of this run."""

    sources: Mapping[str, Source]
    snapshots: Mapping[str, Snapshot]
    stores: Mapping[str, Store]
    exact_entries: Mapping[tuple[str, str], Entry]  # by store and folded name


def resolve(consumers: Iterable[Consumer], inputs: Inputs) -> Resolution:
    resolver = _Resolver(inputs.sources, inputs.snapshots, inputs.stores, inputs.exact_entries)
    for consumer in consumers:
        resolver.add(consumer)
    return resolver.resolution


@dataclass(slots=True)
class _Resolver:
    sources: Mapping[str, Source]
    snapshots: Mapping[str, Snapshot]
    stores: Mapping[str, Store]
    exact_entries: Mapping[tuple[str, str], Entry]
    resolution: Resolution = field(default_factory=Resolution)

    def add(self, consumer: Consumer) -> None:
        faults = len(self.resolution.refusals) + len(self.resolution.problems)
        keys: list[ResolvedKey] = []
        for assignment in (*consumer.assignments, *self._expand_all(consumer)):
            try:
                keys += filter(None, [self._resolved_key(consumer, assignment)])
            except MissingError as error:
                self._refuse(Guard.MISSING_OUTPUT, consumer, assignment, str(error))
            except ConfigError as error:
                self.resolution.problems.extend(error.problems)
        if faults == len(self.resolution.refusals) + len(self.resolution.problems):
            carries_all = any(name not in self.snapshots for name in consumer.all_of)
            self.resolution.resolved.append(ResolvedConsumer(consumer, tuple(keys), carries_all))

    def _expand_all(self, consumer: Consumer) -> Iterator[Assignment]:
        declared = {
            assignment.key for assignment in consumer.assignments if assignment.section is Section.DATA
        }
        taken: dict[str, Reference] = {}
        for source in filter(self.snapshots.__contains__, consumer.all_of):
            outputs = self.snapshots[source].outputs
            present = [name for name, value in outputs.items() if not self._is_absent(consumer, value)]
            if not present:
                message = f"needs the outputs of {source}, but it has none. Apply it first."
                self._refuse(Guard.MISSING_OUTPUT, consumer, None, message)
            for name in present:
                key, reference = key_for_output(name), Reference(source, name)
                if key in taken:
                    self.resolution.problems.append(
                        f"{consumer.place}: {taken[key]} and {reference} would both be the key {key} of "
                        f"{consumer.label}. Rename or exclude one."
                    )
                elif key not in declared:
                    taken[key] = reference
                    yield Assignment(key, reference, exposure=consumer.exposure)

    def _resolved_key(self, consumer: Consumer, assignment: Assignment) -> ResolvedKey | None:
        """Resolves one key of a consumer. Gives None for an optional key that is absent."""
        binding = assignment.binding
        if isinstance(binding, Fixed):
            return _fixed(assignment, binding)
        if isinstance(binding, Text):
            return self._text_key(consumer, assignment, binding)
        if isinstance(binding, EntryReference):
            assert isinstance(consumer, ExternalSecret)
            return self._entry_key(consumer, assignment, binding)
        if self._is_outside_the_run(binding):
            return ResolvedKey(assignment, carried=True)
        snapshot = self.snapshots.get(binding.source)
        if snapshot and falls_back(binding, snapshot):
            self.resolution.warnings += filter(None, [fallback_warning(binding, snapshot)])
            return _fixed(assignment, binding.default) if binding.default else None
        return self._referred_key(consumer, assignment, binding)

    def _referred_key(self, consumer: Consumer, assignment: Assignment, reference: Reference) -> ResolvedKey:
        snapshot = self.snapshots.get(reference.source)
        value = select(reference, snapshot) if snapshot else None
        if assignment.exposure and not self._may_expose(consumer, assignment, reference, value):
            return ResolvedKey(assignment)
        if isinstance(consumer, ExternalSecret):
            return self._fetched_key(consumer, assignment, reference, value)
        return ResolvedKey(assignment, value)

    def _text_key(self, consumer: Consumer, assignment: Assignment, text: Text) -> ResolvedKey:
        if isinstance(consumer, ExternalSecret):
            # ESO puts it together from its parts, which are keys of their own.
            return ResolvedKey(assignment)
        inside = [reference for reference in references_in(text) if not self._is_outside_the_run(reference)]
        keys = [self._referred_key(consumer, assignment, reference) for reference in inside]
        if len(inside) < len(references_in(text)):
            if inside:
                warning = f"{consumer.label}: {assignment.key} is not updated, since it needs all of {text}."
                self.resolution.warnings.append(f"{warning} Run without --only.")
            return ResolvedKey(assignment, carried=True)
        may_be_used = all(key.value for key in keys)
        return ResolvedKey(assignment, value_of(text, self.snapshots) if may_be_used else None)

    def _entry_key(
        self, secret: ExternalSecret, assignment: Assignment, reference: EntryReference
    ) -> ResolvedKey:
        if reference.source is not None and reference.source not in self.snapshots:
            return ResolvedKey(assignment, carried=True)
        rules = self.stores[reference.store or secret.route.store].rules
        entry = self.exact_entries.get((reference.store or "", rules.fold(reference.name)))
        wanted_field = reference.field
        if entry and wanted_field is None and entry.mark.fields == (rules.value_field,):
            wanted_field = rules.value_field
        value = _part_of(entry, wanted_field) if entry else None
        self.resolution.entry_fetches.append(EntryFetch(reference, secret, is_written=value is not None))
        remote = rules.exact_ref(reference.name, wanted_field)
        # A whole object may also hold other people's fields, so what arrives is not known here.
        is_predictable = value is not None and (wanted_field is not None or fields_of(value) is None)
        return ResolvedKey(
            assignment, value if is_predictable else None, entry.name if entry else reference.name, remote
        )

    def _is_outside_the_run(self, reference: Reference) -> bool:
        return not self.sources[reference.source].external and reference.source not in self.snapshots

    def _may_expose(
        self, consumer: Consumer, assignment: Assignment, reference: Reference, value: Value | None
    ) -> bool:
        if value is None or value.sensitive:
            message = f"would put {reference} in {assignment.exposure}, but {self._why_secret(reference)}."
            self._refuse(
                Guard.EXPOSED_SECRET, consumer, assignment, f"{message} Deliver it in a Secret's data."
            )
            return False
        is_whole_key = assignment.binding is reference and assignment.section is not Section.PART
        if value.data == "" and is_whole_key:
            self.resolution.warnings.append(
                f"{consumer.label}: {assignment.key} is blank, because {reference} is."
            )
        return True

    def _fetched_key(
        self, secret: ExternalSecret, assignment: Assignment, reference: Reference, value: Value | None
    ) -> ResolvedKey:
        source, store = self.sources[reference.source], self.stores[secret.route.store]
        if source.published:
            named = published_name(self.stores[source.stores[0]], reference, self.snapshots[source.name])
            return ResolvedKey(
                assignment,
                value if value and value.known else None,
                named.name,
                named.remote,
                named.item.encoded,
            )
        if value is not None and self._is_absent(secret, value):
            if reference.may_be_absent or assignment.section is Section.PART:
                return _fixed(assignment, Fixed(""))
            raise MissingError(
                reference,
                f"it is empty, and {store.rules.title} cannot hold an empty value. Give it a value, remove "
                "the reference or use ?layout=bundle.",
            )
        named = named_in(store, source, item_for(reference, source, value))
        self.resolution.fetches[source.name].append(OutputFetch(named, secret))
        return ResolvedKey(assignment, value, named.name, named.remote, named.item.encoded)

    def _is_absent(self, consumer: Consumer, value: Value) -> bool:
        """Whether the value is empty, in a store that cannot hold an empty value."""
        if value.data != "" or not isinstance(consumer, ExternalSecret):
            return False
        return not self.stores[consumer.route.store].layout.accepts_empty

    def _why_secret(self, reference: Reference) -> str:
        snapshot = self.snapshots.get(reference.source)
        if snapshot is None:
            return "an external source's outputs all count as sensitive"
        turning = reference.output in snapshot.turning_sensitive
        return "the Terraform plan makes it sensitive" if turning else "it is sensitive"

    def _refuse(
        self, guard: Guard, consumer: Consumer, assignment: Assignment | None, predicate: str
    ) -> None:
        references = references_in(assignment.binding) if assignment else []
        place = (references[0].place if references else "") or consumer.place
        self.resolution.refusals.append(Refusal(guard, f"{place}: {consumer.label} {predicate}"))


def _fixed(assignment: Assignment, literal: Fixed) -> ResolvedKey:
    return ResolvedKey(replace(assignment, binding=literal), Value(literal.data, sensitive=False))


def _part_of(entry: Entry, name: str | None) -> Value | None:
    """The entry's value, or one of its fields. Returns None if outpub does not write that field."""
    if name is None or (not entry.value.known and fields_of(entry.value) is None):
        return entry.value
    data = (fields_of(entry.value) or {}).get(name)
    return None if data is None else Value(data, entry.value.sensitive)

"""Resolves each consumer's references, and collects the entries that ESO will fetch for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from outpub.model.consumers import (
    Assignment,
    Consumer,
    ExternalSecret,
    ResolvedConsumer,
    ResolvedKey,
    Section,
)
from outpub.model.errors import ConfigError
from outpub.model.outputs import Snapshot
from outpub.model.references import Fixed, Reference
from outpub.model.report import Guard, Refusal
from outpub.model.sources import Source
from outpub.model.values import Value
from outpub.planning.naming import NamedItem, named_in
from outpub.planning.selection import MissingError, item_for, select
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class Fetch:
    """An entry that ESO reads, with its reader."""

    named: NamedItem
    secret: ExternalSecret


@dataclass(slots=True)
class Resolution:
    """What the consumers ask of the sources, and what cannot be had."""

    resolved: list[ResolvedConsumer] = field(default_factory=list)
    fetches: dict[str, list[Fetch]] = field(default_factory=lambda: defaultdict(list))  # by source
    refusals: list[Refusal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def resolve(
    consumers: Iterable[Consumer],
    sources: Mapping[str, Source],
    snapshots: Mapping[str, Snapshot],
    stores: Mapping[str, Store],
) -> Resolution:
    """A source that is in neither `snapshots` nor external is not part of this run."""
    resolver = _Resolver(sources, snapshots, stores)
    for consumer in consumers:
        resolver.add(consumer)
    return resolver.resolution


@dataclass(slots=True)
class _Resolver:
    sources: Mapping[str, Source]
    snapshots: Mapping[str, Snapshot]
    stores: Mapping[str, Store]
    resolution: Resolution = field(default_factory=Resolution)

    def add(self, consumer: Consumer) -> None:
        faults = len(self.resolution.refusals) + len(self.resolution.problems)
        keys: list[ResolvedKey] = []
        for assignment in (*consumer.assignments, *self._expand_all(consumer)):
            try:
                keys.append(self._resolved_key(consumer, assignment))
            except MissingError as why:
                self._refuse(
                    Guard.MISSING_OUTPUT, consumer, assignment, f"needs {assignment.binding}, but {why}"
                )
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
                key, reference = re.sub(r"[^-._a-zA-Z0-9]", "-", name), Reference(source, name)
                if key in taken:
                    self.resolution.problems.append(
                        f"{consumer.place}: {taken[key]} and {reference} would both be the key {key} of "
                        f"{consumer.label}. Rename or exclude one."
                    )
                elif key not in declared:
                    taken[key] = reference
                    yield Assignment(key, reference, exposure=consumer.exposure)

    def _resolved_key(self, consumer: Consumer, assignment: Assignment) -> ResolvedKey:
        reference = assignment.binding
        if isinstance(reference, Fixed):
            return ResolvedKey(assignment, Value(reference.data, sensitive=False))
        source = self.sources[reference.source]
        if not source.external and source.name not in self.snapshots:
            return ResolvedKey(assignment, carried=True)
        value = None if source.external else select(reference, self.snapshots[source.name])
        if assignment.exposure and not self._may_expose(consumer, assignment, reference, value):
            return ResolvedKey(assignment)
        if isinstance(consumer, ExternalSecret):
            return self._fetched_key(consumer, assignment, reference, value)
        return ResolvedKey(assignment, value)

    def _may_expose(
        self, consumer: Consumer, assignment: Assignment, reference: Reference, value: Value | None
    ) -> bool:
        if value is None or value.sensitive:
            message = f"would put {reference} in {assignment.exposure}, but {self._why_secret(reference)}."
            self._refuse(
                Guard.EXPOSED_SECRET, consumer, assignment, f"{message} Deliver it in a Secret's data."
            )
            return False
        if value.data == "":
            self.resolution.warnings.append(
                f"{consumer.label}: {assignment.key} is blank, because {reference} is."
            )
        return True

    def _fetched_key(
        self, secret: ExternalSecret, assignment: Assignment, reference: Reference, value: Value | None
    ) -> ResolvedKey:
        source, store = self.sources[reference.source], self.stores[secret.route.store]
        if value is not None and self._is_absent(secret, value):
            raise MissingError(
                f"it is empty, and {store.rules.title} cannot hold an empty value. Give it a value, remove "
                "the reference or use ?layout=bundle."
            )
        named = named_in(store, source, item_for(reference, source, value))
        self.resolution.fetches[source.name].append(Fetch(named, secret))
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
        place = assignment.binding.place if assignment and isinstance(assignment.binding, Reference) else ""
        self.resolution.refusals.append(
            Refusal(guard, f"{place or consumer.place}: {consumer.label} {predicate}")
        )

"""Fills each consumer's slots, and collects the entries that ESO will need for them."""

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
from outpub.planning.selection import Item, MissingError, item_for, select
from outpub.stores.store import Store


@dataclass(slots=True)
class Resolution:
    """What the consumers ask of the sources, and what cannot be had."""

    resolved: list[ResolvedConsumer] = field(default_factory=list)
    # By source: each entry that ESO reads, with its reader.
    items: dict[str, list[tuple[Item, ExternalSecret]]] = field(default_factory=lambda: defaultdict(list))
    refusals: list[Refusal] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def sources_of(consumer: Consumer) -> set[str]:
    bindings = (assignment.binding for assignment in consumer.assignments)
    return {*consumer.all_of, *(binding.source for binding in bindings if isinstance(binding, Reference))}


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
        filled: list[ResolvedKey] = []
        for assignment in (*consumer.assignments, *self._expand_all(consumer)):
            try:
                filled.append(self._fill(consumer, assignment))
            except MissingError as why:
                self._refuse(
                    Guard.MISSING_OUTPUT, consumer, assignment, f"needs {assignment.binding}, but {why}"
                )
            except ConfigError as error:
                self.resolution.problems.extend(error.problems)
        if faults == len(self.resolution.refusals) + len(self.resolution.problems):
            carries_all = any(name not in self.snapshots for name in consumer.all_of)
            self.resolution.resolved.append(ResolvedConsumer(consumer, tuple(filled), carries_all))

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

    def _fill(self, consumer: Consumer, assignment: Assignment) -> ResolvedKey:
        reference = assignment.binding
        if isinstance(reference, Fixed):
            return ResolvedKey(assignment, Value(reference.data, sensitive=False))
        source = self.sources[reference.source]
        if not source.external and source.name not in self.snapshots:
            return ResolvedKey(assignment, carried=True)
        value = None if source.external else select(reference, self.snapshots[source.name])
        if assignment.exposure and (value is None or value.sensitive):
            message = f"would put {reference} in {assignment.exposure}, but {self._why_secret(reference)}."
            self._refuse(
                Guard.EXPOSED_SECRET, consumer, assignment, f"{message} Deliver it in a Secret's data."
            )
            return ResolvedKey(assignment)
        if assignment.exposure and value is not None and value.data == "":
            self.resolution.warnings.append(
                f"{consumer.label}: {assignment.key} is blank, because {reference} is."
            )
        if not isinstance(consumer, ExternalSecret):
            return ResolvedKey(assignment, value)
        store = self.stores[consumer.route.store]
        if value is not None and self._is_absent(consumer, value):
            raise MissingError(
                f"it is empty, and {store.rules.title} cannot hold an empty value. Give it a value, remove "
                "the reference or use ?layout=bundle."
            )
        item, scope = item_for(reference, source, value), store.scope(source)
        self.resolution.items[source.name].append((item, consumer))
        layout = store.layout
        return ResolvedKey(
            assignment, value, layout.name(scope, item.key), layout.remote_ref(scope, item.key), item.encoded
        )

    def _is_absent(self, consumer: Consumer, value: Value) -> bool:
        fetched = isinstance(consumer, ExternalSecret) and self.stores[consumer.route.store]
        return value.data == "" and bool(fetched and not fetched.layout.accepts_empty)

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

"""What a Terraform plan will do to the outputs, and who reads them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from outpub.model.consumers import Consumer, ExternalSecret
from outpub.model.entries import Stored
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference
from outpub.model.report import Forecast
from outpub.model.values import UNKNOWN, Value
from outpub.planning.entries import DesiredScope, desired_entries
from outpub.planning.selection import Item, MissingError, item_for, likely_rename, select


def forecasts(source: str, snapshot: Snapshot, consumers: Iterable[Consumer]) -> Iterator[Forecast]:
    applied = snapshot.applied or {}
    readers: dict[str, list[str]] = defaultdict(list)
    names = sorted({*applied, *snapshot.outputs})
    for consumer in consumers:
        references = (
            assignment.binding
            for assignment in consumer.assignments
            if isinstance(assignment.binding, Reference)
        )
        read = names if source in consumer.all_of else {r.output for r in references if r.source == source}
        for name in read:
            readers[name].append(consumer.label)
    for name in names:
        if status := _status(name, snapshot, applied.get(name), snapshot.outputs.get(name)):
            yield Forecast(f"{source}.{name}", status, tuple(readers[name]))


def dropped_keys(source: str, snapshot: Snapshot, consumers: Iterable[Consumer]) -> Iterator[str]:
    """`all` follows the outputs, so no guard stops these."""
    for name in sorted((snapshot.applied or {}).keys() - snapshot.outputs.keys()):
        for label in (consumer.label for consumer in consumers if source in consumer.all_of):
            yield f"{label} has all of {source}, and will lose the key {name}.{likely_rename(name, snapshot)}"


def as_published(
    wanted: DesiredScope,
    snapshot: Snapshot,
    demanded: Iterable[tuple[Item, ExternalSecret]],
    *,
    publish_all: bool,
) -> list[Stored]:
    """What the store would hold had the applied outputs been published: the baseline for `--offline`."""
    applied = replace(snapshot, outputs=snapshot.applied or {}, applied=None)
    items = []
    for item, consumer in demanded:
        try:
            before = select(replace(item.reference, join=None), applied)
            if item.reference.join is not None and isinstance(before.data, list):
                before = select(item.reference, applied)
        except MissingError:
            continue
        items.append((item_for(item.reference, wanted.source, before), consumer))
    entries = desired_entries(wanted.store, wanted.source, applied, items, publish_all=publish_all).entries
    return [Stored(entry.name, entry.mark, entry.value, entry.mark.sensitive) for entry in entries]


def _status(name: str, snapshot: Snapshot, before: Value | None, after: Value | None) -> str:
    if after is None:
        return "becomes null" if name in snapshot.nulls else "removed"
    statuses = ["pending"] if before is None else []
    if not after.known:
        statuses.append(UNKNOWN.value)
    elif before is not None and before.data != after.data:
        statuses.append("changes")
    if name in snapshot.turning_sensitive:
        statuses.append("turns sensitive")
    return ", ".join(statuses)

"""What a Terraform plan will do to the outputs, and who reads them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from outpub.model.consumers import Consumer
from outpub.model.declarations import EntryDeclaration
from outpub.model.entries import Entry, Stored
from outpub.model.outputs import Snapshot
from outpub.model.report import Forecast, Report
from outpub.model.values import UNKNOWN, Value
from outpub.planning.consumers import OutputFetch
from outpub.planning.entries import DesiredScope, desired_entries
from outpub.planning.selection import MissingError, item_for, likely_rename, select


def with_forecasts(
    report: Report,
    snapshots: Mapping[str, Snapshot],
    consumers: Sequence[Consumer],
    entries: Sequence[EntryDeclaration],
) -> Report:
    """Adds what is to be said of each source that comes from a Terraform plan."""
    forecasts, warnings = list(report.forecasts), list(report.warnings)
    for source, snapshot in snapshots.items():
        if snapshot.applied is not None:
            forecasts += _forecasts(source, snapshot, consumers, entries)
            warnings += _dropped_keys(source, snapshot, consumers)
    return replace(report, forecasts=tuple(forecasts), warnings=tuple(dict.fromkeys(warnings)))


def as_applied(snapshot: Snapshot) -> Snapshot:
    outputs = {
        name: replace(value, sensitive=False) if name in snapshot.turning_sensitive else value
        for name, value in (snapshot.applied or {}).items()
    }
    return replace(snapshot, outputs=outputs, applied=None)


def as_stored(entries: Iterable[Entry]) -> list[Stored]:
    return [
        Stored(entry.name, entry.mark, entry.value, entry.mark.sensitive, is_as_written=True)
        for entry in entries
    ]


def as_published(
    desired: DesiredScope, snapshot: Snapshot, fetches: Iterable[OutputFetch], *, publish_all: bool
) -> list[Stored]:
    """What the store would hold had the applied outputs been published: the baseline for `--offline`."""
    applied = as_applied(snapshot)
    earlier = []
    for fetch in fetches:
        reference = fetch.named.item.reference
        try:
            before = select(replace(reference, join=None), applied)
            if reference.join is not None and isinstance(before.data, list):
                before = select(reference, applied)
        except MissingError:
            continue
        item = item_for(reference, desired.source, before)
        earlier.append(replace(fetch, named=replace(fetch.named, item=item)))
    entries = desired_entries(
        desired.store, desired.source, applied, earlier, publish_all=publish_all
    ).entries
    return as_stored(entries)


def _forecasts(
    source: str, snapshot: Snapshot, consumers: Iterable[Consumer], entries: Iterable[EntryDeclaration]
) -> Iterator[Forecast]:
    applied = snapshot.applied or {}
    readers: dict[str, list[str]] = defaultdict(list)
    names = sorted({*applied, *snapshot.outputs})
    for consumer in consumers:
        referred = {reference.output for reference in consumer.references if reference.source == source}
        for name in names if source in consumer.all_of else referred:
            readers[name].append(consumer.label)
    for entry in (entry for entry in entries if entry.source == source):
        for name in {reference.output for reference in entry.references}:
            readers[name].append(f"the entry {entry.name}")
    for name in names:
        if status := _status(name, snapshot, applied.get(name), snapshot.outputs.get(name)):
            yield Forecast(f"{source}.{name}", status, tuple(readers[name]))


def _dropped_keys(source: str, snapshot: Snapshot, consumers: Iterable[Consumer]) -> Iterator[str]:
    """Warns of each key that a consumer with `all` will lose.

    `all` follows the outputs, so no guard stops these.
    """
    for name in sorted((snapshot.applied or {}).keys() - snapshot.outputs.keys()):
        for label in (consumer.label for consumer in consumers if source in consumer.all_of):
            yield f"{label} has all of {source}, and will lose the key {name}.{likely_rename(name, snapshot)}"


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

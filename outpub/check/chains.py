"""Links while their workloads are still being found, and the Secrets that carry them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from outpub.check.findings import Link, Verdict
from outpub.check.verdicts import Outcome, Read
from outpub.readers.found import Location, Manifest


@dataclass(slots=True, eq=False)
class Chain:
    link: Link
    # False for a field that arrives with the rest of its entry, until somebody names it.
    is_shown: bool = True
    workloads: dict[str, None] = field(default_factory=dict)

    @property
    def is_broken(self) -> bool:
        return self.link.verdict is Verdict.BROKEN

    def finished(self) -> Link:
        return replace(self.link, workloads=tuple(self.workloads))


@dataclass(slots=True, eq=False)
class Supply:
    """What one ExternalSecret puts in its Secret."""

    manifest: Manifest
    secret: str
    namespaces: tuple[str, ...]  # empty if they are not known
    chains: list[Chain] = field(default_factory=list)
    keys: dict[str, list[Chain]] = field(default_factory=dict)
    annotations: dict[str, list[Chain]] = field(default_factory=dict)
    labels: Mapping[str, str | None] = field(default_factory=dict)  # None for a value that ESO fills in
    has_other_keys: bool = False
    is_merged: bool = False
    # For a key that could only be a field of one entry: the chain of that field.
    field_for_key: Callable[[str], Chain] | None = None


def chain_of(manifest: Manifest, location: Location, read: Read | None, outcome: Outcome) -> Chain:
    writer = outcome.writer
    stores = {target.entry.store for target in read.targets} if read else set()
    address = writer and ((read and read.field and writer.value_address) or writer.address)
    link = Link(
        verdict=outcome.verdict,
        source=writer.source if writer else None,
        writer=address or None,
        store=writer.entry.store if writer else stores.pop() if len(stores) == 1 else None,
        entry=writer.entry.name if writer else read.name if read else None,
        field=read.field if read else None,
        kind=manifest.kind or "file",
        reader=manifest.label,
        location=str(location),
        problem=outcome.problem,
        remedy=outcome.remedy,
        by_plan=outcome.by_plan,
        value_changes=bool(writer and writer.changes_value),
    )
    return Chain(link)

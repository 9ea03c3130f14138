"""Terraform resources that write the same entries as outpub would. Each would undo the other's work."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from outpub.model.links import EntryName
from outpub.model.outputs import Snapshot, Writer
from outpub.model.report import Guard, Refusal
from outpub.planning.entries import DesiredScope


@dataclass(frozen=True, slots=True)
class Rival:
    place: str
    name: str
    source: str
    writer: Writer


def rivals(
    scopes: Iterable[DesiredScope], snapshots: Mapping[str, Snapshot], places: Mapping[tuple[str, str], str]
) -> Iterator[Rival]:
    """Yields each Terraform resource that writes a name which the run writes too.

    `places` has each exact name's declaration, by store and folded name.
    """
    writers: dict[object, list[tuple[str, Writer]]] = defaultdict(list)
    for source, snapshot in snapshots.items():
        for writer in snapshot.writers:
            writers[writer.entry.key].append((source, writer))
    if not writers:
        return
    for scope in scopes:
        store = scope.store
        for name in store.layout.names_to_read(scope.scope, scope.keys):
            entry = EntryName.at(store.rules.url, name)
            for source, writer in writers[entry.key]:
                if writer.entry.may_be(entry):
                    yield Rival(
                        places.get((store.name, store.rules.fold(name)), store.name), name, source, writer
                    )


def refusals(found: Iterable[Rival]) -> Iterator[Refusal]:
    for rival in (rival for rival in found if rival.writer.writes_value):
        yield Refusal(
            Guard.MANAGED,
            f"{rival.place}: {rival.writer.address} in {rival.source} still writes {rival.name}, and the two would "
            "undo each other. Replace that resource with the removed block that outpub import prints, and apply "
            "it. If it writes to another region or account, say in the store's URL which one is meant.",
        )


def warnings(found: Iterable[Rival]) -> Iterator[str]:
    for rival in found:
        if not rival.writer.writes_value and rival.writer.entry.store == "secretsmanager":
            yield (
                f"{rival.writer.address} in {rival.source} manages the description of {rival.name}, which holds "
                "outpub's mark. Unless it has lifecycle { ignore_changes = [description] }, Terraform will erase that."
            )

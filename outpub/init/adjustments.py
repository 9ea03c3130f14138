"""What a source's outputs need before a store takes them all: base64, or being left out."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, replace

from outpub.model.outputs import Snapshot
from outpub.model.sources import Source
from outpub.planning.entries import DesiredScope, content_problems, desired_entries
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class Adjustment:
    source: Source
    encoded: tuple[str, ...]
    excluded: Mapping[str, str]  # with the reason
    published: tuple[str, ...]


def adjust(store: Store, source: Source, snapshot: Snapshot) -> Adjustment:
    encoded, excluded = [], {}
    published: dict[str, str] = {}
    for name, value in snapshot.outputs.items():
        alone = replace(snapshot, outputs={name: value})
        wanted = desired_entries(store, source, alone, (), publish_all=True)
        if problems := _problems(wanted):
            wanted = desired_entries(store, replace(source, base64=("*",)), alone, (), publish_all=True)
        if problems and _problems(wanted):
            excluded[name] = problems[0].removeprefix(f"{store.name}: ")
        elif wanted.entries:
            first = published.setdefault(store.layout.fold(wanted.entries[0].name), name)
            if first != name:
                excluded[name] = f"it would be the same entry as {first}. Rename one."
            elif problems:
                encoded.append(name)
    source = replace(
        source,
        base64=(*source.base64, *map(glob.escape, encoded)),
        exclude=(*source.exclude, *map(glob.escape, excluded)),
    )
    return Adjustment(source, tuple(encoded), excluded, tuple(published.values()))


def _problems(wanted: DesiredScope) -> list[str]:
    writes = wanted.store.layout.pack([(entry, None) for entry in wanted.entries])
    return [*wanted.problems, *content_problems(wanted.store, writes)]

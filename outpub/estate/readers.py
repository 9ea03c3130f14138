"""Who reads an entry. A wrong "nobody" deletes it, so every doubt counts as a reader."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from outpub.estate.facts import Need, SecretStore
from outpub.estate.graph import Graph, store_ref_of
from outpub.estate.meanings import Meaning, meaning_of
from outpub.estate.places import InStore, Target
from outpub.model.links import EntryName, needs_field
from outpub.stores.spelling import ANY_MOUNT


@dataclass(frozen=True, slots=True)
class _NamedRead:
    need: Need
    target: Target
    may_lack_start: bool  # an unknown SecretStore may put a prefix or a mount before the name


class Readers:
    def __init__(self, graphs: Iterable[Graph]) -> None:
        self._named: dict[str, list[_NamedRead]] = defaultdict(list)
        self._patterns: list[tuple[Need, Meaning]] = []
        for graph in graphs:
            for need in graph.every_need():
                if isinstance(need.place, InStore):
                    self._add(graph, need)

    def _add(self, graph: Graph, need: Need) -> None:
        # One at a time, since a store of an unknown provider would hide what the others put before a name.
        choices: list[Sequence[SecretStore]] = [[store] for store in graph.possible_stores(need)]
        # And as a report takes them, so that whatever that shows as read is spared.
        if len(choices) != 1:
            choices.append(graph.likely_stores(need))
        for stores in choices:
            meaning = meaning_of(need, stores)
            if meaning.glob or meaning.search:
                self._patterns.append((need, meaning))
            # outpub's own manifests spell out the whole name.
            may_lack_start = bool(store_ref_of(need)) and not (
                meaning.views or need.origin.deployment.is_generated
            )
            for target in meaning.targets:
                self._named[_bare(target.entry)].append(_NamedRead(need, target, may_lack_start))

    def of(self, entry: EntryName, field: str | None = None) -> list[Need]:
        """The needs that read the entry or may do so. With `field`, only those that need that field."""
        return list(dict.fromkeys([*self._by_name(entry, field), *self._by_pattern(entry)]))

    def _by_name(self, entry: EntryName, field: str | None) -> Iterator[Need]:
        whole = _bare(entry)
        for end in [whole, *(whole[match.end() :] for match in re.finditer("[/-]", whole))]:
            for read in self._named.get(end, ()):
                named = read.target.entry
                is_named = end == whole or read.may_lack_start or _is_below_mount(named, entry)
                # The file store stands in for any other.
                is_in_store = entry.store == "file" or named.may_lie_beside(entry)
                if is_named and is_in_store and needs_field(read.target.field, field):
                    yield read.need

    def _by_pattern(self, entry: EntryName) -> Iterator[Need]:
        for need, meaning in self._patterns:
            if meaning.found_as(entry) if meaning.search else meaning.may_match(entry):
                yield need


def _bare(entry: EntryName) -> str:
    return entry.key[1].removeprefix(ANY_MOUNT).strip("/")


def _is_below_mount(named: EntryName, entry: EntryName) -> bool:
    return entry.store == "vault" and named.name == ANY_MOUNT + entry.below_mount

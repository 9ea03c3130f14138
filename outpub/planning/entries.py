"""The entries that one source should have in one store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from outpub.model.consumers import ExternalSecret
from outpub.model.entries import Entry
from outpub.model.marks import Mark, Owner
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference
from outpub.model.sources import Source
from outpub.planning.selection import Item, item_for
from outpub.stores.layout import Write
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class DesiredScope:
    store: Store
    scope: str
    source: Source
    owner: Owner
    entries: tuple[Entry, ...]
    readers: Mapping[str, Sequence[str]]  # consumers, by entry name
    source_is_empty: bool
    problems: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def keys(self) -> list[str]:
        return [entry.mark.output for entry in self.entries]


def desired_entries(
    store: Store,
    source: Source,
    snapshot: Snapshot,
    demanded: Sequence[tuple[Item, ExternalSecret]],
    *,
    publish_all: bool,
) -> DesiredScope:
    scope, layout = store.scope(source), store.layout
    whole = snapshot.outputs.items() if publish_all else ()
    items = [item_for(Reference(source.name, name), source, value) for name, value in whole]
    readers: dict[str, list[str]] = defaultdict(list)
    for item, consumer in demanded:
        read_here = consumer.route.store == store.name
        if read_here or publish_all:
            items.append(item)
        if read_here:
            readers[layout.name(scope, item.key)].append(consumer.label)

    named: dict[str, Item] = {}
    entries, problems, warnings = [], [], []
    for item in items:
        name = layout.name(scope, item.key)
        if first := named.get(layout.fold(name)):
            if first.reference != item.reference:
                problems.append(
                    f"{store.name}: {_described(first)} and {_described(item)} would both be the entry {name}. "
                    "Exclude or rename one, or give a derived entry a name with `as`."
                )
            continue
        named[layout.fold(name)] = item
        assert item.value is not None
        if item.value.data == "" and not layout.accepts_empty:
            warnings.append(f"{name} is not published: it is empty, which {store.rules.title} refuses.")
        else:
            mark = Mark(scope, item.key, item.value.sensitive, item.derived, snapshot.owner)
            entries.append(Entry(name, item.value, mark))
    entries.sort(key=lambda entry: entry.name)
    for stored_name in dict.fromkeys(layout.names_to_read(scope, (entry.mark.output for entry in entries))):
        if problem := store.rules.name_problem(stored_name):
            problems.append(f"{store.name}: {stored_name}: {problem}")
    return DesiredScope(
        store, scope, source, snapshot.owner, tuple(entries), readers, not snapshot.outputs,
        tuple(problems), tuple(warnings),
    )  # fmt: skip


def content_problems(store: Store, writes: Iterable[Write]) -> list[str]:
    known = (write.entry for write in writes if write.entry.value.known)
    return [f"{store.name}: {e.name}: {problem}" for e in known if (problem := store.rules.entry_problem(e))]


def clashes(all_wanted: Iterable[DesiredScope]) -> list[str]:
    """Scopes that a store's forbidden characters make into one."""
    claimed: dict[tuple[str, str], str] = {}
    problems = []
    for wanted in all_wanted:
        store = wanted.store
        for name in store.layout.names_to_read(wanted.scope, wanted.keys):
            first = claimed.setdefault((store.name, store.rules.fold(name)), wanted.source.name)
            if first != wanted.source.name:
                problems.append(
                    f"{store.name}: the sources {first} and {wanted.source.name} would both write {name}. "
                    "Rename one."
                )
    return problems


def _described(item: Item) -> str:
    join = item.reference.join
    return str(item.reference) + ("" if join is None else f" joined by {join!r}")

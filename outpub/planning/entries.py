"""The entries that one source should have in one store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from outpub.model.entries import Entry
from outpub.model.marks import Mark, Owner
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference, Steps
from outpub.model.sources import Source
from outpub.planning.consumers import EntryFetch, OutputFetch
from outpub.planning.naming import NamedItem, named_in
from outpub.planning.selection import Item, item_for
from outpub.stores.bundle import field_name
from outpub.stores.digests import name_digests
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
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    env: str = ""  # as in the marks of exact entries
    empty_keys: frozenset[str] = frozenset()  # whose values are empty, which the store cannot hold
    # The folded names that all the state's outputs would have here, published by this run or not.
    output_names: frozenset[str] = frozenset()
    # The names of entries that the run updates, and does not declare.
    kept_current: frozenset[str] = frozenset()

    @property
    def keys(self) -> list[str]:
        return [entry.mark.output for entry in self.entries]


def desired_entries(
    store: Store,
    source: Source,
    snapshot: Snapshot,
    fetches: Sequence[OutputFetch],
    *,
    publish_all: bool,
    in_exact_entries: Sequence[Reference] = (),
) -> DesiredScope:
    scope = store.scope(source)
    items, problems = _one_for_each_name(store, _named_items(store, source, snapshot, fetches, publish_all))
    entries, warnings, empty_keys = [], [], set()
    filling = _filling_keys(items, in_exact_entries)
    of_bundle = name_digests(filling) if store.layout.bundled else ""
    for named in items:
        item = named.item
        assert item.value is not None
        if item.value.data == "" and not store.layout.accepts_empty:
            warnings.append(f"{named.name} is not published: it is empty, which {store.rules.title} refuses.")
            empty_keys.add(item.key)
        else:
            renamed = not item.derived and item.key in source.rename.values()
            fills = of_bundle or name_digests(filling & {field_name(item.key)}) or None
            mark = Mark(
                scope,
                item.key,
                item.value.sensitive,
                item.derived,
                snapshot.owner,
                renamed=renamed,
                fills=fills,
            )
            entries.append(Entry(named.name, item.value, mark))
    entries.sort(key=lambda entry: entry.name)
    outputs = (*snapshot.outputs, *snapshot.left_out)
    return DesiredScope(
        store=store,
        scope=scope,
        source=source,
        owner=snapshot.owner,
        entries=tuple(entries),
        readers=_readers(store, fetches),
        source_is_empty=not snapshot.outputs,
        problems=(*problems, *_name_problems(store, scope, entries)),
        warnings=tuple(warnings),
        empty_keys=frozenset(empty_keys),
        output_names=frozenset(store.layout.fold(store.layout.name(scope, name)) for name in outputs),
    )


def _filling_keys(items: Iterable[NamedItem], references: Sequence[Reference]) -> set[str]:
    """The keys whose values are also in exact entries, as the fields of a bundle are spelled."""
    paths: dict[str, list[Steps]] = defaultdict(list)
    for reference in references:
        paths[reference.output].append(reference.members)
    return {
        field_name(item.key)
        for item in (named.item for named in items)
        for members in paths[item.reference.output]
        if all(one == other for one, other in zip(members, item.reference.members, strict=False))
    }


def exact_scope(
    store: Store,
    source: Source,
    snapshot: Snapshot,
    entries: Iterable[Entry],
    fetches: Iterable[EntryFetch],
    env: str,
) -> DesiredScope:
    """The desired scope of the entries that the config names itself."""
    by_name = {store.rules.fold(entry.name): entry for entry in sorted(entries, key=lambda entry: entry.name)}
    readers: dict[str, list[str]] = defaultdict(list)
    for fetch in fetches:
        if fetch.store == store.name and (entry := by_name.get(store.rules.fold(fetch.reference.name))):
            readers[entry.name].append(fetch.secret.label)
    return DesiredScope(
        store=store.exact,
        scope=store.scope(source),
        source=source,
        owner=snapshot.owner,
        entries=tuple(by_name.values()),
        readers=readers,
        source_is_empty=not (snapshot.outputs or snapshot.derived),
        env=env,
    )


def _named_items(
    store: Store, source: Source, snapshot: Snapshot, fetches: Sequence[OutputFetch], publish_all: bool
) -> Iterator[NamedItem]:
    if publish_all:
        for name, value in snapshot.outputs.items():
            if name not in source.only_exact:
                yield named_in(store, source, item_for(Reference(source.name, name), source, value))
    for fetch in fetches:
        if fetch.secret.route.store == store.name:
            yield fetch.named
        elif publish_all:
            yield named_in(store, source, fetch.named.item)


def _one_for_each_name(store: Store, items: Iterable[NamedItem]) -> tuple[list[NamedItem], list[str]]:
    """The first item of each name, and a problem for each other reference that would get that name."""
    firsts: dict[str, NamedItem] = {}
    problems = []
    for named in items:
        first = firsts.setdefault(store.layout.fold(named.name), named)
        if first.item.reference != named.item.reference:
            problems.append(
                f"{store.name}: {_described(first.item)} and {_described(named.item)} would both be the entry "
                f"{named.name}. Exclude or rename one, or give a derived entry a name with `as`."
            )
    return list(firsts.values()), problems


def _readers(store: Store, fetches: Iterable[OutputFetch]) -> dict[str, list[str]]:
    readers: dict[str, list[str]] = defaultdict(list)
    for fetch in fetches:
        if fetch.secret.route.store == store.name:
            readers[fetch.named.name].append(fetch.secret.label)
    return readers


def _name_problems(store: Store, scope: str, entries: Iterable[Entry]) -> Iterator[str]:
    for name in store.layout.names_to_read(scope, (entry.mark.output for entry in entries)):
        if problem := store.rules.name_problem(name):
            yield f"{store.name}: {name}: {problem}"


def content_problems(store: Store, writes: Iterable[Write]) -> list[str]:
    return [
        f"{store.name}: {write.entry.name}: {problem}"
        for write in writes
        if write.entry.value.known and (problem := store.rules.entry_problem(write.entry, write.previous))
    ]


def clashes(scopes: Iterable[DesiredScope], places: Mapping[tuple[str, str], str]) -> list[str]:
    """Names that two scopes would write. `places` has each exact name's declaration, by store and folded name."""
    claimed: dict[tuple[object, str], DesiredScope] = {}
    problems = []
    for desired in scopes:
        store = desired.store
        for name in store.layout.names_to_read(desired.scope, desired.keys):
            folded = store.rules.fold(name)
            first = claimed.setdefault((store.rules.reach, folded), desired)
            exact = [scope for scope in (first, desired) if scope.store.layout.exact]
            if first is not desired and exact:
                other = first if exact[-1] is desired else desired
                problems.append(
                    f"{places[exact[-1].store.name, folded]}: {name} is also what {other.source.name} publishes to "
                    f"{other.store.name}. Choose another name, exclude that output, or set publish: referenced."
                )
            elif first.store is store and first.source.name != desired.source.name:
                problems.append(
                    f"{store.name}: the sources {first.source.name} and {desired.source.name} would both write "
                    f"{name}. Rename one."
                )
    return problems


def _described(item: Item) -> str:
    join = item.reference.join
    return str(item.reference) + ("" if join is None else f" joined by {join!r}")

"""The entries that `entries` declares: from each declaration to its names and values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from outpub.model.declarations import KEY, EntryDeclaration
from outpub.model.entries import Entry
from outpub.model.errors import ConfigError
from outpub.model.marks import EXACT, Mark
from outpub.model.outputs import Snapshot
from outpub.model.references import Binding, EntryReference, Reference, Steps, format_steps
from outpub.model.report import Guard, Refusal
from outpub.model.sources import Source
from outpub.model.values import UNKNOWN, Json, Value, decoded
from outpub.planning.fields import with_field_list
from outpub.planning.outputs import both_names
from outpub.planning.selection import MissingError, fallback_warning, falls_back, value_of
from outpub.stores.exact import fields_of
from outpub.stores.store import Store


@dataclass(slots=True)
class ExactEntries:
    stores: Mapping[str, Store]
    by_name: dict[tuple[str, str], Entry] = field(default_factory=dict)  # by store and folded name
    by_source: dict[tuple[str, str], list[Entry]] = field(
        default_factory=lambda: defaultdict(list)
    )  # and store
    places: dict[tuple[str, str], str] = field(default_factory=dict)  # by store and folded name
    # Declarations whose names this run cannot tell: of another source, or known only after apply.
    unresolved: list[EntryDeclaration] = field(default_factory=list)
    refusals: dict[str, Refusal] = field(default_factory=dict)  # by declared name
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def declares(self, store: Store, name: str) -> bool:
        """Whether any declaration has, or may have, this name in the place where `store` lies."""
        fold = store.rules.fold
        alike = {other.name for other in self.stores.values() if other.is_same_service(store)}
        if any((other, fold(name)) in self.by_name for other in alike):
            return True
        return any(found.store in alike and found.could_name(name, fold) for found in self.unresolved)


def exact_entries(
    declarations: Iterable[EntryDeclaration],
    sources: Mapping[str, Source],
    snapshots: Mapping[str, Snapshot],
    stores: Mapping[str, Store],
    env: str,
) -> ExactEntries:
    found = ExactEntries(stores)
    for declaration in declarations:
        if (snapshot := snapshots.get(declaration.source)) is None:
            found.unresolved.append(declaration)
            continue
        store, source = stores[declaration.store], sources[declaration.source]
        mark = Mark(store.scope(source), "", True, owner=snapshot.owner, version=EXACT, env=env)
        try:
            for content in _contents(declaration, snapshot, found):
                made_from = () if snapshot.owner.anchor else _made_from(declaration, source, content)
                entry = _entry(store, replace(mark, made_from=made_from), content)
                _add(found, declaration, replace(entry, defaults=_defaults(declaration, snapshot)))
        except MissingError as error:
            found.unresolved.append(declaration)
            message = f"{declaration.place}: the entry {declaration.name} {error}"
            found.refusals[declaration.name] = Refusal(Guard.MISSING_OUTPUT, message)
        except ConfigError as error:
            found.problems += error.problems
        found.warnings += filter(
            None, (fallback_warning(reference, snapshot) for reference in declaration.references)
        )
    return found


@dataclass(frozen=True, slots=True)
class _Content:
    name: str
    value: Value
    plain_fields: frozenset[str] | None = None  # None if they are all as the value is
    key: Steps = ()  # in the map of `each`


def _made_from(declaration: EntryDeclaration, source: Source, content: _Content) -> tuple[str, ...]:
    """The paths of the entry's references, with the names that the state gives the outputs."""
    paths = ((both_names(source, r.output)[-1], *r.members, *content.key) for r in declaration.references)
    return tuple(sorted(set(map(format_steps, paths))))


def _contents(declaration: EntryDeclaration, snapshot: Snapshot, found: ExactEntries) -> Iterator[_Content]:
    def value(binding: Binding) -> Value | None:
        assert not isinstance(binding, EntryReference)
        return value_of(binding, {declaration.source: snapshot})

    if declaration.fields is not None:
        fields = {name: known for name, binding in declaration.fields.items() if (known := value(binding))}
        plain = frozenset(name for name, known in fields.items() if not known.sensitive)
        if fields:
            data: Json = {name: known.data for name, known in fields.items()}
            yield _Content(declaration.name, Value(data, sensitive=len(plain) < len(fields)), plain)
    elif declaration.value is not None:
        if whole := value(declaration.value):
            yield _Content(declaration.name, whole)
    elif declaration.each is not None and (items := value(declaration.each)):
        if items.data is UNKNOWN:
            found.unresolved.append(declaration)
            found.warnings.append(
                f"{declaration.place}: the names of {declaration.name} are known only after apply."
            )
        else:
            yield from _each(declaration, items)


def _defaults(declaration: EntryDeclaration, snapshot: Snapshot) -> frozenset[str]:
    bindings: Mapping[str, Binding | None] = declaration.fields or {"": declaration.value}
    return frozenset(
        name
        for name, each in bindings.items()
        if isinstance(each, Reference) and each.default and falls_back(each, snapshot)
    )


def _each(declaration: EntryDeclaration, items: Value) -> Iterator[_Content]:
    members = decoded(items.data)
    if not isinstance(members, dict):
        raise ConfigError(
            f"{declaration.place}: each needs a map, and {declaration.each} is not one. For one entry, use from."
        )
    for key, data in members.items():
        if data is not None:
            yield _Content(declaration.name.replace(KEY, key), Value(data, items.sensitive), key=(key,))


def _entry(store: Store, mark: Mark, content: _Content) -> Entry:
    value, value_field = content.value, store.rules.value_field
    fields = fields_of(value)
    if value_field and value.data is not UNKNOWN:
        # Every entry of this store is an object.
        fields = {value_field: value.text if value.known else UNKNOWN} if fields is None else fields
        value = replace(value, data=dict(fields))
    plain = content.plain_fields
    if plain is None:
        plain = frozenset() if value.sensitive else frozenset(fields or ())
    mark = replace(mark, output=content.name, sensitive=value.sensitive)
    return with_field_list(store.rules, Entry(content.name, value, mark, plain_fields=plain), fields or ())


def _add(found: ExactEntries, declaration: EntryDeclaration, entry: Entry) -> None:
    store = found.stores[declaration.store]
    key = store.name, store.rules.fold(entry.name)
    if problem := store.rules.exact_name_problem(entry.name):
        found.problems.append(f"{declaration.place}: {entry.name}: {problem}")
    elif key in found.places:
        found.problems.append(
            f"{declaration.place}: the entry {entry.name} is also declared at {found.places[key]}. Keep one."
        )
    elif entry.value.data == "" and not store.rules.accepts_empty:
        why = f"it is empty, and {store.rules.title} cannot hold an empty value. Give it a value, or put it in a field."
        raise MissingError(declaration.value or declaration.each, why)
    else:
        found.places[key], found.by_name[key] = declaration.place, entry
        found.by_source[declaration.source, store.name].append(entry)

"""The `entries` key."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from outpub.config.bindings import Binder
from outpub.config.document import Data
from outpub.config.schema import EntryBlock
from outpub.config.stores import require_store
from outpub.model.declarations import KEY, EntryDeclaration
from outpub.model.errors import ConfigError
from outpub.model.references import Binding, EntryReference, Reference, Steps, references_in
from outpub.stores.store import Store


def declared_entries(
    blocks: Mapping[str, EntryBlock], stores: Mapping[str, Store], binder: Binder
) -> tuple[EntryDeclaration, ...]:
    return tuple(_declarations(blocks, {name: s for name, s in stores.items() if not s.read_only}, binder))


def _declarations(
    blocks: Mapping[str, EntryBlock], stores: Mapping[str, Store], binder: Binder
) -> Iterator[EntryDeclaration]:
    findings = binder.findings
    places: dict[tuple[str, str], str] = {}
    for name, block in blocks.items():
        known_problems = len(findings.problems)
        with findings.at("entries", name):
            store = _store_of(block, stores)
            _check_name(name, block, store)
            declaration = _with_content(name, block, store, binder)
            if first := places.get((store.name, store.rules.fold(name))):
                raise ConfigError(f"{store.rules.title} takes this for the name at {first}. Keep one.")
            places[store.name, store.rules.fold(name)] = declaration.place
            if len(findings.problems) == known_problems:
                yield replace(declaration, source=_source_of(declaration, binder))


def _store_of(block: EntryBlock, stores: Mapping[str, Store]) -> Store:
    if not stores:
        raise ConfigError("an entry needs a store. Declare one under stores.")
    if block.store is None:
        return next(iter(stores.values()))
    require_store(block.store, stores)
    return stores[block.store]


def _check_name(name: str, block: EntryBlock, store: Store) -> None:
    if block.each is not None and KEY not in name:
        raise ConfigError(f"each makes an entry for each key of a map. Put {KEY} in the name.")
    if block.each is None and KEY in name:
        raise ConfigError(f"{KEY} stands for each key of a map. Name the map with each: SOURCE.OUTPUT.")
    if problem := store.rules.exact_name_problem(name.replace(KEY, "key")):
        raise ConfigError(problem)


def _with_content(name: str, block: EntryBlock, store: Store, binder: Binder) -> EntryDeclaration:
    steps, place = ("entries", name), binder.findings.document.place("entries", name)
    declaration = EntryDeclaration(name=name, store=store.name, source="", place=place)
    if [block.fields, block.each, block.reference, block.text].count(None) != 3:
        raise ConfigError("an entry needs exactly one of from, text, fields and each.")
    options: dict[str, Data] = {"from": block.reference or block.each, "text": block.text}
    options |= {"join": block.join, "default": block.default}
    options = {key: data for key, data in options.items() if data is not None}
    if block.fields is not None:
        if options or block.optional:
            raise ConfigError("join, default and optional go with a reference. Move them into its field.")
        return replace(declaration, fields=_fields(block.fields, (*steps, "fields"), binder))
    binding = binder.binding(options, steps)
    if isinstance(binding, Reference):
        binding = _optional(binding) if block.optional else binding
        if block.each is not None:
            return replace(declaration, each=binding)
    elif block.optional:
        raise ConfigError("optional goes with from, not with text. Remove it.")
    return replace(declaration, value=binding)


def _optional(reference: Reference) -> Reference:
    if reference.default is not None:
        raise ConfigError("default gives a value, and optional gives none. Keep one.")
    return replace(reference, optional=True)


def _fields(fields: Mapping[str, Data], steps: Steps, binder: Binder) -> dict[str, Binding]:
    bindings = {assignment.key: assignment.binding for assignment in binder.assignments(fields, steps)}
    for name, binding in bindings.items():
        if isinstance(binding, EntryReference):
            raise ConfigError(
                f"the field {name} names an entry, which only a Secret can. Refer to an output."
            )
        if any(reference.alias for reference in references_in(binding)):
            raise ConfigError(f"the field {name} has as, which names a derived entry. Remove it.")
    return bindings


def _source_of(declaration: EntryDeclaration, binder: Binder) -> str:
    names = sorted({reference.source for reference in declaration.references})
    if not names:
        raise ConfigError(
            "it refers to no output, and an entry belongs to the source that fills it. Add a reference."
        )
    if len(names) > 1:
        raise ConfigError(
            f"it takes values from {' and '.join(names)}, and an entry belongs to one source. Split it, or have "
            "one state output all of its values."
        )
    if binder.source(names[0]).external:
        raise ConfigError(
            f"{names[0]} is external, so its values are not read. Give it the URL of its scope instead."
        )
    return names[0]

"""Which store, and which of ESO's SecretStores, a Secret reads from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from outpub.config import schema
from outpub.config.bindings import Binder
from outpub.config.stores import require_store
from outpub.model.consumers import Assignment, Route
from outpub.model.declarations import EntryDeclaration
from outpub.model.errors import ConfigError
from outpub.model.references import EntryReference, references_in
from outpub.stores.store import Store


@dataclass(frozen=True, slots=True)
class Router:
    stores: Mapping[str, Store]
    entries: Sequence[EntryDeclaration]
    binder: Binder

    def route(
        self, block: schema.Fetching, assignments: Sequence[Assignment], all_of: Sequence[str]
    ) -> Route:
        """The route of the first store that has all that the Secret reads."""
        if not self.stores:
            raise ConfigError("ESO needs a store to read from. Declare one under stores.")
        if block.store is not None:
            require_store(block.store, self.stores)
        sources = sorted({*all_of, *(r.source for a in assignments for r in references_in(a.binding))})
        entries = [a.binding for a in assignments if isinstance(a.binding, EntryReference)]
        candidates = [block.store] if block.store else list(self.stores)
        problems = {name: self._first_lack(self.stores[name], sources, entries) for name in candidates}
        store = min(candidates, key=lambda name: problems[name] is not None)
        if problem := problems[store]:
            raise ConfigError(problem)
        route, named = self.stores[store].route, block.secret_store
        return route if named is None else Route(store, named.name, named.kind or "ClusterSecretStore")

    def with_owner(self, assignment: Assignment, route: Route) -> Assignment:
        """Tells a reference to an entry whether the config declares that entry."""
        binding = assignment.binding
        if not isinstance(binding, EntryReference):
            return assignment
        store = self.stores[route.store]
        for declaration in self._declarations(binding):
            if self.stores[declaration.store].is_same_service(store):
                return replace(
                    assignment, binding=replace(binding, store=declaration.store, source=declaration.source)
                )
        return assignment

    def _first_lack(
        self, store: Store, sources: Sequence[str], entries: Sequence[EntryReference]
    ) -> str | None:
        for source in map(self.binder.source, sources):
            if source.published and not self.stores[source.stores[0]].is_same_service(store):
                return f"{source.name} lies in another store than {store.name}, and a Secret reads one. Split it."
            if not source.published and store.name not in source.stores:
                return f"{source.name} is not published to {store.name}. Add that to its stores."
        for entry in entries:
            homes = [self.stores[declaration.store] for declaration in self._declarations(entry)]
            if homes and not any(map(store.is_same_service, homes)):
                return f"the entry {entry.name} is in {homes[0].name}, not {store.name}, and a Secret reads one store."
        return None

    def _declarations(self, entry: EntryReference) -> list[EntryDeclaration]:
        return [d for d in self.entries if d.could_name(entry.name, self.stores[d.store].rules.fold)]

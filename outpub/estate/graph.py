"""The facts of one environment, indexed so that a need finds who provides for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

from outpub.estate.facts import Copies, Fact, Flaw, Maker, Need, Plain, Provides, SecretStore
from outpub.estate.meanings import Meaning, meaning_of
from outpub.estate.nearness import nearest
from outpub.estate.places import SECRET, AnyOf, ObjectName, Search, StoreRef, ThroughStore
from outpub.estate.writers import Writers
from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.model.links import UNFILLED
from outpub.stores.registry import spelling_of

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Expectations:
    """What the user says of writers, and how much of them was seen."""

    expect: tuple[str, ...] = ()  # globs of the names that Terraform must write
    elsewhere: tuple[str, ...] = ()  # globs of the entries and Secrets that something else makes
    sees_every_writer: bool = True
    # The texts that Terraform gives to modules which are not here. Some may be secrets.
    mentioned: frozenset[str] = field(default=frozenset(), repr=False)


class Graph:
    """`facts` are judged. `borrowed` ones belong to no environment or to another, and only serve needs."""

    def __init__(
        self, facts: Iterable[Fact], borrowed: Iterable[Fact] = (), expectations: Expectations | None = None
    ) -> None:
        self.expectations = expectations or Expectations()
        self.needs: list[Need] = []
        self.copies: list[Copies] = []
        self.providers: list[Provides] = []  # of objects
        self.flaws: list[Flaw] = []
        self.clusters: list[Maker] = []  # Argo CD's cluster Secrets
        self.unnamed: list[Maker] = []  # those of objects whose names hold a variable
        # By kind and name, then by namespace, since a large estate has one name in many namespaces.
        self._makers: dict[tuple[str, str], dict[str | None, list[Maker]]] = defaultdict(dict)
        self._stores: dict[StoreRef, dict[str | None, list[SecretStore]]] = defaultdict(dict)
        entries: list[Provides] = []
        for fact in facts:
            if isinstance(fact, Need):
                self.needs.append(fact)
            elif isinstance(fact, Flaw):
                self.flaws.append(fact)
            elif isinstance(fact, Copies):
                self.copies.append(fact)
            elif isinstance(fact, Provides) and isinstance(fact.place, ObjectName):
                self.providers.append(fact)
            self._index(fact, entries)
        for fact in borrowed:
            self._index(fact, entries)
        self.writers = Writers(writer for each in entries for writer in self._resolved(each))

    def _resolved(self, writer: Provides) -> list[Provides]:
        """The writer, once for each entry that its SecretStore takes its name for."""
        place = writer.place
        if not isinstance(place, ThroughStore):
            return [writer]
        stores = nearest(writer.origin, self.stores_named(place.store, writer.origin.namespace))
        views = (store.view for store in stores if store.view)
        names = (spelling_of(view.store).through(view, place.name)[0] for view in views)
        return [replace(writer, place=name) for name in dict.fromkeys(names)]

    def _index(self, fact: Fact, entries: list[Provides]) -> None:
        if isinstance(fact, SecretStore):
            origin = fact.origin
            namespace = origin.namespace if origin.kind == "SecretStore" else None
            self._stores[StoreRef(origin.kind, origin.name)].setdefault(namespace, []).append(fact)
        elif isinstance(fact, Provides) and not isinstance(fact.place, ObjectName):
            entries.append(fact)
        elif isinstance(fact, Provides | Copies):
            names = objects_of(fact)
            for name in names:
                self._makers[name.kind, name.name].setdefault(name.namespace, []).append(fact)
            if names and UNFILLED.search(names[0].name):
                self.unnamed.append(fact)
            if names and names[0].kind == SECRET and _is_cluster(fact):
                self.clusters.append(fact)

    def makers_of(self, name: ObjectName) -> list[Maker]:
        """All that make or fill an object of this name, in its namespace or in one that is not known."""
        return _in_namespace(self._makers.get((name.kind, name.name), {}), name.namespace)

    def objects(self) -> Iterator[ObjectName]:
        for (kind, name), by_namespace in self._makers.items():
            yield from (ObjectName(kind, namespace, name) for namespace in by_namespace)

    def stores_named(self, reference: StoreRef, namespace: str | None) -> Sequence[SecretStore]:
        return _in_namespace(self._stores.get(reference, {}), namespace)

    def possible_stores(self, need: Need) -> Sequence[SecretStore]:
        """All that its reference may mean. A repository may have one of that name for each cluster."""
        reference = store_ref_of(need)
        return self.stores_named(reference, need.origin.namespace) if reference else ()

    def likely_stores(self, need: Need) -> Sequence[SecretStore]:
        return nearest(need.origin, self.possible_stores(need))

    def meaning_of(self, need: Need) -> Meaning:
        return meaning_of(need, self.likely_stores(need))

    @cached_property
    def variables(self) -> set[str]:
        """The names that the sources of Flux's Kustomizations are known to give."""
        sources = {
            name for need in self.needs if isinstance(need.place, AnyOf) for name in need.place.objects
        }
        makers = (maker for name in sources if name.kind != "Kustomization" for maker in self.makers_of(name))
        return {key for maker in makers if isinstance(maker, Provides) for key in maker.keys or ()}

    def every_need(self) -> Iterator[Need]:
        yield from self.needs
        yield from (intake.need for copy in self.copies for intake in copy.intakes)


def store_ref_of(need: Need) -> StoreRef | None:
    place = need.place
    return (
        place.store
        if isinstance(place, ThroughStore | Search) and isinstance(place.store, StoreRef)
        else None
    )


def objects_of(maker: Maker) -> list[ObjectName]:
    """The objects that it makes or fills."""
    if isinstance(maker, Provides):
        return [maker.place] if isinstance(maker.place, ObjectName) else []
    namespaces: Sequence[str | None] = maker.namespaces or [None]
    return [ObjectName(maker.kind, namespace, maker.name) for namespace in namespaces if maker.name]


def with_merged(makers: Sequence[Maker]) -> list[Maker]:
    """Each that makes one object, with the labels and annotations that the others merge into it."""
    merged = [each.plain for each in makers if each.is_merged]
    if not merged:
        return list(makers)
    whole: list[Maker] = []
    for maker in [each for each in makers if not each.is_merged] or makers[:1]:
        plains = [maker.plain, *merged]
        plain = Plain(
            {key: text for each in plains for key, text in each.labels.items()},
            {key: text for each in plains for key, text in each.annotations.items()},
            {key: text for each in plains for key, text in each.data.items()},
            not maker.is_merged and all(each.is_whole for each in plains),
        )
        whole.append(replace(maker, plain=plain))
    return whole


def _is_cluster(maker: Maker) -> bool:
    # A config's `mode: merge` adds to a cluster Secret whose label somebody else sets.
    is_merged = isinstance(maker, Copies) and maker.is_merged and maker.origin.name.endswith("-merge")
    return maker.plain.labels.get(SECRET_TYPE) == "cluster" or (
        is_merged and maker.origin.deployment.is_generated
    )


def _in_namespace(by_namespace: dict[str | None, list[T]], namespace: str | None) -> list[T]:
    if namespace is None:
        return list(dict.fromkeys(each for found in by_namespace.values() for each in found))
    return by_namespace.get(namespace) or by_namespace.get(None, [])

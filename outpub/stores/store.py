"""A declared store."""

from dataclasses import dataclass, replace

from outpub.model.consumers import Route
from outpub.model.identity import Identity
from outpub.model.sources import Source
from outpub.model.urls import Url
from outpub.stores.base import Rules
from outpub.stores.bundle import BundleLayout
from outpub.stores.exact import ExactLayout
from outpub.stores.layout import Layout
from outpub.stores.registry import rules_for


@dataclass(frozen=True, slots=True)
class Store:
    route: Route
    layout: Layout
    identity: Identity | None = None  # set if outpub generates its SecretStore
    read_only: bool = False  # the store of a source that is a published scope

    @staticmethod
    def at(url: Url, route: Route, identity: Identity | None = None) -> "Store":
        rules = rules_for(url)
        return Store(route, BundleLayout(rules) if rules.bundled else Layout(rules), identity)

    @property
    def name(self) -> str:
        return self.route.store

    @property
    def rules(self) -> Rules:
        return self.layout.rules

    @property
    def exact(self) -> "Store":
        """The same store, for entries with exact names."""
        return replace(self, layout=ExactLayout(self.rules))

    def is_same_service(self, other: "Store") -> bool:
        """Whether one name means one entry in both, whatever their paths."""
        return self.rules.reach == other.rules.reach

    def is_same_place(self, other: "Store") -> bool:
        return self.rules.place == other.rules.place

    def scope(self, source: Source) -> str:
        if self.read_only or not source.named_scope:
            return self.rules.prefix
        return "/".join(filter(None, [self.rules.prefix, source.name]))

"""The entries that a need may mean, given its SecretStores. Each store says how it spells names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from outpub.estate.facts import Need, SecretStore
from outpub.estate.places import Entries, OutputRef, Search, Target, ThroughStore
from outpub.model import go_regexp
from outpub.model.links import UNFILLED, EntryName, StoreView
from outpub.stores.registry import SCHEMES, spelling_of


@dataclass(frozen=True, slots=True)
class Meaning:
    """What one need reads in the stores."""

    name: str  # as a report shows it
    targets: Sequence[Target] = ()
    views: Sequence[StoreView] = ()  # empty if it may read any store
    glob: str | None = None  # set if the name holds a variable
    search: Search | None = None

    @property
    def store(self) -> str | None:
        """The kind of store, if only one is possible."""
        stores = {target.entry.store for target in self.targets} or {view.store for view in self.views}
        return stores.pop() if len(stores) == 1 else None

    def found_as(self, entry: EntryName) -> str | None:
        """The name under which its search finds the entry, tags aside, or None if it does not."""
        assert self.search
        # The file store stands in for any other.
        views = self.views if self.views and entry.store != "file" else [None]
        for view in views:
            if view is None or entry.may_lie_beside(view.entry("")):
                name = spelling_of(entry.store).found_as(view, self.search.path, entry)
                if name and go_regexp.matches(self.search.regexp, name) is not False:
                    return name
        return None

    def may_match(self, entry: EntryName) -> bool:
        """Whether its name, with any text in place of each variable, is this entry's."""
        is_in_store = not self.views or entry.store in ("file", *(view.store for view in self.views))
        return bool(self.glob and is_in_store and fnmatchcase(entry.name.lower(), self.glob.lower()))


def meaning_of(need: Need, stores: Sequence[SecretStore]) -> Meaning:
    """`stores` are those that the need's reference may mean. With none, the name may be in any store."""
    place = need.place.entry if isinstance(need.place, OutputRef) else need.place
    views = [store.view for store in stores if store.view] if all(store.view for store in stores) else []
    if isinstance(place, Entries):
        if UNFILLED.search(place.name):
            return Meaning(place.name, glob=as_glob(place.name) + "*")
        return Meaning(place.name, place.targets)
    if isinstance(place, Search):
        return _of_search(place, views)
    if not isinstance(place, ThroughStore):
        return Meaning("")
    if UNFILLED.search(place.name) or any(map(_holds_a_variable, views)):
        return Meaning(place.name, (), views, as_glob(place.name))
    entries = _entries(place.name, tuple(views))
    return Meaning(entries[0].name if views else place.name, [Target(e, need.key) for e in entries], views)


def _of_search(search: Search, views: Sequence[StoreView]) -> Meaning:
    if isinstance(search.store, EntryName):
        views = [StoreView(search.store.store, search.store.region, search.store.account)]
    is_unfilled = UNFILLED.search(search.path) or re.search(r"\$\{|\{\{", search.regexp)
    if is_unfilled or any(map(_holds_a_variable, views)):
        return Meaning(search.name, (), views, as_glob(search.path) + "*")
    return Meaning(search.name, (), views, search=search)


def _holds_a_variable(view: StoreView) -> bool:
    return bool((view.prefix or view.mount) and UNFILLED.search(f"{view.prefix} {view.mount}"))


@lru_cache(maxsize=256)  # the fields of one entry are usually read one after another
def _entries(name: str, views: tuple[StoreView, ...]) -> tuple[EntryName, ...]:
    if views:
        found = (entry for view in views for entry in spelling_of(view.store).through(view, name))
    else:
        stores = ("ssm",) if EntryName.of_arn(name) else SCHEMES
        found = (entry for store in stores for entry in spelling_of(store).anywhere(name))
    return tuple(dict.fromkeys(found))


def as_glob(name: str) -> str:
    """Any text may fill a variable, and a SecretStore may add a prefix."""
    name = UNFILLED.sub("*", name)
    if name.startswith("arn:"):
        name = re.sub(r"^arn:.*?:(parameter|secret:)|-[A-Za-z0-9]{6}\Z", "", name)
    return "*" + name.rpartition("/data/")[2].replace("[", "[[]").lstrip("/")


def says_little(glob: str) -> bool:
    """Whether a pattern is nearly all variables, so that a match is no sign of anything."""
    return len(re.sub(r"[^A-Za-z0-9]", "", glob)) < 2

"""Those who write entries, indexed by the names that a reader may use."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from outpub.model.links import EntryName, Fields
from outpub.readers.names import lookup_keys
from outpub.sources.resource_types import Role, StoreResource


@dataclass(frozen=True, slots=True, eq=False)
class Written:
    entry: EntryName  # its name is empty if it is known only after apply
    source: str
    address: str
    fields: Fields
    value_address: str | None = None  # the resource that gives it its value, if that is another
    is_own: bool = False  # outpub writes it
    keeps_other_fields: bool = False
    makes_entry: bool = True  # False for a version of a secret that was made elsewhere
    changes_value: bool = False
    name_start: str = ""

    @staticmethod
    def of(source: str, resource: StoreResource) -> "Written":
        is_provider = ".outpub_entries." in f".{resource.address}"
        return Written(
            resource.entry,
            source,
            resource.address,
            resource.fields,
            resource.version_address,
            keeps_other_fields=is_provider and bool(resource.fields),
            makes_entry=resource.role is Role.ENTRY,
            changes_value=resource.changes_value,
            name_start=resource.name_start,
        )

    @property
    def writes_value(self) -> bool:
        """False for an empty secret and for a rotation, which may stand beside another writer."""
        return self.is_own or self.fields is not None or self.value_address is not None


class Writers:
    def __init__(self, written: Iterable[Written]) -> None:
        self.all = list(written)
        self._by_key: dict[tuple[str, str], list[Written]] = defaultdict(list)
        self._by_address = {(each.source, each.address): each for each in self.all}
        # A name that is made from a prefix is new each time, so it cannot be one that is read today.
        self._unnamed = {
            w.entry.store for w in self.all if w.makes_entry and not (w.entry.name or w.name_start)
        }
        for each in self.all:
            for key in lookup_keys(each.entry) if each.entry.name else ():
                self._by_key[key].append(each)

    def of(self, entry: EntryName) -> list[Written]:
        return [each for each in self._by_key.get(entry.key, ()) if each.entry.may_lie_beside(entry)]

    def successor_of(self, earlier: Written) -> Written | None:
        """The same resource, after a plan."""
        return None if earlier.is_own else self._by_address.get((earlier.source, earlier.address))

    def has_unnamed_in(self, store: str) -> bool:
        return store in self._unnamed

"""The facts of Terraform's resources: of a state, or before and after a plan."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from outpub.estate.deployers import terraform as deployers
from outpub.estate.deployers.terraform import DeployingResource
from outpub.estate.facts import Fact, Need, Provides, Standing, Taking, Unread
from outpub.estate.kinds.registry import RESOURCE_TYPES
from outpub.estate.origins import Deployment, Location, Origin
from outpub.estate.places import Entries, Search, Target
from outpub.model.links import StoreView
from outpub.model.scans import ResourceChange, Scan
from outpub.model.values import as_text
from outpub.sources import resource_types
from outpub.sources.formats.resources import Resource
from outpub.sources.resource_types import Role, StoreResource
from outpub.sources.resources import StoreUse, planned_store_use, store_use
from outpub.stores.registry import spelling_of

# A store's resources are kept as they are, since a secret and its version make one fact together.
Kept: TypeAlias = StoreResource | Fact | Unread | DeployingResource
TYPES = frozenset({*resource_types.TYPES, *RESOURCE_TYPES, *deployers.TYPES})
# In source, an unknown value leaves the objects as they are, unless it is a key, a whole line or a switch.
_UNKNOWN_SHAPE = re.compile(
    r'\$\(unknown\)\\?":|(?:^|\\n|\n)[ \t]*\$\(unknown\)|(?:[Ee]nabled?|create)\\?"?: ?\\?"?\$\(unknown\)'
)


@dataclass(slots=True, repr=False)
class Resources:
    """What Terraform has at one moment."""

    facts: list[Fact] = field(default_factory=list)
    deploying: list[DeployingResource] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    mentioned: frozenset[str] = frozenset()  # the texts given to modules that are not here

    def add(self, found: Iterable[Kept]) -> None:
        for each in found:
            if isinstance(each, DeployingResource):
                self.deploying.append(each)
            elif isinstance(each, Unread):
                self.unread.append(each)
            elif not isinstance(each, StoreResource):
                self.facts.append(each)


def origin_in(source: str, address: str) -> Origin:
    return Origin("Terraform", None, address, Location(source), Deployment(source=source))


def kept_of(resource: Resource, origin: Origin) -> list[Kept]:
    """All that is kept of one resource of `TYPES`."""
    if resource.type in resource_types.TYPES:
        return [*resource_types.store_resources(resource)]
    if resource.type in RESOURCE_TYPES:
        return [*RESOURCE_TYPES[resource.type](resource, origin)]
    attributes = {name: value for name, value in resource.attributes.items() if name in deployers.ATTRIBUTES}
    is_known = not any(
        _has_unknown(resource.unknown.get(name)) or _UNKNOWN_SHAPE.search(as_text(attributes.get(name)))
        for name in ("values", "yaml_body", "manifest")
    )
    return [] if resource.is_data else [DeployingResource(resource.type, origin, attributes, is_known)]


def _has_unknown(marks: object) -> bool:
    if isinstance(marks, dict | list):
        return any(map(_has_unknown, marks.values() if isinstance(marks, dict) else marks))
    return marks is True


def before_and_after(scan: Scan[list[Kept]], source: str) -> tuple[Resources, Resources] | None:
    """The two are the same for a state. Returns None if the input shows no resources."""
    of_stores = _of_stores(scan)
    use = store_use(of_stores)
    if use is None:
        return None
    planned = {address for change in scan.changes if not change.is_deposed for address in change.addresses}
    others = [each for found in scan.resources or () for each in found if not isinstance(each, StoreResource)]
    untouched = [each for each in others if isinstance(each, Unread) or each.origin.name not in planned]
    before = Resources([*facts_of_stores(use, lambda address: origin_in(source, address))])
    before.add([*untouched, *(each for change in scan.changes for each in change.before or ())])
    if not scan.changes:
        return before, before
    after = Resources(
        [*facts_of_stores(planned_store_use(of_stores), lambda address: origin_in(source, address))]
    )
    after.add(untouched)
    for change in scan.changes:
        after.add((change.before if change.actions == ("forget",) else change.after) or ())
    return before, after


def _of_stores(scan: Scan[list[Kept]]) -> Scan[list[StoreResource]]:
    def only(found: list[Kept] | None) -> list[StoreResource] | None:
        return None if found is None else [each for each in found if isinstance(each, StoreResource)]

    resources = None if scan.resources is None else [only(found) or [] for found in scan.resources]
    changes = [
        ResourceChange(each.addresses, each.actions, only(each.before), only(each.after), each.is_deposed)
        for each in scan.changes
    ]
    return Scan(resources, changes, scan.references)


def facts_of_stores(use: StoreUse, origin_of: Callable[[str], Origin]) -> Iterator[Fact]:
    """`origin_of` takes a resource's address."""
    for writer in use.writers:
        yield _provider(writer, origin_of)
    for writer in use.forgotten:
        yield replace(_provider(writer, origin_of), standing=Standing.LEAVES)
    for block in (block for block in use.data_blocks if block.entry.name):
        origin, entry = origin_of(block.address), block.entry
        if block.role is Role.SEARCH:
            yield Need(
                origin, origin.location, Search(replace(entry, name=""), entry.name), taking=Taking.EVERY_KEY
            )
        else:
            targets = (
                spelling_of(entry.store).through(
                    StoreView(entry.store, entry.region, entry.account), entry.name
                )
                if entry.store == "ssm"
                else [entry]
            )
            yield Need(origin, origin.location, Entries(entry.name, tuple(map(Target, targets))))


def _provider(writer: StoreResource, origin_of: Callable[[str], Origin]) -> Provides:
    is_of_outpub = ".outpub_entries." in f".{writer.address}"
    return Provides(
        origin_of(writer.address),
        writer.entry,
        writer.fields,
        has_other_keys=is_of_outpub and bool(writer.fields),
        standing=Standing.MAKES if writer.role is Role.ENTRY else Standing.FILLS,
        has_value=writer.has_value,
        is_write_only=writer.is_write_only,
        value_origin=origin_of(writer.version_address) if writer.version_address else None,
        changes_value=writer.changes_value,
        loss=writer.loss,
        name_start=writer.name_start,
    )

"""A state or a plan wins over the source of the same resource. Source adds its file and line, and write-only fields."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TypeAlias, TypeVar

from outpub.check.source.facts import gist_of
from outpub.check.source.reading import RootReading
from outpub.estate.deployers.terraform import DeployingResource
from outpub.estate.facts import Fact, Need, Provides
from outpub.estate.origins import Doubt, Origin
from outpub.estate.places import Entries
from outpub.estate.terraform import Resources
from outpub.model.links import UNFILLED, EntryName
from outpub.sources.hcl.refactoring import Refactorings, without_indexes
from outpub.sources.hcl.scope import ANY_INDEX

_Said: TypeAlias = Fact | DeployingResource
_One = TypeVar("_One", Fact, DeployingResource)


def changed_addresses(before: Sequence[RootReading], after: Sequence[RootReading]) -> set[tuple[str, str]]:
    """The roots and addresses of the resources whose source the change alters, so that no state shows them yet."""

    def gists(readings: Sequence[RootReading]) -> set[tuple[str, str, object]]:
        return {
            (
                each.deployment.source,
                said.origin.name,
                repr(said.attributes) if isinstance(said, DeployingResource) else gist_of(said),
            )
            for each in readings
            for said in _all(each.resources)
        }

    return {(root, address) for root, address, _ in gists(before) ^ gists(after)}


class Pairs:
    """Finds, for what a state says, the source of the same resource."""

    def __init__(self, readings: Sequence[RootReading], roots_of_sources: Mapping[str, str]) -> None:
        self._roots_of_sources = roots_of_sources
        self._by_address: dict[str, list[_Said]] = defaultdict(list)
        self._moves = [Refactorings.of(root.tree) for root in dict.fromkeys(each.root for each in readings)]
        self._moves = [each for each in self._moves if each.moves]
        for said in (said for each in readings for said in _all(each.resources)):
            address = said.origin.name
            self._by_address[_any_instance(address) if ANY_INDEX in address else address].append(said)

    def sources_of(self, said: _Said) -> list[_Said]:
        addresses = dict.fromkeys([said.origin.name, *(each.moved(said.origin.name) for each in self._moves)])
        found = [each for address in addresses for each in self._at(address) if type(each) is type(said)]
        if root := self._roots_of_sources.get(said.origin.deployment.source):
            found = [each for each in found if each.origin.deployment.source == root]
        is_alone = len({each.origin.deployment for each in found}) == 1
        # Many roots have a resource of one address, so the name has to agree unless that leaves no doubt.
        return [
            each
            for each in found
            if _may_have_one_name(each, said)
            or (is_alone and (root or each.origin.doubt is Doubt.OVERRIDABLE))
        ]

    def _at(self, address: str) -> Iterator[_Said]:
        yield from self._by_address.get(address, ())
        if "[" in address:
            yield from self._by_address.get(_any_instance(address), ())


def _any_instance(address: str) -> str:
    return without_indexes(address) + ANY_INDEX


def _all(resources: Resources) -> list[_Said]:
    return [*resources.facts, *resources.deploying]


def _name(said: _Said) -> str:
    if isinstance(said, DeployingResource):
        return str(said.attributes.get("name", ""))
    if isinstance(said, Provides):
        return said.place.key[1] if isinstance(said.place, EntryName) else said.place.name
    return said.place.name if isinstance(said, Need) and isinstance(said.place, Entries) else ""


def _may_have_one_name(source: _Said, state: _Said) -> bool:
    pattern, name = UNFILLED.sub("*", _name(source)).replace("[", "[[]"), _name(state)
    return not (pattern and name) or fnmatchcase(name, pattern)


def joined_with(
    state: Resources,
    readings: Sequence[RootReading],
    pairs: Pairs,
    covered: Collection[int],
    stale: Collection[int] = (),
) -> Resources:
    """`covered` are the ids of what source says and a state says better, and `stale` those of the reverse."""
    return Resources(
        [
            *(_informed(each, pairs) for each in state.facts if id(each) not in stale),
            *(each for one in readings for each in one.resources.facts if id(each) not in covered),
        ],
        [
            *(_informed(each, pairs) for each in state.deploying if id(each) not in stale),
            *(each for one in readings for each in one.resources.deploying if id(each) not in covered),
        ],
        list(dict.fromkeys([*state.unread, *(each for one in readings for each in one.resources.unread)])),
    )


def _informed(said: _One, pairs: Pairs) -> _One:
    sources = pairs.sources_of(said)
    if not sources:
        return said
    source = sources[0]
    origin = _placed(said.origin, source.origin)
    if isinstance(said, DeployingResource) and isinstance(source, DeployingResource):
        return replace(said, origin=origin, folder=source.folder, files=source.files)
    if isinstance(said, Need):
        return replace(said, origin=origin, location=origin.location)
    if isinstance(said, Provides) and isinstance(source, Provides):
        agree = len({gist_of(each) for each in sources}) == 1 and not source.origin.doubt
        keys = source.keys if said.is_write_only and agree else said.keys
        value = (
            _placed(said.value_origin, source.value_origin or source.origin) if said.value_origin else None
        )
        return replace(said, origin=origin, value_origin=value, keys=keys)
    return replace(said, origin=origin)


def _placed(origin: Origin, source: Origin) -> Origin:
    return replace(origin, location=source.location)

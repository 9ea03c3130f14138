"""The facts of one root in one environment."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from outpub.check.source.losses import Filling
from outpub.estate.deployers.terraform import DeployingResource
from outpub.estate.facts import Copies, Fact, Need, Provides
from outpub.estate.origins import Deployment, Doubt, Location, Origin
from outpub.estate.terraform import TYPES, Kept, Resources, facts_of_stores, kept_of
from outpub.model.links import EntryName, has_unknown_part
from outpub.model.values import as_text
from outpub.sources.hcl.computed import VALUES
from outpub.sources.hcl.instances import SourceResource
from outpub.sources.hcl.run import RootRun
from outpub.sources.resource_types import StoreResource
from outpub.sources.resources import joined


def resources_of(
    run: RootRun, wary: Callable[[], RootRun], deployment: Deployment, shown: Callable[[Path], str]
) -> tuple[Resources, dict[str, Filling]]:
    """Returns them with the filling of each store resource, by its address.

    `wary` gives the same run with every default unknown. What differs in it is overridable.
    """
    found = run.resources(TYPES)
    origins = {each.resource.address: _origin(each, deployment, shown) for each in found}
    kept = firm = _kept(found, origins)
    if run.rests_on_defaults:
        others = wary().resources(TYPES)
        firm = _kept([each for each in others if each.is_sure and each.resource.address in origins], origins)
        for address, said in kept.items():
            is_firm = address in firm and _gist(said, run) == _gist(firm[address], run)
            if not (is_firm or origins[address].doubt):
                origins[address] = replace(origins[address], doubt=Doubt.OVERRIDABLE)
        kept = _kept(found, origins)
    use = joined([each for said in kept.values() for each in said if isinstance(each, StoreResource)], {})
    resources = Resources([_with_doubt_of_value(each) for each in facts_of_stores(use, origins.__getitem__)])
    for each in found:
        resources.add(_placed(kept[each.resource.address], each, run.scope.evaluation.folder))
    return resources, dict(_fillings(found, kept, firm))


def _fillings(
    found: Sequence[SourceResource], kept: dict[str, list[Kept]], firm: dict[str, list[Kept]]
) -> Iterator[tuple[str, Filling]]:
    for each in found:
        address, attributes = each.resource.address, each.resource.attributes
        is_firm = each.is_sure and any(
            isinstance(one, StoreResource) and one.is_stand_in for one in firm.get(address, ())
        )
        for said in (one for one in kept[address] if isinstance(one, StoreResource)):
            filling = Filling(
                is_stand_in=said.is_stand_in,
                is_sure_stand_in=is_firm,
                is_once=each.is_left,
                is_spelled_out=said.has_value
                and not any(has_unknown_part(as_text(attributes.get(name))) for name in VALUES),
                is_disabled=said.is_disabled,
                stays=said.stays,
                home=None if attributes.get("replica") else each.home,
            )
            yield address, filling


def _origin(found: SourceResource, deployment: Deployment, shown: Callable[[Path], str]) -> Origin:
    location, doubt = Location(shown(found.file), found.line), None if found.is_sure else Doubt.MAY_NOT_EXIST
    return Origin("Terraform", None, found.resource.address, location, deployment, doubt)


def _kept(found: Sequence[SourceResource], origins: dict[str, Origin]) -> dict[str, list[Kept]]:
    return {each.resource.address: kept_of(each.resource, origins[each.resource.address]) for each in found}


def _gist(said: Sequence[Kept], run: RootRun) -> list[object]:
    """The names and the keys. A release's values count only where nothing gives the root any variable."""
    return [
        [
            value
            for name, value in each.attributes.items()
            if name in ("name", "namespace") or not run.has_values
        ]
        if isinstance(each, DeployingResource)
        else gist_of(each)
        for each in said
    ]


def gist_of(said: Kept) -> Hashable:
    """What a reader depends on."""
    if isinstance(said, StoreResource):
        return said.entry.key, None if said.fields is None else frozenset(said.fields)
    if isinstance(said, Provides):
        keys = None if said.keys is None else frozenset(said.keys)
        place = said.place.key if isinstance(said.place, EntryName) else said.place
        return place, keys, frozenset(said.plain.annotations), frozenset(said.plain.labels)
    if isinstance(said, Need):
        return said.place, said.key
    return said.name if isinstance(said, Copies) else None


def _with_doubt_of_value(fact: Fact) -> Fact:
    """A secret's fields are only as sure as the version that gives them."""
    if isinstance(fact, Provides) and fact.value_origin and fact.value_origin.doubt and not fact.origin.doubt:
        if fact.value_origin.doubt is Doubt.MAY_NOT_EXIST:
            return replace(fact, keys=None)
        return replace(fact, origin=replace(fact.origin, doubt=fact.value_origin.doubt))
    return fact


def _placed(said: Sequence[Kept], found: SourceResource, folder: Path) -> Iterator[Kept]:
    for each in said:
        if isinstance(each, DeployingResource):
            each = replace(each, folder=folder, files=(*found.read, found.file))
        yield each

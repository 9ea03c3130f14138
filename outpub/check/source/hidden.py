"""A change may keep making the same entries and objects, under names that source no longer tells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from outpub.check.source.reading import RootReading
from outpub.estate.facts import Provides
from outpub.estate.meanings import as_glob
from outpub.estate.origins import Doubt
from outpub.model.links import has_unknown_part
from outpub.sources.hcl.mentions import given_to
from outpub.sources.hcl.refactoring import without_indexes


@dataclass(frozen=True, slots=True)
class _Unnamed:
    """A block that makes something whose name is not wholly known."""

    root: str
    address: str  # without indexes
    glob: str


def doubt_the_hidden(before: Sequence[RootReading], after: Sequence[RootReading]) -> None:
    """Puts a doubt on each earlier maker whose name such a block may have taken over."""
    earlier = {block for each in before for block in _unnamed_in(each)}
    hidden = [(block, _given(each, block)) for each in after for block in _unnamed_in(each) - earlier]
    if not hidden:
        return
    roots_before, roots_now = ({each.deployment.source for each in side} for side in (before, after))
    staying = {fact.place for each in after for fact in _makers(each)}

    def is_hidden(fact: Provides) -> bool:
        own, name = fact.origin.deployment.source, fact.place.name
        roots = {own} if own in roots_now else roots_now - roots_before
        return fact.place not in staying and any(
            block.root in roots
            and fnmatchcase(name, block.glob)
            and (block.address == without_indexes(fact.origin.name) or name.endswith(texts))
            for block, texts in hidden
        )

    for resources in (each.resources for each in before):
        resources.facts = [
            replace(fact, origin=replace(fact.origin, doubt=Doubt.NAME_HIDDEN))
            if isinstance(fact, Provides) and is_hidden(fact)
            else fact
            for fact in resources.facts
        ]


def _makers(reading: RootReading) -> Iterator[Provides]:
    return (fact for fact in reading.resources.facts if isinstance(fact, Provides))


def _unnamed_in(reading: RootReading) -> set[_Unnamed]:
    return {
        _Unnamed(reading.deployment.source, without_indexes(each.origin.name), as_glob(each.place.name))
        for each in _makers(reading)
        if not each.name_start and (has_unknown_part(each.place.name) or not each.place.name)
    }


def _given(reading: RootReading, block: _Unnamed) -> tuple[str, ...]:
    """The texts that the root gives to the block's module, such as the keys of a sensitive map."""
    kind, name, *_ = block.address.split(".")
    is_in_module = kind == "module" and name in reading.root.tree.calls
    return tuple(text for text in given_to(reading.run.scope, name) if text[1:]) if is_in_module else ()

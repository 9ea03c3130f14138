"""What the two commits' source says together: what is moved, let go, lost, or merely out of sight."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from outpub.check.source.hidden import doubt_the_hidden
from outpub.check.source.losses import NO_FILLING, Filling, Losses
from outpub.check.source.reading import RootReading
from outpub.estate.facts import Fact, Provides, Standing
from outpub.estate.origins import Doubt, Origin
from outpub.model.links import EntryName, gcp_project, if_known
from outpub.sources.hcl.refactoring import Refactorings


def reconcile(
    before: Sequence[RootReading],
    after: Sequence[RootReading],
    shown: Callable[[Path], str],
    shown_before: Callable[[Path], str],
) -> None:
    """Changes both sides, so that only a real removal looks like one."""
    now_by_deployment = {each.deployment: each for each in after}
    for earlier in before:
        if (now := now_by_deployment.get(earlier.deployment)) is None:
            continue
        refactorings = Refactorings.of(now.root.tree).since(Refactorings.of(earlier.root.tree))
        earlier.resources.facts = [_at_new_address(fact, refactorings) for fact in earlier.resources.facts]
        staying = {fact.place for fact in now.resources.facts if isinstance(fact, Provides)}
        gone = [
            fact
            for fact in earlier.resources.facts
            if isinstance(fact, Provides) and fact.place not in staying
        ]
        old_modules = {gap.remote_module for gap in earlier.gaps}
        has_new_module = any(gap.remote_module not in old_modules for gap in now.gaps if gap.remote_module)
        # A file that was broken before hides no more than it did, unless the change has touched it.
        if gone and not _faults(now, shown) <= _faults(earlier, shown_before):
            now.resources.facts += gone
            now.resources.unread = [replace(each, is_named=True) for each in now.resources.unread]
        else:
            if not has_new_module and not now.resources.unread:
                _compare_makers(earlier, now, refactorings)
            now.resources.facts += _left(gone, refactorings, has_new_module=has_new_module)
    doubt_the_hidden(before, after)


def _faults(reading: RootReading, shown: Callable[[Path], str]) -> set[tuple[str, str, str]]:
    files = reading.run.scope.evaluation.files
    return {
        (shown(gap.path), gap.reason, files.parsed(gap.path).text)
        for gap in reading.gaps
        if not gap.remote_module
    }


def _at_new_address(fact: Fact, refactorings: Refactorings) -> Fact:
    if not refactorings.moves:
        return fact

    def moved(origin: Origin) -> Origin:
        return replace(origin, name=refactorings.moved(origin.name))

    if isinstance(fact, Provides) and fact.value_origin:
        fact = replace(fact, value_origin=moved(fact.value_origin))
    return replace(fact, origin=moved(fact.origin))


def _compare_makers(earlier: RootReading, now: RootReading, refactorings: Refactorings) -> None:
    """Marks each entry that keeps its name, and yet moves to another region or project or loses its value."""
    fillings = {refactorings.moved(address): each for address, each in earlier.fillings.items()}
    losses, before = Losses(fillings, now.fillings, refactorings), _sole_makers(earlier)
    marked: dict[Fact, Fact] = {}
    for name, new in _sole_makers(now).items():
        if old := before.get(name):
            was, will_be = _at_home(old, fillings), _at_home(new, now.fillings)
            if was.may_be(will_be):
                marked[new] = losses.marked(old, new)
            else:
                marked[old], marked[new] = replace(old, place=was), replace(new, place=will_be)
    for resources in (earlier.resources, now.resources):
        resources.facts = [
            marked.get(fact, fact) if isinstance(fact, Provides) else fact for fact in resources.facts
        ]


def _at_home(maker: Provides, fillings: Mapping[str, Filling]) -> EntryName:
    """Its entry, in its provider's region or project. That often comes from elsewhere, so only its change counts."""
    entry, home = maker.entry, fillings.get(maker.origin.name, NO_FILLING).home
    if entry.store == "gcp":
        return replace(entry, account=entry.account or gcp_project(home))
    return replace(entry, region=entry.region or home)


def _sole_makers(reading: RootReading) -> dict[object, Provides]:
    """By the store and the name of each entry, the one resource that surely makes it."""
    makers: dict[object, list[Provides]] = defaultdict(list)
    for fact in reading.resources.facts:
        if isinstance(fact, Provides) and isinstance(fact.place, EntryName) and if_known(fact.place.name):
            makers[fact.place.key].append(fact)
    return {
        entry: first
        for entry, (first, *others) in makers.items()
        if not others and first.standing is Standing.MAKES and first.origin.doubt is not Doubt.MAY_NOT_EXIST
    }


def _left(gone: Sequence[Provides], refactorings: Refactorings, *, has_new_module: bool) -> Iterator[Fact]:
    """What may be left of the entries and objects that the source no longer has."""
    for fact in gone:
        is_entry = isinstance(fact.place, EntryName)
        if refactorings.forgets(fact.origin.name):
            yield replace(fact, standing=Standing.LEAVES) if is_entry else fact
        elif has_new_module:
            # The module may write it now, which the judge calls a rename to a name that is not known.
            place = replace(fact.entry, name="") if is_entry else fact.place
            origin = replace(fact.origin, doubt=Doubt.MAY_NOT_EXIST)
            yield replace(fact, origin=origin, place=place, name_start="")

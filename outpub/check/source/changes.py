"""What the two commits' source says together: what moved, what is let go, and what is merely out of sight."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from outpub.check.source.reading import RootReading
from outpub.estate.facts import Fact, Provides, Standing
from outpub.estate.origins import Doubt
from outpub.model.links import EntryName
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
        refactorings = Refactorings.of(now.root.tree)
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
            now.resources.facts += _left(gone, refactorings, has_new_module=has_new_module)


def _faults(reading: RootReading, shown: Callable[[Path], str]) -> set[tuple[str, str, str]]:
    files = reading.run.scope.evaluation.files
    return {
        (shown(gap.path), gap.reason, files.parsed(gap.path).text)
        for gap in reading.gaps
        if not gap.remote_module
    }


def _at_new_address(fact: Fact, refactorings: Refactorings) -> Fact:
    address = refactorings.moved(fact.origin.name)
    return fact if address == fact.origin.name else replace(fact, origin=replace(fact.origin, name=address))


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

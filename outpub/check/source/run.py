"""All that Terraform says, from states, plans and source, before a change and after it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from outpub.check.base import Base
from outpub.check.source import outputs
from outpub.check.source.changes import reconcile
from outpub.check.source.reading import RootReading, SourceTree
from outpub.check.source.with_states import Pairs, changed_addresses, joined_with
from outpub.config.types import Config
from outpub.config.units import lies_in
from outpub.estate.facts import Unread
from outpub.estate.origins import Location
from outpub.model.sources import Source
from outpub.publishing.states import States
from outpub.sources.hcl.files import Gap, ParseCache


def read_terraform(
    config: Config,
    sources: Sequence[Source],
    read_states: Callable[[Sequence[Source]], States],
    base: Base | None,
    cache: ParseCache,
    at_base: Config,
) -> tuple[States, list[str]]:
    """Returns it with the folders of the roots that were found.

    `read_states` is asked for those of `sources` that source does not stand in for. `at_base` is the
    base commit's config.
    """
    tree = SourceTree(config, cache)
    before, after = _readings(tree, SourceTree(at_base, cache, base) if base else None)
    tied = _tied(sources, config, after)
    as_files = [*config.readers.repos, *([base.checkout] if base else [])]
    unread = {each.name for each in sources if _is_left_unread(each, config, as_files, each.name in tied)}
    states = read_states([each for each in sources if each.name not in unread])
    for name in sorted(unread - tied.keys()):
        reason = "no Terraform root was found in its folder, and a check of files runs no Terraform."
        states.after.unread.append(Unread(f"the source {name}", reason, hides_readers=False))
        states.is_whole = False
    for name, readings in tied.items():
        _take_outputs(
            states, config.sources[name], readings, before if base else None, is_alone=name in unread
        )
    roots_of_sources = {name: found[0].deployment.source for name, found in tied.items()}
    _join(states, before, after, roots_of_sources, {each.name for each in sources if each.tfplan})
    _note_gaps(states, tree, [gap for each in after for gap in each.gaps])
    return states, list(dict.fromkeys(each.deployment.source for each in after))


def _mentions(readings: Sequence[RootReading]) -> frozenset[str]:
    return frozenset(text for each in readings for text in each.run.mentions())


def _tied(
    sources: Sequence[Source], config: Config, readings: Sequence[RootReading]
) -> dict[str, list[RootReading]]:
    """By the name of each source whose root is here, that root's readings."""
    return {each.name: found for each in sources if (found := outputs.readings_of(each, config, readings))}


def _note_gaps(states: States, tree: SourceTree, gaps: Sequence[Gap]) -> None:
    strays = [tree.unread(gap) for gap in tree.layout.stray_gaps if not gap.remote_module]
    gaps = [*gaps, *(gap for gap in tree.layout.stray_gaps if gap.remote_module)]
    states.after.unread = _once([*tree.slips(), *states.after.unread, *strays])
    states.is_whole &= not gaps
    states.warnings += _about_remote_modules([gap for gap in gaps if gap.remote_module], tree)


def _once(unread: Sequence[Unread]) -> list[Unread]:
    """Many roots may share the module that cannot be read."""
    return list({str(each): each for each in sorted(unread, key=lambda each: each.is_named)}.values())


def _about_remote_modules(gaps: Sequence[Gap], tree: SourceTree) -> list[str]:
    places = list(dict.fromkeys(Location(tree.shown(gap.path), gap.line) for gap in gaps))
    if not places:
        return []
    more = f"The same goes for {len(places) - 1:,} more. " if places[1:] else ""
    return [
        f"the Terraform module called at {places[0]} is not here, so what it writes is not seen. {more}"
        "Run `terraform get` first, or name its repository with --repo."
    ]


def _readings(now: SourceTree, earlier: SourceTree | None) -> tuple[list[RootReading], list[RootReading]]:
    if earlier is None:
        readings = now.readings()
        return readings, readings
    called = {tree.shown(folder) for tree in (now, earlier) for folder in tree.layout.called}
    templates = {tree.shown(folder) for tree in (now, earlier) for folder in tree.layout.templates}
    for tree in (now, earlier):
        tree.drop_modules(called - set(map(tree.shown, tree.layout.called)))
        tree.drop_templates(templates)
    before, after = earlier.readings(), now.readings()
    reconcile(before, after, now.shown, earlier.shown)
    return before, after


def _is_left_unread(source: Source, config: Config, as_files: Sequence[Path], has_root: bool) -> bool:
    """A check of files runs no Terraform for a folder that only the config names."""
    path = outputs.local_path(source, config)
    if not (config.file and config.readers.repos and path and path.is_dir()) or source.tfplan:
        return False
    return has_root or lies_in(path, as_files)


def _take_outputs(
    states: States,
    source: Source,
    now: Sequence[RootReading],
    earlier: Sequence[RootReading] | None,
    *,
    is_alone: bool,
) -> None:
    """`is_alone` if the source's state is not read."""
    declared = outputs.outputs_of(now)
    if declared is None or source.tfplan:
        return
    own = [each for each in earlier or () if each.deployment.source == now[0].deployment.source]
    before = None if earlier is None else outputs.outputs_of(own) if own else {}
    if is_alone:
        states.snapshots[source.name] = outputs.snapshot_of(source, declared, before)
    elif source.name in states.snapshots and before is not None:
        states.snapshots[source.name] = outputs.without_removed(
            states.snapshots[source.name], source, declared, before
        )


def _join(
    states: States,
    before: Sequence[RootReading],
    after: Sequence[RootReading],
    roots_of_sources: dict[str, str],
    plans: set[str],
) -> None:
    """A plan shows the change itself. A state shows what was applied before it, so source has to show the change."""
    said = [each for one in (states.before, states.after) for each in (*one.facts, *one.deploying)]
    changed = set() if before is after or not said else changed_addresses(before, after)
    earlier, now = (Pairs(each if said else (), roots_of_sources) for each in (before, after))
    covered_before, covered_after, stale = set[int](), set[int](), set[int]()
    for each in said:
        sources = earlier.sources_of(each)
        covered_before.update(map(id, sources))
        is_changed = any((one.origin.deployment.source, one.origin.name) in changed for one in sources)
        if is_changed and each.origin.deployment.source not in plans:
            stale.add(id(each))
        else:
            covered_after.update(map(id, now.sources_of(each)))
    states.before = joined_with(states.before, before, earlier, covered_before)
    states.after = joined_with(states.after, after, now, covered_after, stale)
    if before is not after:
        states.before.mentioned, states.after.mentioned = _mentions(before), _mentions(after)

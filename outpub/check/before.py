"""The estate at the base commit: its files and its own config, with every other input as it is now."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from outpub.check.base import Base
from outpub.check.moments import Moment, moment_of
from outpub.config.estate import EstateRequest, read_as_files, with_flags
from outpub.config.types import Config
from outpub.disk import decoded
from outpub.estate.facts import Copies, Fact, Provides
from outpub.estate.rendering.gather import Gatherer, Survey
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.sources import Source
from outpub.publishing.declared import declared_facts
from outpub.publishing.states import States


def config_at_base(base: Base, now: Config, request: EstateRequest) -> Config:
    """The base commit's config, with the paths that it has in the checkout. It is `now` itself if they are equal."""
    inputs = now.readers
    named = [*inputs.repos, *(each if isinstance(each, Path) else each.path for each in inputs.paths)]
    if all(base.path_of(path) == path for path in [*named, *([now.file] if now.file else [])]):
        raise ConfigError("--base compares this repository's files, and no input is among them. Add --repo .")
    if now.file is None or not now.file.is_file():
        return now
    copy = base.path_of(now.file)
    if copy.is_file() and copy.read_bytes() == now.file.read_bytes():
        return now
    from outpub.config.from_file import earlier_config

    variables = request.get("var") or {}
    try:
        earlier = earlier_config(copy, now, variables, read_as_files(request)) if copy.is_file() else None
    except OutpubError:  # the change may be the very one that mends it
        earlier = None
    if earlier is None:
        return replace(now, sources={}, entries=(), consumers=())
    kept = {name: now.sources[name] for name, each in earlier.sources.items() if _is_kept(each, now)}
    return with_flags(replace(earlier, sources={**earlier.sources, **kept}), request)


def _is_kept(source: Source, now: Config) -> bool:
    """Whether what was read of today's source of that name serves. A plan or stdin is read only once."""
    today = now.sources.get(source.name)
    return today is not None and (today == source or bool(today.tfplan) or today.location == "-")


def declared_at_base(
    earlier: Config, now: Config, states: States, read: Callable[[Config], States]
) -> list[Fact]:
    """What the earlier config declared. One that did not fit its outputs declared nothing."""
    # Which outputs a source gives depends on its options, so one that the change alters is read again.
    altered = {name: each for name, each in earlier.sources.items() if each != now.sources.get(name)}
    snapshots = {
        name: each for name, each in states.snapshots.items() if name in earlier.sources.keys() - altered
    }
    if altered:
        snapshots |= read(replace(earlier, sources=altered)).snapshots
    try:
        return declared_facts(earlier, snapshots)[0]
    except ConfigError:
        return []


def moment_at_base(
    base: Base, earlier: Config, gatherer: Gatherer, states: States, declared: Sequence[Fact]
) -> Moment:
    """`gatherer` is the working tree's, whose renders are used again."""
    moved = base.moved(earlier)
    in_copy = gatherer.at_base(moved.readers, base.repositories(gatherer.repositories.all))
    moment = moment_of(moved, in_copy, states.before, declared)
    # A state is the same on both sides, so only the generated files show what its last apply took away.
    said = set(map(id, moment.facts))
    generated = (
        each for each in moment.survey.facts if isinstance(each, Provides | Copies) and id(each) not in said
    )
    # Like the config's own, they count as deployed whether or not a root reaches them.
    rewritten = (
        replace(each, origin=replace(each.origin, doubt=None))
        for each in generated
        if _is_rewritten(base, each)
    )
    return replace(moment, facts=[*moment.facts, *rewritten])


def dropped_from_roots(base: Base, before: Survey, after: Survey) -> set[Path]:
    """The deployers and charts that look like roots only because the change takes them out of one that stays."""
    if len(after.unread) > len(before.unread) or not set(after.remote) <= set(before.remote):
        return set()  # what cannot be followed may deploy them now
    earlier = {root: base.path_of(root) for root in after.roots}
    parts = {part for root in earlier.values() for part in before.roots.get(root, ())}
    return {root for root, path in earlier.items() if path in parts and path not in before.roots}


def _is_rewritten(base: Base, fact: Fact) -> bool:
    """Whether the change alters or removes the fact's file."""
    now = Path(fact.origin.location.file)
    earlier = base.path_of(now)
    return earlier.is_file() and not (
        now.is_file() and decoded(now.read_bytes()) == decoded(earlier.read_bytes())
    )

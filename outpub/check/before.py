"""The estate at the base commit: its files and its own config, with every other input as it is now."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from outpub.check.base import Base
from outpub.check.moments import Moment, moment_of
from outpub.config.estate import EstateRequest, with_flags
from outpub.config.types import Config
from outpub.estate.facts import Fact
from outpub.estate.rendering.gather import Gatherer
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.sources import Source
from outpub.publishing.connections import Connections
from outpub.publishing.declared import declared_facts
from outpub.publishing.states import States, read_states


def at_base(
    base: Base,
    config: Config,
    request: EstateRequest,
    gatherer: Gatherer,
    states: States,
    declared: Sequence[Fact],
) -> tuple[Config, Moment]:
    """`declared` are the facts of today's config before any plan."""
    inputs = config.readers
    named = [*inputs.repos, *(each if isinstance(each, Path) else each.path for each in inputs.paths)]
    if all(base.path_of(path) == path for path in [*named, *([config.file] if config.file else [])]):
        raise ConfigError("--base compares this repository's files, and no input is among them. Add --repo .")
    try:
        config, declared = _earlier_config(base, config, request, states, declared)
    except OutpubError as error:
        # The change may be the very one that mends it.
        states.warnings.append(
            f"the base commit's config cannot be used, so today's stands in for it: {error.problems[0]}"
        )
    moved = base.moved(config)
    in_copy = gatherer.at_base(moved.readers, base.repositories(gatherer.repositories.all))
    return config, moment_of(moved, in_copy, states.before, declared)


def _earlier_config(
    base: Base, now: Config, request: EstateRequest, states: States, declared: Sequence[Fact]
) -> tuple[Config, Sequence[Fact]]:
    if now.file is None or not now.file.is_file():
        return now, declared
    copy = base.path_of(now.file)
    if not copy.is_file():
        return now, []
    if copy.read_bytes() == now.file.read_bytes():
        return now, declared
    from outpub.config.from_file import earlier_config

    earlier = earlier_config(copy, now, request.get("var") or {})
    if earlier is None:
        return now, []
    kept = {name: now.sources[name] for name, each in earlier.sources.items() if _is_kept(each, now)}
    earlier = with_flags(replace(earlier, sources={**earlier.sources, **kept}), request)
    # Which outputs a source gives depends on its options, so one that the change alters is read again.
    others = [each for name, each in earlier.sources.items() if name not in kept and not each.external]
    snapshots = {name: each for name, each in states.snapshots.items() if name in kept}
    snapshots |= read_states(earlier, others, Connections()).snapshots
    return earlier, declared_facts(earlier, snapshots)[0]


def _is_kept(source: Source, now: Config) -> bool:
    """Whether what was read of today's source of that name serves. A plan or stdin is read only once."""
    today = now.sources.get(source.name)
    return today is not None and (today == source or bool(today.tfplan) or today.location == "-")

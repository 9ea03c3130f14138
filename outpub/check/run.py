"""`outpub check`: reads the writers and the readers, and joins them. Writes nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

from outpub.check import entries
from outpub.check.declared import declared
from outpub.check.findings import Check, Link, Verdict
from outpub.check.joining import join
from outpub.check.states import read_states
from outpub.check.stores import look_up
from outpub.check.verdicts import Judge
from outpub.check.writers import Writers, Written
from outpub.config.types import Config
from outpub.model.errors import OutpubError
from outpub.publishing.connections import Connections
from outpub.readers.gather import Progress, gather, no_progress
from outpub.readers.inputs import ReaderInputs
from outpub.stores.store import Store

_ORDER = {verdict: index for index, verdict in enumerate(Verdict)}


def check(configs: Sequence[Config], stores: Sequence[Store], progress: Progress = no_progress) -> Check:
    """One report for all the configs, which are the environments of a fleet. `stores` are those of `--from`."""
    if len(configs) == 1:
        return _check_one(configs[0], stores, progress)
    return _combined([_in_fleet(config, stores, progress) for config in configs])


def _check_one(config: Config, stores: Sequence[Store], progress: Progress) -> Check:
    connections = Connections()
    states = read_states(config, connections, progress)
    found = gather(config.readers, progress)
    found.direct_reads += states.data_blocks

    before, after = declared(config, states.snapshots)
    has_plan = any(source.tfplan for source in config.sources.values())
    writers = Writers([*states.after, *after.written])
    earlier = Writers([*states.before, *before.written]) if has_plan else None
    judge = Judge(writers, earlier, Writers(states.forgotten), config.readers.expect, states.is_whole)
    joined = join(found, before, after, judge)
    if stores:
        judge.stores = look_up(judge.unsettled, stores, connections)
        joined = join(found, before, after, judge)

    unread = entries.without_reader(writers, judge.read_writers)
    errors = [*states.errors, *judge.stores.errors, *(str(each) for each in found.unread if each.is_named)]
    if not (joined.links or errors):
        errors.append(
            "no reader was found, so nothing was checked. Name a folder of manifests with --readers PATH, or under "
            "readers in the config."
        )
    return Check(
        links=tuple(sorted(joined.links, key=lambda link: _ORDER[link.verdict])),
        entries_without_reader=tuple(replace(entries.described(each), env=config.env) for each in unread),
        entries_with_two_writers=tuple(
            replace(each, env=config.env) for each in entries.with_two_writers(writers)
        ),
        unreadable=(*states.errors, *judge.stores.errors, *map(str, found.unread)),
        warnings=_once(
            [*config.warnings, *states.warnings, *joined.warnings, *entries.near_misses(joined.links, unread)]
        ),
        errors=_once(errors),
        has_plan=has_plan,
    )


def breaks_between(before: Sequence[Written], after: Sequence[Written], readers: ReaderInputs) -> list[Link]:
    """The links that break when the entries change in this way."""
    nothing, _ = declared(Config(sources={}, stores={}, readers=readers), {})
    judge = Judge(Writers(after), Writers(before), Writers(()), expect=(), sees_every_writer=False)
    return list(
        Check(links=tuple(join(gather(readers), nothing, nothing, judge).links), has_plan=True).breaks
    )


def _in_fleet(config: Config, stores: Sequence[Store], progress: Progress) -> Check:
    """One environment's failure does not hide the others."""
    try:
        found = _check_one(config, stores, progress)
    except OutpubError as error:
        found = Check(errors=error.problems, unreadable=error.problems)

    def named(messages: Iterable[str]) -> tuple[str, ...]:
        return tuple(f"{config.env}: {message}" for message in messages)

    return replace(
        found, unreadable=named(found.unreadable), warnings=named(found.warnings), errors=named(found.errors)
    )


def _combined(checks: Sequence[Check]) -> Check:
    names = [field.name for field in fields(Check) if field.name != "has_plan"]
    lists: dict[str, Any] = {
        name: tuple(item for each in checks for item in getattr(each, name)) for name in names
    }
    lists["links"] = tuple(sorted(lists["links"], key=lambda link: _ORDER[link.verdict]))
    return Check(**lists)


def _once(messages: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(messages))

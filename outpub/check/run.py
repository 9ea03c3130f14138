"""`outpub check`: gathers the facts, has the graph judge them, and makes the report. Writes nothing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from typing import Any

from outpub.check.findings import Check
from outpub.check.links import merged_links
from outpub.check.moments import Moment, moment_of
from outpub.check.results import Judged, result_of
from outpub.check.stores import look_up
from outpub.config.types import Config
from outpub.estate.diff import changed
from outpub.estate.environments import clusters_of, counterpart
from outpub.estate.facts import Fact
from outpub.estate.graph import Expectations
from outpub.estate.judge import judge
from outpub.estate.rendering.following import Progress, no_progress
from outpub.estate.rendering.gather import Gatherer, Memo
from outpub.model.errors import OutpubError
from outpub.publishing.connections import Connections
from outpub.publishing.declared import declared_facts
from outpub.publishing.states import read_states
from outpub.stores.store import Store


def check(
    configs: Sequence[Config],
    stores: Sequence[Store],
    progress: Progress = no_progress,
    *,
    all_breaks: bool = False,
) -> Check:
    """One report for all the configs, which are the environments of a fleet. `stores` are those of `--from`."""
    check_one = partial(_check_one, stores=stores, progress=progress, memo=Memo())
    found = (
        check_one(configs[0])
        if len(configs) == 1
        else _combined([_in_fleet(each, check_one) for each in configs])
    )
    return replace(found, all_breaks=all_breaks)


def _check_one(config: Config, stores: Sequence[Store], progress: Progress, memo: Memo) -> Check:
    connections, inputs = Connections(), config.readers
    states = read_states(
        config, [each for each in config.sources.values() if not each.external], connections, progress
    )
    declared_before, declared_after = declared_facts(config, states.snapshots)
    gatherer = Gatherer(inputs, progress, memo)
    after = moment_of(gatherer, states.after, declared_after)
    has_plan = any(source.tfplan for source in config.sources.values())
    before = moment_of(gatherer, states.before, declared_before) if has_plan else None

    expectations = Expectations(
        expect=inputs.expect, elsewhere=inputs.elsewhere, sees_every_writer=states.is_whole
    )
    judged, errors = _judged(before, after, expectations), list(states.errors)
    if stores:
        unsettled = {entry for each in judged for entry in each.after.unsettled()}
        seen, failures = look_up(unsettled, stores, connections)
        judged, errors = _judged(before, after, expectations, seen), errors + failures
    return result_of(config, judged, after, errors, [*config.warnings, *states.warnings])


def _judged(
    before: Moment | None, after: Moment, expectations: Expectations, seen: Sequence[Fact] = ()
) -> list[Judged]:
    """Each cluster's judgement and, with a change, its findings as the change makes them."""
    earlier = clusters_of([*before.facts, *seen], expectations) if before else []
    judge_earlier = cache(judge)
    judged = []
    for cluster in clusters_of([*after.facts, *seen], expectations):
        now = judge(cluster.graph)
        then = judge_earlier(counterpart(cluster, earlier).graph) if earlier else None
        judged.append(Judged(then, now, changed(then, now) if then else now.findings))
    return judged


def _in_fleet(config: Config, check_one: Callable[[Config], Check]) -> Check:
    """One environment's failure does not hide the others."""
    try:
        found = check_one(config)
    except OutpubError as error:
        found = Check(errors=error.problems, unreadable=error.problems)

    def named(messages: Iterable[str]) -> tuple[str, ...]:
        return tuple(f"{config.env}: {message}" for message in messages)

    return replace(
        found, unreadable=named(found.unreadable), warnings=named(found.warnings), errors=named(found.errors)
    )


def _combined(checks: Sequence[Check]) -> Check:
    def all_of(name: str) -> Any:
        return tuple(dict.fromkeys(item for each in checks for item in getattr(each, name)))

    lists = {field.name: all_of(field.name) for field in fields(Check) if field.default == ()}
    found = Check(**lists, has_plan=any(each.has_plan for each in checks))
    return replace(found, links=merged_links(found.links))

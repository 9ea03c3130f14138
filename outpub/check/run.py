"""`outpub check`: gathers the facts, has the graph judge them, and makes the report. Writes nothing."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

from outpub.check.base import Base, exported_base
from outpub.check.findings import Check
from outpub.check.links import merged_links
from outpub.check.moments import Moment, moment_of
from outpub.check.results import Judged, result_of
from outpub.check.stores import look_up
from outpub.config.estate import EstateRequest, load_estate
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
from outpub.publishing.states import States, read_states
from outpub.stores.store import Store


def check(sources: Sequence[str], request: EstateRequest, progress: Progress = no_progress) -> Check:
    """One report for all the environments that the request chooses."""
    configs, stores = load_estate(sources, request)
    ref = request.get("base")
    with exported_base(ref) if ref else nullcontext() as base:
        check_one = _Run(request, stores, base, progress, Memo()).check
        found = (
            check_one(configs[0])
            if len(configs) == 1
            else _combined([_in_fleet(each, check_one) for each in configs])
        )
    return replace(
        found,
        base=base.commit if base else None,
        all_breaks=request.get("all_breaks", False),
        strict=request.get("strict", False),
    )


@dataclass(frozen=True, slots=True)
class _Run:
    """What the environments of one run share."""

    request: EstateRequest
    stores: Sequence[Store]  # those of `--from`
    base: Base | None
    progress: Progress
    memo: Memo

    def check(self, config: Config) -> Check:
        connections, inputs = Connections(), config.readers
        sources = [each for each in config.sources.values() if not each.external]
        states = read_states(config, sources, connections, self.progress)
        declared_before, declared_after = declared_facts(config, states.snapshots)
        gatherer = Gatherer(inputs, self.progress, self.memo)
        after = moment_of(config, gatherer, states.after, declared_after)
        before = None
        if self.base:
            before = self._at_base(self.base, config, gatherer, states, declared_before)
        elif any(source.tfplan for source in sources):
            before = moment_of(config, gatherer, states.before, declared_before)

        expectations = Expectations(
            expect=inputs.expect, elsewhere=inputs.elsewhere, sees_every_writer=states.is_whole
        )
        judged, errors = _judged(before, after, expectations), list(states.errors)
        if self.stores:
            unsettled = {entry for each in judged for entry in each.after.unsettled()}
            seen, failures = look_up(unsettled, self.stores, connections)
            judged, errors = _judged(before, after, expectations, seen), errors + failures
        change = "the change" if self.base else "the plan"
        return result_of(config, judged, after, errors, [*config.warnings, *states.warnings], change)

    def _at_base(
        self, base: Base, config: Config, gatherer: Gatherer, states: States, declared: Sequence[Fact]
    ) -> Moment:
        """The estate with the base commit's files and config. All other inputs stay as they are."""
        earlier = base.moved(config)
        at_base = gatherer.at_base(earlier.readers, base.repositories(gatherer.repositories.all))
        return moment_of(earlier, at_base, states.before, declared)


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

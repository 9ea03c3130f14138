"""`outpub check`: gathers the facts, has the graph judge them, and makes the report. Writes nothing."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from outpub.check.base import Base, exported_base
from outpub.check.before import config_at_base, declared_at_base, dropped_from_roots, moment_at_base
from outpub.check.findings import Check
from outpub.check.judged import judged_clusters
from outpub.check.links import merged_links
from outpub.check.moments import moment_of
from outpub.check.results import result_of
from outpub.check.stores import look_up
from outpub.check.unreadable import spoilt_by_change
from outpub.config.estate import EstateRequest, load_estate
from outpub.config.types import Config
from outpub.estate.facts import Unread
from outpub.estate.graph import Expectations
from outpub.estate.rendering.following import Progress, no_progress
from outpub.estate.rendering.gather import Gatherer, Memo
from outpub.estate.terraform import Resources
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
        base, connections = self.base, Connections()
        earlier = config_at_base(base, config, self.request) if base else config

        def read(own: Config) -> tuple[States, list[str]]:
            states_of = partial(read_states, own, connections=connections, progress=self.progress)
            sources = [each for each in own.sources.values() if not each.external]
            if not (own.readers.repos or own.readers.terraform):
                return states_of(sources), []
            # A check of states need not load the evaluator.
            from outpub.check.source.run import read_terraform

            return read_terraform(own, sources, states_of, base, self.memo.terraform, earlier)

        states, roots = read(config)
        declared_before, declared_after = declared_facts(config, states.snapshots)
        gatherer = Gatherer(config.readers, self.progress, self.memo)
        after = moment_of(config, gatherer, states.after, declared_after)
        before, spoilt = None, list[Unread]()
        if base:
            if earlier is not config:
                declared_before = declared_at_base(earlier, config, states, lambda own: read(own)[0])
            before = moment_at_base(base, earlier, gatherer, states, declared_before)
            if dropped := dropped_from_roots(base, before.survey, after.survey):
                gatherer.dropped = dropped
                after = moment_of(config, gatherer, states.after, declared_after)
            before, spoilt = spoilt_by_change(before, after, base.path_of)
        elif any(source.tfplan for source in config.sources.values()):
            before = moment_of(config, gatherer, states.before, declared_before)

        judged_with = partial(
            judged_clusters,
            before,
            after,
            _expectations(earlier, states, states.before),
            _expectations(config, states, states.after),
        )
        judged, errors = judged_with(), list(states.errors)
        if self.stores:
            unsettled = {entry for each in judged for entry in each.after.unsettled()}
            seen, failures = look_up(unsettled, self.stores, connections)
            judged, errors = judged_with(seen), errors + failures
        change = "the change" if self.base else "the plan"
        warnings = [*config.warnings, *states.warnings]
        return result_of(
            config, judged, replace(after, terraform_roots=roots), errors, warnings, change, spoilt
        )


def _expectations(config: Config, states: States, resources: Resources) -> Expectations:
    inputs = config.readers
    return Expectations(
        expect=inputs.expect,
        elsewhere=inputs.elsewhere,
        sees_every_writer=states.is_whole,
        mentioned=resources.mentioned,
    )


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

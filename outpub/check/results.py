"""Puts the judged graphs together as one result."""

from collections.abc import Callable, Iterator, Sequence

from outpub.check import entries
from outpub.check.findings import Check, Link
from outpub.check.judged import Judged
from outpub.check.links import link_of, merged_links, written_entry
from outpub.check.moments import Moment
from outpub.config.types import Config
from outpub.estate.diff_entries import EntryChanges
from outpub.estate.environments import is_same_stage
from outpub.estate.facts import Provides, Unread
from outpub.estate.inputs import matches_any
from outpub.estate.origins import Doubt, Origin
from outpub.model.errors import ConfigError, suggestion


def result_of(
    config: Config,
    judged: Sequence[Judged],
    moment: Moment,
    failures: Sequence[str],
    warnings: Sequence[str],
    change: str,
    spoilt: Sequence[Unread],
) -> Check:
    """`failures` are the sources and stores that could not be read, and `spoilt` what the change hides."""
    is_chosen = _chooser(config, moment.survey.environments)
    shown = [
        [each for each in one.findings if each.is_shown and is_chosen(each.need.origin)] for one in judged
    ]
    links = merged_links(
        link_of(each, change, config.readers.ignore, config.env) for one in shown for each in one
    )
    unread = [
        each for each in entries.without_reader([one.after for one in judged]) if is_chosen(each.origin)
    ]
    twice = _with_two_writers(judged, is_chosen)
    slips = (
        each
        for one, found in zip(judged, shown, strict=True)
        for each in entries.slips(one.after.graph, found, unread)
    )
    errors = [*failures, *_errors(config, judged, moment, change, spoilt)]
    if not (links or errors or _had_links(judged)):
        errors.append(
            "no reader was found, so nothing was checked. Name the folder of your manifests with --repo PATH or "
            "--readers PATH, or under readers in the config."
        )
    return Check(
        links=links,
        entries_without_reader=tuple(written_entry([each], config.env) for each in unread),
        entries_with_two_writers=tuple(dict.fromkeys(written_entry(each, config.env) for each in twice)),
        unreadable=(*failures, *map(str, moment.unread)),
        warnings=tuple(dict.fromkeys([*warnings, *slips])),
        errors=tuple(dict.fromkeys(errors)),
        has_plan=any(one.before for one in judged),
        environments=_environments(config, links),
        not_fetched=tuple(moment.survey.remote),
        repositories=tuple(map(str, config.readers.repos)),
        terraform_roots=tuple(moment.terraform_roots),
    )


def _with_two_writers(
    judged: Sequence[Judged], is_chosen: Callable[[Origin], bool]
) -> Iterator[list[Provides]]:
    for one in judged:
        yield from (each for each in entries.with_two_writers(one.after.graph) if is_chosen(each[0].origin))


def _environments(config: Config, links: Sequence[Link]) -> tuple[str, ...]:
    return (config.env,) if config.env else tuple(sorted({link.env for link in links if link.env}))


def _had_links(judged: Sequence[Judged]) -> bool:
    return any(each.is_shown for one in judged if one.before for each in one.before.findings)


def _errors(
    config: Config, judged: Sequence[Judged], moment: Moment, change: str, spoilt: Sequence[Unread]
) -> Iterator[str]:
    yield from (str(each) for each in moment.unread if each.is_named)
    for each in spoilt:
        if not (
            each.is_named or matches_any(config.readers.ignore, each.place, each.place.partition(":")[0])
        ):
            yield f"{change} cannot be judged without {each}"
    yield from _unguarded_removals(config, judged, moment, change)


def _chooser(config: Config, deployed: Sequence[str]) -> Callable[[Origin], bool]:
    """Whether an object belongs in the report, given `--env`. A config's environment need not be a root's."""
    wanted = config.readers.envs or ([config.env] if config.env else [])
    names = {name for name in deployed if any(is_same_stage(name, each) for each in wanted)}
    for name in config.readers.envs:
        if not any(is_same_stage(name, each) for each in deployed):
            hint = suggestion(name, deployed) or f" There are: {', '.join(deployed[:20]) or 'none'}."
            raise ConfigError(f"--env: no root deploys an environment {name}.{hint}")

    def is_chosen(origin: Origin) -> bool:
        env = origin.deployment.env
        if env is None:
            return not (config.readers.envs and origin.doubt is Doubt.UNREACHED)
        if config.readers.envs:
            return env.name in names
        # A root of no stage may serve this one, but one of another stage does not.
        has_own = names or any(is_same_stage(env.stage, each) for each in config.environments)
        return (
            not (wanted and has_own and env.stage) or env.name in names or is_same_stage(env.stage, wanted[0])
        )

    return is_chosen


def _unguarded_removals(
    config: Config, judged: Sequence[Judged], moment: Moment, change: str
) -> Iterator[str]:
    """Removing an entry is not fine while something that may read it was not read."""
    changes = (EntryChanges(one.before.graph, one.after.graph) for one in judged if one.before)
    gone = (each.entry for one in changes for each in one.removed())
    removed = list(
        dict.fromkeys(
            each.name for each in gone if not matches_any(config.readers.ignore, each.name, each.below_mount)
        )
    )
    if not removed:
        return
    what = f"{change} removes {removed[0]}" + (f" and {len(removed) - 1:,} more" if len(removed) > 1 else "")
    for unread in (each for each in moment.unread if each.hides_readers and not each.is_named):
        yield f"{what}, and what may read that could not be read: {unread} To go ahead all the same, pass --ignore."
    if not (moment.survey.facts or config.consumers):
        yield f"{what}, and no manifest was read. Name their folder with --readers PATH, or pass --ignore."

"""From the graph's findings to the links of a report."""

from collections.abc import Iterable
from dataclasses import replace

from outpub.check.findings import Link, Verdict, WrittenEntry
from outpub.check.wording import words
from outpub.estate.facts import Provides
from outpub.estate.findings import Finding
from outpub.estate.graph import objects_of
from outpub.estate.inputs import matches_any
from outpub.estate.origins import Origin
from outpub.estate.places import SECRET, ObjectName, OutputRef
from outpub.model.links import UNFILLED, with_stars

_ORDER = {verdict: index for index, verdict in enumerate(Verdict)}


def link_of(finding: Finding, change: str, ignore: tuple[str, ...], env: str | None) -> Link:
    """`env` is the config's environment, which takes the place of the deployer's."""
    need, meaning, writer = finding.need, finding.meaning, finding.writer
    reader = _reader_of(finding)
    problem, remedy = words(finding, change)
    source, writer_name, writer_location = _writer_of(finding)
    link = Link(
        verdict=finding.verdict,
        store=_store_of(finding),
        entry=with_stars(_entry_of(finding) or "") or None,
        field=need.key if meaning else None,
        kind=reader.kind or "file",
        reader=reader.label,
        location=str(need.location),
        secret=_secret_of(finding),
        key=finding.key or (need.slot or None if isinstance(need.place, OutputRef) else None),
        workloads=tuple(dict.fromkeys(map(str, finding.users))),
        problem=problem and with_stars(problem),
        remedy=remedy,
        by_plan=finding.by_change,
        value_changes=bool(writer and writer.changes_value),
        env=env or _env_of(finding),
        deployer=reader.deployment.deployer or need.origin.deployment.deployer or None,
        may_break=finding.is_at_risk,
        source=source,
        writer=writer_name,
        writer_location=writer_location,
    )
    if isinstance(need.place, OutputRef) and need.place.source:
        link = replace(
            link, source=need.place.source, writer=need.place.reference, value_changes=need.place.changes
        )
    return replace(link, ignored=True) if ignore and _is_ignored(link, need.place, ignore) else link


def _writer_of(finding: Finding) -> tuple[str | None, str | None, str | None]:
    """The writer's source, name and location."""
    if finding.writer is None:
        return None, None, None
    origin = (finding.writer.value_origin if finding.need.key else None) or finding.writer.origin
    location = str(origin.location) if origin.location.line else None
    return origin.deployment.source or None, _name_of(origin), location


def _reader_of(finding: Finding) -> Origin:
    """A workload's use of a Secret that a copy fills is shown as a link of that copy."""
    via = finding.via
    return via.origin if via and not isinstance(via, Provides) else finding.need.origin


def _name_of(writer: Origin) -> str:
    return (
        writer.name
        if writer.deployment.source and writer.kind in ("Terraform", "config", "store")
        else str(writer)
    )


def _store_of(finding: Finding) -> str | None:
    if finding.meaning is None:
        return None
    return finding.writer.entry.store if finding.writer else finding.meaning.store


def _entry_of(finding: Finding) -> str | None:
    meaning, writer = finding.meaning, finding.writer
    if meaning is None:
        return None
    return (
        writer.entry.name
        if writer and not (meaning.glob or UNFILLED.search(writer.entry.name))
        else meaning.name or None
    )


def _secret_of(finding: Finding) -> str | None:
    place = finding.need.place
    names = objects_of(finding.via) if finding.via else [place] if isinstance(place, ObjectName) else []
    # A generated ConfigMap's own links have none, as it is no Secret.
    return next(
        (each.name for each in names if each.name and (each.kind == SECRET or not finding.meaning)), None
    )


def _env_of(finding: Finding) -> str | None:
    env = finding.need.origin.deployment.env
    return env.name if env else None


def _is_ignored(link: Link, place: object, ignore: tuple[str, ...]) -> bool:
    names = [name for name in (link.entry, link.entry_and_field) if name]
    if link.store == "vault":
        names += [name.partition("/")[2] for name in names]
    if not link.entry and link.secret:
        namespace = place.namespace if isinstance(place, ObjectName) else None
        names = [link.secret, *([f"{namespace}/{link.secret}"] if namespace else [])]
        names += [f"{name}#{link.key}" for name in names if link.key]
    return (link.verdict is Verdict.BROKEN or link.may_break) and matches_any(ignore, *names)


def merged_links(links: Iterable[Link]) -> tuple[Link, ...]:
    """The worst first. A link that several graphs have, since it is of no one environment, is there once."""
    found: dict[object, Link] = {}
    for link in links:
        key = (
            link.env,
            link.kind,
            link.reader,
            link.location,
            link.entry,
            link.field,
            link.secret,
            link.key,
            link.problem,
            link.deployer,
            link.writer,
        )
        if first := found.get(key):
            link = replace(first, workloads=tuple(dict.fromkeys(first.workloads + link.workloads)))
        found[key] = link
    return tuple(sorted(found.values(), key=lambda link: _ORDER[link.verdict]))


def written_entry(writers: Iterable[Provides], env: str | None) -> WrittenEntry:
    first, *others = writers
    origins = (each.origin for each in (first, *others))
    names = tuple(
        each.name
        if each.deployment.is_generated
        else f"{_name_of(each)} in {each.deployment.source or each.location}"
        for each in origins
    )
    own = first.origin.deployment.env
    return WrittenEntry(
        store=first.entry.store,
        entry=with_stars(first.entry.name),
        writers=names,
        env=env or (own.name if own else None),
    )

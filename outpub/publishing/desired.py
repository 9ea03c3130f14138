"""All of a run that needs no store: outputs, wanted entries, files, and what is wrong with them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from outpub.config.types import Config
from outpub.manifests import catalog
from outpub.manifests.generated import notice
from outpub.model.consumers import Consumer, ExternalSecret
from outpub.model.errors import ConfigError
from outpub.model.outputs import Snapshot
from outpub.model.report import Report
from outpub.planning import forecast
from outpub.planning.consumers import Resolution, resolve, sources_of
from outpub.planning.entries import DesiredScope, clashes, content_problems, desired_entries
from outpub.publishing.connections import Connections
from outpub.publishing.file_warnings import left_incomplete, left_unlisted, taken_over
from outpub.publishing.folders import Edit, Folder, folders_for
from outpub.publishing.inputs import read_snapshots


@dataclass(frozen=True, slots=True)
class DesiredState:
    config: Config
    snapshots: Mapping[str, Snapshot]
    resolution: Resolution
    wanted: tuple[DesiredScope, ...]
    folders: tuple[Folder, ...]
    report: Report
    edits_by_source: Mapping[str, Sequence[Edit]]  # the changing files that read each source


def desired_state(
    config: Config,
    connections: Connections,
    *,
    publishing: bool = True,
    tfplans: Mapping[str, Path] | None = None,
    offline: bool = False,
) -> DesiredState:
    snapshots = read_snapshots(config, connections, tfplans, offline=offline)
    whole = config.is_whole and not offline
    present = snapshots.keys() if offline else {source.name for source in config.chosen_sources}
    consumers = [c for c in config.consumers if whole or _is_chosen(config, c, set(present))]
    resolution = resolve(consumers, config.sources, snapshots, config.stores)
    wanted = [
        desired_entries(
            store,
            source,
            snapshots[source.name],
            resolution.items[source.name],
            publish_all=config.publish_all,
        )
        for store in config.chosen_stores
        for source in config.published_to(store)
        if source.name in snapshots
    ]
    problems = [*resolution.problems, *(p for scope in wanted for p in scope.problems), *clashes(wanted)]
    problems += [p for resolved in resolution.resolved for p in catalog.content_problems(resolved)]
    for scope in wanted if publishing else ():
        problems += content_problems(scope.store, scope.store.layout.pack([(e, None) for e in scope.entries]))

    # Every consumer shapes the entries, but a manifest is written only along with its own store.
    complete = len(resolution.resolved) == len(consumers)
    resolution.resolved = [
        resolved for resolved in resolution.resolved if _has_its_store(config, resolved.consumer)
    ]
    files = catalog.files_for(resolution.resolved, config.stores, config.eso)
    folders = folders_for(config, files, tidy=whole and complete)
    edits: list[Edit] = []
    for folder in folders:
        try:
            edits += folder.edits()
        except ConfigError as error:
            problems += error.problems
    if problems:
        raise ConfigError(*dict.fromkeys(problems), *(refusal.message for refusal in resolution.refusals))

    warnings = [*config.warnings, *(w for snapshot in snapshots.values() for w in snapshot.warnings)]
    warnings += [*resolution.warnings, *(w for scope in wanted for w in scope.warnings), *taken_over(edits)]
    warnings += [*left_incomplete(resolution, edits), *left_unlisted(edits)]
    report = Report(
        files=tuple(edit.described() for edit in edits),
        refusals=tuple(resolution.refusals),
        warnings=tuple(dict.fromkeys(warnings)),
        manifests="---\n".join(
            f.render(notice(config.origin(None)), None) for f in files if f.folder is None
        ),
    )
    report = _with_forecasts(report, config, snapshots)
    return DesiredState(
        config, snapshots, resolution, tuple(wanted), tuple(folders), report, _by_source(edits, consumers)
    )


def _by_source(edits: list[Edit], consumers: list[Consumer]) -> dict[str, list[Edit]]:
    reads: dict[str, set[str]] = defaultdict(set)
    for consumer in consumers:
        reads[consumer.label] |= sources_of(consumer)
    found: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        for source in reads[edit.label] if edit.action.is_change else ():
            found[source].append(edit)
    return dict(found)


def _is_chosen(config: Config, consumer: Consumer, sources: set[str]) -> bool:
    return bool(sources_of(consumer) & sources) or (config.only_sources is None and not sources_of(consumer))


def _has_its_store(config: Config, consumer: Consumer) -> bool:
    chosen = config.only_stores
    return chosen is None or not isinstance(consumer, ExternalSecret) or consumer.route.store in chosen


def _with_forecasts(report: Report, config: Config, snapshots: Mapping[str, Snapshot]) -> Report:
    planned = [(name, s, config.consumers) for name, s in snapshots.items() if s.applied is not None]
    return replace(
        report,
        forecasts=tuple(row for arguments in planned for row in forecast.forecasts(*arguments)),
        warnings=(*report.warnings, *(w for arguments in planned for w in forecast.dropped_keys(*arguments))),
    )

"""What the stores and the files should hold, and what is wrong with that. Contacts no store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from outpub.config.types import Config
from outpub.manifests import catalog
from outpub.manifests.generated import Generated, notice
from outpub.model.consumers import Consumer, ExternalSecret, ResolvedConsumer
from outpub.model.entries import RemoteRef
from outpub.model.errors import ConfigError
from outpub.model.outputs import Snapshot
from outpub.model.references import Reference
from outpub.model.report import Report
from outpub.planning.consumers import Inputs, Resolution, resolve
from outpub.planning.entries import DesiredScope, clashes, content_problems, desired_entries, exact_scope
from outpub.planning.exact import ExactEntries, exact_entries
from outpub.planning.forecast import with_forecasts
from outpub.publishing.file_warnings import inside_charts, left_incomplete, left_unlisted, taken_over
from outpub.publishing.folders import Edit, Folder, folders_for


@dataclass(frozen=True, slots=True)
class DesiredState:
    config: Config
    snapshots: Mapping[str, Snapshot]
    inputs: Inputs
    exact: ExactEntries
    resolution: Resolution
    scopes: tuple[DesiredScope, ...]
    folders: tuple[Folder, ...]
    report: Report
    edits_by_source: Mapping[str, Sequence[Edit]]  # the changing files that read each source
    changing_consumers: frozenset[str]  # by label, those whose files change

    def dropped_refs(self, scope: DesiredScope) -> set[RemoteRef]:
        """What the generated files of the scope's source fetched, and no longer do after this run."""
        return {ref for edit in self.edits_by_source.get(scope.source.name, ()) for ref in edit.dropped_refs}


@dataclass(frozen=True, slots=True)
class _Files:
    folders: tuple[Folder, ...]
    edits: list[Edit]
    without_folder: str  # as a YAML stream
    problems: list[str]
    warnings: list[str]


def desired_state(
    config: Config, snapshots: Mapping[str, Snapshot], *, publishing: bool = True
) -> DesiredState:
    """Works out the entries and files that should exist.

    Without `publishing`, a value that its store would refuse is no error.
    """
    consumers = config.chosen_consumers
    inputs, exact, resolution, scopes = desired_scopes(config, snapshots)
    refusals = tuple(dict.fromkeys([*exact.refusals.values(), *resolution.refusals]))
    files = _desired_files(config, resolution.resolved, complete=len(resolution.resolved) == len(consumers))

    problems = list(_problems(resolution, exact, scopes))
    if publishing:
        problems += _store_problems(scopes)
    if problems := problems + files.problems:
        raise ConfigError(*dict.fromkeys(problems), *(refusal.message for refusal in refusals))

    report = Report(
        files=tuple(edit.described() for edit in files.edits),
        refusals=refusals,
        warnings=(*_warnings(config, snapshots, resolution, scopes), *exact.warnings, *files.warnings),
        manifests=files.without_folder,
    )
    report = with_forecasts(report, snapshots, config.consumers, config.entries)
    edits = _edits_by_source(files.edits, consumers)
    changing = frozenset(edit.label for edit in files.edits if edit.action.is_change)
    return DesiredState(
        config, snapshots, inputs, exact, resolution, scopes, files.folders, report, edits, changing
    )


def desired_scopes(
    config: Config, snapshots: Mapping[str, Snapshot]
) -> tuple[Inputs, ExactEntries, Resolution, tuple[DesiredScope, ...]]:
    """Resolves the references and names the entries. What is wrong with them is returned, not raised."""
    exact = exact_entries(config.entries, config.sources, snapshots, config.stores, config.variant)
    inputs = Inputs(config.sources, snapshots, config.stores, exact.by_name)
    resolution = resolve(config.chosen_consumers, inputs)
    scopes = (
        *_named_by_scope(config, snapshots, resolution),
        *_exact_scopes(config, snapshots, resolution, exact),
    )
    return inputs, exact, resolution, scopes


def _named_by_scope(
    config: Config, snapshots: Mapping[str, Snapshot], resolution: Resolution
) -> Iterator[DesiredScope]:
    exact: dict[str, list[Reference]] = defaultdict(list)
    for entry in config.entries:
        exact[entry.source] += entry.references
    for store in config.chosen_stores:
        for source in config.published_to(store):
            yield desired_entries(
                store,
                source,
                snapshots[source.name],
                resolution.fetches[source.name],
                publish_all=config.publish_all,
                in_exact_entries=exact[source.name],
            )


def _exact_scopes(
    config: Config, snapshots: Mapping[str, Snapshot], resolution: Resolution, exact: ExactEntries
) -> Iterator[DesiredScope]:
    """Yields a scope of exact entries for each source, even one that has none now, since it may have had some."""
    for store in config.chosen_stores:
        for source in config.naming_sources:
            entries = exact.by_source[source.name, store.name]
            yield exact_scope(
                store, source, snapshots[source.name], entries, resolution.entry_fetches, config.variant
            )


def _desired_files(config: Config, consumers: Iterable[ResolvedConsumer], *, complete: bool) -> _Files:
    # Every consumer shapes the entries, but a manifest is written only along with its own store.
    consumers = [resolved for resolved in consumers if _has_its_store(config, resolved.consumer)]
    files = catalog.files_for(consumers, config.stores, config.eso)
    folders = folders_for(config, files, tidy=config.is_whole and complete)
    edits: list[Edit] = []
    problems: list[str] = []
    for folder in folders:
        try:
            edits += folder.edits()
        except ConfigError as error:
            problems += error.problems
    warnings = [*taken_over(edits), *left_incomplete(consumers, edits), *left_unlisted(edits)]
    warnings += [*inside_charts(config.out_folders), *(w for edit in edits for w in edit.warnings)]
    return _Files(tuple(folders), edits, _as_stream(config, files), problems, warnings)


def _has_its_store(config: Config, consumer: Consumer) -> bool:
    chosen = config.only_stores
    return chosen is None or not isinstance(consumer, ExternalSecret) or consumer.route.store in chosen


def _as_stream(config: Config, files: Iterable[Generated]) -> str:
    return "---\n".join(
        file.render(notice(config.origin(None)), None) for file in files if file.folder is None
    )


def _problems(resolution: Resolution, exact: ExactEntries, scopes: Sequence[DesiredScope]) -> Iterator[str]:
    yield from exact.problems
    yield from resolution.problems
    for scope in scopes:
        yield from scope.problems
    yield from clashes(scopes, exact.places)
    for resolved in resolution.resolved:
        yield from catalog.content_problems(resolved)


def _store_problems(scopes: Iterable[DesiredScope]) -> Iterator[str]:
    for scope in scopes:
        writes = scope.store.layout.pack([(entry, None) for entry in scope.entries])
        yield from content_problems(scope.store, writes)


def _warnings(
    config: Config, snapshots: Mapping[str, Snapshot], resolution: Resolution, scopes: Iterable[DesiredScope]
) -> Iterator[str]:
    yield from config.warnings
    yield from filter(None, (store.rules.warning() for store in config.stores.values()))
    for snapshot in snapshots.values():
        yield from snapshot.warnings
    yield from resolution.warnings
    yield from catalog.content_warnings(resolution.resolved)
    for scope in scopes:
        yield from scope.warnings


def _edits_by_source(edits: Iterable[Edit], consumers: Iterable[Consumer]) -> dict[str, list[Edit]]:
    sources: dict[str, set[str]] = defaultdict(set)
    for consumer in consumers:
        sources[consumer.label] |= consumer.sources
    found: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        if edit.action.is_change:
            for source in sources[edit.label]:
                found[source].append(edit)
    return dict(found)

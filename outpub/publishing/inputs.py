"""Reads the run's sources."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from outpub.config.types import Config
from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot, Writer
from outpub.model.scans import Scan
from outpub.model.sources import Source
from outpub.planning.outputs import with_options
from outpub.publishing.connections import Connections
from outpub.publishing.published import read_published
from outpub.sources.formats.parse import MissingStateError
from outpub.sources.formats.resources import Reducer
from outpub.sources.read import read_source
from outpub.sources.resources import STORE_RESOURCES, planned_store_use, store_use
from outpub.sources.tfplan import read_tfplan

log = logging.getLogger(__name__)
_Reader: TypeAlias = Callable[[Config, Source], Snapshot]


def read_snapshots(
    config: Config, connections: Connections, *, adopting: bool = False
) -> dict[str, Snapshot]:
    """The outputs of each chosen source, by its name."""
    sources = [source for source in config.chosen_sources if not source.external]
    read = _with_writers if adopting or config.entries else _read
    snapshots = connections.gather(partial(_snapshot, config, connections, read), sources)
    if snapshots and all(snapshot.never_applied for snapshot in snapshots):
        raise SourceError("no Terragrunt unit has a state. Apply them first, or check the workspace.")
    return {source.name: snapshot for source, snapshot in zip(sources, snapshots, strict=True)}


def read_snapshot(config: Config, connections: Connections, source: Source, reducer: Reducer) -> Snapshot:
    """One source's outputs, with what the reducer keeps of its resources."""
    return _snapshot(config, connections, partial(_read, reducer=reducer), source)


def _snapshot(config: Config, connections: Connections, read: _Reader, source: Source) -> Snapshot:
    try:
        if source.published:
            is_copied = any(entry.source == source.name for entry in config.entries)
            snapshot = read_published(config.stores[source.stores[0]], connections, with_secrets=is_copied)
        else:
            snapshot = read(config, source)
    except SourceError as error:
        if isinstance(error, MissingStateError) and source.in_tree and config.only_sources is None:
            return Snapshot(
                {}, warnings=(f"source {source.name} is passed over: {error}",), never_applied=True
            )
        prefix = f"source {source.name}: " if source.named_scope else ""
        raise SourceError(*(prefix + problem for problem in error.problems)) from None
    if _is_unexpectedly_empty(source, snapshot):
        snapshot = replace(snapshot, warnings=(f"{source.name} has no outputs. Is it applied?",))
    log.info("read %d outputs from %s", len(snapshot.outputs), source.name)
    return with_options(source, snapshot)


def _is_unexpectedly_empty(source: Source, snapshot: Snapshot) -> bool:
    may_be_empty = source.in_tree or snapshot.owner.anchor
    return not (may_be_empty or snapshot.outputs or snapshot.derived or snapshot.applied or snapshot.warnings)


def _with_writers(config: Config, source: Source) -> Snapshot:
    """Finds the store resources in the same pass as the outputs."""
    snapshot = _read(config, source, STORE_RESOURCES)
    use = planned_store_use(snapshot.scan) if source.tfplan else store_use(snapshot.scan)
    writers = [
        Writer(w.version_address or w.address, w.entry, w.has_value) for w in (use.writers if use else ())
    ]
    return replace(snapshot, writers=tuple(writers), scan=Scan())


def _read(config: Config, source: Source, reducer: Reducer | None = None) -> Snapshot:
    location = source.location
    if not isinstance(location, str):
        assert location is not None
        return location
    if source.tfplan is None:
        snapshot = read_source(location, config.base, config.env, reducer)
        return _in_the_right_workspace(config, source, snapshot)
    planned = read_tfplan(source.tfplan, reducer)
    # A plan does not say whose it is. With nothing applied there may be no state to ask.
    if config.offline or not planned.applied:
        return planned
    state = _in_the_right_workspace(config, source, read_source(location, config.base, config.env))
    plain = {name for name, value in state.outputs.items() if not value.sensitive}
    turning = frozenset(name for name, value in planned.outputs.items() if value.sensitive and name in plain)
    return replace(planned, owner=state.owner, turning_sensitive=turning)


def _in_the_right_workspace(config: Config, source: Source, snapshot: Snapshot) -> Snapshot:
    """Refuses, or warns of, a workspace that nobody chose for this run.

    A workspace that somebody left selected must not reach another environment unnoticed.
    """
    name = snapshot.workspace
    is_deliberate = snapshot.is_units_own_workspace or (config.env is None and os.environ.get("TF_WORKSPACE"))
    if name in (None, "default", config.env) or (is_deliberate and name not in config.environments):
        return snapshot
    remedy = (
        "Choose its workspace by environment, or declare the unit by name with when or ?workspace=NAME."
        if source.in_tree
        else "To choose one, end its path with ?workspace=NAME."
    )
    if name in config.environments:
        raise SourceError(f"it is in the workspace {name}, and this run is for {config.env}. {remedy}")
    return replace(
        snapshot,
        warnings=(*snapshot.warnings, f"{source.location} is read in the workspace {name}. {remedy}"),
    )

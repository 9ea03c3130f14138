"""Reads the run's sources."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from outpub.config.types import Config
from outpub.model.errors import ConfigError, SourceError, suggestion
from outpub.model.outputs import Snapshot
from outpub.model.sources import Source
from outpub.planning.outputs import shaped
from outpub.publishing.connections import Connections
from outpub.sources.formats.parse import MissingStateError
from outpub.sources.read import read_source
from outpub.sources.tfplan import read_tfplan

log = logging.getLogger(__name__)


def read_snapshots(
    config: Config,
    connections: Connections,
    tfplans: Mapping[str, Path] | None = None,
    *,
    offline: bool = False,
) -> dict[str, Snapshot]:
    plans = _by_source(config, tfplans or {})
    if offline and not plans:
        raise ConfigError("--offline has nothing to read without a Terraform plan. Add --tfplan SOURCE=FILE.")
    sources = [s for s in config.chosen_sources if not s.external and (s.name in plans or not offline)]

    def read(source: Source) -> Snapshot:
        try:
            snapshot = _read(source, config.base, plans.get(source.name), offline)
        except SourceError as error:
            if isinstance(error, MissingStateError) and source.in_tree and config.only_sources is None:
                warning = f"source {source.name} is passed over: {error}"
                return Snapshot({}, warnings=(warning,), never_applied=True)
            prefix = f"source {source.name}: " if source.named_scope else ""
            raise SourceError(*(prefix + problem for problem in error.problems)) from None
        if not (
            snapshot.outputs
            or snapshot.applied
            or snapshot.warnings
            or source.in_tree
            or snapshot.owner.anchor
        ):
            snapshot = replace(snapshot, warnings=(f"{source.name} has no outputs. Is it applied?",))
        log.info("read %d outputs from %s", len(snapshot.outputs), source.name)
        return shaped(source, snapshot)

    snapshots = connections.gather(read, sources)
    if snapshots and all(snapshot.never_applied for snapshot in snapshots):
        raise SourceError("no Terragrunt unit has a state. Apply them first, or check the workspace.")
    return dict(zip((source.name for source in sources), snapshots, strict=True))


def _read(source: Source, base: Path, tfplan: Path | None, offline: bool) -> Snapshot:
    location = source.location
    if not isinstance(location, str):
        assert location is not None
        return location
    if tfplan is None:
        return read_source(location, base)
    planned = read_tfplan(tfplan)
    # A plan does not say whose it is. With nothing applied there may be no state to ask.
    if offline or not planned.applied:
        return planned
    state = read_source(location, base)
    plain = {name for name, value in state.outputs.items() if not value.sensitive}
    turning = frozenset(name for name, value in planned.outputs.items() if value.sensitive and name in plain)
    return replace(planned, owner=state.owner, turning_sensitive=turning)


def _by_source(config: Config, tfplans: Mapping[str, Path]) -> dict[str, Path]:
    readable = [source.name for source in config.chosen_sources if not source.external]
    plans = {}
    for name, path in tfplans.items():
        if not name and len(readable) != 1:
            raise ConfigError("--tfplan: there are several sources. Say which: --tfplan SOURCE=FILE.")
        if name and name not in readable:
            hint = suggestion(name, readable) or f" There are: {', '.join(readable[:20])}."
            raise ConfigError(f"--tfplan: this run reads no source {name}.{hint}")
        plans[name or readable[0]] = path
    return plans

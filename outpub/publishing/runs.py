"""The whole runs that the command line, the hook and the Python API share."""

from collections.abc import Mapping
from pathlib import Path

from outpub.config.types import Config
from outpub.model.errors import ConfigError
from outpub.model.report import Report
from outpub.planning.changes import Permissions
from outpub.publishing.apply import Progress, carry_out, no_progress
from outpub.publishing.connections import Connections
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.destroy import plan_destroy
from outpub.publishing.plan import Plan, make_plan, read_stores


def plan(
    config: Config,
    permissions: Permissions,
    tfplans: Mapping[str, Path] | None = None,
    *,
    offline: bool = False,
) -> Report:
    connections = Connections()
    desired = desired_state(config, connections, tfplans=tfplans, offline=offline)
    return make_plan(desired, None if offline else read_stores(desired, connections), permissions).report


def apply(
    config: Config, permissions: Permissions, progress: Progress = no_progress
) -> tuple[Report, DesiredState]:
    connections = Connections()
    desired = desired_state(config, connections)
    planned = make_plan(desired, read_stores(desired, connections), permissions)
    return carry_out(planned, connections, progress), desired


def render(config: Config, *, check: bool = False) -> Report:
    connections = Connections()
    desired = desired_state(config, connections, publishing=False)
    if not check:
        return carry_out(Plan((), desired.folders, desired.report), connections)
    if desired.report.manifests:
        raise ConfigError(f"--check has no folder to compare the manifests with. {config.how_to_set_out}.")
    return desired.report


def destroy(config: Config, anchor: str | None = None) -> Report:
    connections = Connections()
    return carry_out(plan_destroy(config, connections, anchor), connections)

"""The whole runs that every front end shares: read the sources, read the stores, plan, check, apply."""

from dataclasses import replace
from functools import partial

from outpub.config.types import Config
from outpub.model.errors import ConfigError
from outpub.model.report import Report
from outpub.planning.changes import Permissions
from outpub.publishing.apply import Progress, carry_out, no_progress
from outpub.publishing.connections import Connections
from outpub.publishing.contents import StoreContents, assumed_contents, read_stores
from outpub.publishing.derived import with_derived
from outpub.publishing.desired import DesiredState, desired_state
from outpub.publishing.destroy import plan_destroy
from outpub.publishing.inputs import read_snapshots
from outpub.publishing.overlap import check_not_overtaken
from outpub.publishing.plan import Plan, make_plan
from outpub.publishing.stale_exact import stale_exact_entries


def apply(
    config: Config, permissions: Permissions, progress: Progress = no_progress
) -> tuple[Report, DesiredState]:
    connections = Connections()
    desired = desired_state(config, read_snapshots(config, connections, adopting=permissions.adopt))
    contents = read_stores(desired, connections, searching=permissions.prune)
    desired = _with_dependents(desired, contents, connections, permissions)
    planned = make_plan(desired, contents, permissions)
    recheck = partial(check_not_overtaken, desired, planned.scopes, connections)
    return carry_out(planned, connections, progress, recheck), desired


def plan(config: Config, permissions: Permissions) -> Report:
    connections = Connections()
    desired = desired_state(config, read_snapshots(config, connections, adopting=permissions.adopt))
    contents = (
        assumed_contents(desired)
        if config.offline
        else read_stores(desired, connections, searching=permissions.prune)
    )
    if not config.offline:
        desired = _with_dependents(desired, contents, connections, permissions)
    return make_plan(desired, contents, permissions).report


def render(config: Config, *, check: bool = False) -> Report:
    connections = Connections()
    desired = desired_state(config, read_snapshots(config, connections), publishing=False)
    if not check:
        return carry_out(Plan((), desired.folders, desired.report), connections)
    if desired.report.manifests:
        raise ConfigError(f"--check has no folder to compare the manifests with. {config.how_to_set_out}.")
    return desired.report


def destroy(config: Config, anchor: str | None = None) -> Report:
    connections = Connections()
    return carry_out(plan_destroy(config, connections, anchor), connections)


def _with_dependents(
    desired: DesiredState, contents: StoreContents, connections: Connections, permissions: Permissions
) -> DesiredState:
    """Adds what other configs made from the changing outputs, or a refusal to leave it behind."""
    desired = with_derived(desired, contents, connections, permissions)
    if desired.config.file or permissions.allow_stale:
        return desired
    refusals = (*desired.report.refusals, *stale_exact_entries(desired, contents, connections))
    return replace(desired, report=replace(desired.report, refusals=tuple(dict.fromkeys(refusals))))

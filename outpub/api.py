"""The functions that the `outpub` package exports."""

from typing import Any, Unpack, cast

from outpub.check.findings import Check
from outpub.check.run import check as run_check
from outpub.config.estate import EstateRequest
from outpub.config.fleet import load_fleet
from outpub.config.request import (
    Names,
    PathText,
    RunRequest,
    from_caller,
    listed,
    listed_paths,
    load,
    load_scopes,
)
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.report import IncompleteError, RefusedError, Report
from outpub.planning.changes import DEFAULT_MAX_DELETES, Permissions
from outpub.publishing import runs
from outpub.verify.cluster_choice import ClusterChoice
from outpub.verify.findings import Verification
from outpub.verify.fleet import verify_fleet

__all__ = [
    "Check",
    "IncompleteError",
    "OutpubError",
    "RefusedError",
    "Report",
    "Verification",
    "apply",
    "check",
    "destroy",
    "plan",
    "render",
    "verify",
]


def plan(
    source: PathText | None = None,
    *,
    prune: bool = False,
    max_deletes: int = DEFAULT_MAX_DELETES,
    adopt: bool = False,
    allow_stale: bool = False,
    **request: Unpack[RunRequest],
) -> Report:
    """What `apply` would do. Writes nothing; what a guard would stop is in the report's `refusals`."""
    permissions = _permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)
    return runs.plan(load(source, from_caller(request)), permissions)


def apply(
    source: PathText | None = None,
    *,
    prune: bool = False,
    max_deletes: int = DEFAULT_MAX_DELETES,
    adopt: bool = False,
    allow_stale: bool = False,
    **request: Unpack[RunRequest],
) -> Report:
    """Publish, then write files. Raises RefusedError before any write, or IncompleteError after some."""
    permissions = _permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)
    return runs.apply(load(source, from_caller(request)), permissions)[0]


def render(source: PathText | None = None, *, check: bool = False, **request: Unpack[RunRequest]) -> Report:
    """Write files only or, with `check`, compare them. With no out folder, see the report's `manifests`."""
    _require_bools(check=check)
    return runs.render(load(source, from_caller(request), always_secret=True), check=check)


def destroy(**request: Unpack[RunRequest]) -> Report:
    """Remove outpub's entries of exactly these scopes, without asking. Raises RefusedError if one is still read."""
    return runs.destroy(load_scopes(from_caller(request)))


def check(*sources: PathText, **request: Unpack[EstateRequest]) -> Check:
    """Join writers with readers. Look at the result's `breaks` and `errors`: neither is raised."""
    switches = ("cluster", "all_envs", "fetch", "all_breaks", "strict")
    _require_bools(**{name: request.get(name, False) for name in switches})
    return run_check(listed_paths(sources), request)


def verify(
    source: PathText | None = None,
    *,
    env: Names = (),
    all_envs: bool = False,
    cluster: bool = False,
    context: str | None = None,
    side: str | None = None,
    **request: Any,
) -> Verification:
    """Follow each reference from state to store to manifest and, with `cluster`, to the live Secret."""
    _require_bools(cluster=cluster, all_envs=all_envs)
    if side not in (None, "hub", "spoke") or ((context or side) and not cluster):
        raise ConfigError('context and side go with cluster=True, and side is "hub" or "spoke".')
    configs = load_fleet(source, from_caller(cast(RunRequest, request)), listed(env), all_envs=all_envs)
    return verify_fleet(configs, ClusterChoice(context, side) if cluster else None)


def _permissions(*, prune: bool, max_deletes: int, adopt: bool, allow_stale: bool) -> Permissions:
    _require_bools(prune=prune, adopt=adopt, allow_stale=allow_stale)
    if type(max_deletes) is not int or max_deletes < 0:
        raise ConfigError("max_deletes is not a count. Pass a whole number, 0 or more.")
    return Permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)


def _require_bools(**switches: object) -> None:
    """Refuses a flag that is not a bool.

    The text "false", as read from an environment variable, would otherwise turn a guard off.
    """
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise ConfigError(f"{name} is of type {type(value).__name__}. Pass True or False.")

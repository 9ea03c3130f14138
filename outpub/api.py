"""The functions that the `outpub` package exports."""

from typing import Unpack

from outpub.config.request import PathText, Request, from_caller, load, load_scopes
from outpub.model.errors import ConfigError, OutpubError
from outpub.model.report import IncompleteError, RefusedError, Report
from outpub.planning.changes import DEFAULT_MAX_DELETES, Permissions
from outpub.publishing import runs

__all__ = ["IncompleteError", "OutpubError", "RefusedError", "Report", "apply", "destroy", "plan", "render"]


def plan(
    source: PathText | None = None,
    *,
    prune: bool = False,
    max_deletes: int = DEFAULT_MAX_DELETES,
    adopt: bool = False,
    allow_stale: bool = False,
    **request: Unpack[Request],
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
    **request: Unpack[Request],
) -> Report:
    """Publish, then write files. Raises RefusedError before any write, or IncompleteError after some."""
    permissions = _permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)
    return runs.apply(load(source, from_caller(request)), permissions)[0]


def render(source: PathText | None = None, *, check: bool = False, **request: Unpack[Request]) -> Report:
    """Write files only or, with `check`, compare them. With no out folder, see the report's `manifests`."""
    _require_bools(check=check)
    return runs.render(load(source, from_caller(request), always_secret=True), check=check)


def destroy(**request: Unpack[Request]) -> Report:
    """Remove outpub's entries of exactly these scopes, without asking."""
    return runs.destroy(load_scopes(from_caller(request)))


def _permissions(*, prune: bool, max_deletes: int, adopt: bool, allow_stale: bool) -> Permissions:
    _require_bools(prune=prune, adopt=adopt, allow_stale=allow_stale)
    if type(max_deletes) is not int or max_deletes < 0:
        raise ConfigError("max_deletes is not a count. Pass a whole number, 0 or more.")
    return Permissions(prune=prune, max_deletes=max_deletes, adopt=adopt, allow_stale=allow_stale)


def _require_bools(**switches: object) -> None:
    """The text "false", as read from an environment variable, would otherwise turn a guard off."""
    for name, value in switches.items():
        if not isinstance(value, bool):
            raise ConfigError(f"{name} is of type {type(value).__name__}. Pass True or False.")

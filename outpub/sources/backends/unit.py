"""A Terragrunt unit, read with `state pull`."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from outpub.disk import decoded, locked
from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot
from outpub.sources import terragrunt
from outpub.sources.backends import directory, programs
from outpub.sources.backends.extra_arguments import (
    OutputSettings,
    applying,
    may_have_settings,
    output_settings,
)
from outpub.sources.formats.parse import MissingStateError
from outpub.sources.formats.resources import Reducer
from outpub.sources.hcl.declarations import UnitDeclarations, declarations_in

# With any other backend, such as gcs, azurerm or kubernetes, `init` creates the state if it is missing.
_HARMLESS_INIT = {"local", "s3", "http"}
_RECORDED = re.compile(r'"backend":\s*\{\s*"type":\s*"(\w+)"')
_STALE = "init is needed, but Auto-Init is disabled"
_EMPTY_DEPENDENCY = re.compile(r'outputs: ([^"\n]+?) is a dependency of .* but detected no outputs')
_NESTED = "OUTPUB_READING_UNIT"


def read_unit(folder: Path, reducer: Reducer | None, workspace: str | None = None) -> Snapshot:
    if _NESTED in os.environ:
        raise SourceError(
            "a hook runs outpub while outpub reads a unit. Limit that hook to the apply command."
        )
    # The unit's own hook starts in its initialised cache, with the outer run's flags and role in effect.
    if "TG_CTX_TF_PATH" in os.environ and Path.cwd().is_relative_to(folder.resolve() / terragrunt.CACHE):
        return directory.read_directory(Path.cwd(), reducer, workspace)
    declared = _configuration(folder)
    with _holding_caches(folder, declared):
        return _through_terragrunt(folder, declared, workspace, reducer)


@contextmanager
def _holding_caches(folder: Path, declared: UnitDeclarations) -> Iterator[None]:
    """Each run rewrites its unit's generated files, and needs those of its dependencies to stay in place."""
    is_only_read: dict[Path, bool] = {}
    for unit in terragrunt.find(folder, "--filter={.}...") if "dependency" in declared.text else ():
        place = unit.path.parent if unit.path.is_file() else unit.path
        if place.is_dir():
            is_only_read[place.resolve()] = _is_read_in_place(_declarations(place, unit.includes))
    is_only_read[folder.resolve()] = False
    with ExitStack() as locks:
        # All runs lock in one order, so no two wait for each other.
        for place in sorted(is_only_read):
            locks.enter_context(locked(place, shared=is_only_read[place]))
        yield


def _is_read_in_place(declared: UnitDeclarations) -> bool:
    """Whether Terragrunt reads this unit's outputs straight from its backend.

    Otherwise Terragrunt gets a dependency's outputs with a whole run, which rewrites its files too.
    """
    return "remote_state" in declared.names and "disable_dependency_optimization" not in declared.text


def _through_terragrunt(
    folder: Path, declared: UnitDeclarations, workspace: str | None, reducer: Reducer | None
) -> Snapshot:
    # Otherwise Terragrunt prints each line of `workspace list` as a log line.
    env = {**terragrunt.environment(), "TG_TF_FORWARD_STDOUT": "true", _NESTED: "1"}
    if workspace:
        env["TF_WORKSPACE"] = workspace
    backends = _backends(folder, declared, env)
    may_init = bool(backends) and backends <= _HARMLESS_INIT
    command = [terragrunt.program(), "run", *([] if may_init else ["--no-auto-init"]), "--"]
    # A stale cache may point at another state. Without providers, though, Terragrunt always calls it stale.
    stale = _STALE if backends and (folder / ".terraform.lock.hcl").is_file() else None
    try:
        settings = output_settings(folder, env) if may_have_settings(declared.text) else OutputSettings()
        settings = _with_hooks_workspace(settings, env)
        own = settings.variables.get("TF_WORKSPACE")
        if workspace and own and own != workspace:
            raise SourceError(
                f"its extra_arguments choose the workspace {own}, not {workspace}. Remove one of the two."
            )
        with applying(settings, env) as applied:
            _check_workspace(command, folder, applied, own or env.get("TF_WORKSPACE"))
            snapshot = directory.pull(command, folder, applied, reducer, unless=stale)
        unnamed = None if workspace else own or _workspace(folder, env)
        return replace(snapshot, workspace=unnamed, is_units_own_workspace=bool(own))
    except programs.ProgramError as error:
        if _EMPTY_DEPENDENCY.search(error.stderr):
            raise MissingStateError(
                "a unit that it depends on has no outputs. Apply that one first."
            ) from None
        if not may_init and _STALE in error.stderr:
            raise _needs_init() from None
        raise


def _backends(folder: Path, declared: UnitDeclarations, env: dict[str, str]) -> set[str]:
    """The backends that the unit is initialised with, or else those that it declares."""
    if initialised := set(_initialised_backends(folder)):
        return initialised
    # Terragrunt initialises dependencies even without auto-init, so it must not start at all.
    if (
        declared.backends - _HARMLESS_INIT
        and "download_dir" not in declared.text
        and "TG_DOWNLOAD_DIR" not in env
    ):
        raise _needs_init()
    return set(declared.backends)


def _with_hooks_workspace(settings: OutputSettings, env: dict[str, str]) -> OutputSettings:
    """Adds the workspace that a hook selects.

    A hook that selects a workspace does not run for `state pull`. TF_WORKSPACE beats it, as in Terraform.
    """
    name = settings.selected
    if name is None or env.get("TF_WORKSPACE") or settings.variables.get("TF_WORKSPACE"):
        return settings
    if not re.fullmatch(r"[\w.~+:=@-]+", name):
        raise SourceError(
            "a hook selects its workspace, and only running it would tell which. Set TF_WORKSPACE, or end the "
            "unit's path with ?workspace=NAME."
        )
    return replace(settings, variables={**settings.variables, "TF_WORKSPACE": name})


def _workspace(folder: Path, env: dict[str, str]) -> str | None:
    selected = (directory.selected_workspace(place, env) for place in _cached_roots(folder))
    return env.get("TF_WORKSPACE") or next(filter(None, selected), None)


def _check_workspace(command: list[str], folder: Path, env: dict[str, str], name: str | None) -> None:
    try:
        directory.check_workspace(command, folder, env, name)
    except programs.ProgramError as error:
        # The list is made in the default workspace, where a dependency may be empty. Ask that one instead.
        dependency = _EMPTY_DEPENDENCY.search(error.stderr)
        if dependency is None:
            raise
        _check_workspace(command, (folder / dependency[1]).parent, env, name)


def _needs_init() -> SourceError:
    return SourceError(
        "it is not initialised, and outpub leaves that to you since this backend's init can create a state. "
        "Run `terragrunt run --all -- init`, or give the state's URL."
    )


def _cached_roots(folder: Path) -> Iterator[Path]:
    for place, folders, _ in os.walk(folder / terragrunt.CACHE):
        if ".terraform" in folders:
            yield Path(place)
        folders[:] = [name for name in folders if not name.startswith(".")]


def _initialised_backends(folder: Path) -> Iterator[str]:
    for root in _cached_roots(folder):
        if (pointer := root / ".terraform/terraform.tfstate").is_file():
            yield from _RECORDED.findall(decoded(pointer.read_bytes()))


def _configuration(folder: Path) -> UnitDeclarations:
    included = [path for unit in terragrunt.find(folder) if unit.path == folder for path in unit.includes]
    return _declarations(folder, included)


def _declarations(folder: Path, included: Iterable[Path]) -> UnitDeclarations:
    paths = [*(folder / name for name in terragrunt.CONFIGS), *included, *folder.glob("*.tf")]
    return declarations_in(paths)

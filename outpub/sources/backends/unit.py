"""A Terragrunt unit, read with `state pull`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from outpub.disk import locked
from outpub.model.errors import SourceError
from outpub.model.outputs import Snapshot
from outpub.sources import terragrunt
from outpub.sources.backends import directory, programs

# With any other backend, such as gcs, azurerm or kubernetes, `init` creates the state if it is missing.
_HARMLESS_INIT = {"local", "s3", "http"}
_DECLARED = re.compile(r'^[^#\n]*?\bbackend"?\s*[=:]?\s*\\?"(\w+)\\?"', re.MULTILINE)
_RECORDED = re.compile(r'"backend":\s*\{\s*"type":\s*"(\w+)"')
_STALE = "init is needed, but Auto-Init is disabled"
_EMPTY_DEPENDENCY = re.compile(r'outputs: ([^"\n]+?) is a dependency of .* but detected no outputs')
_NESTED = "OUTPUB_READING_UNIT"


def read_unit(folder: Path) -> Snapshot:
    if _NESTED in os.environ:
        raise SourceError(
            "a hook runs outpub while outpub reads a unit. Limit that hook to the apply command."
        )
    # The unit's own hook starts in its initialised cache, with the outer run's flags and role in effect.
    if "TG_CTX_TF_PATH" in os.environ and Path.cwd().is_relative_to(folder.resolve() / terragrunt.CACHE):
        return directory.read_directory(Path.cwd())
    # Terragrunt rewrites the unit's generated files on every run, so two at once trip over each other.
    with locked(folder):
        return _through_terragrunt(folder)


def _through_terragrunt(folder: Path) -> Snapshot:
    # Otherwise Terragrunt prints each line of `workspace list` as a log line.
    env = {**terragrunt.environment(), "TG_TF_FORWARD_STDOUT": "true", _NESTED: "1"}
    backends = set(_initialised_backends(folder))
    if not backends:
        text = "\n".join(
            path.read_text(errors="replace") for path in _configuration(folder) if path.is_file()
        )
        backends = set(_DECLARED.findall(text))
        # Terragrunt initialises dependencies even without auto-init, so it must not start at all.
        if backends - _HARMLESS_INIT and "download_dir" not in text and "TG_DOWNLOAD_DIR" not in env:
            raise _needs_init()
    may_init = bool(backends) and backends <= _HARMLESS_INIT
    command = [terragrunt.program(), "run", *([] if may_init else ["--no-auto-init"]), "--"]
    # A stale cache may point at another state. Without providers, though, Terragrunt always calls it stale.
    stale = _STALE if backends and (folder / ".terraform.lock.hcl").is_file() else None
    try:
        _check_workspace(command, folder, env)
        return directory.pull(command, folder, env, unless=stale)
    except programs.ProgramError as error:
        if _EMPTY_DEPENDENCY.search(error.stderr):
            raise SourceError("a unit that it depends on has no outputs. Apply that one first.") from None
        if not may_init and _STALE in error.stderr:
            raise _needs_init() from None
        raise


def _check_workspace(command: list[str], folder: Path, env: dict[str, str]) -> None:
    try:
        directory.check_workspace(command, folder, env, env.get("TF_WORKSPACE"))
    except programs.ProgramError as error:
        # The list is made in the default workspace, where a dependency may be empty. Ask that one instead.
        dependency = _EMPTY_DEPENDENCY.search(error.stderr)
        if dependency is None:
            raise
        _check_workspace(command, (folder / dependency[1]).parent, env)


def _needs_init() -> SourceError:
    return SourceError(
        "it is not initialised, and outpub leaves that to you since this backend's init can create a state. "
        "Run `terragrunt run --all -- init`, or give the state's URL."
    )


def _initialised_backends(folder: Path) -> Iterator[str]:
    for place, folders, _ in os.walk(folder / terragrunt.CACHE):
        if (pointer := Path(place, ".terraform", "terraform.tfstate")).is_file():
            yield from _RECORDED.findall(pointer.read_text(errors="replace"))
        folders[:] = [name for name in folders if not name.startswith(".")]


def _configuration(folder: Path) -> list[Path]:
    included = [path for unit in terragrunt.find(folder) if unit.path == folder for path in unit.includes]
    return [*(folder / name for name in terragrunt.CONFIGS), *included, *folder.glob("*.tf")]

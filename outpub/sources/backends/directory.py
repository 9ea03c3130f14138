"""A Terraform or OpenTofu root, read with `state pull`."""

import io
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from outpub.disk import decoded
from outpub.model.errors import SourceError, suggestion
from outpub.model.outputs import Snapshot
from outpub.sources.backends import programs
from outpub.sources.formats.parse import MissingStateError, parse
from outpub.sources.formats.resources import Reducer

_NEEDS_INIT = re.compile(r"(terraform|tofu) init")
_STATE_START = re.compile(rb'(?=\{\s*"version":\s*\d+,\s*"(?:terraform_version|serial)")')


def is_root(folder: Path) -> bool:
    suffixes = (".tf", ".tf.json", ".tofu", ".tofu.json")
    return any(path.name.endswith(suffixes) and path.is_file() for path in folder.iterdir())


def read_directory(
    folder: Path, reducer: Reducer | None, workspace: str | None = None, environment: str | None = None
) -> Snapshot:
    """Reads a root's state. `environment` is the config's, which the default workspace must not stand in for."""
    failures = []
    env = programs.environment() | ({"TF_WORKSPACE": workspace} if workspace else {})
    name = env.get("TF_WORKSPACE") or selected_workspace(folder, env)
    for program in _candidates(folder):
        try:
            check_workspace([program], folder, env, name)
            if environment and not workspace and name in (None, "default"):
                _check_default_is_meant([program], folder, env, environment)
            return replace(pull([program], folder, env, reducer), workspace=None if workspace else name)
        except programs.ProgramError as error:
            failures.append(error)
    if not failures:
        raise SourceError("reading a folder needs tofu or terraform on PATH. Install one, or name the state.")
    if needed := _NEEDS_INIT.search(failures[0].stderr):
        raise SourceError(
            f"the folder is not initialised. Run `{needed[0]}` there, or name the state itself."
        )
    raise failures[0]


def pull(
    program: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    reducer: Reducer | None,
    unless: str | None = None,
) -> Snapshot:
    snapshot = programs.run(
        [*program, "state", "pull"], folder, env, lambda out: parse(_AfterNoise(out), reducer), unless
    )
    # For a missing state, some backends print a blank one with no lineage.
    if snapshot is None or not (snapshot.outputs or snapshot.owner.lineage):
        raise MissingStateError("it has no state. Check the folder and its workspace, or apply first.")
    return snapshot


def check_workspace(program: Sequence[str], folder: Path, env: Mapping[str, str], name: str | None) -> None:
    """Refuses a workspace that does not exist.

    Most backends create a workspace's state when asked for it, so a misspelt name must not get so far.
    """
    if not name or name == "default":
        return
    names = _workspaces(program, folder, env)
    if name not in names:
        hint = suggestion(name, names) or " Check the name, or apply first."
        raise MissingStateError(f"it has no workspace {name}.{hint}")


def _workspaces(program: Sequence[str], folder: Path, env: Mapping[str, str]) -> list[str]:
    listed = programs.run(
        [*program, "workspace", "list"], folder, {**env, "TF_WORKSPACE": "default"}, lambda out: out.read()
    )
    return re.findall(r"(?:^ |\*) (\S+)\s*$", listed.decode(errors="replace"), re.MULTILINE)


def _check_default_is_meant(
    program: Sequence[str], folder: Path, env: Mapping[str, str], environment: str
) -> None:
    # Some backends have no workspaces to list.
    with suppress(programs.ProgramError):
        if environment != "default" and environment in _workspaces(program, folder, env):
            raise SourceError(
                f"it has a workspace {environment}, but the default one is selected. Say which to read: end its "
                "path with ?workspace=${env} or ?workspace=default."
            )


def selected_workspace(folder: Path, env: Mapping[str, str]) -> str | None:
    selected = folder / env.get("TF_DATA_DIR", ".terraform") / "environment"
    return decoded(selected.read_bytes()).strip() if selected.is_file() else None


class _AfterNoise:
    """Starts a line where the state starts, since a Terragrunt run_cmd may have printed no line end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._head = io.BytesIO(_STATE_START.sub(b"\n", stream.read(1 << 16), count=1))

    def read(self, size: int = -1, /) -> bytes:
        return self._head.read(size) or self._stream.read(size)


def _candidates(folder: Path) -> list[str]:
    """The programs to read the folder with.

    The second is tried if the first fails: each has backends and settings that the other lacks.
    """
    if chosen := os.environ.get("TG_CTX_TF_PATH"):
        return [programs.find(chosen) or chosen]
    lock = folder / ".terraform.lock.hcl"
    locked_by_terraform = lock.is_file() and b"registry.terraform.io" in lock.read_bytes()
    names = ("terraform", "tofu") if locked_by_terraform else ("tofu", "terraform")
    return [program for name in names if (program := programs.find(name))]

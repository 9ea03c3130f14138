"""The variables that a unit's `extra_arguments` give `terragrunt output`, and that `state pull` would lack."""

import json
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from outpub.model.errors import SourceError
from outpub.sources import terragrunt
from outpub.sources.backends import programs

# Terragrunt runs one program for the unit and for its dependencies, whose workspaces may be others.
_WRAPPER = """\
#!/bin/sh
case "$1" in state | workspace) eval "$OUTPUB_UNIT_VARIABLES" ;; esac
[ "$1" != workspace ] || export TF_WORKSPACE=default
exec "$OUTPUB_UNIT_PROGRAM" "$@"
"""


@dataclass(frozen=True, slots=True, repr=False)
class OutputSettings:
    variables: Mapping[str, str] = field(default_factory=dict)
    program: str = ""


def output_settings(folder: Path, env: Mapping[str, str]) -> OutputSettings:
    return programs.run([terragrunt.program(), "render", "--json"], folder, env, _parsed)


def _parsed(stdout: IO[bytes]) -> OutputSettings:
    text = stdout.read().decode(errors="replace")
    try:
        # It is one line, after whatever a run_cmd printed.
        line = text.rstrip().rpartition("\n")[2]
        config = json.loads(line[line.index('{"') :])
        blocks = ((config.get("terraform") or {}).get("extra_arguments") or {}).values()
        chosen = [
            block.get("env_vars") or {} for block in blocks if "output" in (block.get("commands") or ())
        ]
    except (ValueError, AttributeError):
        raise SourceError(
            "`terragrunt render --json` did not show its extra_arguments. Give the state's URL."
        ) from None
    workspaces = {variables["TF_WORKSPACE"] for variables in chosen if "TF_WORKSPACE" in variables}
    if len(workspaces) > 1:
        raise SourceError("two of its extra_arguments set TF_WORKSPACE differently. Keep one.")
    merged = {name: str(value) for variables in chosen for name, value in variables.items()}
    return OutputSettings(merged, config.get("terraform_binary") or "")


@contextmanager
def applying(settings: OutputSettings, env: dict[str, str]) -> Iterator[dict[str, str]]:
    """Gives the environment in which Terragrunt reads the unit's state with those variables."""
    kept = {
        name: value
        for name, value in settings.variables.items()
        if not name.startswith(("TF_CLI_ARGS", "TF_LOG"))
    }
    if not kept:
        yield env
        return
    chosen = env.get("TG_TF_PATH") or settings.program
    program = programs.find(chosen) if chosen else programs.find("tofu") or programs.find("terraform")
    with tempfile.TemporaryDirectory() as folder:
        wrapper = Path(folder, "terraform")
        wrapper.write_text(_WRAPPER)
        wrapper.chmod(0o700)
        exports = (
            shlex.join(["export", f"{name}={value}"]) for name, value in kept.items() if name.isidentifier()
        )
        yield env | {
            "TG_TF_PATH": str(wrapper),
            "OUTPUB_UNIT_PROGRAM": program or chosen,
            "OUTPUB_UNIT_VARIABLES": "\n".join(exports),
        }

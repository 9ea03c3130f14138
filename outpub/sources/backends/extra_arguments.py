"""What a unit's `extra_arguments` and hooks give `output` and `apply`, and `state pull` would lack."""

import json
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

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
_SELECTION = re.compile(r"\bworkspace\s+(?:select|new)\s+(?:-\S+\s+)*([^\s;&|]+)")


@dataclass(frozen=True, slots=True, repr=False)
class OutputSettings:
    variables: Mapping[str, str] = field(default_factory=dict)
    program: str = ""
    selected: str | None = None  # the workspace that a hook selects, as the hook spells it


def may_have_settings(configuration: str) -> bool:
    return "extra_arguments" in configuration or ("_hook" in configuration and "workspace" in configuration)


def output_settings(folder: Path, env: Mapping[str, str]) -> OutputSettings:
    return programs.run([terragrunt.program(), "render", "--json"], folder, env, _parsed)


def _parsed(stdout: IO[bytes]) -> OutputSettings:
    text = stdout.read().decode(errors="replace")
    try:
        # It is one line, after whatever a run_cmd printed.
        line = text.rstrip().rpartition("\n")[2]
        config = json.loads(line[line.index('{"') :])
        terraform = config.get("terraform") or {}
        for_output, for_apply = _variables(terraform, "output"), _variables(terraform, "apply")
        selected = _selected_by_hooks(terraform)
    except (ValueError, AttributeError, TypeError):
        raise SourceError(
            "`terragrunt render --json` did not show its extra_arguments. Give the state's URL."
        ) from None
    merged = {name: str(value) for variables in for_output for name, value in variables.items()}
    # The outputs are in the workspace that apply uses, even if `terragrunt output` would look elsewhere.
    workspaces = {str(each["TF_WORKSPACE"]) for each in for_output + for_apply if each.get("TF_WORKSPACE")}
    if len(workspaces) > 1:
        raise SourceError("two of its extra_arguments set TF_WORKSPACE differently. Keep one.")
    if workspaces:
        merged["TF_WORKSPACE"] = workspaces.pop()
    return OutputSettings(merged, config.get("terraform_binary") or "", selected)


def _blocks(terraform: Mapping[str, Any], kind: str, *commands: str) -> list[Mapping[str, Any]]:
    """The blocks of one kind that apply to any of the commands."""
    blocks = (terraform.get(kind) or {}).values()
    return [block for block in blocks if set(commands) & set(block.get("commands") or ())]


def _variables(terraform: Mapping[str, Any], command: str) -> list[Mapping[str, Any]]:
    return [dict(block.get("env_vars") or {}) for block in _blocks(terraform, "extra_arguments", command)]


def _selected_by_hooks(terraform: Mapping[str, Any]) -> str | None:
    hooks = [*_blocks(terraform, "after_hook", "init"), *_blocks(terraform, "before_hook", "apply")]
    lines = [" ".join(hook.get("execute") or ()) for hook in hooks if hook.get("if") is not False]
    names = [name.strip("\"'") for line in lines for name in _SELECTION.findall(line)]
    return names[-1] if names else None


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

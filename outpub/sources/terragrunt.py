"""Terragrunt trees, and the names of their units."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from outpub.model.errors import SourceError
from outpub.sources import locations
from outpub.sources.backends import directory, programs
from outpub.sources.hcl.declarations import declarations_in

CONFIGS = ("terragrunt.hcl", "terragrunt.hcl.json")
CACHE = ".terragrunt-cache"
_STACK = ".terragrunt-stack"
_NO_UNITS = (CACHE, ".terraform", ".git")
# An outer run's choice of units, its reports, and all that could create, move or discard a state.
_OUTER_SETTINGS = re.compile(
    r"(TG|TERRAGRUNT)_(ALL|GRAPH(_ROOT)?|CONFIG|WORKING_DIR|SOURCE|SOURCE_UPDATE|FILTERS?(_.*)?|QUEUE_.*"
    r"|(INCLUDE|EXCLUDE)_DIR|BACKEND_BOOTSTRAP|NON_INTERACTIVE|(JSON_)?OUT_DIR|REPORT_.*|LOG_.*|INPUTS_DEBUG"
    r"|DEBUG|TF_FORWARD_STDOUT|PROVIDER_CACHE_PORT|FORMAT|CTX_.*)"
)


@dataclass(frozen=True, slots=True)
class Component:
    kind: str  # unit or stack
    path: Path
    includes: tuple[Path, ...]


def is_unit(path: Path) -> bool:
    """Whether the folder is a Terragrunt unit.

    The cache holds copies of terragrunt.hcl, which would name another state if run from there.
    """
    return any((path / name).is_file() for name in CONFIGS) and CACHE not in path.resolve().parts


def is_tree(path: Path) -> bool:
    try:
        if not path.is_dir() or directory.is_root(path):
            return False
        # An old-style root is named terragrunt.hcl too, but includes nothing.
        if "include" in declarations_in(path / name for name in CONFIGS).names:
            return False
    except OSError:
        return False
    return _has_units_below(path)


def _has_units_below(path: Path) -> bool:
    for folder, folders, files in os.walk(path):
        if "terragrunt.stack.hcl" in files or (
            Path(folder) != path and any(name in files for name in CONFIGS)
        ):
            return True
        folders[:] = [name for name in folders if name not in _NO_UNITS]
    return False


def discover_units(root: Path, *, as_files: bool = False) -> dict[str, Path]:
    """Each unit's folder by its source name, in order of name.

    Terragrunt lists them, and leaves out excluded ones. It also runs any command that their files name, so with
    `as_files` the folders are only searched.
    """
    with locations.naming(str(root)):
        if not os.path.isdir(root):  # noqa: PTH112 - Path.is_dir raises for a folder that cannot be read
            raise SourceError("there is no such folder. Give the one that holds the Terragrunt units.")
        units: dict[str, Path] = {}
        for folder in _unit_files(root) if as_files else _unit_folders(find(root, "--as", "output")):
            name = unit_name(folder.relative_to(root)) or unit_name(Path(root.resolve().name))
            if name in units:
                both = " and ".join(path.relative_to(root).as_posix() for path in (units[name], folder))
                raise SourceError(f"the units {both} would both be named {name}. Declare each as a source.")
            units[name] = folder
        if not units:
            raise SourceError("it holds no Terragrunt units, or only excluded ones. Check the folder.")
    return dict(sorted(units.items()))


def _unit_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name not in _NO_UNITS)
        if any(name in files for name in CONFIGS) and not is_tree(Path(folder)):
            yield Path(folder)


def _unit_folders(components: list[Component]) -> Iterator[Path]:
    # An old-style root configuration is named terragrunt.hcl too, but only serves to be included.
    parents = {path.resolve().parent for c in components for path in c.includes if path.name in CONFIGS}
    for component in sorted(components, key=lambda component: component.path):
        folder = component.path
        if component.kind == "stack" and not any(folder in c.path.parents for c in components):
            raise SourceError(f"the stack in {folder} has no units yet. Run: terragrunt stack generate")
        if component.kind == "unit" and folder.resolve() not in parents:
            yield folder


def find(root: Path, *options: str) -> list[Component]:
    listed = programs.run([program(), "find", "--json", "--include", *options], root, environment(), _listing)
    return [
        Component(kind, root / path, tuple(root / included for included in includes))
        for kind, path, includes in listed
    ]


def program() -> str:
    found = programs.find("terragrunt")
    if found is None:
        raise SourceError("reading it needs terragrunt on PATH. Install it, or name the state itself.")
    return found


def environment() -> dict[str, str]:
    env = {k: v for k, v in programs.environment().items() if not _OUTER_SETTINGS.fullmatch(k)}
    if chosen := os.environ.get("TG_CTX_TF_PATH"):
        env["TG_TF_PATH"] = programs.find(chosen) or chosen
    return env


def unit_name(path: Path) -> str:
    """The source's name for a unit at this path within its tree."""
    return re.sub("[^A-Za-z0-9_-]", "-", "/".join(part for part in path.parts if part != _STACK))


def _listing(stdout: IO[bytes]) -> list[tuple[str, str, list[str]]]:
    text = stdout.read().decode(errors="surrogateescape")
    # A run_cmd in a configuration prints in front of the list.
    start = max((found.start() for found in re.finditer(r'\[\s*\{\s*"type"|\[\]\s*\Z', text)), default=0)
    try:
        items = json.loads(text[start:]) or []
        return [(item["type"], item["path"], list((item.get("include") or {}).values())) for item in items]
    except (ValueError, LookupError, TypeError):
        raise SourceError(
            "`terragrunt find` printed no list of units. Use Terragrunt 1.0 or later."
        ) from None

"""The `terraform` key."""

import glob
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from outpub.estate.inputs import DeclaredRoot
from outpub.model.errors import ConfigError

if TYPE_CHECKING:
    from outpub.config.schema import TerraformBlock
    from outpub.config.validation import Findings

_NAME = "${name}"


def declared_roots(blocks: Sequence["TerraformBlock"], findings: "Findings") -> tuple[DeclaredRoot, ...]:
    """A block gives one root, whose path may be a glob."""
    roots, path = [], findings.document.path
    for index, block in enumerate(blocks):
        with findings.at("terraform", index):
            if not block.path or "" in block.var_files:
                raise ConfigError("a path is empty. Is a variable unset?")
            files = tuple(map(path, block.var_files))
            roots.append(DeclaredRoot(path(block.path), files, tuple(block.vars.items()), block.workspace))
    return tuple(roots)


def each_root(declared: DeclaredRoot) -> list[DeclaredRoot]:
    """One for each folder that the path matches, with that folder's name filled in."""
    pattern = glob.escape(str(declared.path)) if declared.path.is_dir() else str(declared.path)
    found = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
    return [_named(declared, Path(folder)) for folder in found if Path(folder).is_dir()]


def _named(declared: DeclaredRoot, folder: Path) -> DeclaredRoot:
    name = folder.resolve().name
    return DeclaredRoot(
        folder,
        tuple(Path(str(file).replace(_NAME, name)) for file in declared.var_files),
        tuple((key, value.replace(_NAME, name)) for key, value in declared.values),
        declared.workspace and declared.workspace.replace(_NAME, name),
    )

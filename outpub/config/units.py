"""A Terragrunt tree as one source a unit."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from outpub.estate.rendering.repositories import real_path
from outpub.model.errors import ConfigError, SourceError
from outpub.model.sources import Source
from outpub.sources.terragrunt import discover_units


def unit_sources(tree: Source, base: Path, repos: Sequence[Path] = ()) -> list[Source]:
    """A tree inside one of `repos` is searched as files, and Terragrunt is not run."""
    root = base / str(tree.location)
    try:
        units = discover_units(root, as_files=lies_in(root, repos))
    except SourceError as error:
        raise ConfigError(*error.problems) from None
    return [
        replace(
            tree,
            name=tree.name.replace("*", name),
            location=os.path.relpath(folder, base),
            named_scope=True,
            in_tree=True,
        )
        for name, folder in sorted(units.items())
    ]


def lies_in(path: Path, repos: Sequence[Path]) -> bool:
    return any(real_path(path).is_relative_to(real_path(repo)) for repo in repos)

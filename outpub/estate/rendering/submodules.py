"""Finds the empty folders that may be Git submodules which are not checked out."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from outpub.disk import decoded


def empty_folders(root: Path, folders: Sequence[Path]) -> Iterator[Path]:
    """The named folder if it is empty, and the submodules in it that are."""
    suspects = {root, *_submodules(root)}
    return (folder for folder in folders if folder in suspects and not any(folder.iterdir()))


def is_emptied(path: Path) -> bool:
    """Whether the path is an empty folder, and no submodule."""
    real = path.resolve()
    return real.is_dir() and not any(real.iterdir()) and real not in _submodules(real)


def _submodules(root: Path) -> set[Path]:
    """The submodules of the repositories around a folder."""
    found: set[Path] = set()
    for folder in (root, *root.parents):
        if (folder / ".gitmodules").is_file():
            text = decoded((folder / ".gitmodules").read_bytes())
            found.update(folder / name.strip() for name in re.findall(r"(?m)^\s*path\s*=(.+)", text))
    return found

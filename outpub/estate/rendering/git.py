"""Files as Git's HEAD has them. A library reads them, so no git program is needed and none of its hooks runs."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from outpub.estate.rendering.files import is_manifest_name
from outpub.estate.rendering.repositories import git_root, real_path
from outpub.model.errors import ConfigError


def committed_files(folder: Path) -> list[tuple[Path, bytes]]:
    """The YAML and JSON files below the folder: none outside a repository, or before its first commit."""
    real = real_path(folder)
    root = git_root(real)
    if root is None:
        return []
    try:
        return [(folder / name, content) for name, content in _files(root, real.relative_to(root))]
    except Exception:  # the library raises many kinds, none of which says what to do
        raise ConfigError(
            f"Git's HEAD in {root} cannot be read. Check the repository with: git fsck"
        ) from None


def _files(root: Path, below: Path) -> Iterator[tuple[str, bytes]]:
    from dulwich.object_store import iter_tree_contents
    from dulwich.objects import Commit, Tree
    from dulwich.repo import Repo

    with Repo(str(root)) as repository:
        try:
            head = repository.head()
        except KeyError:
            return
        commit = repository[head]
        assert isinstance(commit, Commit)
        tree_id = commit.tree
        for part in map(os.fsencode, below.parts):
            tree = repository[tree_id]
            if not isinstance(tree, Tree) or part not in tree or not stat.S_ISDIR(tree[part][0]):
                return
            tree_id = tree[part][1]
        for entry in iter_tree_contents(repository.object_store, tree_id):
            name = os.fsdecode(entry.path)
            if stat.S_ISREG(entry.mode) and is_manifest_name(name.rpartition("/")[2]):
                yield name, repository[entry.sha].as_raw_string()

"""Writes a commit's files into a folder, as a checkout of it would look. No hook or filter of Git's runs."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dulwich.ignore import IgnoreFilterManager
from dulwich.index import IndexEntry
from dulwich.object_store import iter_tree_contents
from dulwich.objects import S_ISGITLINK, Commit, ObjectID
from dulwich.repo import Repo

from outpub.estate.rendering.files import SKIPPED
from outpub.model.errors import ConfigError

# What a build step leaves for helm, kustomize or Terraform to read.
_READ_WHEN_IGNORED = (
    *(".yaml", ".yml", ".json", ".tgz", ".tpl", ".lock", ".env", ".properties"),
    *(".tf", ".tofu", ".tfvars", ".tftpl", ".hcl"),
)


def export(repository: Repo, commit: Commit, folder: Path) -> None:
    """Files that Git ignores, such as a chart's dependencies, are no part of a change, so they are copied too."""
    root, index = Path(repository.path), _Index(repository)
    made = set[Path]()
    # Links come last, so that no file is written through one.
    links: list[tuple[Path, ObjectID]] = []
    _make(folder / ".git", made)
    for entry in iter_tree_contents(repository.object_store, commit.tree):
        name = os.fsdecode(entry.path)
        if not {"", ".", "..", ".git"}.isdisjoint(name.lower().replace(os.sep, "/").split("/")):
            continue  # Git itself refuses to check it out
        if index.is_left_out(entry.path):
            continue
        target = folder / name
        _make(target.parent, made)
        if S_ISGITLINK(entry.mode):
            _export_submodule(root / name, entry.sha, target)
        elif stat.S_ISLNK(entry.mode):
            links.append((target, entry.sha))
        elif index.is_checked_out(entry.path, entry.sha):
            # The checkout's copy has been through Git's filters, which may have decrypted it.
            shutil.copyfile(root / name, target)
        else:
            target.write_bytes(_content(repository, entry.sha, commit))
    for path in _ignored_files(repository, index):
        if not (target := folder / path.relative_to(root)).exists():
            with suppress(OSError):
                _make(target.parent, made)
                shutil.copyfile(path, target)
    for target, sha in links:
        with suppress(OSError):
            target.symlink_to(os.fsdecode(_content(repository, sha, commit)))


class _Index:
    """What Git noted of each file when it checked it out."""

    def __init__(self, repository: Repo) -> None:
        self._root, self._entries, self._written = os.fsencode(repository.path), dict[bytes, IndexEntry](), 0
        # Without an index that the library can read, every file comes from the commit.
        with suppress(Exception):
            self._written = Path(repository.index_path()).stat().st_mtime_ns
            items = repository.open_index().items()
            self._entries = {name: each for name, each in items if isinstance(each, IndexEntry)}
        self._sparse_folders = tuple(name for name in self._entries if name.endswith(b"/"))

    def has(self, name: str) -> bool:
        return os.fsencode(name) in self._entries

    def is_left_out(self, name: bytes) -> bool:
        """Whether a sparse checkout lacks the file, which is then no removal."""
        entry = self._entries.get(name)
        is_skipped = entry.skip_worktree if entry else name.startswith(self._sparse_folders)
        return is_skipped and not os.path.lexists(self._root + b"/" + name)

    def is_checked_out(self, name: bytes, sha: ObjectID) -> bool:
        """Whether the checkout holds this very content. It is told as Git tells it, by size and time."""
        entry = self._entries.get(name)
        if entry is None or entry.sha != sha or not isinstance(entry.mtime, tuple):
            return False
        try:
            found = os.lstat(self._root + b"/" + name)
        except OSError:
            return False
        is_as_noted = (found.st_size, divmod(found.st_mtime_ns, 10**9)) == (entry.size, entry.mtime)
        return is_as_noted and stat.S_ISREG(found.st_mode) and found.st_mtime_ns < self._written


def _make(folder: Path, made: set[Path]) -> None:
    if folder not in made:
        folder.mkdir(parents=True, exist_ok=True)
        made.add(folder)


def _content(repository: Repo, sha: ObjectID, commit: Commit) -> bytes:
    try:
        return repository.object_store.get_raw(sha)[1]
    except KeyError:
        raise ConfigError(
            "--base: this clone is partial, and lacks files of the base commit. Fetch them with: "
            f"git diff --stat {commit.id.decode()[:12]}"
        ) from None


def _export_submodule(checkout: Path, sha: ObjectID, target: Path) -> None:
    """One that is not checked out is empty on both sides. One that lacks the commit counts as unchanged."""
    target.mkdir(exist_ok=True)
    if not (checkout / ".git").exists():
        return
    with Repo(str(checkout)) as repository:
        commit = repository[sha if sha in repository.object_store else repository.head()]
        assert isinstance(commit, Commit)
        export(repository, commit, target)


def _ignored_files(repository: Repo, index: _Index) -> Iterator[Path]:
    root, rules = Path(repository.path), IgnoreFilterManager.from_repo(repository)
    waiting = [("", False)]
    while waiting:
        prefix, is_below_ignored = waiting.pop()
        with suppress(OSError), os.scandir(root / prefix) as entries:
            for entry in entries:
                name = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if _is_read(name) and not index.has(name):
                        # Git never tracks the files of a repository that lies inside another.
                        is_apart = is_below_ignored or Path(entry.path, ".git").exists()
                        waiting.append((f"{name}/", is_apart or bool(rules.is_ignored(f"{name}/"))))
                elif (
                    _may_be_read(entry)
                    and not index.has(name)
                    and (is_below_ignored or rules.is_ignored(name))
                ):
                    yield Path(entry.path)


def _is_read(folder: str) -> bool:
    """Of what `terraform init` fetches, the modules are."""
    *above, name = folder.split("/")
    return name == "modules" if above[-1:] == [".terraform"] else name == ".terraform" or name not in SKIPPED


def _may_be_read(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(_READ_WHEN_IGNORED) and entry.is_file(follow_symlinks=False)

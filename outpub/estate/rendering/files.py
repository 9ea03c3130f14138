"""Walks folders, and reads one file."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from outpub.estate.facts import Unread
from outpub.estate.rendering.documents import LARGEST_FILE, decoded
from outpub.estate.rendering.repositories import Repositories
from outpub.model.errors import ConfigError

SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
DEEPEST_FOLDER = 64
# Other tools make manifests of these.
_TEMPLATES = (".gotmpl", ".tmpl", ".j2", ".jinja", ".jinja2", ".template", ".jsonnet", ".libsonnet", ".cue")
SKIPPED = frozenset(
    {
        ".git",
        ".terraform",
        ".terragrunt-cache",
        ".venv",
        "node_modules",
        "__MACOSX",
        ".vscode",
        ".devcontainer",
    }
)


@dataclass(slots=True)
class Tree:
    files: list[Path] = field(default_factory=list)  # manifests, but not a chart's templates
    charts: list[Path] = field(default_factory=list)
    overlays: list[Path] = field(default_factory=list)  # the folders that have a kustomization
    templates: list[Path] = field(default_factory=list)  # of other tools than Helm
    folders: list[Path] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)


def is_manifest_name(name: str) -> bool:
    """Whether a file of this name may hold objects. macOS leaves a binary `._NAME` beside files that it copies."""
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def walk(
    root: Path, repositories: Repositories, *, into_charts: bool = False, depth: int | None = None
) -> Tree:
    """Lists a folder. It follows the links that stay in the repositories, and visits each real folder once."""
    tree, seen, waiting = Tree(), set[str](), [(root, 0)]
    while waiting:
        folder, level = waiting.pop()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            if level > DEEPEST_FOLDER:
                raise ConfigError(
                    f"it lies more than {DEEPEST_FOLDER} folders deep, so it is not read. Flatten it."
                )
            names, folders = _listing(folder, repositories, tree)
        except ConfigError as error:
            tree.unread.append(Unread(repositories.shown(folder), error.problems[0]))
            continue
        if "Chart.yaml" in names and not into_charts:
            tree.charts.append(folder)
            folders = [name for name in folders if name not in ("templates", "charts", "crds")]
        if any(name in names for name in KUSTOMIZATIONS):
            tree.overlays.append(folder)
        tree.folders.append(folder)
        tree.files += (folder / name for name in names if is_manifest_name(name))
        tree.templates += (folder / name for name in names if name.endswith(_TEMPLATES))
        if level != depth:
            waiting += ((folder / name, level + 1) for name in reversed(folders) if name not in SKIPPED)
    return tree


def _listing(folder: Path, repositories: Repositories, tree: Tree) -> tuple[list[str], list[str]]:
    """The names of the folder's files and of its folders. Opening a pipe would wait for ever, so it is neither."""
    names, folders = [], []
    try:
        with os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.is_symlink() and not _may_follow(folder / entry.name, repositories, tree):
                    continue
                if entry.is_dir():
                    folders.append(entry.name)
                elif entry.is_file():
                    names.append(entry.name)
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}.") from None
    return names, folders


def _may_follow(link: Path, repositories: Repositories, tree: Tree) -> bool:
    try:
        repositories.inside(link)
        link.stat()
    except (ConfigError, OSError) as error:
        if link.name not in SKIPPED and (is_manifest_name(link.name) or os.path.isdir(link)):  # noqa: PTH112
            reason = (
                error.problems[0] if isinstance(error, ConfigError) else f"cannot be read: {error.strerror}."
            )
            tree.unread.append(Unread(repositories.shown(link), reason))
        return False
    return True


def read_text(path: Path) -> str:
    """Raises ConfigError, without the file's name."""
    try:
        with path.open("rb") as file:
            return decoded(file.read(LARGEST_FILE + 1))
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}. Check the path.") from None

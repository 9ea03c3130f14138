"""The repositories that outpub was given. Rendering reads nothing outside them."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from outpub.disk import decoded
from outpub.model.errors import ConfigError


@dataclass(frozen=True, slots=True)
class Repository:
    root: Path  # its real path
    shown: Path  # as reports show it, which for a copy of another commit is where the checkout is
    names: frozenset[str]  # those of its folder and its remotes
    has_remote: bool = False

    @staticmethod
    def around(path: Path) -> "Repository":
        """The Git repository that holds the path; or else the current folder, if that does; or else the path."""
        real, here = real_path(path), Path.cwd()
        root = git_root(real) or (
            here if real.is_relative_to(here) else real if real.is_dir() else real.parent
        )
        remotes = _remote_names(root)
        shown = root if path.is_absolute() else Path(os.path.relpath(root))
        return Repository(root, shown, frozenset({root.name.lower(), *remotes}), bool(remotes))


class Repositories:
    def __init__(self, repositories: Iterable[Repository]) -> None:
        # The innermost first, so that a submodule's file is its own.
        self.all = sorted(
            {each.root: each for each in repositories}.values(), key=lambda each: -len(each.root.parts)
        )
        self.folders: list[Path] = []  # those that were walked, for a path that starts at no root
        self._inside: dict[str, Path] = {}  # many overlays name the files of one base

    def holding(self, path: Path) -> Repository | None:
        return next((each for each in self.all if path.is_relative_to(each.root)), None)

    def shown(self, path: Path) -> str:
        """The path as a report shows it."""
        text = f"{path}{os.sep}"
        for start, shown in self._prefixes:
            if text.startswith(start):
                return (shown + text[len(start) :]).replace(os.sep, "/").removesuffix("/") or "."
        return path.as_posix()

    @cached_property
    def _prefixes(self) -> list[tuple[str, str]]:
        """How paths start on disk and in a report, the longest first."""
        found = []
        for each in self.all:
            # From a folder inside the repository, a path goes up only as far as it must.
            ups = len(each.shown.parts) if set(each.shown.parts) <= {".."} else 0
            here = Path.cwd().parts[-ups:] if ups else ()
            found += [
                (each.root.joinpath(*here[:down]), Path(*each.shown.parts[: len(each.shown.parts) - down]))
                for down in range(ups + 1)
            ]
        starts = (
            (str(start / "_")[:-1], str(shown / "_")[:-1]) for start, shown in found
        )  # with a final slash
        return sorted(starts, key=lambda pair: -len(pair[0]))

    def inside(self, path: Path) -> Path:
        """The path without its `..`. Raises ConfigError if it, or a link on it, leaves the repositories."""
        text = os.path.normpath(path)
        if text in self._inside:
            return self._inside[text]
        if "\0" in text or self.holding(real_path(Path(text))) is None:
            raise ConfigError(
                "it leads out of the repository, so it is not read. Move it in, or name its folder too."
            )
        return self._inside.setdefault(text, Path(text))

    def named_by(self, url: str) -> list[Repository]:
        return [each for each in self.all if name_in(url) in each.names]

    def find(self, url: str, path: str, near: Path | None = None) -> Path | None:
        """The folder that a deployer means, or None if it lies in a repository that was not given.

        It is looked for in the repository of the URL's name, then at each root, then as the end of one folder's
        path. Raises ConfigError for a path that leaves the repository.
        """
        relative = PurePosixPath(os.path.normpath(path.lstrip("/") or "."))
        if relative.parts[:1] == ("..",) or "\0" in path:
            raise ConfigError(f"its path {path} leads out of the repository. Correct it.")
        named = self.named_by(url)
        others = sorted(self.all, key=lambda each: not (near and near.is_relative_to(each.root)))
        # Every repository has a root, so that alone is no sign of which one is meant.
        if not relative.parts and url and not named:
            others = [each for each in others if not each.has_remote and len(others) == 1]
        for each in [*named, *others]:
            if os.path.isdir(each.root / relative):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
                return self.inside(each.root / relative)
        ending = self.ending_in(relative.parts)
        return ending[0] if len(ending) == 1 else None

    def find_file(self, url: str, path: str, near: Path | None = None) -> Path | None:
        """The same for a file, which need not exist if the repository is surely a given one."""
        folder, _, name = os.path.normpath(path.lstrip("/")).replace(os.sep, "/").rpartition("/")
        found = self.find(url if folder else "", folder, near)
        if found is None and (named := self.named_by(url)):
            found = named[0].root / folder
        # Every repository has a root, so a file that it lacks may well be another one's.
        is_other = not folder and url and not self.named_by(url) and all(each.has_remote for each in self.all)
        if found is None or (is_other and not os.path.isfile(found / name)):  # noqa: PTH113
            return None
        return self.inside(found / name)

    def ending_in(self, parts: Sequence[str]) -> list[Path]:
        by_name = self._folders_by_name.get(parts[-1], []) if parts else []
        return [folder for folder in by_name if folder.parts[-len(parts) :] == tuple(parts)]

    @cached_property
    def _folders_by_name(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for folder in dict.fromkeys(self.folders):
            found.setdefault(folder.name, []).append(folder)
        return found


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))


def git_root(real: Path) -> Path | None:
    return next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), None)


def name_in(url: str) -> str:
    """The last part of a repository's address, as shop for git@example.com:acme/shop.git."""
    return re.split(r"[/:\\]", url.rstrip("/").removesuffix(".git"))[-1].lower()


def _remote_names(root: Path) -> list[str]:
    """Those of its remotes on other machines. The name of a local clone's source says nothing."""
    folder = root / ".git"
    with suppress(OSError, ValueError):
        if folder.is_file():  # in a worktree or a submodule, it says where the real one is
            folder = root / decoded(folder.read_bytes()).removeprefix("gitdir:").strip()
            folder = folder.parent.parent if (folder / "commondir").exists() else folder
        urls = re.findall(r"(?m)^\s*url\s*=\s*(\S+)", decoded((folder / "config").read_bytes()))
        return [name_in(url) for url in urls if ":" in url and not url.startswith("file:")]
    return []

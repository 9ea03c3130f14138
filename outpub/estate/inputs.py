"""Where to look for readers: `readers` in a config, or the flags."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeAlias

STDIN = Path("-")


@dataclass(frozen=True, slots=True)
class Chart:
    path: Path
    values: tuple[Path, ...] = ()
    namespace: str | None = None
    release: str | None = None


@dataclass(frozen=True, slots=True)
class Overlay:
    path: Path


ReaderPath: TypeAlias = Path | Chart | Overlay


@dataclass(frozen=True, slots=True, repr=False)
class DeclaredRoot:
    """A Terraform root, with the variables that the config gives it."""

    path: Path
    var_files: tuple[Path, ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    workspace: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReaderInputs:
    paths: tuple[ReaderPath, ...] = ()
    repos: tuple[Path, ...] = ()  # the folders whose Terraform source is read
    terraform: tuple[DeclaredRoot, ...] = ()
    cluster: bool = False
    context: str | None = None
    expect: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    elsewhere: tuple[str, ...] = ()
    is_reviewed: bool = True  # False for a pull request, whose config may declare any chart or overlay
    fetch: bool = False  # whether remote charts and bases are fetched
    envs: tuple[str, ...] = ()  # the environments to report on; with none, all


def matches_any(globs: tuple[str, ...], *names: str) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for glob in globs for name in names)

"""Reads source files, but none outside the given folders. Files of one content are parsed once."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from outpub.disk import decoded
from outpub.model.errors import LineError
from outpub.sources.hcl import limits
from outpub.sources.hcl.expressions import HclBlock, ParsedFile

ParseCache: TypeAlias = dict[tuple[bool, bool, str], ParsedFile]
_SKIPPED = frozenset(
    {".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", ".venv", "node_modules", "__MACOSX"}
)
_OUTSIDE = "it leads out of the given folders, so it is not read. Move it in, or name its folder with --repo."


@dataclass(frozen=True, slots=True)
class Gap:
    """A part of the source that could not be read, and that may write entries."""

    path: Path
    line: int | None
    reason: str
    remote_module: str = ""  # the address of a module that is not here, which is no fault


class UnreadableError(Exception):
    """Its message is a sentence, without the file's name."""


@dataclass(slots=True)
class SourceFile:
    path: Path
    body: HclBlock = field(default_factory=lambda: HclBlock("", (), 1, lambda: ({}, ())))
    gap: Gap | None = None
    text: str = field(default="", repr=False)


class SourceFiles:
    def __init__(self, folders: Sequence[Path], cache: ParseCache) -> None:
        """`folders` are real paths."""
        self.folders, self._cache = folders, cache
        self._prefixes = tuple(os.path.join(each, "") for each in folders)  # noqa: PTH118
        self._files: dict[Path, SourceFile] = {}
        self._listings: dict[Path, tuple[list[str], list[str]]] = {}
        self._plain: set[str] = set()  # the files that a listing showed to be neither links nor pipes

    def holds(self, path: Path) -> bool:
        """Git's own files are not held, since they may have a pipeline's token."""
        real = "" if "\0" in str(path) else os.path.join(os.path.realpath(path), "")  # noqa: PTH118
        return real.startswith(self._prefixes) and f"{os.sep}.git{os.sep}" not in real

    def walk(self, top: Path) -> Iterator[tuple[Path, list[str]]]:
        """Each folder with the names of its files. It follows no link to a folder, whose target is walked anyway."""
        waiting = [top]
        while waiting:
            folder = waiting.pop()
            names, folders = self._listing(folder)
            yield folder, names
            waiting += (folder / name for name in reversed(folders) if name not in _SKIPPED)

    def names_in(self, folder: Path) -> list[str]:
        return self._listing(folder)[0]

    def _listing(self, folder: Path) -> tuple[list[str], list[str]]:
        if folder not in self._listings:
            names, folders = self._listings[folder] = [], []
            try:
                with os.scandir(folder) as found:
                    entries = sorted(found, key=lambda entry: entry.name) if self.holds(folder) else []
            except (OSError, ValueError):
                entries = []
            for entry in entries:
                (folders if entry.is_dir(follow_symlinks=False) else names).append(entry.name)
                if entry.is_file(follow_symlinks=False):
                    self._plain.add(entry.path)
        return self._listings[folder]

    def text(self, path: Path) -> str:
        """Raises UnreadableError."""
        try:
            if str(path) not in self._plain:
                if not self.holds(path):
                    raise UnreadableError(_OUTSIDE)
                if not path.is_file():
                    raise UnreadableError("there is no such file. Check the path.")
            with path.open("rb") as file:
                content = file.read(min(os.fstat(file.fileno()).st_size, limits.LARGEST_FILE) + 1)
            if content.startswith(b"\0GITCRYPT"):
                raise UnreadableError("it is encrypted with git-crypt, so what it says is not known.")
            if len(content) > limits.LARGEST_FILE:
                raise UnreadableError(
                    f"it is larger than the limit of {limits.LARGEST_FILE >> 20} MiB. Split it."
                )
            return decoded(content)
        except OSError as error:
            raise UnreadableError(f"cannot be read: {error.strerror}. Check the path.") from None
        except LineError as error:
            raise UnreadableError(error.problem) from None

    def parsed(self, path: Path) -> SourceFile:
        if path not in self._files:
            self._files[path] = self._parse(path)
        return self._files[path]

    def _parse(self, path: Path) -> SourceFile:
        try:
            text = self.text(path)
        except UnreadableError as error:
            return SourceFile(path, gap=Gap(path, None, str(error)))
        return self.parsed_text(path, text)

    def parsed_text(self, path: Path, text: str) -> SourceFile:
        key = is_json, is_values, _ = path.name.endswith(".json"), ".tfvars" in path.name, text
        if key not in self._cache:
            # A repository with no Terraform in it does not pay for loading the parser.
            from outpub.sources.hcl.json_syntax import parse_json_file
            from outpub.sources.hcl.syntax import parse_file

            self._cache[key] = parse_json_file(text, is_values=is_values) if is_json else parse_file(text)
        found = self._cache[key]
        reason = "there is a syntax error here, so this part is not read. `terraform validate` says more."
        return SourceFile(
            path, found.body, Gap(path, found.error_line, reason) if found.error_line else None, text
        )

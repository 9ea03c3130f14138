"""Walks folders, and reads the readers of one file."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from outpub.manifests.generated import origin_of
from outpub.model.errors import ConfigError, LineError
from outpub.readers.documents import LARGEST_FILE, decoded, documents_in, is_valid
from outpub.readers.found import Found, Unread
from outpub.readers.locating import in_file
from outpub.readers.objects import HAS_READERS, Origin, add_readers

SUFFIXES = (".yaml", ".yml", ".json")
_SKIPPED = frozenset(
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
_SOURCE_COMMENT = re.compile(r"^---\n(?:# Source: (.+)\n)?", re.MULTILINE)


@dataclass(slots=True)
class Tree:
    files: list[Path] = field(default_factory=list)
    charts: list[Path] = field(default_factory=list)
    linked_folders: list[Path] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)


def is_manifest_name(name: str) -> bool:
    """macOS leaves a binary `._NAME` beside each file that it copies to another file system."""
    return name.lower().endswith(SUFFIXES) and not name.startswith("._")


def walk(root: Path, *, into_charts: bool = False) -> Tree:
    """Follows symbolic links, and visits each real folder once."""
    tree, seen = Tree(), set[str]()

    def note(error: OSError) -> None:
        tree.unread.append(Unread(shown(Path(error.filename)), f"cannot be read: {error.strerror}."))

    for place, folders, names in os.walk(root, onerror=note, followlinks=True):
        folder, is_new = Path(place), (real := os.path.realpath(place)) not in seen
        seen.add(real)
        is_chart = "Chart.yaml" in names and not into_charts
        folders[:] = sorted(set(folders) - _SKIPPED) if is_new and not is_chart else []
        if is_new and folder.is_symlink():
            tree.linked_folders.append(folder)
        if is_new and is_chart:
            tree.charts.append(folder)
        elif is_new:
            tree.files += [folder / name for name in sorted(names) if is_manifest_name(name)]
    return tree


def shown(path: Path) -> str:
    return Path(os.path.normpath(path)).as_posix()


def read_text(path: Path) -> str:
    """Raises ConfigError, without the file's name."""
    try:
        with path.open("rb") as file:
            return decoded(file.read(LARGEST_FILE + 1))
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}. Check the path.") from None


def readers_in_file(path: Path, *, is_final: bool = True) -> Found:
    try:
        return readers_in_text(read_text(path), shown(path), is_final=is_final)
    except ConfigError as error:
        return Found(unread=[Unread(shown(path), error.problems[0])])


def readers_in_text(text: str, file: str, *, note: str = "", unit: str = "", is_final: bool = True) -> Found:
    origin = Origin(in_file(file, note), unit, is_final=is_final, is_generated=origin_of(text) is not None)
    return readers_in(text, file, origin)


def readers_in(text: str, file: str, origin: Origin, lines_before: int = 0) -> Found:
    found = Found()
    if not HAS_READERS.search(text) and is_valid(text):
        return found
    for document in documents_in(text):
        if isinstance(document, LineError):
            found.unread.append(Unread(f"{file}:{lines_before + document.line}", document.problem))
        else:
            add_readers(found, document, origin)
    return found


def readers_in_stream(text: str, name: str) -> Found:
    """Rendered manifests from a pipe. Helm says which template each came from."""
    found = Found()
    for source, piece, lines_before in rendered_pieces(text):
        found.add(
            readers_in(piece, name, Origin(in_file(name, source, lines_before), unit=name), lines_before)
        )
    found.unread = [replace(unread, is_named=True) for unread in found.unread]
    return found


def rendered_pieces(text: str) -> Iterator[tuple[str, str, int]]:
    """Yields each document's template, if Helm names one, its text, and the number of lines before it."""
    source, start, lines_before = "", 0, 0
    for match in _SOURCE_COMMENT.finditer(text):
        yield source, text[start : match.start()], lines_before
        lines_before += text.count("\n", start, match.end())
        source, start = match[1] or source, match.end()
    yield source, text[start:], lines_before

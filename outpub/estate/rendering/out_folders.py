"""The readers in a config's out folders, on disk and at Git's HEAD, which a cluster has now or soon."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from outpub.estate.facts import Fact, Unread
from outpub.estate.rendering.documents import decoded
from outpub.estate.rendering.files import read_text, walk
from outpub.estate.rendering.git import committed_files
from outpub.estate.rendering.jobs import Destination, Piece
from outpub.estate.rendering.locating import in_file
from outpub.estate.rendering.reading import read
from outpub.estate.rendering.repositories import Repositories, Repository
from outpub.model.errors import ConfigError

_AT_HEAD = "at Git's HEAD"


def facts_in_out_folder(folder: Path) -> Iterator[Fact | Unread]:
    """Every file as it is. The folder is the user's own, so its links are followed wherever they lead."""
    top = Path(folder.absolute().anchor)
    tree = (
        walk(folder, Repositories([Repository(top, top, frozenset())]), into_charts=True)
        if folder.is_dir()
        else None
    )
    for path in tree.files if tree else []:
        try:
            yield from _facts(read_text(path), path, "")
        except ConfigError as error:
            yield Unread(_shown(path), error.problems[0])
    yield from tree.unread if tree else []
    for place in dict.fromkeys(
        [folder, *(each for each in (tree.folders if tree else []) if each.is_symlink())]
    ):
        try:
            for path, content in committed_files(place):
                yield from _facts(decoded(content), path, _AT_HEAD)
        except ConfigError as error:
            yield Unread(_shown(place), error.problems[0])


def _facts(text: str, path: Path, note: str) -> Iterator[Fact | Unread]:
    file = _shown(path)
    for fact in read(Piece(text, file, in_file(file, note)), Destination(), follows=False).facts:
        yield replace(fact, place=f"{fact.place} ({note})") if isinstance(fact, Unread) and note else fact


def _shown(path: Path) -> str:
    return Path(os.path.normpath(path)).as_posix()

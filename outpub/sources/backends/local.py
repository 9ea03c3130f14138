"""A file, or stdin."""

import sys
from pathlib import Path

from outpub.model.errors import SourceError, suggestion
from outpub.model.outputs import Snapshot
from outpub.sources.formats.parse import MissingStateError, parse
from outpub.sources.formats.resources import Reducer
from outpub.sources.formats.text import Readable


def read_file(path: Path, reducer: Reducer | None) -> Snapshot:
    with path.open("rb") as file:
        snapshot = parse(file, reducer)
    # OpenTofu leaves such a file until its first apply ends.
    return snapshot or Snapshot({}, warnings=("the file is empty, so there are no outputs.",))


def read_stdin(reducer: Reducer | None) -> Snapshot:
    snapshot = parse(stdin(), reducer)
    if snapshot is None:
        raise MissingStateError(
            "nothing arrived, so the command before the pipe failed or found no state. "
            "Use: terraform output -json | outpub ..."
        )
    return snapshot


def stdin() -> Readable:
    if sys.stdin is None or sys.stdin.isatty():
        raise SourceError("nothing is piped in. Use: terraform output -json | outpub ...")
    return sys.stdin.buffer


def explain(error: OSError, path: Path) -> SourceError:
    if not isinstance(error, FileNotFoundError):
        return SourceError(f"it cannot be read: {error.strerror}. Check the path and its permissions.")
    try:
        hint = suggestion(path.name, (sibling.name for sibling in path.parent.iterdir()))
    except OSError:
        hint = ""
    return SourceError(f"there is no such file or folder.{hint or f' outpub looked for {path.absolute()}.'}")

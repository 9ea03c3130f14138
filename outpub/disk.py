"""Turning files into text, atomic writes, and a lock for runs that share a folder."""

import json
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from outpub.model.errors import ConfigError, LineError, in_file

if sys.platform != "win32":
    import fcntl


LARGEST_FILE = 32 * 2**20
_LONGEST_NAME = 255  # bytes


def with_home(path: str) -> Path:
    """Expands ~. Path.expanduser would raise for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def decoded(content: bytes, *, exact: bool = False) -> str:
    """A file's text, from UTF-8, UTF-16 or UTF-32, without its BOM. Lines end in LF, and a stray byte is U+FFFD.

    With `exact`, line ends stay and a stray byte is a lone surrogate. `encoded_like` gives such text back as it
    was, and `parse_documents` refuses it if the byte is in a key or a value.
    """
    try:
        text = content.decode(json.detect_encoding(content), "surrogateescape" if exact else "replace")
    except UnicodeDecodeError:
        raise LineError(
            1, "this starts as UTF-16 or UTF-32 text, but is damaged. Save it as UTF-8."
        ) from None
    return text if exact else text.replace("\r\n", "\n")


def encoded_like(original: bytes, text: str) -> bytes:
    """The text in the encoding of the file that it came from, with that file's BOM and stray bytes."""
    return text.encode(json.detect_encoding(original), "surrogateescape")


def read_text(path: Path, *, exact: bool = False) -> str | None:
    """The file as `decoded` gives it, or None if there is no such file."""
    content = _bytes(path)
    with in_file(path):
        return None if content is None else decoded(content, exact=exact)


def yaml_files(folder: Path, *, skip: Iterable[str] = (), deep: bool = False) -> Iterator[tuple[Path, str]]:
    """Each YAML or JSON file in the folder, with its text."""
    skipped = set(skip)
    for path in sorted(folder.glob("**/*" if deep else "*")):
        if path.suffix in (".yaml", ".yml", ".json") and path.name not in skipped and path.is_file():
            yield path, read_text(path) or ""


def _bytes(path: Path) -> bytes | None:
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise ConfigError(f"{path}: this is a pipe or a device. Name a regular file.")
        if status.st_size > LARGEST_FILE:
            raise ConfigError(
                f"{path}: it passes the limit of {LARGEST_FILE >> 20} MiB. Split it, or move it away."
            )
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None


def write_problem(path: Path) -> str | None:
    """Why the file could not be written, as far as that shows beforehand. Missing folders will be made."""
    real = Path(os.path.realpath(path))
    if any(len(os.fsencode(part)) > _LONGEST_NAME for part in real.parts):
        return f"{path}: a name in it passes the limit of {_LONGEST_NAME} bytes. Shorten it."
    for link in (path, *path.parents):
        target = Path(os.path.realpath(link))
        if link.is_symlink() and not (target.parent if link == path else target).is_dir():
            return (
                f"{link}: this link leads to {target}, in no folder that exists. Correct or remove the link."
            )
    folder = next(folder for folder in real.parents if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        return f"{path}: cannot be written, since {folder} is not a folder that you may write in. Check it."
    return None


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Replaces the file in one step.

    Without `mode`, an existing file keeps its own and a new one follows the umask.
    """
    path = path.resolve()
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    scratch = path.with_name(f".outpub-{secrets.token_hex(8)}.tmp")
    descriptor = os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else mode)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if mode is not None:
            scratch.chmod(mode)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def scratch_files(folder: Path) -> list[Path]:
    """The folder's temporary files: those of a write under way, or of a run that was killed."""
    return list(folder.glob(f".outpub-{'[0-9a-f]' * 16}.tmp"))


@contextmanager
def locked(folder: Path, *, shared: bool = False) -> Iterator[None]:
    """Create the folder, hold it alone, and remove what a killed run left in it.

    A `shared` lock lets in others who only read. Locking the folder itself leaves no lock file in Git.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        for stray in scratch_files(folder):
            with suppress(OSError):
                stray.unlink()
        yield
    finally:
        os.close(descriptor)

"""What all the jobs of one tree share: its repositories, its files, and the renders that were already made."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory

from outpub.estate.rendering.files import read_text
from outpub.estate.rendering.locating import Original
from outpub.estate.rendering.repositories import Repositories
from outpub.manifests.external_secret_spec import Fields
from outpub.model.errors import ConfigError


class Renders:
    """Each program's output, by a digest of all that it depends on. It is kept in memory only."""

    def __init__(self) -> None:
        self._outputs: dict[bytes, str | ConfigError] = {}
        self._locks: dict[bytes, threading.Lock] = {}
        self.runaways: dict[bytes, ConfigError] = {}  # by chart, so that one that hangs is waited for once

    def once(self, key: bytes, render: Callable[[], str]) -> str:
        """Raises the render's ConfigError each time."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outputs:
                try:
                    self._outputs[key] = render()
                except ConfigError as error:
                    self._outputs[key] = error
        if isinstance(output := self._outputs[key], ConfigError):
            raise output
        return output


@dataclass(slots=True)
class Workshop:
    repositories: Repositories
    renders: Renders
    may_fetch: bool = False
    digests: dict[Path, bytes] = field(default_factory=dict)  # of charts
    kustomizations: dict[Path, Fields] = field(default_factory=dict)  # parsed, since overlays share bases
    _originals: dict[Path, Original] = field(default_factory=dict)

    def original(self, path: Path) -> Original:
        """The file, read once. Raises ConfigError."""
        if path not in self._originals:
            if path.is_symlink() and self.repositories.holding(path):
                self.repositories.inside(path)
            self._originals[path] = Original(self.repositories.shown(path), read_text(path))
        return self._originals[path]

    def originals(self, *paths: Path) -> tuple[Original, ...]:
        """Those of the files that can be read. A subchart's templates, for one, are inside its archive."""
        found = []
        for path in paths:
            try:
                found.append(self.original(path))
            except ConfigError:
                continue
        return tuple(found)

    def originals_with(self, pattern: re.Pattern[str], path: Path) -> tuple[Original, ...]:
        """The file if it has the pattern. Otherwise it is not kept, since most files are read only once."""
        try:
            return self.originals(path) if pattern.search(read_text(path)) else ()
        except ConfigError:
            return ()


def digest_of(*parts: str | bytes) -> bytes:
    digest = blake2b(digest_size=16)
    for part in parts:
        content = part.encode(errors="replace") if isinstance(part, str) else part
        digest.update(len(content).to_bytes(8) + content)
    return digest.digest()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="outpub-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()

"""Whether anybody still reads an entry. A wrong "no" deletes it, so every doubt counts as a reader."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from outpub.model.errors import ConfigError
from outpub.model.links import EntryName
from outpub.model.urls import Url
from outpub.readers.inputs import matches_any

if TYPE_CHECKING:
    from outpub.readers.found import Found, Unread
    from outpub.readers.index import Index, Reader

_MOST_LISTED = 3


def listed(readers: Sequence["Reader"]) -> str:
    more = f" (and {len(readers) - _MOST_LISTED} more)" if len(readers) > _MOST_LISTED else ""
    return ", ".join(map(str, readers[:_MOST_LISTED])) + more


class KnownReaders:
    """Nothing is gathered until an entry is asked about, which a run with no leftovers never does."""

    def __init__(self, ignore: tuple[str, ...], gather: Callable[[], "Found"]) -> None:
        self._ignore, self._gather = ignore, gather

    def of(self, url: Url, name: str, field: str | None = None) -> list["Reader"]:
        """The readers of the entry that the store at `url` calls `name` or, with `field`, of that field."""
        entry = EntryName.at(url, name)
        names = [name, entry.name]
        if matches_any(self._ignore, *names, *(f"{each}#{field}" for each in names if field)):
            return []
        readers = [*self._index.by_name(entry, field), *self._index.by_pattern(entry)]
        return list({str(reader): reader for reader in readers}.values())

    @property
    def unread(self) -> list["Unread"]:
        """What may hold more readers."""
        return [unread for unread in self._found.unread if unread.hides_readers]

    def require_all_read(self) -> None:
        """Call it before deleting anything for want of a reader."""
        if self.unread:
            raise ConfigError(
                *map(str, self.unread),
                "what those read cannot be kept from the prune. Fix or remove them, or prune nothing.",
            )

    @cached_property
    def _found(self) -> "Found":
        return self._gather()

    @cached_property
    def _index(self) -> "Index":
        # Most runs ask about no entry, and start sooner without this.
        from outpub.readers.index import Index

        return Index(self._found)

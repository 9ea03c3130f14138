"""How those who read a store spell its names. Each store's `spelling.py` says where it differs from this."""

import re
from collections.abc import Sequence

from outpub.model.links import EntryName, StoreView

# Starts a Vault name whose mount only a SecretStore could tell.
ANY_MOUNT = "*/"


class Spelling:
    possible_name = re.compile(".*", re.DOTALL)
    finds_by_path_alone = True  # whether ESO takes a `find` with neither a name nor tags

    def __init__(self, store: str) -> None:
        self.store = store

    def through(self, view: StoreView, key: str) -> list[EntryName]:
        """The entries that ESO may read for this key."""
        return [view.entry(view.prefix + key)]

    def anywhere(self, key: str) -> list[EntryName]:
        """The entries that the key may mean when its SecretStore is not known."""
        return self.through(StoreView(self.store), key)

    def at_path(self, path: str) -> list[EntryName]:
        """The entries that a placeholder's path may mean."""
        return [EntryName(self.store, path.strip("/"))]

    def found_as(self, view: StoreView | None, path: str, entry: EntryName) -> str | None:
        """The name under which a `find` in this path lists the entry, or None if it does not."""
        return entry.name if entry.name.startswith(path) else None

    def is_newest(self, key: str, version: str) -> bool:
        """Whether a reader of this key and version gets today's value."""
        return version in ("", "AWSCURRENT", "latest")

    def has_version(self, version: str) -> bool:
        """Whether an entry can have a version of this name."""
        return True

    def can_exist(self, name: str) -> bool:
        return bool(self.possible_name.fullmatch(name))


def in_folder(name: str, path: str) -> str | None:
    """The name, if it lies below the folder. An empty folder holds everything."""
    folder = path.strip("/")
    return name if not folder or name.strip("/").startswith(f"{folder}/") else None


def flattened(segments: Sequence[str], illegal: str) -> str:
    """A path as outpub names it in a store that has no folders."""
    return "--".join(re.sub(illegal, "-", segment) for segment in segments)

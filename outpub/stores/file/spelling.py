"""How readers name an entry of the file store: by its path."""

from outpub.model.links import EntryName, StoreView
from outpub.stores.spelling import Spelling, in_folder


class FileSpelling(Spelling):
    def found_as(self, view: StoreView | None, path: str, entry: EntryName) -> str | None:
        return in_folder(entry.name, path)


SPELLING = FileSpelling("file")

"""How readers name a secret of Key Vault: bare, or after `secret/`, `cert/` or `key/`."""

import re

from outpub.model.links import EntryName, StoreView
from outpub.stores.spelling import Spelling, flattened


class AzureSpelling(Spelling):
    possible_name = re.compile(r"[A-Za-z0-9-]+")

    def through(self, view: StoreView, key: str) -> list[EntryName]:
        kind, _, rest = key.partition("/")
        if not rest or kind not in ("secret", "cert", "key"):
            return [view.entry(key)]
        # A certificate also makes the secret of its name, and the two go together.
        return [view.entry(rest.partition("/")[0], "azure key" if kind == "key" else "")]

    def at_path(self, path: str) -> list[EntryName]:
        return [EntryName(self.store, flattened(path.strip("/").split("/"), r"[^A-Za-z0-9-]"))]

    def found_as(self, view: StoreView | None, path: str, entry: EntryName) -> str | None:
        # ESO lists the whole vault, whatever the path.
        return entry.name

    def has_version(self, version: str) -> bool:
        return bool(re.fullmatch("[0-9a-fA-F]{32}", version))


SPELLING = AzureSpelling("azure")

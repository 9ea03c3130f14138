"""How readers name an entry of Vault: with or without its mount and KV 2's `data/`."""

from dataclasses import replace

from outpub.model.links import EntryName, StoreView, without_data
from outpub.stores.spelling import ANY_MOUNT, Spelling, in_folder


class VaultSpelling(Spelling):
    def through(self, view: StoreView, key: str) -> list[EntryName]:
        if view.mount is None:
            return [view.entry(without_data(key) if view.is_kv2 else key.strip("/"))]
        if key.startswith(f"{view.mount}/"):
            key = key.removeprefix(f"{view.mount}/")
            key = key.removeprefix("data/") if view.is_kv2 else key
        return [view.entry(_tidy(f"{view.mount}/{key}"))]

    def anywhere(self, key: str) -> list[EntryName]:
        names = [without_data(key), _tidy(key), ANY_MOUNT + _tidy(key)]
        return [EntryName(self.store, name) for name in dict.fromkeys(names)]

    def at_path(self, path: str) -> list[EntryName]:
        return self.anywhere(path)

    def found_as(self, view: StoreView | None, path: str, entry: EntryName) -> str | None:
        mount = view.mount.strip("/") if view and view.mount else None
        if mount and not entry.name.startswith(f"{mount}/"):
            return None
        return in_folder(replace(entry, mount=mount or entry.mount).below_mount, path)

    def has_version(self, version: str) -> bool:
        return version.isdecimal()


def _tidy(path: str) -> str:
    return "/".join(filter(None, path.split("/")))


SPELLING = VaultSpelling("vault")

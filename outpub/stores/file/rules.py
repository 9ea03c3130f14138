"""The embedded store: one JSON file, for trying outpub."""

import sys
from collections.abc import Sequence

from outpub.model.errors import ConfigError
from outpub.model.identity import Identity, PolicyRole
from outpub.model.urls import Url
from outpub.stores.base import Rules
from outpub.stores.limits import Limits
from outpub.stores.paths import checked_path
from outpub.stores.starter import StarterStore


class FileRules(Rules):
    title = "the file store"
    options = frozenset({"scope"})
    limits = Limits(service=title, example_url="file://store.json?scope=prod/eks")
    accepts_empty = True
    keeps_history = False
    # Each batch rewrites the whole file.
    write_batch = delete_batch = sys.maxsize

    def __init__(self, url: Url) -> None:
        super().__init__(url)
        if not url.path:
            raise ConfigError("file:// needs a path, as in file://store.json?scope=prod/eks.")
        self.prefix = checked_path(url, url.options.get("scope", ""))

    @property
    def container(self) -> str:
        return self.url.path

    def name(self, segments: Sequence[str]) -> str:
        return "/".join(segment.replace("/", "-") for segment in segments)

    def eso_provider(self, identity: Identity) -> dict[str, object]:
        raise ConfigError("ESO cannot read the file store, so it has no SecretStore. Use another store.")

    def policy(self, role: PolicyRole, scopes: Sequence[str], names: Sequence[str] = ()) -> str:
        raise ConfigError("the file store has no policy: only its owner can read the file.")

    def starter(self) -> StarterStore:
        return StarterStore(self.url, ("ESO cannot read this store. To fill a Secret, change the URL.",))

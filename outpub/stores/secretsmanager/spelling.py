"""How readers name a secret of Secrets Manager: by name or ARN, with a stage as its version."""

import re

from outpub.model.links import EntryName, StoreView
from outpub.stores.spelling import Spelling


class SecretsManagerSpelling(Spelling):
    possible_name = re.compile(r"[A-Za-z0-9/_+=.@-]+")
    finds_by_path_alone = False

    def through(self, view: StoreView, key: str) -> list[EntryName]:
        return EntryName.of_arn(view.prefix + key) or super().through(view, key)

    def at_path(self, path: str) -> list[EntryName]:
        return [EntryName(self.store, path)]

    def has_version(self, version: str) -> bool:
        # ESO sends the version as a stage. These are other stores' ways of naming one.
        return version != "latest" and not version.isdecimal()


SPELLING = SecretsManagerSpelling("secretsmanager")

"""How readers name a parameter: by path or ARN, with a version or a label after a colon."""

import re
from dataclasses import replace

from outpub.model.links import EntryName, StoreView
from outpub.stores.spelling import Spelling, in_folder

# SSM passes a name below this on to Secrets Manager.
_REFERENCE = "/aws/reference/secretsmanager/"


class SsmSpelling(Spelling):
    possible_name = re.compile(r"[A-Za-z0-9_./-]+")
    finds_by_path_alone = False

    def through(self, view: StoreView, key: str) -> list[EntryName]:
        name = view.prefix + key
        if arns := EntryName.of_arn(name):
            return [replace(entry, name=entry.name.partition(":")[0]) for entry in arns]
        name = name.partition(":")[0]
        if name.startswith(_REFERENCE):
            return [view.entry(name.removeprefix(_REFERENCE), "secretsmanager")]
        return [view.entry(name)]

    def at_path(self, path: str) -> list[EntryName]:
        return [EntryName(self.store, "/" + path.strip("/"))]

    def found_as(self, view: StoreView | None, path: str, entry: EntryName) -> str | None:
        return in_folder(entry.name, path)

    def is_newest(self, key: str, version: str) -> bool:
        return super().is_newest(key, version) and ":" not in key.rpartition("/")[2]

    def has_version(self, version: str) -> bool:
        # A label may not start with aws or ssm, in any case. No label says which version is the latest.
        return version != "latest" and not version.lower().startswith(("aws", "ssm"))


SPELLING = SsmSpelling("ssm")

"""How readers name a secret of GCP Secret Manager: by its bare id."""

import re

from outpub.model.links import EntryName
from outpub.stores.spelling import Spelling, flattened


class GcpSpelling(Spelling):
    possible_name = re.compile(r"[A-Za-z0-9_-]+")
    finds_by_path_alone = False

    def at_path(self, path: str) -> list[EntryName]:
        return [EntryName(self.store, flattened(path.strip("/").split("/"), r"[^\w-]"))]


SPELLING = GcpSpelling("gcp")

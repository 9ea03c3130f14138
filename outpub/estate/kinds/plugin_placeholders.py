"""argocd-vault-plugin's placeholders, which read an entry from any text of any object."""

import re
from collections.abc import Iterator

from outpub.estate.facts import Need
from outpub.estate.kinds.objects import KubeObject, is_true
from outpub.estate.origins import CLUSTER
from outpub.estate.placeholders import Defaults, Placeholder, Request, split_text
from outpub.estate.places import Entries, Target
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at
from outpub.model.links import EntryName, gcp_project
from outpub.stores.bundle import field_name
from outpub.stores.registry import SCHEMES, spelling_of

_PREFIX = "avp.kubernetes.io/"
_GCP_PATH = re.compile(r"projects/([^/]+)/secrets/([^/]+)")


def needs_in(obj: KubeObject, holder: Fields, key: str, text: str) -> Iterator[Need]:
    if "<" not in text or obj.origin.deployment.unit == CLUSTER:
        return
    annotations = mapping_at(obj.data, "metadata", "annotations")
    if is_true(annotations.get(_PREFIX + "ignore")):
        return
    path, version = (text_at(annotations, _PREFIX + name) or None for name in ("path", "secret-version"))
    for part in split_text(text, Defaults(path, version, None)):
        if isinstance(part, Placeholder):
            request = part.request
            yield Need(
                obj.origin,
                obj.locate(holder, key),
                Entries(request.path, tuple(_targets(request))),
                request.key,
                slot=key,
                is_optional=is_true(annotations.get(_PREFIX + "remove-missing")),
                version=request.version or "",
            )


def _targets(request: Request) -> Iterator[Target]:
    """A field of the entry at the path, as the plugin reads it, or the entry below it, as `substitute` does."""
    path, key = request.path.strip("/"), request.key
    if gcp := _GCP_PATH.fullmatch(path):
        yield Target(EntryName("gcp", gcp[2], None, gcp_project(gcp[1])), None if key == gcp[2] else key)
        return
    if arns := EntryName.of_arn(path):
        yield from (Target(entry, key) for entry in arns)
        return
    for spelling in map(spelling_of, SCHEMES):
        for entry in spelling.at_path(request.path):
            yield from (Target(entry, field) for field in dict.fromkeys([key, field_name(key)]))
        yield from map(Target, spelling.at_path(f"{path}/{key}"))
    if "/" not in path:
        yield Target(EntryName("azure", key, None, path.lower()))

"""The live readers of a cluster. It lists objects, and never asks for a Secret."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from outpub.estate.facts import Fact, Unread
from outpub.estate.kinds.objects import WHOLE_COPY
from outpub.estate.kinds.registry import KINDS, Kind
from outpub.estate.kinds.walk import Setting, facts_in
from outpub.estate.origins import CLUSTER, Deployment, Location
from outpub.estate.rendering.locating import always
from outpub.manifests.external_secret_spec import mapping_at, mappings_in, text_at
from outpub.model.errors import SourceError
from outpub.remote.kubernetes import ForbiddenError, Kubernetes, NotFoundError

_PAGE = 250
_SETTING = Setting(always(Location(CLUSTER)), Deployment(CLUSTER))


def facts_in_cluster(context: str | None) -> list[Fact | Unread]:
    """Raises SourceError if the cluster cannot be reached. A kind that may not be listed is unread."""
    found: list[Fact | Unread] = []
    with Kubernetes(context) as kubernetes:
        for kind in (kind for kind in KINDS if kind.versions):
            try:
                for item in _listed(kubernetes, kind.name, _requests(kubernetes, kind)):
                    found += facts_in(_document(kind, item), _SETTING)
            except ForbiddenError as error:
                # A role from before outpub knew a kind must not start to fail.
                if kind.is_required or _is_served(kubernetes, kind):
                    hides_readers = kind.is_required or kind.reads_entries
                    found.append(Unread(CLUSTER, error.problems[0], kind.is_required, hides_readers))
    return found


def _is_served(kubernetes: Kubernetes, kind: Kind) -> bool:
    """A cluster also forbids a kind that it does not have. Every role may ask which APIs there are."""
    try:
        groups = kubernetes.call("list the APIs", kubernetes.apis.get_api_versions).groups
    except ForbiddenError:
        return True
    return kind.group in ("", *(group.name for group in groups))


def _requests(kubernetes: Kubernetes, kind: Kind) -> list[Callable[..., Any]]:
    """A request for each version that may serve the kind."""
    options = {"field_selector": f"metadata.name={kind.only_named}"} if kind.only_named else {}
    if not kind.group:
        name = re.sub("(?<!^)(?=[A-Z])", "_", kind.name).lower()
        return [partial(getattr(kubernetes.core, f"list_{name}_for_all_namespaces"), **options)]
    plural = kind.name.lower() + ("es" if kind.name.endswith("s") else "s")
    list_all = kubernetes.custom.list_cluster_custom_object
    return [partial(list_all, kind.group, version, plural, **options) for version in kind.versions]


def _listed(kubernetes: Kubernetes, kind: str, requests: list[Callable[..., Any]]) -> list[Any]:
    for request in requests:
        try:
            return list(_items(kubernetes, kind, request))
        except NotFoundError:
            continue
    return []


def _items(kubernetes: Kubernetes, kind: str, request: Callable[..., Any]) -> Iterator[Any]:
    def page_of(**options: object) -> Any:
        # As plain data: the SDK's own classes are slow to build, and spell the keys differently.
        return json.loads(request(**options, _preload_content=False).data)

    token = ""
    while True:
        more = {"_continue": token} if token else {}
        page = kubernetes.call(f"list every {kind}", page_of, limit=_PAGE, **more)
        if not isinstance(page, dict) or "items" not in page:
            raise SourceError(
                f"cannot list every {kind}: the reply is not a list. Check the kubeconfig's server."
            )
        # A controller's pods and jobs repeat its template, and it is listed itself.
        yield from (
            item for item in mappings_in(page["items"]) if kind not in ("Pod", "Job") or not _is_owned(item)
        )
        if not (token := text_at(page, "metadata", "continue")):
            return


def _is_owned(item: Any) -> bool:
    return bool(mapping_at(item, "metadata").get("ownerReferences"))


def _document(kind: Kind, item: Any) -> dict[str, object]:
    """Only a pod keeps its annotations, but not the one that repeats the whole object."""
    metadata = {key: mapping_at(item, "metadata").get(key) for key in ("name", "namespace", "labels")}
    if kind.name == "Pod":
        metadata["annotations"] = {**mapping_at(item, "metadata", "annotations"), WHOLE_COPY: ""}
    parts = {key: item.get(key) for key in ("spec", "data")}
    return {
        "apiVersion": f"{kind.group}/{kind.versions[0]}",
        "kind": kind.name,
        "metadata": metadata,
        **parts,
    }

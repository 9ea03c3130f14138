"""The live readers of a cluster. It lists objects, and never asks for a Secret."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from outpub.manifests.external_secret_spec import mapping_at, mappings_in, text_at
from outpub.model.errors import SourceError
from outpub.readers.found import CLUSTER, Found, Location, Unread
from outpub.readers.locating import always
from outpub.readers.objects import Origin, add_readers
from outpub.remote.kubernetes import ForbiddenError, Kubernetes, NotFoundError

_ESO = ("external-secrets.io", ("v1", "v1beta1"))
_APPS, _BATCH, _ARGO = ("apps", ("v1",)), ("batch", ("v1",)), ("argoproj.io", ("v1alpha1",))
_KINDS = {
    **dict.fromkeys(("ExternalSecret", "ClusterExternalSecret", "SecretStore", "ClusterSecretStore"), _ESO),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet"), _APPS),
    **dict.fromkeys(("CronJob", "Job"), _BATCH),
    **dict.fromkeys(("ApplicationSet", "Rollout"), _ARGO),
}
_PAGE = 250


def readers_in_cluster(context: str | None) -> Found:
    """Raises SourceError if the cluster cannot be reached. A kind that may not be listed is unread."""
    found = Found()
    with Kubernetes(context) as kubernetes:
        for kind, requests in _requests(kubernetes).items():
            try:
                for item in _listed(kubernetes, kind, requests):
                    _add(found, kind, item)
            except ForbiddenError as error:
                is_reader = kind.endswith("ExternalSecret")
                found.unread.append(Unread(CLUSTER, error.problems[0], is_reader, hides_readers=is_reader))
    return found


def _requests(kubernetes: Kubernetes) -> dict[str, list[Callable[..., Any]]]:
    """For each kind, a request for each version that may serve it."""
    list_all = kubernetes.custom.list_cluster_custom_object
    requests: dict[str, list[Callable[..., Any]]] = {
        kind: [partial(list_all, group, version, f"{kind.lower()}s") for version in versions]
        for kind, (group, versions) in _KINDS.items()
    }
    core = kubernetes.core
    requests["ConfigMap"] = [
        partial(core.list_config_map_for_all_namespaces, field_selector="metadata.name=argocd-cm")
    ]
    requests["Pod"] = [core.list_pod_for_all_namespaces]
    return requests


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


def _add(found: Found, kind: str, item: Any) -> None:
    metadata = {key: text_at(item, "metadata", key) for key in ("name", "namespace")}
    document = {"kind": kind, "metadata": metadata, "spec": item.get("spec"), "data": item.get("data")}
    add_readers(found, document, Origin(always(Location(CLUSTER)), CLUSTER))

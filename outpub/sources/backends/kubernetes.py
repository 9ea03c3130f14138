"""The kubernetes backend, and Secrets that hold outputs."""

import os
from contextlib import suppress

from outpub.model.errors import SourceError, TransientError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url
from outpub.model.values import Json
from outpub.remote import kubernetes as cluster
from outpub.sources.backends import remote
from outpub.sources.formats import secrets
from outpub.sources.formats.documents import Document
from outpub.sources.formats.parse import MissingStateError, parse_secrets
from outpub.sources.formats.resources import Reducer

_MOST_PARTS = 256
_MOST_LISTED = 3  # a listing brings each state whole


class KubernetesState:
    def __init__(self, location: str) -> None:
        url = Url.parse(location)
        self._namespace, kind, name = remote.parts_of(
            url,
            r"([a-z0-9-]+)/(secret/)?([a-z0-9][a-z0-9.-]*)",
            "NAMESPACE/SUFFIX or kubernetes://NAMESPACE/secret/NAME, in lower case",
        )
        self._holds_outputs = bool(kind)
        url.allow(["context", "plain" if kind else "workspace"])
        self._name = name if kind else f"tfstate-{remote.workspace_of(url) or 'default'}-{name}"
        self._suffix = name
        self._names_workspace = "workspace" in url.options
        self._other_form = f"kubernetes://{self._namespace}/secret/{name}"
        self._context = url.options.get("context")
        self._plain = [key.strip() for key in url.options.get("plain", "").split(",") if key.strip()]

    def read(self, reducer: Reducer | None) -> Snapshot:
        with self._cluster() as client:
            try:
                if self._holds_outputs:
                    return secrets.from_outputs_secret(self._get(client, self._name), self._plain)
                snapshot = remote.retrying(lambda: self._state(client, reducer))
            except cluster.NotFoundError:
                raise self._missing() from None
            if not self._names_workspace:
                self._check_default_is_meant(client, is_empty=not snapshot.outputs)
            return snapshot

    def _missing(self) -> MissingStateError:
        secret = f"{self._namespace}/{self._name}"
        if self._holds_outputs:
            return MissingStateError(
                f"there is no Secret {secret}. Check the name, and that the object which writes it is applied "
                "and has not been deleted."
            )
        problem = remote.missing(f"the Secret {secret}")
        return MissingStateError(f"{problem} For a Secret of outputs, use {self._other_form}")

    def _check_default_is_meant(self, client: cluster.Kubernetes, *, is_empty: bool) -> None:
        """Refuses the default workspace if there are others, or if it is empty and there may be.

        Under `spec.workspace`, tofu-controller leaves an empty or old default state beside the real one.
        """
        try:
            found = client.call(
                f"list the states in {self._namespace}",
                client.core.list_namespaced_secret,
                self._namespace,
                label_selector=f"tfstate=true,tfstateSecretSuffix={self._suffix},tfstateWorkspace!=default",
                limit=_MOST_LISTED,
            )
        except (cluster.ForbiddenError, cluster.NotFoundError):
            if not is_empty:
                return
            problem = "the default workspace has no outputs, and there may be others"
        else:
            names = {
                (item.metadata.labels or {}).get("tfstateWorkspace", "default") for item in found.items or ()
            }
            others = sorted(names - {"default"})
            if not others:
                return
            problem = f"beside the default workspace there is also {', '.join(others)}"
        raise SourceError(f"{problem}. Say which to read: add ?workspace=NAME, or ?workspace=default.")

    def _cluster(self) -> cluster.Kubernetes:
        """Connects to the cluster that holds the Secret.

        A state is where Terraform's backend finds it, whichever cluster kubectl is set to.
        """
        if self._holds_outputs:
            return cluster.Kubernetes(self._context)
        kubeconfig = os.environ.get("KUBE_CONFIG_PATH") or os.environ.get("KUBE_CONFIG_PATHS")
        return cluster.Kubernetes(self._context or os.environ.get("KUBE_CTX") or None, kubeconfig)

    def _state(self, client: cluster.Kubernetes, reducer: Reducer | None) -> Snapshot:
        parts = [self._get(client, self._name)]
        with suppress(SourceError):
            return parse_secrets(parts, reducer)
        # A Role may allow only the first Secret. If there are more, the state is then seen to be cut short.
        with suppress(cluster.NotFoundError, cluster.ForbiddenError):
            while len(parts) < _MOST_PARTS:
                parts.append(self._get(client, f"{self._name}-part-{len(parts)}"))
        try:
            return parse_secrets(parts, reducer)
        except SourceError as error:
            if len(parts) == 1:
                raise
            # Terraform rewrites the parts one at a time.
            raise TransientError(*error.problems) from None

    def _get(self, client: cluster.Kubernetes, name: str) -> Document:
        action = f"get the Secret {self._namespace}/{name}"
        secret = client.call(action, client.core.read_namespaced_secret, name, self._namespace)
        if getattr(secret, "kind", None) != "Secret":
            raise SourceError("the reply is not a Secret. Check the kubeconfig's server.")
        owners = getattr(secret.metadata, "owner_references", None) or ()
        metadata: Json = {"name": name, "ownerReferences": [{"kind": owner.kind} for owner in owners]}
        return {"metadata": metadata, "data": secret.data}

"""All of the Kubernetes calls of `verify --cluster` and `apply --refresh`."""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.model.consumers import ConfigMap, Eso, ExternalSecret
from outpub.remote.kubernetes import ForbiddenError, Kubernetes
from outpub.verify.cluster_choice import ClusterChoice
from outpub.verify.live_objects import Delivery, LiveConsumer, LiveContents, LiveExternalSecret, Unreadable

# Any new annotation makes ESO refresh, but a ClusterExternalSecret passes down only this one.
FORCE_SYNC = "external-secrets.io/force-sync"
_PASSES_DOWN_SINCE = (0, 20)


class LiveCluster:
    """The constructor fails early if the extra, the kubeconfig, the API or the credentials are missing."""

    def __init__(self, choice: ClusterChoice, eso: Eso) -> None:
        self.choice, self._eso = choice, eso
        self._kubernetes = Kubernetes(choice.context)
        self._core, self._custom = self._kubernetes.core, self._kubernetes.custom
        self._api = eso.api_version.split("/")
        with suppress(ForbiddenError):
            self._kubernetes.get("reach the cluster", self._kubernetes.apis.get_api_versions)

    def __enter__(self) -> "LiveCluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._kubernetes.close()

    def live_consumer(self, secret: ExternalSecret) -> LiveConsumer:
        if secret.namespace_selector is None:
            delivery = self._delivery(secret, secret.namespace or self._namespace)
            spec = delivery.external_secret.spec if delivery.external_secret else None
            return LiveConsumer(f"{delivery.namespace}/{secret.name}", spec, (delivery,))
        found = self._eso_object(secret.kind, None, secret.name) or {}
        status = found.get("status") or {}
        return LiveConsumer(
            secret.name,
            ExternalSecretSpec.of(found) if found else None,
            tuple(self._delivery(secret, name) for name in status.get("provisionedNamespaces") or ()),
            processed=bool(status),
            failed_namespaces=tuple(failed["namespace"] for failed in status.get("failedNamespaces") or ()),
        )

    def config_map(self, config_map: ConfigMap) -> tuple[str, LiveContents | Unreadable]:
        namespace = config_map.namespace or self._namespace
        return f"{namespace}/{config_map.name}", self.named_config_map(namespace, config_map.name)

    def named_config_map(self, namespace: str, name: str) -> LiveContents | Unreadable:
        return self._contents("ConfigMap", self._core.read_namespaced_config_map, namespace, name, str.encode)

    def secret(self, namespace: str, name: str) -> LiveContents | Unreadable:
        return self._contents("Secret", self._core.read_namespaced_secret, namespace, name, b64decode)

    def ask_for_refresh(self, secret: ExternalSecret, live: LiveConsumer) -> None:
        """Asks ESO for a refresh, with an annotation.

        Argo CD ignores an annotation that Git never had, so nothing goes out of sync.
        """
        now = datetime.now(UTC).isoformat()
        body: dict[str, object] = {"metadata": {"annotations": {FORCE_SYNC: now}}}
        if secret.namespace_selector is None:
            patch, place = self._custom.patch_namespaced_custom_object, [secret.namespace or self._namespace]
        else:
            patch, place = self._custom.patch_cluster_custom_object, []
            # Annotating its ExternalSecrets would not do: the controller takes that back at once.
            if self._eso.version < _PASSES_DOWN_SINCE:
                body = {"spec": {"externalSecretMetadata": {"annotations": {"force-sync": now}}}}
        path = [*self._api, *place, _plural(secret.kind), secret.name]
        self._kubernetes.call(
            f"patch the {secret.kind} {live.name}", patch, *path, body, field_manager="outpub"
        )

    def _delivery(self, secret: ExternalSecret, namespace: str) -> Delivery:
        found = self._eso_object("ExternalSecret", namespace, secret.name)
        # Read second, since ESO writes the Secret before the status that reports it.
        target = self.secret(namespace, secret.target)
        if found is None:
            return Delivery(namespace, None, target)
        ready, message = _readiness(found)
        version = (found.get("status") or {}).get("syncedResourceVersion", "")
        live = LiveExternalSecret(ExternalSecretSpec.of(found), ready, message, version)
        return Delivery(namespace, live, target, self._store_ready(secret, namespace))

    def _store_ready(self, secret: ExternalSecret, namespace: str) -> bool | Unreadable:
        kind, name = secret.route.kind, secret.route.secret_store
        try:
            found = self._eso_object(kind, namespace if kind == "SecretStore" else None, name)
        except ForbiddenError:
            return Unreadable.FORBIDDEN
        return Unreadable.MISSING if found is None else _readiness(found)[0] is not False

    def _eso_object(self, kind: str, namespace: str | None, name: str) -> Any:
        if namespace is None:
            get = self._custom.get_cluster_custom_object
            return self._kubernetes.get(f"get the {kind} {name}", get, *self._api, _plural(kind), name)
        get = self._custom.get_namespaced_custom_object
        return self._kubernetes.get(
            f"get the {kind} {namespace}/{name}", get, *self._api, namespace, _plural(kind), name
        )

    @property
    def _namespace(self) -> str:
        return self._kubernetes.default_namespace

    def _contents(
        self, kind: str, read: Callable[..., Any], namespace: str, name: str, decode: Callable[[str], bytes]
    ) -> LiveContents | Unreadable:
        try:
            found = self._kubernetes.get(f"get the {kind} {namespace}/{name}", read, name, namespace)
        except ForbiddenError:
            return Unreadable.FORBIDDEN
        if found is None:
            return Unreadable.MISSING
        data = {key: decode(text or "") for key, text in (found.data or {}).items()}
        return LiveContents(data, found.metadata.labels or {}, found.metadata.annotations or {})


def _plural(kind: str) -> str:
    return f"{kind.lower()}s"


def _readiness(found: Any) -> tuple[bool | None, str]:
    for condition in (found.get("status") or {}).get("conditions") or ():
        if condition.get("type") == "Ready":
            return condition.get("status") == "True", condition.get("message", "")
    return None, ""

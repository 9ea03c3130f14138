"""The Kubernetes service account in a SecretStore for GKE or AKS workload identity."""

from outpub.model.errors import ConfigError
from outpub.model.identity import Identity
from outpub.model.urls import Url


def service_account_ref(url: Url, identity: Identity) -> dict[str, object] | None:
    """The SecretStore's `serviceAccountRef`, or None to let ESO use its controller's own identity."""
    if not identity.service_account:
        if identity.audiences or identity.cluster_project:
            raise ConfigError(f"{url}: audiences and the cluster's project need a service account. Name one.")
        return None
    fields = {
        "name": identity.service_account,
        "namespace": identity.namespace,
        "audiences": list(identity.audiences),
    }
    return {key: value for key, value in fields.items() if value}

"""Who reaches a store: the roles that `outpub policy` knows, and ESO's workload identity."""

from dataclasses import dataclass
from enum import StrEnum


class PolicyRole(StrEnum):
    PLANNER = "planner"
    WRITER = "writer"
    READER = "reader"


@dataclass(frozen=True, slots=True)
class Identity:
    """The `create:` block of a store's `secretStore`."""

    auth: str | None = None  # irsa, pod-identity, kubernetes, gke or aks; None for the store's usual one
    service_account: str | None = None
    namespace: str | None = None  # the service account's; None in a namespaced SecretStore
    role: str | None = None  # Vault's role, or an IAM role for ESO to assume
    mount: str | None = None  # Vault's Kubernetes auth mount
    server: str | None = None  # Vault's address as the cluster sees it
    audiences: tuple[str, ...] = ()
    cluster_project: str | None = None  # the GKE cluster's project, if the secrets are in another

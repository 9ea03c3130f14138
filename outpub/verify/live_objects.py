"""What a cluster holds. Any of it may be or quote a sensitive value, so none of it is printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from outpub.manifests.external_secret_spec import ExternalSecretSpec


class Unreadable(Enum):
    """Why an object could not be read."""

    MISSING = "missing"
    FORBIDDEN = "forbidden"


@dataclass(frozen=True, slots=True, repr=False)
class LiveContents:
    """What a Secret or a ConfigMap holds."""

    data: Mapping[str, bytes]
    labels: Mapping[str, str]
    annotations: Mapping[str, str]


@dataclass(frozen=True, slots=True, repr=False)
class LiveExternalSecret:
    spec: ExternalSecretSpec
    ready: bool | None  # None until ESO has tried
    message: str
    synced_version: str  # changes with each refresh that was asked for and succeeded


@dataclass(frozen=True, slots=True, repr=False)
class Delivery:
    """An ExternalSecret and its Secret, in one namespace."""

    namespace: str
    external_secret: LiveExternalSecret | None
    target: LiveContents | Unreadable
    store_ready: bool | Unreadable = True


@dataclass(frozen=True, slots=True, repr=False)
class LiveConsumer:
    """All that a cluster has of one ExternalSecret or ClusterExternalSecret."""

    name: str  # as NAMESPACE/NAME, unless it is a ClusterExternalSecret
    spec: ExternalSecretSpec | None  # None if the cluster has no such object
    deliveries: tuple[Delivery, ...] = ()
    processed: bool = True
    failed_namespaces: tuple[str, ...] = ()

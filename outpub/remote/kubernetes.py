"""The Kubernetes API, for sources and for checks of a live cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from outpub.disk import with_home
from outpub.model.errors import OutpubError, SourceError, needs_extra

# Seconds to connect and to read. The SDK waits for ever unless each call passes this as _request_timeout.
TIMEOUT = (5, 30)


class NotFoundError(SourceError):
    """The API has no such object, or no such kind."""


class ForbiddenError(SourceError):
    """RBAC denies the request."""


def kubeconfig_paths() -> str:
    """The SDK reads KUBECONFIG only once, on import. KUBE_CONFIG_PATH is what Terraform's backend reads."""
    return os.environ.get("KUBECONFIG") or os.environ.get("KUBE_CONFIG_PATH") or "~/.kube/config"


def connect(context: str | None = None) -> Any:
    """A kubernetes.client.ApiClient: from the kubeconfig if there is one, else from the pod's account."""
    with needs_extra("kubernetes", "Reading from Kubernetes"):
        kubernetes = import_module("kubernetes")  # only its newer releases have types
        from urllib3 import Retry

    client, config = kubernetes.client, kubernetes.config
    settings = client.Configuration()
    listed = kubeconfig_paths()
    files = [path for name in listed.split(os.pathsep) if (path := with_home(name)).is_file()]
    if not files and (context or "KUBERNETES_SERVICE_HOST" not in os.environ):
        raise SourceError(f"there is no kubeconfig at {listed}. Set KUBECONFIG to your cluster's.")
    try:
        if files:
            paths = os.pathsep.join(map(str, files))
            config.load_kube_config(paths, context, client_configuration=settings, persist_config=False)
        else:
            config.load_incluster_config(client_configuration=settings)
    except Exception:  # YAML, OS and SDK errors alike may quote the file, which holds credentials
        if not files:
            raise SourceError("the pod has no service account token. Mount one, or set KUBECONFIG.") from None
        which = f"context {context}" if context else "current context"
        raise SourceError(
            f"the kubeconfig at {listed} has no usable {which}. Check it with: kubectl config get-contexts"
        ) from None
    settings.retries = Retry(
        total=3,
        read=1,
        other=0,
        redirect=False,
        backoff_factor=0.2,
        status_forcelist=(429, 500, 502, 503, 504),
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    return client.ApiClient(settings)


@contextmanager
def translated(action: str) -> Iterator[None]:
    """Wrap SDK calls. `action` completes "cannot ...", as in "get the Secret apps/db"."""
    from kubernetes.client.exceptions import ApiException
    from urllib3.exceptions import HTTPError, SSLError

    try:
        yield
    except ApiException as error:
        raise _refusal(action, error.status or 0, "SSL" in str(error.reason)) from None
    except HTTPError as error:
        raise _refusal(action, 0, isinstance(getattr(error, "reason", error), SSLError)) from None
    except (ValueError, OSError):  # these quote the token that is no valid header, or the reply
        raise SourceError(
            f"cannot {action}: the request or its reply is not valid. Check the kubeconfig's server and user."
        ) from None


def _refusal(action: str, status: int, tls: bool) -> OutpubError:
    if status == 404:
        return NotFoundError(f"cannot {action}: it does not exist. Check the name, namespace and context.")
    if status == 403:
        return ForbiddenError(f"cannot {action}: Kubernetes denies it. Grant that in a Role.")
    causes = {
        0: "the Kubernetes API's certificate is not trusted. Check the kubeconfig's certificate authority."
        if tls
        else "the Kubernetes API does not answer. Check the context with: kubectl cluster-info",
        401: "Kubernetes does not accept the credentials. Log in again.",
    }
    return SourceError(f"cannot {action}: {causes.get(status, f'Kubernetes answered {status}. Try again.')}")

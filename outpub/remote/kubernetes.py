"""The Kubernetes API, for sources and for checks of a live cluster."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

from outpub.disk import decoded, with_home
from outpub.model.errors import SourceError, StoreError, UnreachableError, needs_extra
from outpub.remote import statuses
from outpub.remote.deadlines import within_deadline
from outpub.remote.retries import retry

# Seconds to connect and to read. The SDK waits for ever unless each call passes this.
TIMEOUT = (5, 30)
_ATTEMPTS = 4
_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class NotFoundError(SourceError):
    """The API has no such object, or no such kind."""


class ForbiddenError(SourceError):
    """RBAC denies the request."""


class Kubernetes:
    """One cluster. `core`, `custom` and `apis` hold the SDK's methods, which go through `call`."""

    def __init__(self, context: str | None = None, kubeconfig: str | None = None) -> None:
        self._context = context
        self._kubeconfig = kubeconfig or _kubeconfig_paths()
        self._client = _api_client(context, self._kubeconfig)
        sdk = import_module("kubernetes.client")
        self.core = sdk.CoreV1Api(self._client)
        self.custom = sdk.CustomObjectsApi(self._client)
        self.apis = sdk.ApisApi(self._client)

    def __enter__(self) -> "Kubernetes":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.close()

    def call(self, action: str, method: Callable[..., Any], *arguments: object, **options: object) -> Any:
        """Makes one request. `action` completes "cannot ...", as in "get the Secret apps/db"."""
        attempt = partial(_attempt, action, method, *arguments, **options)
        try:
            return retry(
                lambda: within_deadline(attempt, "the Kubernetes API", TIMEOUT[1]), attempts=_ATTEMPTS
            )
        except statuses.NoSuchObjectError as error:
            raise NotFoundError(*error.problems) from None
        except statuses.DeniedError as error:
            raise ForbiddenError(*error.problems) from None
        except StoreError as error:
            raise SourceError(*error.problems) from None

    def get(self, action: str, method: Callable[..., Any], *arguments: object, **options: object) -> Any:
        """As `call`, but returns None if there is no such object, or no such kind."""
        with suppress(NotFoundError):
            return self.call(action, method, *arguments, **options)
        return None

    @cached_property
    def default_namespace(self) -> str:
        """Where kubectl puts a manifest that names no namespace."""
        config = import_module("kubernetes.config")
        with suppress(config.ConfigException):
            merged = config.kube_config.KubeConfigMerger(self._kubeconfig).config
            if merged is not None:
                context = config.kube_config.KubeConfigLoader(merged, self._context).current_context
                return str(context["context"].get("namespace") or "default")
        return decoded(_POD_NAMESPACE.read_bytes()).strip() if _POD_NAMESPACE.is_file() else "default"


def _kubeconfig_paths() -> str:
    """The kubeconfig files to load.

    The SDK reads KUBECONFIG only once, on import. KUBE_CONFIG_PATH is what Terraform's backend reads.
    """
    return os.environ.get("KUBECONFIG") or os.environ.get("KUBE_CONFIG_PATH") or "~/.kube/config"


def _api_client(context: str | None, listed: str) -> Any:
    """A kubernetes.client.ApiClient: from the kubeconfig if there is one, else from the pod's account."""
    with needs_extra("kubernetes", "Reading from Kubernetes"):
        kubernetes = import_module("kubernetes")  # only its newer releases have types
        from urllib3 import Retry

    client, config = kubernetes.client, kubernetes.config
    settings = client.Configuration()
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
    settings.retries = Retry(total=0, redirect=False, raise_on_status=False, respect_retry_after_header=False)
    return client.ApiClient(settings)


def _attempt(action: str, method: Callable[..., Any], *arguments: object, **options: object) -> Any:
    from kubernetes.client.exceptions import ApiException
    from urllib3.exceptions import HTTPError, SSLError

    cannot = f"cannot {action}:"
    try:
        return method(*arguments, **options, _request_timeout=TIMEOUT)
    except ApiException as error:
        if not error.status:
            raise _no_reply(cannot, is_tls="SSL" in str(error.reason)) from None
        answered = f"{cannot} Kubernetes answered {error.status}. Try again."
        raise statuses.error_for(
            error.status,
            temporary=answered,
            not_signed_in=f"{cannot} Kubernetes does not accept the credentials. Log in again.",
            denied=f"{cannot} Kubernetes denies it. Grant that in a Role.",
            not_found=f"{cannot} it does not exist. Check the name, namespace and context.",
            otherwise=answered,
        ) from None
    except HTTPError as error:
        raise _no_reply(cannot, is_tls=isinstance(getattr(error, "reason", error), SSLError)) from None
    except (ValueError, OSError):  # these quote the token that is no valid header, or the reply
        raise SourceError(
            f"{cannot} the request or its reply is not valid. Check the kubeconfig's server and user."
        ) from None


def _no_reply(cannot: str, *, is_tls: bool) -> StoreError:
    if is_tls:
        return StoreError(
            f"{cannot} the Kubernetes API's certificate is not trusted. "
            "Check the kubeconfig's certificate authority."
        )
    return UnreachableError(
        f"{cannot} the Kubernetes API does not answer. Check the context with: kubectl cluster-info"
    )

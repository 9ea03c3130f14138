"""Argo CD's cluster Secrets, whose annotations and labels ApplicationSets read."""

from dataclasses import replace

from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.errors import ConfigError
from outpub.model.references import Binding, Fixed

SECRET_TYPE = "argocd.argoproj.io/secret-type"
_LOCAL_NAME, _LOCAL_SERVER = "in-cluster", "https://kubernetes.default.svc"


def created(secret: ExternalSecret, cluster: str, server: Binding | None) -> ExternalSecret:
    if server is None and cluster != _LOCAL_NAME:
        raise ConfigError(f"a cluster other than {_LOCAL_NAME} needs its server. Add server: URL.")
    own = [
        Assignment("name", Fixed(cluster)),
        Assignment(
            "server", server or Fixed(_LOCAL_SERVER), exposure="a cluster's server, which Applications show"
        ),
        Assignment(SECRET_TYPE, Fixed("cluster"), Section.LABEL),
    ]
    if not any(assignment.section is Section.CONFIG for assignment in secret.assignments):
        own.append(Assignment("config", Fixed({"tlsClientConfig": {"insecure": False}}), Section.CONFIG))
    # With Owner, removing the ExternalSecret would delete the cluster, and its Applications with it.
    return replace(secret, assignments=(*secret.assignments, *own), creation_policy="Orphan")


def merged(secret: ExternalSecret, server: Binding | None) -> ExternalSecret:
    if server is not None or any(assignment.section is Section.CONFIG for assignment in secret.assignments):
        raise ConfigError(
            "mode merge leaves server and config to the Secret's owner. Remove them, or use create."
        )
    # ESO takes back all that it wrote under one name, so after mode create that name would empty the Secret.
    return replace(secret, name=f"{secret.name}-merge", creation_policy="Merge")

"""Argo CD's cluster Secrets, whose annotations and labels ApplicationSets read."""

import re
from collections.abc import Iterator
from dataclasses import replace

from outpub.manifests import argocd_config
from outpub.manifests.passwords import fixed_credentials
from outpub.model.consumers import Assignment, ExternalSecret, ResolvedConsumer, Section
from outpub.model.errors import ConfigError
from outpub.model.references import Binding, Fixed
from outpub.model.values import as_text

SECRET_TYPE = "argocd.argoproj.io/secret-type"
_LOCAL_NAME, _LOCAL_SERVER = "in-cluster", "https://kubernetes.default.svc"
# Argo CD reads these keys without complaint, whatever they hold. A blank namespaces or project is no limit.
SETTINGS = {
    "namespaces": (r"[a-z0-9-]+( *, *[a-z0-9-]+)*,?", 'names with commas between. For a list, add join: ","'),
    "project": (r"[a-z0-9.-]+", "an AppProject's name"),
    "clusterResources": ("true|false", "true or false"),
    "shard": ("[0-9]+", "a whole number"),
}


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
    assignments = (*map(_typed, secret.assignments), *own)
    # With Owner, removing the ExternalSecret would delete the cluster, and its Applications with it.
    return replace(secret, assignments=assignments, creation_policy="Orphan", is_cluster=True)


def merged(secret: ExternalSecret, server: Binding | None) -> ExternalSecret:
    if server is not None or any(assignment.section is Section.CONFIG for assignment in secret.assignments):
        raise ConfigError(
            "mode merge leaves server and config to the Secret's owner. Remove them, or use create."
        )
    assignments = tuple(map(_typed, secret.assignments))
    # ESO takes back all that it wrote under one name, so after mode create that name would empty the Secret.
    name = f"{secret.name}-merge"
    return replace(secret, name=name, assignments=assignments, creation_policy="Merge", is_cluster=True)


def _typed(assignment: Assignment) -> Assignment:
    """The assignment, with a literal in the type that Argo CD expects."""
    if not isinstance(assignment.binding, Fixed) or assignment.section not in (Section.CONFIG, Section.DATA):
        return assignment
    data = assignment.binding.data
    if assignment.section is Section.CONFIG:
        typed = replace(assignment, binding=Fixed(argocd_config.converted(assignment.steps, data)))
        problems = list(fixed_credentials(typed))
    else:
        text = ",".join(map(as_text, data)) if isinstance(data, list) else as_text(data)
        typed, problems = replace(assignment, binding=Fixed(text)), list(_setting_problems(assignment, text))
    if problems:
        raise ConfigError(*problems)
    return typed


def content_problems(resolved: ResolvedConsumer) -> Iterator[str]:
    for key in resolved.keys:
        if key.remote and key.value and key.value.known:
            yield from argocd_config.fetched_problems(key)
            yield from _setting_problems(key.assignment, key.value.text)


def _setting_problems(assignment: Assignment, text: str) -> Iterator[str]:
    if assignment.section is Section.DATA and assignment.key in SETTINGS:
        pattern, expected = SETTINGS[assignment.key]
        if not re.fullmatch(pattern, text):
            yield f"Argo CD would misread {assignment.key}, which must be {expected}."

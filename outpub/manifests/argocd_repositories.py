"""Argo CD's repository and repo-creds Secrets."""

import re
from collections.abc import Iterator
from dataclasses import replace

from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Fixed

_CREDENTIALS = frozenset(
    "password bearerToken sshPrivateKey githubAppPrivateKey tlsClientCertKey gcpServiceAccountKey "  # noqa: SIM905
    "azureServicePrincipalClientSecret".split()
)
_SETTINGS = frozenset(
    "url type name project username insecure enableLfs enableOCI proxy noProxy depth tlsClientCertData "  # noqa: SIM905
    "githubAppID githubAppInstallationID githubAppEnterpriseBaseUrl forceHttpBasicAuth".split()
)
_URL_WITH_PASSWORD = re.compile(r"\w+://[^/@:]*:[^/@]+@")


def repository(secret: ExternalSecret, kind: str) -> ExternalSecret:
    if not any(assignment.key == "url" for assignment in secret.assignments):
        raise ConfigError("Argo CD finds it by its url. Add url under data.")
    for assignment in secret.assignments:
        if not isinstance(assignment.binding, Fixed):
            continue
        if _URL_WITH_PASSWORD.match(str(assignment.binding.data)):
            raise ConfigError(
                f"{assignment.key} holds a password, which would be committed. Refer to an output instead."
            )
        if assignment.key in _CREDENTIALS:
            raise ConfigError(
                f"{assignment.key} is fixed text, which would be committed. Refer to an output instead."
            )
    return replace(
        secret, assignments=(*secret.assignments, Assignment(SECRET_TYPE, Fixed(kind), Section.LABEL))
    )


def key_warnings(secret: ExternalSecret) -> Iterator[str]:
    """Argo CD adds keys over time, so an unknown one is no error."""
    known = _CREDENTIALS | _SETTINGS
    for assignment in secret.assignments:
        if assignment.key not in known and (hint := suggestion(assignment.key, sorted(known))):
            yield f"{secret.place}: {secret.label}: Argo CD may ignore the key {assignment.key}.{hint}"

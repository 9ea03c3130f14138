"""Argo CD's repository and repo-creds Secrets."""

from collections.abc import Iterator
from dataclasses import replace

from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.manifests.passwords import fixed_credentials
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Fixed

_KEYS = """
    url type name project username password bearerToken sshPrivateKey tlsClientCertData tlsClientCertKey
    githubAppID githubAppInstallationID githubAppPrivateKey githubAppEnterpriseBaseUrl gcpServiceAccountKey
    azureServicePrincipalClientId azureServicePrincipalClientID azureServicePrincipalClientSecret
    azureServicePrincipalTenantId azureServicePrincipalTenantID azureActiveDirectoryEndpoint
    useAzureWorkloadIdentity insecure insecureIgnoreHostKey insecureOCIForceHttp enableLfs enableOCI
    forceHttpBasicAuth proxy noProxy depth webhookManifestCacheWarmDisabled
"""


def repository(secret: ExternalSecret, kind: str) -> ExternalSecret:
    if not any(assignment.key == "url" for assignment in secret.assignments):
        raise ConfigError("Argo CD finds it by its url. Add url under data.")
    if problems := [
        problem for assignment in secret.assignments for problem in fixed_credentials(assignment)
    ]:
        raise ConfigError(*problems)
    return replace(
        secret, assignments=(*secret.assignments, Assignment(SECRET_TYPE, Fixed(kind), Section.LABEL))
    )


def key_warnings(secret: ExternalSecret) -> Iterator[str]:
    """Yields a warning for each key that Argo CD does not know. It adds keys over time, so that is no error."""
    known = _KEYS.split()
    for assignment in secret.assignments:
        if assignment.key not in known and (hint := suggestion(assignment.key, known)):
            yield f"{secret.place}: {secret.label}: Argo CD may ignore the key {assignment.key}.{hint}"

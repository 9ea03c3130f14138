"""ESO's generators. Each gives keys to the ExternalSecrets and PushSecrets that name it."""

from collections.abc import Iterator, Sequence

from outpub.estate.facts import Fact, Need, Provides
from outpub.estate.kinds.direct_reads import in_vault
from outpub.estate.kinds.objects import KubeObject, known
from outpub.estate.places import ObjectName
from outpub.manifests.external_secret_spec import Fields, mapping_at, text_at

_FOR_THE_CLUSTER = "ClusterGenerator"
# None where the object, or a server's answer, decides.
_KEYS: dict[str, Sequence[str] | None] = {
    "ACRAccessToken": ("username", "password"),
    "BeyondtrustWorkloadCredentialsDynamicSecret": None,
    "CloudsmithAccessToken": ("auth", "expiry"),
    "ECRAuthorizationToken": ("username", "password", "proxy_endpoint", "expires_at"),
    "Fake": None,
    "GCRAccessToken": ("username", "password", "expiry"),
    "GithubAccessToken": ("token",),
    "GitlabDeployToken": ("username", "token"),
    "Grafana": ("login", "token"),
    "MFA": ("token", "timeLeft"),
    "Password": ("password",),
    "QuayAccessToken": ("registry", "auth", "expiry"),
    "SSHKey": ("privateKey", "publicKey"),
    "STSSessionToken": ("access_key_id", "secret_access_key", "session_token", "expiration"),
    "UUID": ("uuid",),
    "VaultDynamicSecret": None,
    "Webhook": None,
}
NAMES = (*_KEYS, _FOR_THE_CLUSTER)


def facts(obj: KubeObject) -> Iterator[Fact]:
    origin = obj.origin
    kind, spec = origin.kind, obj.spec
    if kind == _FOR_THE_CLUSTER:
        specs = mapping_at(spec, "generator")
        kind, spec = text_at(spec, "kind"), mapping_at(specs, next(iter(specs), ""))
    keys = _keys(kind, spec)
    is_known = keys is not None and all(map(known, keys))
    fields = dict.fromkeys(keys or ()) if is_known else None
    yield Provides(origin, obj.beside(origin.kind, origin.name), fields)
    # It reads any path of Vault's API, and so an entry too.
    if kind == "VaultDynamicSecret" and text_at(spec, "path") and text_at(spec, "method") in ("", "GET"):
        place = in_vault(text_at(spec, "path"), text_at(spec, "provider", "namespace"))
        yield Need(origin, obj.locate(spec, "path"), place)


def need_of(obj: KubeObject, reference: Fields) -> Need:
    """The need that a `generatorRef` states."""
    kind = text_at(reference, "kind")
    namespace = None if kind == _FOR_THE_CLUSTER else obj.origin.namespace
    place = ObjectName(kind, namespace, text_at(reference, "name"))
    return Need(obj.origin, obj.locate(reference, "name"), place, slot="generatorRef")


def _keys(kind: str, spec: Fields) -> Sequence[str] | None:
    if kind == "Fake":
        return list(mapping_at(spec, "data"))
    if kind == "Password" and (named := spec.get("secretKeys")):
        return list(map(str, named)) if isinstance(named, list) else None
    return _KEYS.get(kind)

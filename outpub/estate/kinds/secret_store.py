"""ESO's SecretStore and ClusterSecretStore: they say what an ExternalSecret's names mean."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from urllib.parse import urlsplit

from outpub.estate.facts import Plain, SecretStore, Unread
from outpub.estate.kinds.objects import KubeObject, known, texts_of
from outpub.estate.selectors import any_of, selects
from outpub.manifests.external_secret_spec import Fields, mapping_at, mappings_in, text_at
from outpub.model import go_regexp
from outpub.model.links import StoreView, gcp_project, vault_namespace

_AWS_SERVICES = {"ParameterStore": "ssm", "SecretsManager": "secretsmanager"}
# ESO's providers that lead to none of the stores that outpub knows.
_OTHERS = """
    akeyless alibaba barbican beyondtrust beyondtrustworkloadcredentials bitwardensecretsmanager chef cloudrusm
    conjur crd delinea device42 doppler dvls fake fortanix github gitlab ibm infisical keepersecurity kubernetes
    nebiusmysterybox ngrok onboardbase onepassword onepasswordSDK oracle ovh passbolt passworddepot previder
    pulumi scaleway secretserver senhasegura volcengine webhook yandexcertificatemanager yandexlockbox
"""


def facts(obj: KubeObject) -> Iterator[SecretStore | Unread]:
    providers = mapping_at(obj.spec, "provider")
    if not providers:
        return  # a patch
    name = next(iter(providers))
    view = _VIEWS[name](mapping_at(providers, name)) if name in _VIEWS else None
    if name in _OTHERS.split():
        view = StoreView(name)
    elif name not in _VIEWS:
        reason = (
            f"{obj.origin} has the provider {name}, which outpub does not know, so it may lead to any store."
        )
        yield Unread(str(obj.origin.location), reason, hides_readers=False)
    conditions = mappings_in(obj.spec.get("conditions")) if obj.origin.kind == "ClusterSecretStore" else []
    yield SecretStore(obj.origin, view, partial(_admits, conditions) if conditions else None)


def _in_aws(aws: Fields) -> StoreView | None:
    store = _AWS_SERVICES.get(text_at(aws, "service"))
    account = "".join((known(aws.get("role")) or "").split(":")[4:5]) or None
    return StoreView(store, known(aws.get("region")), account, text_at(aws, "prefix")) if store else None


def _in_vault(vault: Fields) -> StoreView:
    namespace, mount = vault_namespace(known(vault.get("namespace"))), text_at(vault, "path") or None
    return StoreView("vault", None, namespace, "", mount, text_at(vault, "version") != "v1")


def _in_gcp(gcp: Fields) -> StoreView:
    return StoreView("gcp", known(gcp.get("location")), gcp_project(known(gcp.get("projectID"))))


def _in_azure(azure: Fields) -> StoreView:
    try:
        name, _, domain = (urlsplit(known(azure.get("vaultUrl")) or "").hostname or "").partition(".")
    except ValueError:
        return StoreView("azure")
    return StoreView("azure", None, name if domain.startswith("vault.") else None)


_VIEWS: dict[str, Callable[[Fields], StoreView | None]] = {
    "aws": _in_aws,
    "vault": _in_vault,
    "openBao": _in_vault,
    "gcpsm": _in_gcp,
    "azurekv": _in_azure,
}


def _admits(conditions: Sequence[Fields], namespace: str) -> bool | None:
    """Whether one of the conditions lets the namespace use the store, or None if that depends on its labels."""
    answers: list[bool | None] = []
    for condition in conditions:
        answers += (
            name == namespace if known(name) else None for name in texts_of(condition.get("namespaces"))
        )
        answers += (
            go_regexp.matches(each, namespace) for each in texts_of(condition.get("namespaceRegexes"))
        )
        if "namespaceSelector" in condition:
            labels = Plain({"kubernetes.io/metadata.name": namespace}, is_whole=False)
            answers.append(selects(mapping_at(condition, "namespaceSelector"), labels))
    return any_of(answers)

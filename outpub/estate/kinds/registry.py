"""The table of kinds: which file gives the facts of which object or resource."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from outpub.estate.facts import Fact, Unread
from outpub.estate.kinds import (
    application_set,
    argocd_settings,
    certificate,
    ecs_task,
    external_secret,
    generator,
    push_secret,
    sealed_secret,
    secret,
    secret_makers,
    secret_provider_class,
    secret_references,
    secret_store,
    sops_secret,
    terraform_objects,
    terraform_workloads,
    vault_agent,
    vault_secret,
    vault_static_secret,
    workloads,
)
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Origin
from outpub.manifests.external_secret_spec import Fields
from outpub.model.links import UNFILLED
from outpub.sources.formats.resources import Resource

Said: TypeAlias = Iterable[Fact | Unread]
Form: TypeAlias = Callable[[KubeObject, Fields], Said]


def _nothing(_: KubeObject) -> Said:
    return ()


class Kind(NamedTuple):
    group: str  # of its API; empty for Kubernetes' core
    name: str
    facts: Callable[[KubeObject], Said] = _nothing
    versions: tuple[str, ...] = ()  # `--cluster` lists it in the first that is served; with none, not at all
    is_required: bool = False  # if so, `--cluster` fails for a role that may not list it
    reads_entries: bool = False  # if so, nothing is deleted while a cluster that has it will not list it
    says_all: bool = False  # if not, the object is also searched for the forms below
    only_named: str = ""  # `--cluster` asks only for objects of this name


_ESO, _ESO_VERSIONS = "external-secrets.io", ("v1", "v1beta1")
KINDS = (
    Kind(_ESO, "ExternalSecret", external_secret.facts, _ESO_VERSIONS, is_required=True, says_all=True),
    Kind(
        _ESO, "ClusterExternalSecret", external_secret.facts, _ESO_VERSIONS, is_required=True, says_all=True
    ),
    Kind(_ESO, "SecretStore", secret_store.facts, _ESO_VERSIONS),
    Kind(_ESO, "ClusterSecretStore", secret_store.facts, _ESO_VERSIONS),
    Kind(_ESO, "PushSecret", push_secret.facts, says_all=True),
    Kind(_ESO, "ClusterPushSecret", push_secret.facts, says_all=True),
    *(Kind(f"generators.{_ESO}", name, generator.facts) for name in generator.NAMES),
    Kind(
        "secrets-store.csi.x-k8s.io",
        "SecretProviderClass",
        secret_provider_class.facts,
        ("v1",),
        reads_entries=True,
        says_all=True,
    ),
    Kind(
        "secrets.hashicorp.com",
        "VaultStaticSecret",
        vault_static_secret.facts,
        ("v1beta1",),
        reads_entries=True,
        says_all=True,
    ),
    Kind("ricoberger.de", "VaultSecret", vault_secret.facts, says_all=True),
    Kind("bitnami.com", "SealedSecret", sealed_secret.facts, says_all=True),
    Kind("isindir.github.com", "SopsSecret", sops_secret.facts, says_all=True),
    Kind("cert-manager.io", "Certificate", certificate.facts),
    Kind("", "Secret", secret.facts, says_all=True),
    Kind("", "ConfigMap", secret.facts, ("v1",), only_named="argocd-cm"),
    Kind("", "Pod", versions=("v1",)),
    Kind("apps", "Deployment", versions=("v1",)),
    Kind("apps", "StatefulSet", versions=("v1",)),
    Kind("apps", "DaemonSet", versions=("v1",)),
    Kind("batch", "CronJob", versions=("v1",)),
    Kind("batch", "Job", versions=("v1",)),
    Kind("argoproj.io", "Rollout", versions=("v1alpha1",)),
    Kind("argoproj.io", "ApplicationSet", application_set.facts, ("v1alpha1",)),
)
# What an object of no kind above may make or read.
OTHER_KINDS: Callable[[KubeObject], Said] = secret_makers.facts

# Forms that mean the same at any depth of any object. Each gets the mappings with a key that its pattern matches.
FORMS: tuple[tuple[str, Form], ...] = (
    (workloads.KEYS, workloads.facts),
    (external_secret.ITEM_KEYS, external_secret.facts_of_item),
    (argocd_settings.KEYS, argocd_settings.facts),
    (secret_references.KEYS, secret_references.facts),
    (vault_agent.KEYS, vault_agent.facts),
)

# Terraform's resources, beside those of the stores in sources/resource_types.py.
RESOURCE_TYPES: dict[str, Callable[[Resource, Origin], Said]] = {
    "aws_ecs_task_definition": ecs_task.facts,
    "kubernetes_secret": terraform_objects.secret,
    "kubernetes_secret_v1": terraform_objects.secret,
    "kubernetes_secret_v1_data": terraform_objects.secret,
    "kubernetes_config_map": terraform_objects.config_map,
    "kubernetes_config_map_v1": terraform_objects.config_map,
    "kubernetes_config_map_v1_data": terraform_objects.config_map,
    "kubernetes_annotations": terraform_objects.marks,
    "kubernetes_labels": terraform_objects.marks,
    **dict.fromkeys(terraform_workloads.TYPES, terraform_workloads.facts),
}

# A text with none of these words holds nothing that a kind looks for, and is not parsed.
HAS_FACTS = re.compile(
    r"[Ss]ecret|remoteRef|dataFrom|<\s*path:|avp\.kubernetes|Certificate|ApplicationSet|onfigMap|\.config|sources\"?:"
)
# A file with none of these reads no entry, so it stops no prune if it cannot be read.
READS_ENTRIES = re.compile(
    r"remoteRef|dataFrom|ExternalSecret|<\s*path:|avp\.kubernetes|SecretProviderClass|Vault\w*Secret|agent-inject-"
)
# A chart may leave an object out unless the cluster has its kind.
API_VERSIONS = tuple(
    dict.fromkeys(
        f"{kind.group}/{version}{name}"
        for kind in KINDS
        if "." in kind.group
        for version in kind.versions
        for name in ("", f"/{kind.name}")
    )
)

_BY_GROUP = {(kind.group, kind.name): kind for kind in KINDS}
_BY_NAME = {kind.name: kind for kind in KINDS}


@lru_cache(maxsize=4096)
def form_under(key: str) -> Form | None:
    return next((facts for keys, facts in FORMS if re.fullmatch(keys, key)), None)


def kind_of(api_version: str, name: str) -> Kind | None:
    """The row of an object. One whose apiVersion is absent, as in a patch, or a variable goes by its kind alone."""
    group = api_version.rpartition("/")[0]
    if api_version and not UNFILLED.search(group or api_version):
        return _BY_GROUP.get((group, name))
    return _BY_NAME.get(name)

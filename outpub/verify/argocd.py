"""What Argo CD makes of a delivered Secret: whether its references resolve, and which limits it would lose."""

from collections.abc import Iterator

from outpub.manifests.argocd_clusters import SETTINGS
from outpub.manifests.argocd_references import references_in
from outpub.manifests.argocd_secret import ARGOCD_SECRET, pointer
from outpub.manifests.eso_rules import data_keys
from outpub.model.consumers import ExternalSecret
from outpub.verify.cluster import LiveCluster
from outpub.verify.findings import Hop, HopVerdict, Row, Status
from outpub.verify.live_objects import LiveConsumer, LiveContents, Unreadable

_ADD_PATCH = f"Add {ARGOCD_SECRET}.patch.yaml to the kustomization that installs Argo CD, and sync it."
_Findings = Iterator[tuple[str, HopVerdict]]


def argocd_rows(secret: ExternalSecret, live: LiveConsumer, cluster: LiveCluster) -> Iterator[Row]:
    if secret.is_referenced_by_argocd:
        findings = _reference_findings(secret, live.deliveries[0].target, cluster)
    elif secret.is_cluster and secret.creation_policy != "Merge":
        findings = _lost_settings(secret, live.deliveries[0].target)
    else:
        return
    for key, verdict in findings:
        yield Row(secret.label, key, None, {Hop.SECRET: verdict})


def _reference_findings(
    secret: ExternalSecret, target: LiveContents | Unreadable, cluster: LiveCluster
) -> _Findings:
    namespace = str(secret.namespace)
    holders = {
        ARGOCD_SECRET: cluster.secret(namespace, ARGOCD_SECRET),
        "argocd-cm": cluster.named_config_map(namespace, "argocd-cm"),
    }
    for name, contents in holders.items():
        if contents is Unreadable.FORBIDDEN:
            problem = (
                f"The references in {namespace}/{name} were not checked, since Kubernetes denies reading it."
            )
            yield name, HopVerdict(Status.NOT_COMPARED, problem, "Grant get on it in a Role.")
        elif isinstance(contents, LiveContents) and target is not Unreadable.FORBIDDEN:
            yield from _unresolved(secret, name, contents, target)
    if holders[ARGOCD_SECRET] is not Unreadable.FORBIDDEN:
        yield from _unpatched(secret, holders[ARGOCD_SECRET])


def _unpatched(secret: ExternalSecret, argocd_secret: LiveContents | Unreadable) -> _Findings:
    data = argocd_secret.data if isinstance(argocd_secret, LiveContents) else {}
    for key in secret.argocd_pointers:
        if not data.get(key):
            problem = f"{ARGOCD_SECRET} has no {key}, so Argo CD accepts unsigned webhooks."
            yield f"{key} in {ARGOCD_SECRET}", HopVerdict(Status.MISSING, problem, _ADD_PATCH)
        elif data[key] != pointer(secret, key).encode():
            problem = (
                f"{key} in {ARGOCD_SECRET} is not {pointer(secret, key)}, so Argo CD uses another secret."
            )
            yield f"{key} in {ARGOCD_SECRET}", HopVerdict(Status.STALE, problem, _ADD_PATCH)


def _unresolved(
    secret: ExternalSecret, name: str, holder: LiveContents, target: LiveContents | Unreadable
) -> _Findings:
    """Finds the references to keys that the Secret lacks.

    A reference that does not resolve is as good as a secret, so the messages do not quote it.
    """
    present = target.data if isinstance(target, LiveContents) else {}
    for key, content in holder.data.items():
        references = references_in(content.decode(errors="replace"))
        if any(each.secret == secret.target and each.key not in present for each in references):
            problem = (
                f"{key} in {name} refers to a key that the Secret {secret.target} lacks, so Argo CD takes the "
                "reference's own text for the secret."
            )
            remedy = "Add the key under argocd.secret.data and sync it, or correct the reference."
            yield f"{key} in {name}", HopVerdict(Status.FAILED, problem, remedy)


def _lost_settings(secret: ExternalSecret, target: LiveContents | Unreadable) -> _Findings:
    """Finds the settings of a cluster's Secret that ESO will remove.

    Mode create replaces all of the data of a Secret that it takes over.
    """
    if isinstance(target, LiveContents):
        for key in SETTINGS:
            if target.data.get(key) and key not in data_keys(secret):
                problem = f"The Secret {secret.namespace}/{secret.target} sets {key}, which ESO will remove."
                yield key, HopVerdict(Status.STALE, problem, f"To keep it, set {key} in {secret.label}.")

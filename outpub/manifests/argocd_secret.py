"""Keys for argocd-secret: merged into it, or kept in a Secret of their own that it points at."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from outpub.manifests.eso_rules import MERGING, data_keys
from outpub.manifests.generated import PATCH_SUFFIX, Generated
from outpub.manifests.objects import document
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import Fixed

ARGOCD_SECRET = "argocd-secret"
_ARGOCD_WRITES = re.compile(
    r"server\.secretkey|tls\.(crt|key)|(admin|accounts\..+)\.(password|passwordMtime|tokens)"
)


def merged(secret: ExternalSecret) -> ExternalSecret:
    annotations = (
        Assignment("argocd.argoproj.io/sync-options", Fixed("Prune=false"), Section.ANNOTATION),
        Assignment("argocd.argoproj.io/compare-options", Fixed("IgnoreExtraneous"), Section.ANNOTATION),
    )
    # An annotation that Git also sets must have the same value here, or ESO and Argo CD take turns.
    own = {(assignment.section, assignment.key) for assignment in secret.assignments}
    assignments = secret.assignments + tuple(
        assignment for assignment in annotations if (assignment.section, assignment.key) not in own
    )
    return replace(
        secret,
        target=ARGOCD_SECRET,
        creation_policy="Merge",
        deletion_policy="Merge",
        assignments=assignments,
    )


def referenced(secret: ExternalSecret) -> ExternalSecret:
    label = Assignment("app.kubernetes.io/part-of", Fixed("argocd"), Section.LABEL)
    # Inside argocd-secret, Argo CD follows a $name:key only for the webhook keys.
    pointers = tuple(key for key in sorted(data_keys(secret)) if key.startswith("webhook."))
    return replace(secret, assignments=(*secret.assignments, label), argocd_pointers=pointers)


def reference_warnings(secret: ExternalSecret) -> Iterator[str]:
    yield (
        "argocd.secret mode reference needs Argo CD 3.2 or later: before 3.2, a restart replaces a webhook's "
        "reference with its value, and rotation stops. Use mode merge there."
    )
    for assignment in secret.assignments:
        if assignment.section is Section.DATA and assignment.key not in secret.argocd_pointers:
            pointer = f"${secret.target}:{assignment.key}"
            yield f"{assignment.key} is not a webhook key, so it is not patched in. In argocd-cm, write {pointer}."


def patch_file(secret: ExternalSecret) -> Generated:
    def render(notice: str, _: str | None) -> str:
        pointers = {key: f"${secret.target}:{key}" for key in sorted(secret.argocd_pointers)}
        notice += "\n# A patch for Argo CD's own Secret: add it to the kustomization that installs Argo CD."
        return document(
            notice, "v1", "Secret", secret.namespace, ARGOCD_SECRET, {"stringData": pointers}, labels={}
        )

    return Generated(secret.out, ARGOCD_SECRET + PATCH_SUFFIX, secret.label, render)


def problems(secret: ExternalSecret, keys: Iterable[str]) -> Iterator[str]:
    if secret.target != ARGOCD_SECRET and not secret.argocd_pointers:
        return
    if secret.target == ARGOCD_SECRET and secret.creation_policy not in (*MERGING, "None"):
        yield (
            f"creationPolicy {secret.creation_policy} would wipe Argo CD's own keys from {ARGOCD_SECRET}. "
            "Use argocd.secret, or creationPolicy Merge."
        )
    for key in sorted(filter(_ARGOCD_WRITES.fullmatch, keys)):
        yield f"Argo CD writes the key {key} itself, and the two would fight over it. Remove it."

"""Keys for argocd-secret: merged into it, or kept in a Secret of their own that it points at."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from outpub.manifests.eso_rules import MERGING, data_keys
from outpub.manifests.external_secret_spec import ExternalSecretSpec, mapping_at, text_at
from outpub.manifests.generated import PATCH_SUFFIX, Generated
from outpub.manifests.objects import document
from outpub.manifests.passwords import fixed_credentials
from outpub.model.consumers import Assignment, ExternalSecret, ResolvedConsumer, Section
from outpub.model.entries import RemoteRef
from outpub.model.errors import ConfigError
from outpub.model.references import Fixed, references_in

ARGOCD_SECRET = "argocd-secret"
PART_OF = "app.kubernetes.io/part-of"
# Argo CD accepts any webhook of a provider whose key is absent or blank.
WEBHOOK_KEY = re.compile(r"webhook\.\w+\.(secret|uuid|password)")
_ARGOCD_WRITES = re.compile(
    r"server\.secretkey|tls\.(crt|key)|(admin|accounts\..+)\.(password|passwordMtime|tokens)"
)


def merged(secret: ExternalSecret, deletion_policy: str | None) -> ExternalSecret:
    annotations = (
        Assignment("argocd.argoproj.io/sync-options", Fixed("Prune=false"), Section.ANNOTATION),
        Assignment("argocd.argoproj.io/compare-options", Fixed("IgnoreExtraneous"), Section.ANNOTATION),
    )
    # An annotation that Git also sets must have the same value here, or ESO and Argo CD take turns.
    own = {(assignment.section, assignment.key) for assignment in secret.assignments}
    assignments = secret.assignments + tuple(
        assignment for assignment in annotations if (assignment.section, assignment.key) not in own
    )
    secret = replace(
        secret,
        target=ARGOCD_SECRET,
        creation_policy="Merge",
        deletion_policy=deletion_policy or "Merge",
        assignments=assignments,
    )
    return keeping_its_keys(secret)


def keeping_its_keys(secret: ExternalSecret) -> ExternalSecret:
    """The ExternalSecret, set to keep a key whose entry is gone.

    With deletionPolicy Merge, ESO drops a key whose entry is gone, and Argo CD then checks no signature.

    A template's `{{ .field }}` fails the sync instead, which leaves every key as it is.
    """
    if not _drops_keys(secret) or secret.templates:
        return secret
    assignments = tuple(
        replace(assignment, required=True) if assignment.section is Section.DATA else assignment
        for assignment in secret.assignments
    )
    return replace(secret, assignments=assignments)


def _drops_keys(secret: ExternalSecret) -> bool:
    return secret.target == ARGOCD_SECRET and secret.deletion_policy == "Merge"


def referenced(secret: ExternalSecret, deletion_policy: str | None) -> ExternalSecret:
    if deletion_policy == "Merge":
        raise ConfigError(
            "in mode reference, Argo CD would take the reference to a dropped key for the secret itself. "
            "Remove deletionPolicy."
        )
    label = Assignment(PART_OF, Fixed("argocd"), Section.LABEL)
    # Inside argocd-secret, Argo CD follows a $name:key only for the webhook keys.
    pointers = tuple(key for key in sorted(data_keys(secret)) if key.startswith("webhook."))
    return replace(
        secret,
        assignments=(*secret.assignments, label),
        is_referenced_by_argocd=True,
        argocd_pointers=pointers,
    )


def reference_warnings(secret: ExternalSecret) -> Iterator[str]:
    yield (
        "argocd.secret mode reference needs Argo CD 3.2 or later: before 3.2, a restart replaces a webhook's "
        "reference with its value, and rotation stops. Use mode merge there."
    )
    for assignment in secret.assignments:
        if assignment.section is Section.DATA and assignment.key not in secret.argocd_pointers:
            text = pointer(secret, assignment.key)
            yield f"{assignment.key} is not a webhook key, so it is not patched in. In argocd-cm, write {text}."


def pointer(secret: ExternalSecret, key: str) -> str:
    """Argo CD's reference to a key of the Secret."""
    return f"${secret.target}:{key}"


def patch_file(secret: ExternalSecret) -> Generated:
    def render(notice: str, _: str | None) -> str:
        pointers = {key: pointer(secret, key) for key in sorted(secret.argocd_pointers)}
        notice += "\n# A patch for Argo CD's own Secret: add it to the kustomization that installs Argo CD."
        return document(
            notice, "v1", "Secret", secret.namespace, ARGOCD_SECRET, {"stringData": pointers}, labels={}
        )

    return Generated(secret.out, ARGOCD_SECRET + PATCH_SUFFIX, secret.label, render)


def problems(secret: ExternalSecret, keys: Iterable[str]) -> Iterator[str]:
    if secret.target != ARGOCD_SECRET and not secret.is_referenced_by_argocd:
        return
    if secret.target == ARGOCD_SECRET and secret.creation_policy not in (*MERGING, "None"):
        yield (
            f"creationPolicy {secret.creation_policy} would wipe Argo CD's own keys from {ARGOCD_SECRET}. "
            "Use argocd.secret, or creationPolicy Merge."
        )
    if secret.target == ARGOCD_SECRET or secret.argocd_pointers:
        for key in sorted(filter(_ARGOCD_WRITES.fullmatch, keys)):
            yield f"Argo CD writes the key {key} itself, and the two would fight over it. Remove it."
    for assignment in secret.assignments:
        yield from fixed_credentials(assignment)
        may_be_absent = any(reference.may_be_absent for reference in references_in(assignment.binding))
        if may_be_absent and WEBHOOK_KEY.fullmatch(assignment.key):
            yield f"without {assignment.key}, Argo CD accepts unsigned webhooks. Remove its optional or default."
    if _drops_keys(secret) and secret.templates and any(map(WEBHOOK_KEY.fullmatch, data_keys(secret))):
        yield (
            "with deletionPolicy Merge and a template, a lost entry can blank a webhook's secret, and Argo CD "
            "then accepts unsigned webhooks. Use deletionPolicy Retain."
        )


def blank_webhook_secrets(resolved: ResolvedConsumer, secret: ExternalSecret) -> Iterator[str]:
    if secret.target == ARGOCD_SECRET or secret.argocd_pointers:
        for key in resolved.keys:
            if WEBHOOK_KEY.fullmatch(key.assignment.key) and key.value and not key.value.text.strip():
                yield f"{key.assignment.key} is blank, so Argo CD would accept unsigned webhooks. Give it a value."


def removal_warnings(spec: ExternalSecretSpec, removed: Collection[RemoteRef]) -> Iterator[str]:
    """What becomes of Argo CD's webhooks when entries that this ExternalSecret fetches are deleted."""
    is_merged = spec.target.get("name") == ARGOCD_SECRET
    if not is_merged and mapping_at(spec.target, "template", "metadata", "labels").get(PART_OF) != "argocd":
        return
    for name, remote in spec.fetched.items():
        templated = [key for key, text in spec.templates.items() if text == f"{{{{ .{name} }}}}"]
        key = next(iter(templated), name)
        fetched = RemoteRef(text_at(remote, "key"), text_at(remote, "property") or None)
        if WEBHOOK_KEY.fullmatch(key) and fetched in removed:
            is_dropped = not templated and spec.target.get("deletionPolicy") in ("Merge", "Delete")
            yield f"this deletes the entry behind Argo CD's {key}. {_consequence(is_merged, is_dropped)}"


def _consequence(is_merged: bool, is_dropped: bool) -> str:
    opened = "accepts unsigned webhooks" if is_merged else "takes the guessable text $NAME:KEY for the secret"
    if is_dropped:
        return (
            f"ESO will remove the key, and Argo CD then {opened}. Run outpub apply and sync its result first."
        )
    return f"A Secret that has the key keeps it. Once the key is lost, as in a new cluster, Argo CD {opened}."

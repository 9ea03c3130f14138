"""Whether a cluster delivers one reference. Verdicts use our own words: ESO's can quote a value."""

from collections.abc import Iterable

from outpub.manifests.external_secret_spec import ExternalSecretSpec
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import Fixed
from outpub.model.values import Value
from outpub.verify.consumer_file import spec_difference
from outpub.verify.findings import OK, HopVerdict, Status
from outpub.verify.links import DeclaredLink
from outpub.verify.live_objects import Delivery, LiveConsumer, LiveContents, Unreadable
from outpub.verify.secret_contents import copies_in

SYNC = "Sync the manifests to this cluster"
_REFRESH = "Run outpub apply --refresh."
_IS_ESO_RUNNING = "Check that ESO is running, and watches it."
# How ESO's Ready condition begins, and what it means.
_FAILURES = {
    "could not get secret data": "ESO cannot read one of its entries.",
    "target is owned by another": "Another ExternalSecret owns its Secret.",
    "failed to take ownership": "Another controller owns its Secret.",
    "could not update secret, target is immutable": "Its Secret is immutable.",
}


def worst(verdicts: Iterable[HopVerdict]) -> HopVerdict:
    return max(verdicts, key=lambda verdict: (verdict.is_drift, verdict != OK), default=OK)


def spec_verdict(
    secret: ExternalSecret, desired: ExternalSecretSpec, live: LiveConsumer, link: DeclaredLink
) -> HopVerdict:
    if live.spec is None:
        return absent(secret.kind, live.name)
    if difference := spec_difference(desired, live.spec, link):
        return HopVerdict(Status.STALE, f"The live {secret.kind} {live.name} {difference}.", f"{SYNC}.")
    return OK


def absent(kind: str, name: str) -> HopVerdict:
    return HopVerdict(
        Status.MISSING, f"The {kind} {name} is not in the cluster.", f"{SYNC}, or check --context."
    )


def health_verdict(secret: ExternalSecret, live: LiveConsumer) -> HopVerdict:
    subject = f"{secret.kind} {live.name}"
    if not live.processed:
        return HopVerdict(Status.STALE, f"ESO has not processed the {subject}.", _IS_ESO_RUNNING)
    if live.failed_namespaces:
        problem = f"The {subject} fails in {', '.join(live.failed_namespaces[:5])}."
        return HopVerdict(
            Status.FAILED, problem, f"Look there for another ExternalSecret named {secret.name}."
        )
    return worst(_health(secret, delivery) for delivery in live.deliveries)


def _health(secret: ExternalSecret, delivery: Delivery) -> HopVerdict:
    live, subject = delivery.external_secret, f"ExternalSecret {delivery.namespace}/{secret.name}"
    if live is None:
        return HopVerdict(Status.MISSING, f"The {subject} does not exist.", _IS_ESO_RUNNING)
    if live.ready is None:
        return HopVerdict(Status.STALE, f"ESO has not processed the {subject}.", _IS_ESO_RUNNING)
    # It stays Ready until its next refresh, even with its SecretStore gone.
    problem = f"The {subject} {'cannot refresh' if live.ready else 'is not ready'}."
    store = f"{secret.route.kind} {secret.route.secret_store}"
    if delivery.store_ready is Unreadable.MISSING:
        return HopVerdict(Status.FAILED, f"{problem} The {store} is not in the cluster.", "Create it.")
    if delivery.store_ready is False:
        return HopVerdict(Status.FAILED, f"{problem} The {store} is not ready.", "Check how it logs in.")
    if live.ready:
        return OK
    causes = [cause for start, cause in _FAILURES.items() if live.message.startswith(start)]
    remedy = f"See: kubectl describe externalsecret {secret.name} -n {delivery.namespace}"
    return HopVerdict(Status.FAILED, " ".join([problem, *causes]), remedy)


def progress_verdict(before: LiveConsumer, now: LiveConsumer) -> HopVerdict:
    """Whether ESO has finished a refresh between the two, in every namespace."""
    earlier, later = (
        {(d.namespace, d.external_secret.synced_version) for d in live.deliveries if d.external_secret}
        for live in (before, now)
    )
    return HopVerdict(Status.STALE, "ESO has not answered.", _IS_ESO_RUNNING) if earlier & later else OK


def secret_verdict(
    secret: ExternalSecret, live: LiveConsumer, link: DeclaredLink, value: Value | None
) -> HopVerdict:
    """Judges one link's copies in the live Secret. `value` is what the Secret should hold, if that is known."""
    if not live.deliveries:
        return HopVerdict(Status.NOT_COMPARED, f"The {secret.kind} {live.name} reaches no namespace.")
    return worst(
        _delivered(secret, delivery, link.resolved.assignment, value) for delivery in live.deliveries
    )


def fixed_verdict(secret: ExternalSecret, live: LiveConsumer) -> HopVerdict:
    """Whether the Secret has its literals, such as a cluster's server and the label by which Argo CD finds it."""
    verdicts = (
        _delivered(secret, delivery, assignment, Value(assignment.binding.data, sensitive=False))
        for delivery in live.deliveries
        for assignment in secret.assignments
        if isinstance(delivery.target, LiveContents) and isinstance(assignment.binding, Fixed)
        if assignment.binding.data is not None
    )
    return worst(verdict for verdict in verdicts if verdict.is_drift)


def _delivered(
    secret: ExternalSecret, delivery: Delivery, assignment: Assignment, value: Value | None
) -> HopVerdict:
    target, name = delivery.target, f"{delivery.namespace}/{secret.target}"
    if secret.creation_policy == "None":
        return HopVerdict(Status.NOT_COMPARED, f"With creationPolicy None, ESO does not write {name}.")
    if target is Unreadable.FORBIDDEN:
        return _forbidden("Secret", delivery.namespace)
    if target is Unreadable.MISSING:
        return _missing_secret(secret, name)
    copies = list(copies_in(target, secret, assignment, value))
    for copy in copies:
        if copy.text is None:
            return HopVerdict(Status.MISSING, f"The Secret {name} has no {copy.location}.", _REFRESH)
        if copy.differs:
            return HopVerdict(
                Status.STALE, f"The Secret {name} has another value for its {copy.location}.", _REFRESH
            )
    if any(copy.expected is not None for copy in copies):
        return OK
    why = "its entry was not read" if value is None else "only ESO can work out its template"
    return HopVerdict(Status.NOT_COMPARED, f"The Secret {name} was not compared for {assignment.key}: {why}.")


def _missing_secret(secret: ExternalSecret, name: str) -> HopVerdict:
    if secret.creation_policy == "Merge":
        problem = f"The Secret {name} does not exist, and a Merge never creates it."
        return HopVerdict(Status.MISSING, problem, f"Create it, then {_REFRESH.lower()}")
    return HopVerdict(Status.MISSING, f"The Secret {name} does not exist.", _REFRESH)


def config_map_verdict(name: str, contents: LiveContents | Unreadable, link: DeclaredLink) -> HopVerdict:
    key, value = link.resolved.assignment.key, link.resolved.value
    if contents is Unreadable.FORBIDDEN:
        return _forbidden("ConfigMap", name.partition("/")[0])
    if contents is Unreadable.MISSING:
        return absent("ConfigMap", name)
    found = {
        Section.LABEL: contents.labels.get(key),
        Section.ANNOTATION: contents.annotations.get(key),
        Section.DATA: contents.data[key].decode() if key in contents.data else None,
    }
    if value and found[link.resolved.assignment.section] != value.text:
        return HopVerdict(Status.STALE, f"The live ConfigMap {name} has another value for {key}.", f"{SYNC}.")
    return OK


def _forbidden(kind: str, namespace: str) -> HopVerdict:
    problem = f"A {kind} in {namespace} was not compared, since Kubernetes denies reading it."
    return HopVerdict(Status.NOT_COMPARED, problem, "Grant get on it in a Role.")

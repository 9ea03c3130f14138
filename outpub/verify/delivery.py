"""Whether a cluster delivers one reference. Verdicts use our own words: ESO's can quote a value."""

import re
from collections.abc import Iterable, Iterator

from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import Fixed
from outpub.model.values import Value, as_text, member, parse_json
from outpub.verify.declared import Spec
from outpub.verify.findings import OK, Status, Verdict
from outpub.verify.links import Link
from outpub.verify.live_objects import Contents, Delivery, Deployment, Unseen

SYNC = "Sync the manifests to this cluster"
_IS_ESO_RUNNING = "Check that ESO is running, and watches it."
# How ESO's Ready condition begins, and what it means.
_FAILURES = {
    "could not get secret data": "ESO cannot read one of its entries.",
    "target is owned by another": "Another ExternalSecret owns its Secret.",
    "failed to take ownership": "Another controller owns its Secret.",
    "could not update secret, target is immutable": "Its Secret is immutable.",
}
_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=lambda verdict: (verdict.is_drift, verdict != OK), default=OK)


def spec_verdict(secret: ExternalSecret, wanted: Spec, live: Deployment, link: Link) -> Verdict:
    if live.spec is None:
        return absent(secret.kind, live.name)
    if difference := wanted.difference(Spec(live.spec), link):
        return Verdict(Status.STALE, f"The live {secret.kind} {live.name} {difference}.", f"{SYNC}.")
    return OK


def absent(kind: str, name: str) -> Verdict:
    return Verdict(
        Status.MISSING, f"The {kind} {name} is not in the cluster.", f"{SYNC}, or check --context."
    )


def health_verdict(secret: ExternalSecret, live: Deployment) -> Verdict:
    subject = f"{secret.kind} {live.name}"
    if not live.processed:
        return Verdict(Status.STALE, f"ESO has not processed the {subject}.", _IS_ESO_RUNNING)
    if live.failed_namespaces:
        problem = f"The {subject} fails in {', '.join(live.failed_namespaces[:5])}."
        return Verdict(Status.FAILED, problem, f"Look there for another ExternalSecret named {secret.name}.")
    return worst(_health(secret, delivery) for delivery in live.deliveries)


def _health(secret: ExternalSecret, delivery: Delivery) -> Verdict:
    live, subject = delivery.external_secret, f"ExternalSecret {delivery.namespace}/{secret.name}"
    if live is None:
        return Verdict(Status.MISSING, f"The {subject} does not exist.", _IS_ESO_RUNNING)
    if live.ready is None:
        return Verdict(Status.STALE, f"ESO has not processed the {subject}.", _IS_ESO_RUNNING)
    # It stays Ready until its next refresh, even with its SecretStore gone.
    problem = f"The {subject} {'cannot refresh' if live.ready else 'is not ready'}."
    store = f"{secret.route.kind} {secret.route.secret_store}"
    if delivery.store_ready is Unseen.MISSING:
        return Verdict(Status.FAILED, f"{problem} The {store} is not in the cluster.", "Create it.")
    if delivery.store_ready is False:
        return Verdict(Status.FAILED, f"{problem} The {store} is not ready.", "Check how it logs in.")
    if live.ready:
        return OK
    causes = [cause for start, cause in _FAILURES.items() if live.message.startswith(start)]
    remedy = f"See: kubectl describe externalsecret {secret.name} -n {delivery.namespace}"
    return Verdict(Status.FAILED, " ".join([problem, *causes]), remedy)


def progress_verdict(before: Deployment, now: Deployment) -> Verdict:
    """Whether ESO has finished a refresh between the two, in every namespace."""
    earlier, later = (
        {(d.namespace, d.external_secret.synced_version) for d in live.deliveries if d.external_secret}
        for live in (before, now)
    )
    return Verdict(Status.STALE, "ESO has not answered.", _IS_ESO_RUNNING) if earlier & later else OK


def secret_verdict(secret: ExternalSecret, live: Deployment, link: Link, value: Value | None) -> Verdict:
    """`value` is what the Secret should hold, if that is known."""
    if not live.deliveries:
        return Verdict(Status.NOT_COMPARED, f"The {secret.kind} {live.name} reaches no namespace.")
    return worst(_delivered(secret, delivery, link.filled.assignment, value) for delivery in live.deliveries)


def fixed_verdict(secret: ExternalSecret, live: Deployment) -> Verdict:
    """The literals, such as a cluster's server and the label by which Argo CD finds it."""
    verdicts = (
        _delivered(secret, delivery, assignment, Value(assignment.binding.data, sensitive=False))
        for delivery in live.deliveries
        for assignment in secret.assignments
        if isinstance(delivery.target, Contents) and isinstance(assignment.binding, Fixed)
        if assignment.binding.data is not None
    )
    return worst(verdict for verdict in verdicts if verdict.is_drift)


def _delivered(
    secret: ExternalSecret, delivery: Delivery, assignment: Assignment, value: Value | None
) -> Verdict:
    target, name = delivery.target, f"{delivery.namespace}/{secret.target}"
    refresh = "Run outpub apply --refresh."
    if secret.creation_policy == "None":
        return Verdict(Status.NOT_COMPARED, f"With creationPolicy None, ESO does not write {name}.")
    if target is Unseen.FORBIDDEN:
        return _forbidden("Secret", delivery.namespace)
    if target is Unseen.MISSING:
        if secret.creation_policy == "Merge":
            problem = f"The Secret {name} does not exist, and a Merge never creates it."
            return Verdict(Status.MISSING, problem, f"Create it, then {refresh.lower()}")
        return Verdict(Status.MISSING, f"The Secret {name} does not exist.", refresh)
    compared = []
    for place, held, pattern in _places(secret, assignment, target, value):
        if held is None:
            return Verdict(Status.MISSING, f"The Secret {name} has no {place}.", refresh)
        if pattern is not None and not _fits(held, pattern):
            return Verdict(Status.STALE, f"The Secret {name} has another value for its {place}.", refresh)
        compared.append(pattern is not None)
    if any(compared):
        return OK
    why = "its entry was not read" if value is None else "only ESO can work out its template"
    return Verdict(Status.NOT_COMPARED, f"The Secret {name} was not compared for {assignment.key}: {why}.")


def config_map_verdict(name: str, contents: Contents | Unseen, link: Link) -> Verdict:
    key, value = link.filled.assignment.key, link.filled.value
    if contents is Unseen.FORBIDDEN:
        return _forbidden("ConfigMap", name.partition("/")[0])
    if contents is Unseen.MISSING:
        return absent("ConfigMap", name)
    if value and contents.data.get(key) != value.text.encode():
        return Verdict(Status.STALE, f"The live ConfigMap {name} has another value for {key}.", f"{SYNC}.")
    return OK


def _forbidden(kind: str, namespace: str) -> Verdict:
    problem = f"A {kind} in {namespace} was not compared, since Kubernetes denies reading it."
    return Verdict(Status.NOT_COMPARED, problem, "Grant get on it in a Role.")


def _places(
    secret: ExternalSecret, assignment: Assignment, target: Contents, value: Value | None
) -> Iterator[tuple[str, str | None, list[str] | None]]:
    """Each place that the value reaches, what that holds, and the pattern that it should fit, if known."""

    def data(key: str) -> str | None:
        return target.data[key].decode(errors="surrogateescape") if key in target.data else None

    exactly = [value.text] if value else None
    if assignment.section is Section.LABEL:
        yield f"label {assignment.key}", target.labels.get(assignment.key), exactly
    elif assignment.section is Section.ANNOTATION:
        yield f"annotation {assignment.key}", target.annotations.get(assignment.key), exactly
    elif assignment.section is Section.CONFIG:
        held = _config_member(data("config"), assignment) if assignment.steps else data("config")
        yield f"{assignment.key} in config" if assignment.steps else "key config", held, exactly
    else:
        if not secret.template_only and assignment.key not in secret.templates:
            yield f"key {assignment.key}", data(assignment.key), exactly
        for key, template in secret.templates.items():
            if assignment.key in template:
                yield (
                    f"key {key}",
                    data(key),
                    _pattern(template, assignment.key, value.text) if value else None,
                )


def _config_member(config: str | None, assignment: Assignment) -> str | None:
    try:
        found = member(parse_json(config or ""), *assignment.steps)
    except (ValueError, RecursionError):
        return None
    return None if found is None else as_text(found)


def _pattern(template: str, key: str, text: str) -> list[str] | None:
    """The template's known stretches, with anything between them. None unless it inserts the value as it is."""
    parts = _ACTION.split(template)
    actions = [action.strip() for action in parts[1::2]]
    as_it_is = (f".{key}", f'index . "{key}"')
    # Anything else may skip, repeat or trim text, or hide a }} in a string.
    simple = all(re.fullmatch(r'(\.\w+|index \. "[-.\w]+")(\s*\|\s*\w+)*', action) for action in actions)
    if not simple or not any(action in as_it_is for action in actions):
        return None
    stretches = [parts[0]]
    for action, after in zip(actions, parts[2::2], strict=True):
        if action in as_it_is:
            stretches[-1] += text + after
        else:
            stretches.append(after)
    return stretches


def _fits(held: str, stretches: list[str]) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, stretches)), held, re.DOTALL))

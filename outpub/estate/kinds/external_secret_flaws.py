"""What ESO would refuse in an ExternalSecret, or fail on, whatever the store holds."""

import re
from collections import Counter
from collections.abc import Iterator

from outpub.estate.facts import Copies, Flaw
from outpub.estate.kinds.objects import KubeObject, known, texts_in
from outpub.manifests import objects
from outpub.manifests.argocd_clusters import SECRET_TYPE
from outpub.manifests.eso_rules import DELETION_POLICIES, KEYS_OF_TYPE, member_problems
from outpub.manifests.external_secret_spec import ExternalSecretSpec, mapping_at, mappings_in, text_at
from outpub.manifests.template_functions import FUNCTIONS
from outpub.manifests.template_syntax import parse_template
from outpub.model import go_regexp
from outpub.model.errors import ConfigError

# What Helm, Flux or envsubst fills in before ESO sees the template.
_NOT_YET_ESOS = re.compile(r"\$\{|\.(Values|Release|Chart|Files)\b")


def flaws(obj: KubeObject, spec: ExternalSecretSpec, copy: Copies) -> Iterator[Flaw]:
    yield from _of_keys(obj, spec)
    yield from _of_sources(obj, spec)
    yield from _of_type(obj, spec, copy)
    yield from _of_settings(obj, spec, copy)
    if text_at(spec.target, "template", "engineVersion") != "v1":
        yield from _of_templates(obj, spec)
    yield from _of_dropped_keys(obj, spec, copy)


def _of_keys(obj: KubeObject, spec: ExternalSecretSpec) -> Iterator[Flaw]:
    counts = Counter(text_at(item, "secretKey") for item in spec.data)
    # ESO's webhook looks for repeats only under this policy. Otherwise the last one wins.
    is_refused = text_at(spec.target, "deletionPolicy") in ("", "Retain")
    for key, item in {text_at(item, "secretKey"): item for item in spec.data}.items():
        if known(key) and counts[key] > 1:
            problem = f"it fetches the key {key} twice."
            yield obj.flaw(
                obj.locate(item, "secretKey"), problem, "Rename or remove one.", key=key, is_fatal=is_refused
            )
        elif known(key) and objects.data_key_problem(key):
            remedy = "Use only letters, digits, -, _ and dots."
            yield obj.flaw(obj.locate(item, "secretKey"), f"{key} cannot be a Secret's key.", remedy, key=key)


def _of_sources(obj: KubeObject, spec: ExternalSecretSpec) -> Iterator[Flaw]:
    # A patch, or a chart with default values, may well have none.
    if spec.store_ref and not (spec.inner.get("data") or spec.inner.get("dataFrom") or obj.origin.doubt):
        yield obj.flaw(
            obj.origin.location, "it has neither data nor dataFrom, which ESO refuses.", "Add one."
        )
    for item in spec.data_from:
        ways = [way for way in ("extract", "find") if mapping_at(item, way)]
        ways += ["generatorRef"] if mapping_at(item, "sourceRef", "generatorRef") else []
        if len(ways) > 1:
            problem = f"one item of its dataFrom has both {ways[0]} and {ways[1]}, which ESO refuses."
            yield obj.flaw(obj.locate(item, ways[0]), problem, "Make them two items.")
        patterns = [(mapping_at(each, "regexp"), "source") for each in mappings_in(item.get("rewrite"))]
        for holder, key in [(mapping_at(item, "find", "name"), "regexp"), *patterns]:
            if (pattern := known(holder.get(key))) and go_regexp.matches(pattern, "") is None:
                problem = f"{pattern} is not a regular expression that ESO takes."
                yield obj.flaw(
                    obj.locate(holder, key), problem, "Write it in Go's syntax, as .* for any text."
                )


def _of_settings(obj: KubeObject, spec: ExternalSecretSpec, copy: Copies) -> Iterator[Flaw]:
    target = spec.target
    creation, deletion = (
        text_at(target, "creationPolicy") or "Owner",
        text_at(target, "deletionPolicy") or "Retain",
    )
    # With Orphan, ESO admits Delete and syncs, and fails only when it comes to delete.
    if (
        creation != "Orphan"
        and known(deletion)
        and deletion not in DELETION_POLICIES.get(creation, (deletion,))
    ):
        problem = f"ESO refuses creationPolicy {creation} with deletionPolicy {deletion}."
        yield obj.flaw(obj.locate(target, "deletionPolicy"), problem, "Change one of the two.")
    if known(copy.name) and objects.name_problem(copy.name):
        problem = f"{copy.name} cannot be the name of a Secret."
        yield obj.flaw(
            obj.locate(target, "name"), problem, "Use only lower-case letters, digits, - and dots."
        )


def _of_type(obj: KubeObject, spec: ExternalSecretSpec, copy: Copies) -> Iterator[Flaw]:
    kind, location = text_at(spec.target, "template", "type"), obj.origin.location
    names_account = "kubernetes.io/service-account.name" in copy.plain.annotations
    if kind == "bootstrap.kubernetes.io/token" or (
        kind == "kubernetes.io/service-account-token" and names_account
    ):
        # Earlier releases of ESO make these.
        problem = f"ESO refuses to make a Secret of type {kind}."
        yield obj.flaw(location, problem, "Use another type.", is_fatal=False)
    if copy.has_other_keys or copy.is_merged or (spec.data_from and copy.passes_keys):
        return
    keys = {*spec.templates, *(spec.fetched if copy.passes_keys else ())}
    for group in KEYS_OF_TYPE.get(kind, ()):
        if keys.isdisjoint(group) and all(map(known, keys)):
            yield obj.flaw(
                location, f"Kubernetes refuses a {kind} Secret with no {' or '.join(group)}.", "Add that key."
            )


def _of_templates(obj: KubeObject, spec: ExternalSecretSpec) -> Iterator[Flaw]:
    metadata = mapping_at(spec.target, "template", "metadata")
    for holder in (spec.templates, mapping_at(metadata, "annotations"), mapping_at(metadata, "labels")):
        for name, text in texts_in(holder).items():
            if "{{" in text and not _NOT_YET_ESOS.search(text):
                for problem, is_fatal in _template_problems(text, list(spec.fetched)):
                    problem = f"its template for {name} {problem}"
                    yield obj.flaw(
                        obj.locate(holder, name),
                        problem,
                        "Correct the template.",
                        key=name,
                        is_fatal=is_fatal,
                    )


def _template_problems(text: str, fetched: list[str]) -> Iterator[tuple[str, bool]]:
    """Each problem, and whether ESO surely fails on it."""
    try:
        template = parse_template(text)
    except ConfigError as error:
        yield error.problems[0], True
        return
    # A later release of ESO may have more functions.
    yield from ((f"calls {name}, which ESO lacks.", False) for name in sorted(template.functions - FUNCTIONS))
    yield from ((problem, not template.has_branches) for problem in member_problems(template, fetched))


def _of_dropped_keys(obj: KubeObject, spec: ExternalSecretSpec, copy: Copies) -> Iterator[Flaw]:
    """Argo CD reads these Secrets itself, so no workload would show that a key is missing."""
    if copy.passes_keys or copy.has_other_keys or copy.is_merged or SECRET_TYPE not in copy.plain.labels:
        return
    texts = " ".join(texts_in(spec.templates).values())
    used = {use.key for uses in copy.templates.values() for use in uses}
    for item in spec.data:
        key = text_at(item, "secretKey")
        if key not in used and key not in spec.templates and key not in texts and "range" not in texts:
            problem = f"it fetches {key}, and its template leaves that out of the Secret."
            remedy = "Set the template's mergePolicy to Merge, or use the key in the template."
            yield obj.flaw(obj.locate(item, "secretKey"), problem, remedy, key=key, is_fatal=False)

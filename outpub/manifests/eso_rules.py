"""What ESO's webhook, its controller or Kubernetes would reject. The CRD's schema holds none of it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations

from outpub.manifests import objects
from outpub.manifests.template import is_fetched
from outpub.manifests.template_functions import FUNCTIONS, LAST_KNOWN_ESO
from outpub.manifests.template_syntax import Template, parse_template
from outpub.model.consumers import Assignment, Eso, ExternalSecret, ResolvedConsumer, Section
from outpub.model.errors import ConfigError, suggestion
from outpub.model.references import Fixed
from outpub.model.values import as_text

MERGING = ("Merge", "CreateOrMerge")
DELETION_POLICIES = {
    "Owner": ("Retain", "Merge", "Delete"),
    "Orphan": ("Retain", "Merge"),  # Delete is admitted, but fails when it comes to delete
    "Merge": ("Retain", "Merge"),
    "CreateOrMerge": ("Retain", "Merge"),
    "None": ("Retain",),
}
# A Secret of each type needs one key of every group.
KEYS_OF_TYPE: dict[str, list[tuple[str, ...]]] = {
    "kubernetes.io/tls": [("tls.crt",), ("tls.key",)],
    "kubernetes.io/dockerconfigjson": [(".dockerconfigjson",)],
    "kubernetes.io/dockercfg": [(".dockercfg",)],
    "kubernetes.io/ssh-auth": [("ssh-privatekey",)],
    "kubernetes.io/basic-auth": [("username", "password")],
}
_MOST_ANNOTATION_BYTES = 256 * 1024
_MOST_SECRET_BYTES = 1024 * 1024


def declaration_problems(secret: ExternalSecret, eso: Eso) -> Iterator[str]:
    yield from _name_problems(secret)
    yield from _setting_problems(secret, eso)
    if not secret.all_of and not any(map(is_fetched, secret.assignments)):
        yield "it refers to no output, and ESO rejects an ExternalSecret with no data. Add a reference."
    if secret.template_only and not secret.templates:
        yield "templateOnly leaves nothing without a template. Add one, or remove templateOnly."
    fixed = [(a, as_text(a.binding.data)) for a in secret.assignments if isinstance(a.binding, Fixed)]
    yield from _value_problems(fixed)
    yield from _syntax_problems(secret, eso)
    if not secret.all_of:
        yield from _key_problems(secret, secret.assignments)


def _name_problems(secret: ExternalSecret) -> Iterator[str]:
    checks = [
        *map(objects.name_problem, {secret.name, secret.target}),
        objects.namespace_problem(secret.namespace),
        *map(objects.data_key_problem, data_keys(secret)),
        *(
            objects.metadata_key_problem(assignment.key)
            for assignment in secret.assignments
            if assignment.section in (Section.ANNOTATION, Section.LABEL)
        ),
    ]
    yield from filter(None, checks)


def _setting_problems(secret: ExternalSecret, eso: Eso) -> Iterator[str]:
    allowed = DELETION_POLICIES[secret.creation_policy]
    if secret.deletion_policy not in allowed:
        yield (
            f"ESO rejects creationPolicy {secret.creation_policy} with deletionPolicy "
            f"{secret.deletion_policy}. Use deletionPolicy {' or '.join(allowed)}."
        )
    if secret.creation_policy == "CreateOrMerge" and eso.version < (2, 8):
        yield "creationPolicy CreateOrMerge needs ESO 2.8. Raise eso.version, or use Merge."
    names_account = any(
        assignment.key == "kubernetes.io/service-account.name" for assignment in secret.assignments
    )
    if secret.type == "bootstrap.kubernetes.io/token" or (
        secret.type == "kubernetes.io/service-account-token" and names_account
    ):
        yield f"ESO refuses to make a Secret of type {secret.type}. Use another type."


def value_problems(resolved: ResolvedConsumer) -> Iterator[str]:
    """What Kubernetes would reject of a Secret's or a ConfigMap's values."""
    return _value_problems(
        [(key.assignment, key.value.text) for key in resolved.keys if key.value and key.value.known]
    )


def content_problems(resolved: ResolvedConsumer, secret: ExternalSecret) -> Iterator[str]:
    yield from value_problems(resolved)
    if not resolved.partial and not any(key.remote for key in resolved.keys):
        yield (
            "every output that it refers to is absent or empty, and ESO rejects an ExternalSecret that fetches "
            "nothing. Refer to one that is there, or leave the Secret out with when."
        )
    may_vary = secret.all_of or any(reference.may_be_absent for reference in secret.references)
    if may_vary and not resolved.partial:
        yield from _key_problems(secret, [key.assignment for key in resolved.keys])
    for key in resolved.keys:
        if key.assignment.section is Section.DATA and objects.data_key_problem(key.assignment.key):
            yield f"{key.assignment.key!r} cannot be a Secret's key. Rename or exclude that output."


def conflicts(secrets: Iterable[ExternalSecret]) -> Iterator[str]:
    by_target: dict[object, list[ExternalSecret]] = defaultdict(list)
    for secret in secrets:
        by_target[secret.out, secret.namespace, secret.target].append(secret)
    for rivals in by_target.values():
        for first, second in combinations(rivals, 2):
            both = f"{second.place}: {second.label} and {first.label}"
            if first.creation_policy not in MERGING or second.creation_policy not in MERGING:
                yield f"{both} both write the Secret {first.target}, and one would own it. Make them one."
            elif shared := sorted(data_keys(first) & data_keys(second)):
                yield f"{both} both write the key {shared[0]} of {first.target}. Keep it in one."


def data_keys(secret: ExternalSecret) -> set[str]:
    return {
        *secret.templates,
        *(assignment.key for assignment in secret.assignments if assignment.section is Section.DATA),
    }


def _key_problems(secret: ExternalSecret, assignments: Sequence[Assignment]) -> Iterator[str]:
    plain = (
        assignment.key
        for assignment in assignments
        if assignment.section is Section.DATA and not secret.template_only
    )
    keys = {*secret.templates, *plain}
    for group in KEYS_OF_TYPE.get(secret.type or "", ()):
        if keys.isdisjoint(group) and secret.creation_policy not in MERGING:
            yield f"Kubernetes rejects a {secret.type} Secret with no {' or '.join(group)}. Add that key."
    inputs = [
        assignment.key
        for assignment in assignments
        if assignment.section is Section.DATA and is_fetched(assignment)
    ]
    for name, template in secret.templates.items():
        yield from (f"the template {name} {problem}" for problem in _field_problems(template, inputs))


def _field_problems(text: str, inputs: Sequence[str]) -> Iterator[str]:
    with suppress(ConfigError):  # _syntax_problems reports it
        template = parse_template(text)
        yield from member_problems(template, inputs)
        for path in [] if template.rebinds_dot else sorted(template.fields):
            if (key := path.partition(".")[0]) not in inputs and path not in inputs:
                hint = suggestion(key, inputs) or " Add it there."
                yield f"uses .{key}, which is not a reference under data.{hint}"


def member_problems(template: Template, inputs: Sequence[str]) -> Iterator[str]:
    """Yields a problem wherever a template takes a member of what ESO fetches as text."""
    if template.rebinds_dot:
        return
    for path in sorted(path for path in template.fields if "." in path):
        key = path.partition(".")[0]
        if path in inputs:
            yield f'uses .{path}, which ESO takes for a member of {key}. Write index . "{path}".'
        elif key in inputs:
            yield f"uses .{path}, but ESO fetches {key} as text. Write (fromJson .{key}){path[len(key) :]}."


def _syntax_problems(secret: ExternalSecret, eso: Eso) -> Iterator[str]:
    for name, text in secret.templates.items():
        try:
            unknown = parse_template(text).functions - FUNCTIONS
        except ConfigError as error:
            yield f"the template {name} {error}"
            continue
        if eso.version <= LAST_KNOWN_ESO:
            for function in sorted(unknown):
                hint = suggestion(function, [*FUNCTIONS, *(f".{key}" for key in data_keys(secret))])
                yield f"the template {name} calls {function}, which ESO lacks.{hint or ' Check its name.'}"


def _value_problems(known: list[tuple[Assignment, str]]) -> Iterator[str]:
    for assignment, text in known:
        if assignment.section is Section.LABEL and not objects.is_label_value(text):
            yield (
                f"the label {assignment.key} can hold only 63 letters, digits, -, _ and dots, and its value is not "
                "like that. Use an annotation."
            )
    for section, most in ((Section.ANNOTATION, _MOST_ANNOTATION_BYTES), (Section.DATA, _MOST_SECRET_BYTES)):
        if (
            sum(
                len(assignment.key) + len(text.encode())
                for assignment, text in known
                if assignment.section is section
            )
            > most
        ):
            yield f"its {section} values pass Kubernetes' limit of {most // 1024} KiB. Split them up."


def key_for_output(name: str) -> str:
    return re.sub(r"[^-._a-zA-Z0-9]", "-", name)

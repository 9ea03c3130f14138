"""Credentials that are not marked sensitive, and would be committed or shown all the same."""

import re
from collections.abc import Iterator

from outpub.model.consumers import Assignment, Consumer, ExternalSecret, ResolvedConsumer, Section
from outpub.model.passwords import passwords_in
from outpub.model.references import Binding, Steps, Text, format_steps, literal_of
from outpub.model.values import Json, Number, as_text

# What something else fills in later: $(VAR), ${VAR}, {{ .x }}, <path:...> or %s.
_PLACEHOLDER = re.compile(r"\$[({]|\{\{|^\$[A-Z_]+$|^<.*>$|^%\(?\w*\)?s$")
_CREDENTIAL = re.compile(
    r"(password|secret|token|privateKey|keyData|ClientCertKey|ServiceAccountKey|SECRET_ACCESS_KEY)$",
    re.IGNORECASE,
)
_REFER = "which would be committed. Refer to an output instead."


def declaration_problems(consumer: Consumer) -> Iterator[str]:
    for assignment in consumer.assignments:
        if _holds_password(_committed(assignment.binding)):
            yield f"{assignment.key} holds a password in a URL, {_REFER}"
    if isinstance(consumer, ExternalSecret):
        for name, template in consumer.templates.items():
            if _holds_password(template):
                yield f"the template {name} holds a password in a URL, {_REFER}"


def content_problems(resolved: ResolvedConsumer) -> Iterator[str]:
    for key in resolved.keys:
        assignment = key.assignment
        if assignment.exposure and key.value and _holds_password(key.value.data):
            yield (
                f"{assignment.binding} holds a password in a URL, which would show in {assignment.exposure}. "
                "Mark the output sensitive, and deliver it in a Secret's data."
            )


def fixed_credentials(assignment: Assignment) -> Iterator[str]:
    """Yields a problem for each literal in an Argo CD Secret whose key's name says that it is a credential."""
    literal = literal_of(assignment.binding)
    if literal and assignment.section in (Section.DATA, Section.CONFIG):
        data = as_text(literal.data) if isinstance(literal.data, Number) else literal.data
        for steps, text in _texts(data, assignment.steps or (assignment.key,)):
            # Argo CD follows $NAME:KEY to another Secret.
            if text and _CREDENTIAL.search(str(steps[-1])) and not re.fullmatch(r"\$[\w.-]+:[\w.-]+", text):
                yield f"{steps[0] if len(steps) == 1 else format_steps(steps)} is fixed text, {_REFER}"


def _committed(binding: Binding) -> Json:
    """What the config itself says of a value."""
    if isinstance(binding, Text):
        return "".join(part if isinstance(part, str) else "{{}}" for part in binding.parts)
    literal = literal_of(binding)
    return literal.data if literal else None


def _holds_password(data: Json) -> bool:
    passwords = (password for _, text in _texts(data, ()) for password in passwords_in(text))
    return any(not _PLACEHOLDER.search(password) for password in passwords)


def _texts(data: Json, steps: Steps) -> Iterator[tuple[Steps, str]]:
    if isinstance(data, dict):
        for key, member in data.items():
            yield from _texts(member, (*steps, key))
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from _texts(item, (*steps, index))
    elif isinstance(data, str):
        yield steps, data

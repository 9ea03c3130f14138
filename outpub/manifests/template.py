"""An ExternalSecret's target template: where each fetched or fixed value lands in the Secret."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from outpub.manifests.argocd_config import MemberType, kind_of
from outpub.manifests.objects import MANAGED_BY, without_blanks
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import EntryReference, Fixed, Reference, Text, references_in
from outpub.model.values import Json, as_text, compact_json
from outpub.yaml_files.nesting import nest

# Without one templated key, ESO copies all that it fetched into the Secret's data.
PLACEHOLDER_KEY = "outpub"
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"


def with_parts(secret: ExternalSecret) -> ExternalSecret:
    """Adds an assignment for each reference in a text.

    ESO puts a text together itself, so each reference in one is fetched on its own.
    """
    parts: dict[str, Assignment] = {}
    for assignment in (found for found in secret.assignments if isinstance(found.binding, Text)):
        for reference in references_in(assignment.binding):
            if assignment.exposure or str(reference) not in parts:
                parts[str(reference)] = Assignment(
                    str(reference), reference, Section.PART, (), assignment.exposure
                )
    return replace(secret, assignments=(*secret.assignments, *parts.values()))


def input_keys(assignments: Sequence[Assignment]) -> list[str]:
    """The `secretKey` under which each assignment is fetched. It is a key of the Secret only if ESO copies it."""
    taken = {assignment.key for assignment in assignments if assignment.section is Section.DATA}
    keys = []
    for assignment in assignments:
        key = assignment.key
        if not _is_copied(assignment):
            key = f"{assignment.section}_{re.sub(r'[^A-Za-z0-9]+', '_', assignment.key)[:200]}"
            while key in taken:
                key += "_"
            taken.add(key)
        keys.append(key)
    return keys


def target_template(
    secret: ExternalSecret,
    assignments: Sequence[tuple[str, Assignment]],
    fetched: Sequence[str],
    to_encode: Collection[str],
) -> dict[str, object]:
    """The target's template.

    There is always one: without it ESO copies Argo CD's tracking id to the Secret, which then flaps.

    `to_encode` names the fetched members of a cluster's config that must become base64.
    """
    sections = _sections(assignments, to_encode)
    hidden = {key for key, assignment in assignments if is_fetched(assignment) and not _is_copied(assignment)}
    data = sections[Section.DATA]
    if secret.template_only:
        data = {}
    elif hidden:
        data |= {key: _action(key) for key in fetched if key not in hidden}
    data |= secret.templates
    if hidden and not data:
        data[PLACEHOLDER_KEY] = "managed"
    # A Secret that others own keeps its own managed-by label.
    labels = ({} if "Merge" in secret.creation_policy else MANAGED_BY) | sections[Section.LABEL]
    return without_blanks(
        engineVersion="v2",
        mergePolicy="Merge" if data and not (hidden or secret.template_only) else "Replace",
        type=secret.type,
        metadata=without_blanks(labels=labels, annotations=sections[Section.ANNOTATION]),
        data=dict(sorted(data.items())),
    )


def _sections(
    assignments: Sequence[tuple[str, Assignment]], to_encode: Collection[str]
) -> dict[Section, dict[str, str]]:
    """The template of each key that ESO does not copy by itself."""
    sections: dict[Section, dict[str, str]] = {section: {} for section in Section}
    parts = {a.key: name for name, a in assignments if a.section is Section.PART and is_fetched(a)}
    for name, assignment in sorted(assignments, key=lambda pair: pair[1].key):
        binding, section = assignment.binding, sections[assignment.section]
        if isinstance(binding, Fixed):
            section[assignment.key] = literal(as_text(binding.data))
        elif isinstance(binding, Text):
            section[assignment.key] = _composed(binding, parts)
        elif not _is_copied(assignment):
            section[assignment.key] = _action(name)
    if sections[Section.CONFIG]:
        members = [
            (name, assignment) for name, assignment in assignments if assignment.section is Section.CONFIG
        ]
        sections[Section.DATA]["config"] = _config(members, parts, to_encode)
    return sections


def _composed(text: Text, parts: Mapping[str, str]) -> str:
    """The template of a composed text.

    `parts` has the `secretKey` of each reference that is fetched. The others are empty.
    """
    pieces = []
    for part in text.parts:
        if isinstance(part, str):
            # A brace just before an action would become part of its delimiter.
            body = part.rstrip("{")
            pieces.append(literal(body) + '{{ "{" }}' * (len(part) - len(body)))
        elif str(part) in parts:
            pieces.append(_action(parts[str(part)]))
    return "".join(pieces)


def literal(text: str) -> str:
    return text.replace("{{", '{{ "{{" }}')


def encodes(config_template: str, key: str) -> bool:
    return f".{key} | b64enc" in config_template


def _is_copied(assignment: Assignment) -> bool:
    return assignment.section is Section.DATA and not assignment.required


def is_fetched(assignment: Assignment) -> bool:
    return isinstance(assignment.binding, Reference | EntryReference)


def _action(key: str) -> str:
    return f"{{{{ .{key} }}}}" if re.fullmatch(_IDENTIFIER, key) else f'{{{{ index . "{key}" }}}}'


def _config(
    assignments: Sequence[tuple[str, Assignment]], parts: Mapping[str, str], to_encode: Collection[str]
) -> str:
    (name, first), *_ = assignments
    if not first.steps and isinstance(first.binding, Text):
        return _composed(first.binding, parts)
    if not first.steps and is_fetched(first):
        return _action(name)
    members: dict[tuple[str | int, ...], Json] = {}
    actions = {}
    for name, assignment in assignments:
        if isinstance(assignment.binding, Fixed):
            members[assignment.steps] = assignment.binding.data
        else:
            # A NUL cannot come from YAML text, so it safely marks the places of the fetched members.
            members[assignment.steps] = f"\0{name}"
            binding = assignment.binding
            expression = _printed(binding, parts) if isinstance(binding, Text) else f".{name}"
            actions[name] = _member_action(expression, assignment, name in to_encode)
    template = literal(compact_json(nest(members)))
    return re.sub(r'"\\u0000(\w+)"', lambda found: actions[found[1]], template)


def _printed(text: Text, parts: Mapping[str, str]) -> str:
    """The text as one Go expression. A JSON string is a Go string too."""
    operands = []
    for part in text.parts:
        if isinstance(part, str):
            operands.append(compact_json(part).replace("}", "\\x7d"))
        elif str(part) in parts:
            operands.append(f".{parts[str(part)]}")
    return " ".join(["print", *operands])


def _member_action(expression: str, assignment: Assignment, encode: bool) -> str:
    """The template action for one member of `config`.

    ESO fetches only text, so a member of another type is parsed first.
    """
    if encode:
        return f"{{{{ {expression} | b64enc | toJson }}}}"
    if kind_of(assignment.steps) in (MemberType.BOOLEAN, MemberType.MAPPING, MemberType.LIST):
        return f"{{{{ {expression} | mustFromJson | toJson }}}}"
    return f"{{{{ {expression} | toJson }}}}"

"""An ExternalSecret's target template: where each fetched or fixed value lands in the Secret."""

import re
from collections.abc import Iterator, Sequence

from outpub.manifests.objects import MANAGED_BY, without_blanks
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import Fixed, Reference
from outpub.model.values import Json, as_text, compact_json
from outpub.yaml_files.nesting import nest

# Without one templated key, ESO copies all that it fetched into the Secret's data.
PLACEHOLDER_KEY = "outpub"
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"


def input_keys(assignments: Sequence[Assignment]) -> list[str]:
    """The `secretKey` under which each assignment is fetched. Only those of `data` are keys of the Secret."""
    taken = {assignment.key for assignment in assignments if assignment.section is Section.DATA}
    keys = []
    for assignment in assignments:
        key = assignment.key
        if assignment.section is not Section.DATA:
            key = f"{assignment.section}_{re.sub(r'[^A-Za-z0-9]+', '_', assignment.key)[:200]}"
            while key in taken:
                key += "_"
            taken.add(key)
        keys.append(key)
    return keys


def target_template(
    secret: ExternalSecret, assignments: Sequence[tuple[str, Assignment]], fetched: Sequence[str]
) -> dict[str, object]:
    """There is always one: without it ESO copies Argo CD's tracking id to the Secret, which then flaps."""
    sections = _sections(assignments)
    hidden = {
        key
        for key, assignment in assignments
        if assignment.section is not Section.DATA and _is_fetched(assignment)
    }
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


def _sections(assignments: Sequence[tuple[str, Assignment]]) -> dict[Section, dict[str, str]]:
    """The template of each key that ESO does not copy by itself."""
    sections: dict[Section, dict[str, str]] = {section: {} for section in Section}
    for key, assignment in sorted(assignments, key=lambda pair: pair[1].key):
        if isinstance(assignment.binding, Fixed):
            sections[assignment.section][assignment.key] = literal(as_text(assignment.binding.data))
        elif assignment.section is not Section.DATA:
            sections[assignment.section][assignment.key] = _action(key)
    if sections[Section.CONFIG]:
        members = [
            (key, assignment) for key, assignment in assignments if assignment.section is Section.CONFIG
        ]
        sections[Section.DATA]["config"] = _config(members)
    return sections


def literal(text: str) -> str:
    return text.replace("{{", '{{ "{{" }}')


def keys_used_by(template: str) -> Iterator[str]:
    """The `.KEY`s of a Go template, unless it rebinds the dot."""
    actions = [
        re.sub(r'"(\\.|[^"\\])*"|`[^`]*`|/\*.*?\*/', "", action, flags=re.DOTALL)
        for action in re.findall(r"\{\{(.*?)\}\}", template, re.DOTALL)
    ]
    if not any(re.search(r"""\b(range|with|define|block)\b|["`]""", action) for action in actions):
        for action in actions:
            yield from re.findall(rf"(?<![\w)\]$])\.({_IDENTIFIER})", action)


def _is_fetched(assignment: Assignment) -> bool:
    return isinstance(assignment.binding, Reference)


def _action(key: str) -> str:
    return f"{{{{ .{key} }}}}" if re.fullmatch(_IDENTIFIER, key) else f'{{{{ index . "{key}" }}}}'


def _config(assignments: Sequence[tuple[str, Assignment]]) -> str:
    (key, first), *_ = assignments
    if not first.steps and _is_fetched(first):
        return _action(key)
    # A NUL cannot come from YAML text, so it safely marks the places of the fetched members.
    members: dict[tuple[str | int, ...], Json] = {
        assignment.steps: assignment.binding.data if isinstance(assignment.binding, Fixed) else f"\0{key}"
        for key, assignment in assignments
    }
    return re.sub(r'"\\u0000(\w+)"', r"{{ .\1 | toJson }}", literal(compact_json(nest(members))))

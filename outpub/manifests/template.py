"""An ExternalSecret's target template: where each fetched or fixed value lands in the Secret."""

import re
from collections.abc import Collection, Sequence

from outpub.manifests.argocd_config import Kind, kind_of
from outpub.manifests.objects import MANAGED_BY, without_blanks
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import Fixed, Reference
from outpub.model.values import Json, as_text, compact_json
from outpub.yaml_files.nesting import nest

# Without one templated key, ESO copies all that it fetched into the Secret's data.
PLACEHOLDER_KEY = "outpub"
_IDENTIFIER = r"[A-Za-z_][A-Za-z0-9_]*"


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
    """There is always one: without it ESO copies Argo CD's tracking id to the Secret, which then flaps.

    `to_encode` names the fetched members of a cluster's config that must become base64.
    """
    sections = _sections(assignments, to_encode)
    hidden = {
        key for key, assignment in assignments if _is_fetched(assignment) and not _is_copied(assignment)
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


def _sections(
    assignments: Sequence[tuple[str, Assignment]], to_encode: Collection[str]
) -> dict[Section, dict[str, str]]:
    """The template of each key that ESO does not copy by itself."""
    sections: dict[Section, dict[str, str]] = {section: {} for section in Section}
    for key, assignment in sorted(assignments, key=lambda pair: pair[1].key):
        if isinstance(assignment.binding, Fixed):
            sections[assignment.section][assignment.key] = literal(as_text(assignment.binding.data))
        elif not _is_copied(assignment):
            sections[assignment.section][assignment.key] = _action(key)
    if sections[Section.CONFIG]:
        members = [
            (key, assignment) for key, assignment in assignments if assignment.section is Section.CONFIG
        ]
        sections[Section.DATA]["config"] = _config(members, to_encode)
    return sections


def literal(text: str) -> str:
    return text.replace("{{", '{{ "{{" }}')


def encodes(config_template: str, key: str) -> bool:
    return f".{key} | b64enc" in config_template


def _is_copied(assignment: Assignment) -> bool:
    return assignment.section is Section.DATA and not assignment.required


def _is_fetched(assignment: Assignment) -> bool:
    return isinstance(assignment.binding, Reference)


def _action(key: str) -> str:
    return f"{{{{ .{key} }}}}" if re.fullmatch(_IDENTIFIER, key) else f'{{{{ index . "{key}" }}}}'


def _config(assignments: Sequence[tuple[str, Assignment]], to_encode: Collection[str]) -> str:
    (key, first), *_ = assignments
    if not first.steps and _is_fetched(first):
        return _action(key)
    # A NUL cannot come from YAML text, so it safely marks the places of the fetched members.
    members: dict[tuple[str | int, ...], Json] = {
        assignment.steps: assignment.binding.data if isinstance(assignment.binding, Fixed) else f"\0{key}"
        for key, assignment in assignments
    }
    actions = {key: _member_action(key, assignment, key in to_encode) for key, assignment in assignments}
    return re.sub(r'"\\u0000(\w+)"', lambda found: actions[found[1]], literal(compact_json(nest(members))))


def _member_action(key: str, assignment: Assignment, encode: bool) -> str:
    """ESO fetches only text, so a member of another type is parsed first."""
    if encode:
        return f"{{{{ .{key} | b64enc | toJson }}}}"
    if kind_of(assignment.steps) in (Kind.BOOLEAN, Kind.MAPPING, Kind.LIST):
        return f"{{{{ .{key} | mustFromJson | toJson }}}}"
    return f"{{{{ .{key} | toJson }}}}"

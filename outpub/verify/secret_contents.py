"""Where one value lands in a live Secret, and whether the text there is as expected."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from outpub.manifests.argocd_config import converted
from outpub.manifests.template_syntax import known_result
from outpub.model.consumers import Assignment, ExternalSecret, Section
from outpub.model.references import Text
from outpub.model.values import Value, as_text, member, parse_json
from outpub.verify.live_objects import LiveContents


@dataclass(frozen=True, slots=True, repr=False)
class Copy:
    """A key, label or annotation of the Secret that holds the value, or a template's result with it."""

    location: str
    text: str | None  # None if the Secret has nothing there
    expected: list[str] | None  # pieces of text, with anything between them; None if they are not known

    @property
    def differs(self) -> bool:
        if self.text is None or self.expected is None:
            return False
        return not re.fullmatch(".*".join(map(re.escape, self.expected)), self.text, re.DOTALL)


def copies_in(
    target: LiveContents, secret: ExternalSecret, assignment: Assignment, value: Value | None
) -> Iterator[Copy]:
    key, exactly = assignment.key, [value.text] if value else None
    if assignment.section is Section.PART:
        for whole in secret.assignments:
            if isinstance(whole.binding, Text) and assignment.binding in whole.binding.parts:
                pieces = _text_pieces(whole.binding, assignment, value.text) if value else None
                yield from (replace(copy, expected=pieces) for copy in copies_in(target, secret, whole, None))
    elif assignment.section is Section.LABEL:
        yield Copy(f"label {key}", target.labels.get(key), exactly)
    elif assignment.section is Section.ANNOTATION:
        yield Copy(f"annotation {key}", target.annotations.get(key), exactly)
    elif assignment.section is Section.CONFIG and assignment.steps:
        expected = [as_text(converted(assignment.steps, value.text))] if value else None
        yield Copy(f"{key} in config", _config_member(_data(target, "config"), assignment), expected)
    elif assignment.section is Section.CONFIG:
        yield Copy("key config", _data(target, "config"), exactly)
    else:
        if not secret.template_only and key not in secret.templates:
            yield Copy(f"key {key}", _data(target, key), exactly)
        yield from _templated_copies(target, secret, key, value)


def _text_pieces(text: Text, part: Assignment, value: str) -> list[str]:
    """The pieces of a composed text that are known, given the value of one of its references."""
    pieces = [""]
    for piece in text.parts:
        if isinstance(piece, str) or piece == part.binding:
            pieces[-1] += piece if isinstance(piece, str) else value
        else:
            pieces.append("")
    return pieces


def _templated_copies(
    target: LiveContents, secret: ExternalSecret, key: str, value: Value | None
) -> Iterator[Copy]:
    for name, template in secret.templates.items():
        if key in template:
            expected = known_result(template, key, value.text) if value else None
            yield Copy(f"key {name}", _data(target, name), expected)


def _data(target: LiveContents, key: str) -> str | None:
    return target.data[key].decode(errors="surrogateescape") if key in target.data else None


def _config_member(config: str | None, assignment: Assignment) -> str | None:
    try:
        found = member(parse_json(config or ""), *assignment.steps)
    except (ValueError, RecursionError):
        return None
    return None if found is None else as_text(found)

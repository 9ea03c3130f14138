"""JSON and YAML, as Terraform writes and reads them."""

import json
import re
from collections.abc import Iterator

from outpub.model.errors import LineError
from outpub.model.links import UNKNOWN_PART
from outpub.sources.hcl.values import (
    OPAQUE,
    InvalidError,
    Opaque,
    OpenObject,
    Outlined,
    Term,
    UnsureError,
    is_settled,
    object_of,
    outline_of,
    to_number,
    to_text,
)
from outpub.yaml_files.tree import Node, check_aliases, parse_documents

_ESCAPED_BY_GO = {ord(each): f"\\u{ord(each):04x}" for each in "<>&\u2028\u2029"}
_YAML_WIDTH = 80
_YAML_WORDS = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_PLAIN_NUMBER = re.compile(r"-?[1-9][0-9]{0,15}(\.[0-9]{1,15})?|0(\.[0-9]{1,15})?")
_NUMBER_OR_DATE = re.compile(r"[-+]?\.?[0-9][-+0-9a-f_.:xotz ]*|[-+]?\.(inf|nan)", re.IGNORECASE)


def _number(digits: str) -> Term:
    try:
        return to_number(digits)
    except (UnsureError, InvalidError):
        return OPAQUE


def from_json(text: str) -> Term:
    """Raises ValueError."""
    return json.loads(text, parse_int=_number, parse_float=_number, parse_constant=_number)


def jsondecode(text: Term) -> Term:
    if not is_settled(text):
        raise UnsureError
    try:
        return from_json(to_text(text))
    except ValueError:
        raise InvalidError from None


def jsonencode(value: Term) -> Term:
    """Text whose keys are known. If a sensitive value gives any of them, they serve only as an entry's fields."""
    if _has_outline(value):
        return Outlined(_json(outline_of(value)))
    return OPAQUE if isinstance(value, Opaque) and not isinstance(value, OpenObject) else _json(value)


def _has_outline(value: Term) -> bool:
    return any(map(_has_outline, value.values())) if isinstance(value, dict) else isinstance(value, Outlined)


def _json(value: Term) -> str:
    if isinstance(value, OpenObject):
        return _json({**value.inner, UNKNOWN_PART: OPAQUE})
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json, value)) + "]"
    if isinstance(value, str | Opaque):
        return json.dumps(to_text(value), ensure_ascii=False).translate(_ESCAPED_BY_GO)
    return "null" if value is None else to_text(value)


def yamlencode(value: Term) -> Term:
    """The data is always Terraform's. Where its layout may differ, the text ends in an unknown comment."""
    if not isinstance(value, dict | list | OpenObject):
        raise UnsureError
    lines = list(_yaml_lines(value))
    # Terraform folds long texts, and has forms of its own for those of several lines and for rare characters.
    if any(len(line) > _YAML_WIDTH or "\\" in line or not line.isascii() for line in lines):
        lines.append(f"# {UNKNOWN_PART}")
    return "".join(f"{line}\n" for line in lines)


def _yaml_lines(value: Term) -> Iterator[str]:
    if isinstance(value, OpenObject):
        yield from _yaml_lines({**value.inner, UNKNOWN_PART: OPAQUE})
    elif not (value and isinstance(value, dict | list)):
        yield json.dumps(value, ensure_ascii=False) if isinstance(value, str) else _json(value)
    elif isinstance(value, list):
        for item in value:
            yield from (("  " if at else "- ") + line for at, line in enumerate(_yaml_lines(item)))
    else:
        for key in sorted(value):
            member, label = value[key], json.dumps(key, ensure_ascii=False)
            if member and isinstance(member, dict | list | OpenObject):
                yield f"{label}:"
                yield from (("" if isinstance(member, list) else "  ") + line for line in _yaml_lines(member))
            else:
                yield f"{label}: {next(_yaml_lines(member))}"


def yamldecode(text: Term) -> Term:
    """An unknown part of the text is taken to stay within its scalar."""
    try:
        documents = parse_documents(to_text(text))
        for document in documents:
            check_aliases(document)
    except LineError:
        raise UnsureError from None
    if len(documents) != 1:
        raise UnsureError
    return _from_yaml(documents[0])


def _from_yaml(node: Node) -> Term:
    node = node.resolved
    if node.kind == "mapping":
        return object_of((_from_yaml(key), _from_yaml(value)) for key, value in node.pairs())
    if node.kind == "list":
        return [_from_yaml(item) for item in node.values]
    if node.style and not node.tag:
        return node.text
    if node.tag or not is_settled(node.text):
        return OPAQUE
    if _PLAIN_NUMBER.fullmatch(node.text):
        return _number(node.text)
    return OPAQUE if _NUMBER_OR_DATE.fullmatch(node.text) else _YAML_WORDS.get(node.text, node.text)

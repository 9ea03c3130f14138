"""YAML and JSON as plain data in which every scalar is text, and every key knows its line."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from outpub.model.errors import ConfigError, LineError
from outpub.yaml_files.tree import Node, parse_documents

MIB = 1 << 20
LARGEST_FILE = 32 * MIB
UNFILLED_TEMPLATE = "{{ }}"
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_FLOW_TEMPLATE = re.compile(r"(?m)^([ -]*[\w./-]+:[ ]+)(\{\{[^'\n]*)$")


class Located(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


def decoded(content: bytes) -> str:
    if len(content) > LARGEST_FILE:
        raise ConfigError(f"it is larger than the limit of {LARGEST_FILE // MIB} MiB. Split it.")
    return content.decode(json.detect_encoding(content), errors="replace").replace("\r\n", "\n")


def documents_in(text: str) -> Iterator[Any]:
    """Yields each document, or a LineError in place of one that is not valid."""
    try:
        roots = parse_documents(text)
    except LineError:
        yield from _one_by_one(text)
    else:
        yield from (_data(root, 0, {}) for root in roots)


def is_valid(text: str) -> bool:
    """A quick look, for a file that holds no reader. It may reject what `documents_in` accepts."""
    if not hasattr(yaml, "CBaseLoader") or re.search(r"[\[{]{100}", text):
        return False
    try:
        yaml.CBaseLoader(text).raw_parse()
    except (yaml.YAMLError, UnicodeError):
        return False
    return True


def _one_by_one(text: str) -> Iterator[Any]:
    """So that one bad document hides no other."""
    lines_before = 0
    for piece in _DOCUMENT_START.split(text):
        try:
            # A value that starts with {{ is a template, which YAML would take for a mapping.
            roots = parse_documents(_FLOW_TEMPLATE.sub(r"\1'\2'", piece))
        except LineError as error:
            yield LineError(lines_before + error.line, error.problem)
        else:
            yield from (_data(root, lines_before, {}) for root in roots)
        lines_before += piece.count("\n")


def _data(node: Node, offset: int, shared: dict[Node, Any]) -> Any:
    """An alias gives the same object as its anchor, so that aliases cannot multiply the work."""
    node = node.resolved
    if node.kind == "scalar":
        return "" if not node.style and node.text in ("null", "~") else node.text
    if node in shared:
        return shared[node]
    if any(key.resolved.kind != "scalar" for key in node.keys):
        return UNFILLED_TEMPLATE
    if node.is_shared:
        shared[node] = ""  # for an alias inside its own anchor
    if node.kind == "list":
        data: Any = [_data(item, offset, shared) for item in node.values]
    else:
        data = _mapping(node, offset, shared)
    if node.is_shared:
        shared[node] = data
    return data


def _mapping(node: Node, offset: int, shared: dict[Node, Any]) -> Located:
    has_merge = any(key.text == "<<" for key in node.keys)
    pairs = node.pairs() if has_merge else list(zip(node.keys, node.values, strict=True))
    mapping = Located((key.text, _data(value, offset, shared)) for key, value in pairs)
    mapping.lines = {key.text: key.line + offset for key, _ in pairs}
    return mapping

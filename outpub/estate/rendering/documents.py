"""YAML and JSON as plain data in which every scalar is text, and every key knows its line."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import yaml

from outpub import disk
from outpub.model.errors import ConfigError, LineError
from outpub.yaml_files.text import is_ambiguous
from outpub.yaml_files.tree import MAX_DEPTH, PARSER, Node, check_aliases, parse_documents

MIB = 1 << 20
LARGEST_FILE = disk.LARGEST_FILE
UNFILLED_TEMPLATE = "{{ }}"
TEMPLATE_SIGN = re.compile(r"\{[{%]|[$%]\{")
_NOT_TEXT = re.compile(r"(?i)[-+]?[.0-9][-+.\w]*|true|false|yes|no|on|off|null|~|")
_DEFINITION = "\nkind: CustomResourceDefinition\n"
_ALIAS = re.compile(r"[ \[,]\*\w")
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_FLOW_TEMPLATE = re.compile(r"(?m)^([ -]*[\w./-]+:[ ]+)(\{\{[^'\n]*)$")


class Located(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class Unquoted(str):
    """A scalar that YAML takes for a number, a boolean or, if it is empty, null."""

    __slots__ = ()


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def unquoted(self, text: Unquoted) -> Any:
        return self.represent_scalar(
            self.resolve(yaml.ScalarNode, text or "null", (True, False)), str(text or "null")
        )

    def text(self, text: str) -> Any:
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if is_ambiguous(text) else None)


_Dumper.add_representer(Unquoted, _Dumper.unquoted)
_Dumper.add_representer(str, _Dumper.text)
_Dumper.add_representer(Located, _Dumper.represent_dict)


def as_yaml(data: object) -> str:
    """YAML in which each scalar has the type that it was read with."""
    return str(yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=2**30))


def first_mapping(text: str) -> Mapping[str, Any]:
    """The first document that is a mapping, or an empty one."""
    return next((each for each in documents_in(text) if isinstance(each, dict)), {})


def first_fault(text: str) -> LineError | None:
    return None if is_valid(text) else next((e for e in documents_in(text) if isinstance(e, LineError)), None)


def decoded(content: bytes) -> str:
    if len(content) > LARGEST_FILE:
        raise ConfigError(f"it is larger than the limit of {LARGEST_FILE // MIB} MiB. Split it.")
    return disk.decoded(content)


def documents_in(text: str) -> Iterator[Any]:
    """Yields each document, or a LineError in place of one that is not valid."""
    if (documents := _of_simple_yaml(text)) is not None:
        yield from documents
        return
    try:
        roots = _parsed(text)
    except LineError:
        yield from _one_by_one(text)
    else:
        yield from (_data(root, 0, {}) for root in roots)


def _of_simple_yaml(text: str) -> list[Any] | None:
    """The documents in one pass, which halves the time of a check. Returns None for text that needs more care."""
    if _ALIAS.search(text) or "<<" in text or text.lstrip().startswith(("{", "[")):
        return None
    documents: list[Any] = []
    parent: Any = documents
    parents: list[Any] = []
    key = None
    try:
        for event in iter(PARSER(text).get_event, None):
            kind = type(event)
            if kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                parent = parents.pop()
            elif kind in _FRAMES:
                continue
            elif key is None and type(parent) is Located:
                key = event.value
                parent.lines[key] = event.start_mark.line + 1
            else:
                is_scalar = kind is yaml.ScalarEvent
                data = _scalar(event.value, event.style or event.tag) if is_scalar else _EMPTY[kind]()
                if key is None:
                    parent.append(data)
                else:
                    parent[key], key = data, None
                if not is_scalar:
                    parents.append(parent)
                    parent = data
                    if len(parents) >= MAX_DEPTH:
                        return None
    # The last two come of a key that is a collection, and of an alias.
    except (yaml.YAMLError, UnicodeError, AttributeError, KeyError):
        return None
    return documents


def _scalar(text: str, style: str | None) -> str:
    if style or not _NOT_TEXT.fullmatch(text):
        return text
    return Unquoted("" if text in ("null", "~") else text)


def _new_mapping() -> Located:
    mapping = Located()
    mapping.lines = {}
    return mapping


_FRAMES = {yaml.StreamStartEvent, yaml.StreamEndEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent}
_EMPTY: dict[type, Callable[[], Any]] = {yaml.MappingStartEvent: _new_mapping, yaml.SequenceStartEvent: list}


def _parsed(text: str) -> list[Node]:
    roots = parse_documents(text)
    for root in roots if _ALIAS.search(text) else []:
        check_aliases(root)
    return roots


def without_definitions(text: str) -> str:
    """The text with blank lines in place of each CustomResourceDefinition, which is long and says nothing."""
    if _DEFINITION not in text:
        return text
    documents = _DOCUMENT_START.split(text)
    return "".join("\n" * each.count("\n") if _DEFINITION in each else each for each in documents)


def texts_below(
    top: Mapping[str, Any], is_wanted: Callable[[Mapping[str, Any]], bool] = bool
) -> Iterator[tuple[Mapping[str, Any], str, str]]:
    """Each text at any depth of the wanted mappings, with the mapping and the key that it is under."""
    waiting: list[tuple[Mapping[str, Any], str, object]] = [(top, "", top)]
    seen = set()
    while waiting:
        holder, key, data = waiting.pop()
        if isinstance(data, str):
            yield holder, key, data
        elif isinstance(data, list) and id(data) not in seen:
            waiting += [(holder, key, item) for item in reversed(data)]
        elif isinstance(data, dict) and id(data) not in seen and is_wanted(data):
            waiting += [(data, name, member) for name, member in reversed(data.items())]
        seen.add(id(data))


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
            roots = _parsed(_FLOW_TEMPLATE.sub(r"\1'\2'", piece))
        except LineError as error:
            yield LineError(lines_before + error.line, error.problem)
        else:
            yield from (_data(root, lines_before, {}) for root in roots)
        lines_before += piece.count("\n")


def _data(node: Node, offset: int, shared: dict[Node, Any]) -> Any:
    """An alias gives the same object as its anchor, so that aliases cannot multiply the work."""
    node = node.resolved
    if node.kind == "scalar":
        return _scalar(node.text, node.style or node.tag)
    if node in shared:
        return shared[node]
    if any(key.resolved.kind != "scalar" for key in node.keys):
        return _template_in(node)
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


def _template_in(node: Node) -> str:
    """YAML takes an unquoted `{{name}}` for a mapping whose key is one."""
    inner = node.keys[0].resolved
    is_name = len(node.keys) == len(inner.keys) == 1 and inner.keys[0].kind == "scalar"
    return f"{{{{ {inner.keys[0].text} }}}}" if is_name else UNFILLED_TEMPLATE

"""Finds the JSON objects among log lines, and reads them without their resources."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from outpub.model.errors import SourceError
from outpub.model.scans import Scan
from outpub.model.values import Json, Number, parse_json
from outpub.sources.formats.resources import Reducer, ResourceWalk
from outpub.sources.formats.scanner import Scanner
from outpub.sources.formats.text import MIB, Readable, SourceText

Document: TypeAlias = dict[str, Json]
# For each key, what to keep of its value: None for nothing, a further outline for a part. Others stay whole.
_Outline: TypeAlias = Mapping[str, "_Outline | None"]

LONGEST_PREAMBLE = 32 * MIB
LARGEST_ENCRYPTED = 256 * MIB
MOST_DOCUMENTS = 10_000
# Reading all of a small state costs nothing, and finds damage anywhere in it.
READ_WHOLE_UP_TO = 2 * MIB
_STRIDE = 16 * 1024
_OVERLAP = 256

_VALUES: _Outline = {"root_module": None, "outputs": {}}
_OUTLINE: _Outline = {
    "outputs": {},
    "modules": {"resources": None},
    "values": _VALUES,
    "planned_values": _VALUES,
    "prior_state": {"values": _VALUES},
    "configuration": {"root_module": {"resources": None, "module_calls": None}},
}
# Skipped only when they are arrays: as objects, they are outputs of these names.
_BULK = ("resources", "check_results", "checks", "resource_changes", "resource_drift", "relevant_attributes")

_DECORATION = r"(?:\ufeff|\x1b\[[0-9;]{0,20}m){0,8}"
_OBJECT = r'(?=\{\s*(?:["}]|<{7}|\Z))'
_AT_ONCE = re.compile(rf"{_DECORATION}\s*{_OBJECT}")
# An indented brace is a part of something else, such as a list or a document that lost its head.
_ON_A_NEW_LINE = re.compile(rf"\n{_DECORATION}{_OBJECT}")
_INDENTED_END = re.compile(r"\n[ \t]+\S[^\n]*\n\}\s*\Z")


@dataclass(repr=False)
class Contents:
    documents: list[Document] = field(default_factory=list)
    log: str = ""  # the start of the text around them
    scan: Scan[Any] = field(default_factory=Scan)


def find_documents(stream: Readable, reducer: Reducer | None = None) -> Contents:
    """The stream's JSON objects, and what the reducer keeps of their resources."""
    walk = ResourceWalk(reducer) if reducer else None
    text, contents = SourceText(stream), Contents(scan=walk.scan if walk else Scan())
    scanner = Scanner(text)
    while _reach_object(scanner, contents):
        document: Document = {}
        contents.documents.append(document)
        if len(contents.documents) > MOST_DOCUMENTS:
            break
        for key in scanner.members():
            if key == "resources" and walk is None and _can_stop(document, scanner, text):
                return contents
            if key in _BULK and scanner.peek() == "[":
                _pass_over(scanner, (key,), walk)
                document[key] = []
            elif key == "encrypted_data" and scanner.peek() == '"':
                document[key] = scanner.keep(LARGEST_ENCRYPTED)
            else:
                document[key] = _read(scanner, _OUTLINE, (key,), walk)
        if scanner.peek() in (",", "}", "]", '"'):
            scanner.damaged()
    return contents


def _reach_object(scanner: Scanner, contents: Contents) -> bool:
    """Skips log lines. Returns whether a JSON object comes next."""
    if match := _AT_ONCE.match(scanner.ahead(_OVERLAP)):
        scanner.advance(match.end())
        return True
    while piece := scanner.ahead(_STRIDE + _OVERLAP):
        match = _ON_A_NEW_LINE.search(piece)
        if match and match.start() >= _STRIDE:
            match = None
        passed = piece[: match.end() if match else _STRIDE]
        if len(contents.log) < 4 * _STRIDE:
            contents.log += passed
        scanner.advance(len(passed))
        if match:
            return True
        if not contents.documents and scanner.offset > LONGEST_PREAMBLE:
            raise SourceError(
                f"its first {LONGEST_PREAMBLE // MIB} MiB hold no JSON object. Use: terraform output -json"
            )
    return False


def _read(scanner: Scanner, outline: _Outline, path: tuple[str, ...], walk: ResourceWalk | None) -> Json:
    if path[-1] not in outline:
        return scanner.keep()
    inner = outline[path[-1]]
    if inner is None:
        _pass_over(scanner, path, walk)
        return None
    if scanner.peek() == "[":
        return [_read_object(scanner, inner, path, walk) for _ in scanner.items()]
    return _read_object(scanner, inner, path, walk)


def _read_object(
    scanner: Scanner, outline: _Outline, path: tuple[str, ...], walk: ResourceWalk | None
) -> Json:
    if scanner.peek() != "{":
        return scanner.keep()
    return {key: _read(scanner, outline, (*path, key), walk) for key in scanner.members()}


def _pass_over(scanner: Scanner, path: tuple[str, ...], walk: ResourceWalk | None) -> None:
    """Leaves the next value out of the document."""
    if walk:
        walk.visit(scanner, path)
    else:
        scanner.skip()


def _can_stop(head: Document, scanner: Scanner, text: SourceText) -> bool:
    """Whether this is a large state whose head has all we need, and whose end shows that it is complete."""
    match head:
        case {"version": Number("4"), "serial": _, "lineage": _, "outputs": _}:
            return len(scanner.ahead(READ_WHOLE_UP_TO)) == READ_WHOLE_UP_TO and _ends_a_state(text.tail())
    return False


def _ends_a_state(tail: str) -> bool:
    """Whether this is the end of a whole state.

    Terraform indents all but the last brace. OpenTofu writes one line, with check_results last.
    """
    if _INDENTED_END.search(tail):
        return True
    _, key, rest = tail.rpartition('"check_results":')
    try:
        last = parse_json("{" + key + rest) if key else None
    except (ValueError, RecursionError):
        return False
    return isinstance(last, dict) and len(last) == 1

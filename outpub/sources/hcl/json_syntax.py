"""HCL's JSON syntax, as in main.tf.json and terraform.tfvars.json."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from outpub.sources.hcl.encodings import from_json
from outpub.sources.hcl.expressions import (
    Argument,
    Expression,
    HclBlock,
    Literal,
    ObjectOf,
    ParsedFile,
    TupleOf,
)
from outpub.sources.hcl.syntax import parse_expression, parse_template
from outpub.sources.hcl.values import OPAQUE

# JSON does not tell a block from an argument. By the kind of the outer block: the inner ones, and their labels.
_IN_RESOURCES = {"dynamic": 1} | dict.fromkeys(
    ("lifecycle", "content", "metadata", "replica", "set", "set_list", "set_sensitive"), 0
)
_BLOCKS = {
    "": {
        "resource": 2,
        "data": 2,
        "ephemeral": 2,
        "module": 1,
        "variable": 1,
        "output": 1,
        "provider": 1,
        "generate": 1,
    }
    | dict.fromkeys(("locals", "terraform", "moved", "removed", "include", "remote_state"), 0),
    "terraform": {"backend": 1, "cloud": 0},
    **dict.fromkeys(("resource", "data", "dynamic", "content", "removed"), _IN_RESOURCES),
}
_BARE_EXPRESSIONS = {("variable", "type"), ("lifecycle", "ignore_changes"), ("dynamic", "iterator")}
_BARE_EXPRESSIONS |= {("moved", "from"), ("moved", "to"), ("removed", "from")}


def parse_json_file(text: str, *, is_values: bool = False) -> ParsedFile:
    """`is_values` is for a file of variables, whose texts are no templates."""
    try:
        data = from_json(text)
        if not isinstance(data, dict):
            return _broken(1)
        return ParsedFile(_JsonWalk(text).block("values" if is_values else "", (), data))
    except json.JSONDecodeError as error:
        return _broken(error.lineno)
    except (ValueError, RecursionError):
        return _broken(1)


def _broken(line: int) -> ParsedFile:
    return ParsedFile(HclBlock("", (), 1, lambda: ({}, ())), line)


class _JsonWalk:
    """Walks the data in the order of its text, so that each key's line is that of its next occurrence."""

    def __init__(self, text: str) -> None:
        self._text, self._at, self._line = text, 0, 1

    def _reach(self, key: str) -> None:
        found = self._text.find(f'"{key}"', self._at) if key.isascii() else -1
        if found >= 0:
            self._line += self._text.count("\n", self._at, found)
            self._at = found + len(key)

    def block(self, kind: str, labels: tuple[str, ...], data: dict[str, Any]) -> HclBlock:
        line, arguments, blocks = self._line, {}, list[HclBlock]()
        for key, value in data.items():
            self._reach(key)
            if key in _BLOCKS.get(kind, ()) and isinstance(value, dict | list):
                blocks += self._blocks(key, (), value, _BLOCKS[kind][key])
            elif key != "//":
                arguments[key] = Argument(self._line, partial(_argument, kind, key, value))
        return HclBlock(kind, labels, line, lambda: (arguments, blocks))

    def _blocks(self, kind: str, labels: tuple[str, ...], data: Any, count: int) -> Iterator[HclBlock]:
        if isinstance(data, list):
            for item in data:
                yield from self._blocks(kind, labels, item, count)
        elif isinstance(data, dict) and len(labels) == count:
            yield self.block(kind, labels, data)
        elif isinstance(data, dict):
            for label, inner in data.items():
                self._reach(label)
                yield from self._blocks(kind, (*labels, label), inner, count)


def _argument(kind: str, key: str, value: Any) -> Expression:
    if kind == "values" or (kind, key) == ("variable", "default"):
        return Literal(value)
    try:
        return _expression(value, parse_expression if (kind, key) in _BARE_EXPRESSIONS else parse_template)
    except (ValueError, LookupError):
        return Literal(OPAQUE)


def _expression(value: Any, parse: Callable[[str], Expression]) -> Expression:
    if isinstance(value, list):
        return TupleOf([_expression(item, parse) for item in value])
    if isinstance(value, dict):
        return ObjectOf([(parse(key), _expression(member, parse)) for key, member in value.items()])
    return parse(value) if isinstance(value, str) else Literal(value)

"""Parsed YAML that remembers where each node is in the text. Aliases are never expanded."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any, Literal

import yaml

from outpub.model.errors import LineError
from outpub.model.references import Steps
from outpub.model.values import Json, Number, Unknown, compact_json, parse_json
from outpub.yaml_files.text import is_ambiguous

MAX_DEPTH = 100
MOST_ALIASED_NODES = 200_000
MOST_ALIASED_TEXT = 8 * 2**20
# libyaml accepts what Helm and kubectl do, such as a tab after a colon.
PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")  # as disk.decoded keeps one
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_WORDS: dict[str, Json] = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_SLIPS = [
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r"[\xa0\u2000-\u200b\u3000]", "Replace the no-break or other unusual space with a plain one."),
    (r"^\s*```", "Remove the Markdown fence."),
    (r"^(<{7}|={7}|>{7})", "Resolve the Git merge conflict."),
    (r"^\s*\*[\w-]*:", 'Quote a key that starts with *, as in "*".'),
    (r'"[^"]*\\', "In double quotes, \\ starts an escape. Write paths with /, or use single quotes."),
    (r"[:-] [{\[].*(\$\{|\w\[)", "Inside {...} or [...], quote a value that holds ${name} or [0]."),
]
_CORE = "tag:yaml.org,2002:"


@dataclass(slots=True, eq=False, repr=False)
class Node:
    kind: Literal["scalar", "mapping", "list", "alias"]
    line: int
    start: int  # of its anchor or tag, if it has one
    end: int
    body: int = 0  # at a collection's first key or dash, or just past its bracket or unindented dash
    text: str = ""
    style: str = ""  # a scalar's quote, | or >; "flow" for a collection in brackets
    tag: str | None = None
    anchor: str | None = None
    is_shared: bool = False  # an alias refers to it
    keys: list["Node"] = field(default_factory=list)
    values: list["Node"] = field(default_factory=list)
    target: "Node | None" = None
    _members: dict[str, "Node"] | None = None
    _positions: dict[str | int, int] | None = None
    _merge_positions: list[int] | None = None

    @property
    def resolved(self) -> "Node":
        return self.target or self

    @property
    def is_null(self) -> bool:
        return self.kind == "scalar" and self.scalar() is None

    @property
    def is_merge_key(self) -> bool:
        return self.text == "<<" and not self.style

    def scalar(self) -> Json:
        """The typed value. Returns UNKNOWN if YAML readers disagree about it, as with `no` or `012`."""
        if self.tag == _CORE + "str" or (self.style and not self.tag):
            return self.text
        if self.tag and self.tag.removeprefix(_CORE) not in ("int", "float", "bool", "null"):
            return Unknown.UNKNOWN
        if _JSON_NUMBER.fullmatch(self.text):
            return Number(self.text)
        return _WORDS.get(self.text, Unknown.UNKNOWN) if is_ambiguous(self.text) or self.tag else self.text

    def pairs(self) -> list[tuple["Node", "Node"]]:
        """A mapping's keys and values, then those that `<<` adds."""
        found: dict[str, tuple[Node, Node]] = {}
        waiting, seen = [self], set()
        while waiting:
            node = waiting.pop().resolved
            if node in seen:
                continue
            seen.add(node)
            merged = list(node.values) if node.kind == "list" else []
            own = {}  # of two equal keys, Go's parsers keep the last
            for key, value in zip(node.keys, node.values, strict=False):
                if key.is_merge_key:
                    merged.append(value)
                else:
                    own[key.resolved.text] = key.resolved, value
            found |= {text: pair for text, pair in own.items() if text not in found}
            waiting += reversed(merged)
        return list(found.values())

    def members(self) -> dict[str, "Node"]:
        if self._members is None:
            self._members = {key.text: value for key, value in self.pairs()}
        return self._members

    def child(self, step: str | int) -> "Node | None":
        node = self.resolved
        if isinstance(step, int):
            return node.values[step] if node.kind == "list" and step < len(node.values) else None
        return node.members().get(step) if node.kind == "mapping" else None

    def at(self, steps: Steps) -> "Node | None":
        node: Node | None = self
        for step in steps:
            node = node and node.child(step)
        return node

    def positions(self) -> dict[str | int, int]:
        """Where each key or index is among the collection's own values. Merged keys are not among them."""
        if self._positions is None:
            keys = {key.resolved.text: i for i, key in enumerate(self.keys) if not key.is_merge_key}
            self._positions = dict(keys.items() if self.keys else enumerate(range(len(self.values))))
        return self._positions

    def merge_positions(self) -> list[int]:
        if self._merge_positions is None:
            self._merge_positions = [index for index, key in enumerate(self.keys) if key.is_merge_key]
        return self._merge_positions

    def own_nodes(self, steps: Steps) -> list["Node"]:
        """This node and those along the path, as far as the text spells it out without an alias or a merge."""
        nodes = [self]
        for step in steps:
            if (index := nodes[-1].positions().get(step)) is None:
                break
            nodes.append(nodes[-1].values[index])
        return nodes

    def indexes_by(self, member: str) -> dict[str, list[int]]:
        """A list's items, by the text of that member."""
        found: dict[str, list[int]] = {}
        for index, item in enumerate(self.values if self.kind == "list" else ()):
            if name := item.child(member):
                found.setdefault(name.resolved.text, []).append(index)
        return found

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.keys + self.values:
            yield from child.walk()

    def repeated_key(self) -> "Node | None":
        seen = set()
        for key in self.keys:
            if key.resolved.text in seen and not key.is_merge_key:
                return key
            seen.add(key.resolved.text)
        return None

    def holds(self, data: Json) -> bool:
        """Whether every reader takes this node for the data, type included."""
        node = self.resolved
        if node.kind == "mapping":
            return isinstance(data, dict) and node._holds_mapping(data)
        if node.kind == "list":
            if not isinstance(data, list) or len(data) != len(node.values):
                return False
            return all(map(Node.holds, node.values, data))
        mine = node.scalar()
        if isinstance(mine, Number):
            return _same_number(mine, Number(str(data)) if type(data) is int else data)
        return mine == (compact_json(data) if isinstance(data, Unknown) else data)

    def _holds_mapping(self, data: dict[str, Json]) -> bool:
        members = self.members()
        if members.keys() != data.keys() or self.repeated_key():
            return False
        return all(members[key].holds(data[key]) for key in data)


def _same_number(mine: Number, other: Json) -> bool:
    if not isinstance(other, Number) or ("." in mine.digits) != ("." in other.digits):
        return False
    try:
        return mine == other or Decimal(mine.digits) == Decimal(other.digits)
    except InvalidOperation:
        return False


def check_aliases(root: Node) -> None:
    """Refuses a document whose aliases would add too much, without expanding them."""
    sizes: dict[Node, tuple[int, int, int]] = {}  # of each anchored node: nodes, characters and depth
    nodes_added = text_added = 0

    def measure(node: Node, depth: int) -> tuple[int, int, int]:
        nonlocal nodes_added, text_added
        if node.target:
            # An alias inside its own anchor finds no size yet.
            size = sizes.get(node.target, (0, 0, MAX_DEPTH + 1))
            nodes_added, text_added = nodes_added + size[0], text_added + size[1]
            if (
                nodes_added > MOST_ALIASED_NODES
                or text_added > MOST_ALIASED_TEXT
                or depth + size[2] > MAX_DEPTH
            ):
                raise LineError(node.line, "the aliases here expand too far. Use fewer, or write them out.")
            return size
        below = [measure(child, depth + 1) for child in node.keys + node.values] or [(0, 0, -1)]
        nodes, characters, depths = zip(*below, strict=True)
        size = (1 + sum(nodes), len(node.text) + sum(characters), 1 + max(depths))
        if node.is_shared:
            sizes[node] = size
        return size

    measure(root, 0)


def expand(
    root: Node, scalar: Callable[[Node], Any], key: Callable[[Node], Any], *, last_key_wins: bool = False
) -> Any:
    """Plain data that shares nothing, with aliases and `<<` written out."""
    check_aliases(root)

    def convert(node: Node) -> Any:
        node = node.resolved
        if node.kind == "scalar":
            return scalar(node)
        if node.kind == "list":
            return [convert(item) for item in node.values]
        if odd := next((k for k in node.keys if k.resolved.kind != "scalar"), None):
            raise LineError(odd.line, "this key is a collection. Is it a {{ template }}?")
        # At the top, it is more likely two documents that lack their ---.
        if (node is root or not last_key_wins) and (repeated := node.repeated_key()):
            raise LineError(repeated.line, "this key appears twice. Remove one.")
        return {key(name): convert(value) for name, value in node.pairs()}

    return convert(root)


def is_json(text: str) -> bool:
    try:
        return text.lstrip().startswith(("{", "[")) and parse_json(text) is not None
    except (ValueError, RecursionError):
        return False


def parse_documents(text: str) -> list[Node]:
    """The root of each document, in text with no BOM. Errors start with the line and quote nothing."""
    # JSON strings may hold what YAML's may not, such as a surrogate pair: the parser sees them blanked.
    as_json = is_json(text)
    seen = (
        _JSON_STRING.sub(lambda s: f'"{"x" * (len(s[0]) - 2)}"', text).replace("\t", " ") if as_json else text
    )
    has_stray_bytes = not text.isascii() and _STRAY_BYTE.search(text)
    try:
        documents = _build(yaml.parse(_STRAY_BYTE.sub("\ufffd", seen) if has_stray_bytes else seen, PARSER))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        raise _invalid(line, _likely_slip(text.split("\n")[max(line - 2, 0) : line])) from None
    except (yaml.YAMLError, UnicodeError):
        found = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise _invalid(line, "Remove the control character, or write it as an escape.") from None
    if as_json:
        for node in documents[0].walk():
            if node.style == '"':
                node.text = json.loads(text[node.start : node.end])
    if has_stray_bytes:
        _refuse_stray_bytes(text, documents)
    return documents


def _refuse_stray_bytes(text: str, documents: list[Node]) -> None:
    """Refuses a key or a value with a byte that is not UTF-8. In a comment, such a byte changes nothing."""
    for node in (node for root in documents for node in root.walk() if node.kind == "scalar"):
        # The span of a block scalar takes in the comment after its | or >.
        is_affected = "\ufffd" in node.text or _STRAY_BYTE.search(node.text)
        if is_affected and (stray := _STRAY_BYTE.search(text, node.start, node.end)):
            line = text.count("\n", 0, stray.start()) + 1
            raise LineError(line, "this is not UTF-8 or UTF-16. Save the file as UTF-8.")


def documents_or_blank(text: str) -> list[Node]:
    """Parses the text's documents. Text with no document gives a null at its end, where one can be written."""
    return parse_documents(text) or [Node("scalar", 1, len(text), len(text))]


def _likely_slip(lines: list[str]) -> str:
    """The remedy for what these lines most likely get wrong. The parser may notice a slip only on the next line."""
    found = (
        remedy for line in reversed(lines) for pattern, remedy in _SLIPS if re.search(pattern, line[:500])
    )
    return next(found, "Check its indentation, quotes and brackets.")


def _invalid(line: int, remedy: str) -> LineError:
    return LineError(line, f"this is not valid YAML. {remedy}")


def _build(events: Iterator[Any]) -> list[Node]:
    stream = Node("list", 0, 0, 0)
    parents = [stream]
    anchors: dict[str, Node] = {}
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            anchors = {}
        elif isinstance(event, yaml.CollectionEndEvent):
            node = parents.pop()
            node.end = event.end_mark.index if node.style and event.end_mark else node.values[-1].end
        elif isinstance(event, yaml.NodeEvent):
            node, parent = _node(event, anchors), parents[-1]
            is_key = parent.kind == "mapping" and len(parent.keys) == len(parent.values)
            (parent.keys if is_key else parent.values).append(node)
            if isinstance(event, yaml.CollectionStartEvent):
                parents.append(node)
            if len(parents) > MAX_DEPTH:
                raise LineError(node.line, f"this nests over {MAX_DEPTH} levels deep. Flatten it.")
    return stream.values


def _node(event: Any, anchors: dict[str, Node]) -> Node:
    node = Node("scalar", event.start_mark.line + 1, event.start_mark.index, event.end_mark.index)
    if isinstance(event, yaml.AliasEvent):
        node.kind, node.target = "alias", anchors.get(str(event.anchor))
        if node.target is None:
            raise _invalid(node.line, "Define the alias's anchor before it.")
        node.target.is_shared, node.text = True, str(event.anchor)
        return node
    node.tag, node.anchor = event.tag, event.anchor
    if node.anchor:
        anchors[node.anchor] = node
    if isinstance(event, yaml.ScalarEvent):
        node.text, node.style = event.value, event.style or ""
    else:
        node.kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
        node.style, node.body = "flow" if event.flow_style else "", node.end
    return node

"""Edits to YAML text that leave every other byte alone."""

import re
from collections.abc import Mapping, Sequence

from outpub.model.values import Json
from outpub.yaml_files.text import dump_yaml, flow_text, scalar_text
from outpub.yaml_files.tree import Node, is_json

_REST_OF_LINE = re.compile(r"[^\r\n]*")
_BLANKS = re.compile(r"[ \t]*")
_SPACE = re.compile(r"\s*")
_GAP = re.compile(r"(?:\s|#[^\r\n]*)*+")
_PROPERTIES = re.compile(r"(?:[ \t]*[&!]\S*)*")
_BLOCK_HEADER = re.compile(r"[ \t]*[|>][-+0-9]*")
_END_OF_FLOW_LINE = re.compile(r"[ \t]*(,?)[ \t]*(#[^\r\n]*)?(?=[\r\n])")


class InlineYaml(str):
    """Patched text for a scalar that holds YAML. In a literal block it keeps the block's header and margin."""


class Splicer:
    """Collects edits to nodes of the text. Edit a collection's members before appending to it."""

    def __init__(self, text: str, *, literal_blocks: bool) -> None:
        self._text = text
        self._literal_blocks = literal_blocks
        self._is_json = is_json(text)
        self._newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        indented = re.search(r"\n([ \t]+)\S", text)
        self._json_indent = indented[1] if indented else "  " if text.strip() in ("{}", "[]") else ""
        self._edits: list[tuple[int, int, str]] = []

    def result(self) -> str:
        pieces, done = [], 0
        for start, end, new in sorted(self._edits, key=lambda edit: edit[0]):
            pieces += [self._text[done:start], new.replace("\n", self._newline)]
            done = max(done, end)
        return "".join(pieces) + self._text[done:]

    def replace_root(self, root: Node, data: Json) -> None:
        if self._is_json or (root.style and root.values):
            self._put(root.start, root.end, self._flow(data, root.start))
            return
        start = min(root.start, len(self._text))
        new = "\n".join(self._lines(data))
        if self._column(start):
            new = "\n" + new
        if root.start == root.end:
            new += "\n"
        self._put(start, self._end(root), new)

    def replace(self, parent: Node, index: int, data: object) -> None:
        old = parent.values[index]
        if isinstance(data, InlineYaml) and old.style == "|" and old.text.strip() and self._literal_blocks:
            self._replace_body(old, data)
            return
        is_collection = isinstance(data, dict | list)
        if parent.style or (old.style == "flow" and old.values and is_collection):
            self._replace_in_flow(parent, index, data)
            return
        lines = self._lines(data)
        if is_collection and data:
            self._replace_with_block(parent, index, lines, "list" if isinstance(data, list) else "mapping")
        elif len(lines) == 1 and not _is_block(old) and old.start < old.end:
            new = lines[0] if is_collection else self._scalar(old, data)
            self._put(old.start, old.end, _anchor(old) + new)
        else:
            self._replace_lines(parent, index, lines, self._column(self._first(parent)))

    def _replace_body(self, old: Node, text: str) -> None:
        start = self._skip(_REST_OF_LINE, old.start)
        margin = self._column(self._skip(_SPACE, start))
        end = self._skip(_REST_OF_LINE, start + len(self._text[start : old.end].rstrip()))
        self._put(start, end, _indented(text.rstrip("\n").split("\n"), margin))

    def move_to_end(self, parent: Node, index: int) -> None:
        """Moves a pair to the end of its block mapping. The comment on the pair's last line goes with it."""
        start, end = parent.keys[index].start, self._skip(_REST_OF_LINE, self._end(parent.values[index]))
        last = self._skip(_REST_OF_LINE, self._end(parent))
        pair = self._text[start:end].replace("\r\n", "\n")
        self._put(start, self._skip(_SPACE, end), "")
        self._put(last, last, "\n" + " " * self._column(start) + pair)

    def _replace_in_flow(self, parent: Node, index: int, data: object) -> None:
        old = parent.values[index]
        is_collection = isinstance(data, dict | list)
        new = self._flow(data, old.start) if is_collection else self._scalar(old, data, flow=True)
        if old.start < old.end:
            self._put(old.start, old.end, _anchor(old) + new)
            return
        after_key = parent.keys[index].end
        colon = self._skip(_GAP, after_key)
        if self._text.startswith(":", colon):
            self._put(colon + 1, colon + 1, f" {new}")
        else:
            self._put(after_key, after_key, f": {new}")

    def _replace_with_block(self, parent: Node, index: int, lines: list[str], kind: str) -> None:
        old = parent.values[index]
        margin = self._column(self._first(parent)) + 2
        if parent.keys and _is_block(old) and old.kind == kind:
            margin = self._column(self._first(old))
        # Only a dash can share its line with a block collection's first member.
        if parent.kind == "mapping" or old.anchor:
            lines = ["", *lines]
        self._replace_lines(parent, index, lines, margin)

    def append(self, parent: Node, data: Mapping[str, Json] | Sequence[Json]) -> None:
        """Add members to a collection that has some."""
        if not parent.style:
            position = self._skip(_REST_OF_LINE, self._end(parent))
            self._put(position, position, _indented(self._lines(data), self._column(self._first(parent))))
            return
        last = (parent.keys or parent.values)[-1].start
        end = parent.values[-1].end
        margin = self._margin(last)
        one_a_line = self._column(last) == len(margin)
        if isinstance(data, Mapping):
            members = [f"{self._flow(key, last)}: {self._flow(data[key], last)}" for key in data]
        else:
            members = [self._flow(item, last) for item in data]
        rest = _END_OF_FLOW_LINE.match(self._text, end)
        if one_a_line and rest:
            self._put(end, end, "" if rest[1] else ",")
            self._put(rest.end(), rest.end(), ",".join(f"\n{margin}{member}" for member in members) + rest[1])
        else:
            self._put(end, end, "".join(f", {member}" for member in members))

    def _replace_lines(self, parent: Node, index: int, lines: list[str], margin: int) -> None:
        """Replaces a value with these lines.

        The first line follows the colon or dash. The others follow the comment on that line.
        """
        old = parent.values[index]
        head, body = f" {_anchor(old)}{lines[0]}".rstrip(" "), _indented(lines[1:], margin)
        if parent.keys or index:
            before = parent.keys[index] if parent.keys else parent.values[index - 1]
            start = self._skip(_GAP, before.end) + 1
        else:
            start = self._first(parent) + 1
        end = max(self._end(old), start)
        head_end = self._skip(_PROPERTIES, start)
        content = self._skip(_GAP, head_end)
        if header := _BLOCK_HEADER.match(self._text, head_end):
            head_end = header.end()
        elif content < self._skip(_REST_OF_LINE, head_end):
            head_end = end
        body_start = self._skip(_REST_OF_LINE, head_end)
        if not header and body_start < content < end:
            # Comments above the old value's first line stay.
            body_start = len(
                self._text[: content - self._column(content)].removesuffix("\n").removesuffix("\r")
            )
        self._put(start, head_end, head)
        self._put(body_start, self._skip(_REST_OF_LINE, max(end, head_end)), body)

    def _scalar(self, old: Node, data: object, flow: bool = False) -> str:
        quote = '"' if self._is_json else old.style if old.style in ("'", '"') else ""
        return scalar_text(data, quote=quote, flow=flow)

    def _lines(self, data: object) -> list[str]:
        return dump_yaml(data, literal_blocks=self._literal_blocks).split("\n")[:-1]

    def _flow(self, data: object, position: int) -> str:
        text = flow_text(data, as_json=self._is_json, indent=self._json_indent if self._is_json else "")
        return text.replace("\n", "\n" + self._margin(position)) if "\n" in text else text

    def _first(self, collection: Node) -> int:
        """Where a block collection's first key or dash is."""
        body = collection.body
        return body - 1 if self._text[body - 1 : body] == "-" else body

    def _end(self, node: Node) -> int:
        """A position on the node's last line. The parser counts the blank lines after a block scalar in."""
        while node.values and not node.style:
            node = node.values[-1]
        if node.style not in ("|", ">"):
            return node.end
        text = self._text[node.start : node.end]
        if re.search(r"(\A|\n)(\n|[ \t]+\n?)\Z", node.text):  # some of those lines are its own
            return node.start + len(text.rstrip(" ").removesuffix("\n").removesuffix("\r"))
        return node.start + len(text.rstrip(" \r\n"))

    def _column(self, position: int) -> int:
        return position - self._text.rfind("\n", 0, position) - 1

    def _margin(self, position: int) -> str:
        start = position - self._column(position)
        return self._text[start : self._skip(_BLANKS, start)]

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self._text, position)
        return match.end() if match else position

    def _put(self, start: int, end: int, new: str) -> None:
        self._edits.append((start, end, new))


def _anchor(node: Node) -> str:
    return f"&{node.anchor} " if node.anchor else ""


def _is_block(node: Node) -> bool:
    return node.style in ("|", ">") or (node.kind in ("mapping", "list") and not node.style)


def _indented(lines: Sequence[str], margin: int) -> str:
    return "".join("\n" + (" " * margin + line if line else "") for line in lines)

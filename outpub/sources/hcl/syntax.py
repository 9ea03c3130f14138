"""HCL's own syntax, through tree-sitter. Only this module loads the parser."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count, pairwise

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser

from outpub.sources.hcl import limits
from outpub.sources.hcl.expressions import Argument, Content, Expression, HclBlock, Literal, ParsedFile
from outpub.sources.hcl.tree import expression_of, template_of, text_of
from outpub.sources.hcl.values import OPAQUE

# Where a block or an argument starts, in a file that is laid out as usual.
_TOP_LEVEL = re.compile(rb'^(?=[A-Za-z_][\w-]*[ \t]*(?:=|["\w][^\n{]{0,400}\{|\{))', re.MULTILINE)
# The grammar takes an exponent only after a fraction.
_BARE_EXPONENT = re.compile(rb"(?<![\w.])[0-9]{1,30}(?=[eE][-+]?[0-9])")
_PIECE = 256  # bytes
_END = "OUTPUB_END_OF_TEMPLATE"


@cache
def _language() -> Language:
    return Language(tree_sitter_hcl.language())


def _tree(source: bytes) -> Node:
    """Parses the text. Some broken text takes the parser quadratic time, so it is cut off as a syntax error."""
    parser, is_cut_off = Parser(_language()), False
    deadline = time.thread_time() + limits.PARSING_SECONDS * (1 + len(source) / 2**18)

    def piece(start: int, _: object) -> bytes:
        nonlocal is_cut_off
        is_cut_off = is_cut_off or time.thread_time() > deadline
        return b"" if is_cut_off else source[start : start + _PIECE]

    root = parser.parse(piece).root_node
    deadline = math.inf  # a node asks for its text in the same way
    return parser.parse(b"?").root_node if is_cut_off else root


def parse_file(text: str) -> ParsedFile:
    """With a syntax error, the blocks that are sound are still read."""
    source = text.encode(errors="replace") + b"\n"
    root = _tree(source)
    if root.has_error and _BARE_EXPONENT.search(source):
        source = _with_fractions(source)
        root = _tree(source)
    if not root.has_error:
        return ParsedFile(_file([(root, 1)]))
    pieces = list(_pieces(source))
    sound = [(piece, line) for piece, line in pieces if not piece.has_error]
    broken, line = next(((piece, line) for piece, line in pieces if piece.has_error), (root, 1))
    return ParsedFile(_file(sound), line + _error_row(broken))


def _with_fractions(source: bytes) -> bytes:
    """Writes the number 1e3 as 1.0e3, and leaves a text such as "1e3" as it is."""
    trial, added = _tree(_BARE_EXPONENT.sub(rb"\g<0>.0", source)), count(0, len(".0"))

    def mended(digits: re.Match[bytes]) -> bytes:
        at = digits.start() + next(added)
        node = trial.descendant_for_byte_range(at, at + 1)
        return digits[0] + (b".0" if node and node.type == "numeric_lit" else b"")

    return _BARE_EXPONENT.sub(mended, source)


def _pieces(source: bytes) -> Iterator[tuple[Node, int]]:
    """The parser's own recovery may take the rest of the file for part of the block that has the error."""
    line = 1
    for start, end in pairwise([0, *(found.start() for found in _TOP_LEVEL.finditer(source)), len(source)]):
        yield _tree(source[start:end]), line
        line += source.count(b"\n", start, end)


def _error_row(node: Node) -> int:
    while inner := next((child for child in node.children if child.has_error), None):
        node = inner
    # What the parser gave up on starts with the arguments that it could still read.
    rest = (after for before, after in pairwise(node.children) if before.type in ("attribute", "block_start"))
    first_bad = next((each for each in rest if each.type not in ("attribute", "block", "comment")), node)
    return first_bad.start_point[0]


def _file(holders: Sequence[tuple[Node, int]]) -> HclBlock:
    content = _content(holders, is_top=True)
    return HclBlock("", (), 1, lambda: content)


def _content_of_text(block: bytes, line: int) -> Content:
    nodes = (node for body in _tree(block + b"\n").children for node in body.children)
    return _content([(node, line) for node in nodes if node.type == "block"])


def _content(holders: Sequence[tuple[Node, int]], *, is_top: bool = False) -> Content:
    """Each holder is a file or a block, with the line at which its parsed text starts."""
    arguments, blocks = {}, []
    for holder, first_line in holders:
        for node in (node for body in holder.children if body.type == "body" for node in body.children):
            kind = node.type
            if kind == "attribute":
                line, parts = first_line + node.start_point[0], node.children
                value = next(part for part in reversed(parts) if part.type == "expression")
                arguments[text_of(parts[0])] = Argument(line, partial(expression_of, value))
            elif kind == "block":
                name, *labels = (
                    text_of(part).strip('"')
                    for part in node.children
                    if part.type in ("identifier", "string_lit")
                )
                line = first_line + node.start_point[0]
                # A tree takes a hundred times the memory of its text, and few of a file's blocks are asked for.
                build = (
                    partial(_content_of_text, node.text or b"", line)
                    if is_top
                    else partial(_content, [(node, first_line)])
                )
                blocks.append(HclBlock(name, labels, line, build))
    return arguments, blocks


def parse_expression(text: str) -> Expression:
    """Gives an unknown value if the text is no expression."""
    parsed = parse_file(f"x = {text}")
    argument = None if parsed.error_line else parsed.body.arguments.get("x")
    return argument.expression if argument else Literal(OPAQUE)


def parse_template(text: str) -> Expression:
    """A template file, or a text in a JSON file. Gives an unknown value if it is not valid."""
    if "${" not in text and "%{" not in text:
        return Literal(text)
    node = _tree(f"x = <<{_END}\n{text}\n{_END}\n".encode(errors="replace"))
    if node.has_error or _END in text:
        return Literal(OPAQUE)
    while node.type != "heredoc_template":
        node = node.named_children[-1]
    return template_of(node, is_bare=True)

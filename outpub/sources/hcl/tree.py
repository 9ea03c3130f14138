"""From the parser's nodes to expressions."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

from tree_sitter import Node

from outpub.sources.hcl import templates
from outpub.sources.hcl.expressions import (
    Choice,
    Expression,
    FunctionCall,
    Literal,
    Loop,
    Name,
    ObjectOf,
    Operation,
    Splat,
    Traversal,
    TupleOf,
)
from outpub.sources.hcl.templates import Tag
from outpub.sources.hcl.values import OPAQUE, InvalidError, UnsureError, to_number

_BINDING = {"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 4, "<=": 4, ">": 4, ">=": 4}
_BINDING |= {"+": 5, "-": 5, "*": 6, "/": 6, "%": 6}
_STEPS = ("get_attr", "index", "splat")
_FLATTENED = ("operation", "binary_operation", "unary_operation", "conditional")
_NESTING_TAGS = ("template_directive", "template_if", "template_for")
_TAGS = {
    "template_interpolation": "value",
    "template_if_intro": "if",
    "template_else_intro": "else",
    "template_if_end": "end",
    "template_for_start": "for",
    "template_for_end": "end",
}


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _of_type(node: Node, kind: str) -> list[Node]:
    return [child for child in node.children if child.type == kind]


def _expressions_in(node: Node) -> list[Expression]:
    return [expression_of(child) for child in _of_type(node, "expression")]


def expression_of(node: Node) -> Expression:
    """Gives an unknown value for a form that HCL does not have. Raises RecursionError."""
    try:
        return _choice(deque(_tokens(node)))
    except (LookupError, ValueError, InvalidError, UnsureError):
        return Literal(OPAQUE)


def _tokens(node: Node) -> Iterator[Node]:
    """Terms, steps and operators, in a row. The grammar does not always group them as HCL does."""
    for child in node.children:
        kind = child.type
        if kind in _FLATTENED or kind == "expression":
            yield from _tokens(child)
        elif kind != "comment":
            yield child


def _choice(tokens: deque[Node]) -> Expression:
    condition = _binary(tokens, 1)
    if not (tokens and tokens[0].type == "?"):
        return condition
    tokens.popleft()
    if_true = _choice(tokens)
    tokens.popleft()
    return Choice(condition, if_true, _choice(tokens))


def _binary(tokens: deque[Node], weakest: int) -> Expression:
    left = _operand(tokens)
    while tokens and (binding := _BINDING.get(tokens[0].type, 0)) >= weakest:
        left = Operation(tokens.popleft().type, [left, _binary(tokens, binding + 1)])
    return left


def _operand(tokens: deque[Node]) -> Expression:
    first = tokens.popleft()
    if first.type in ("-", "!"):
        return Operation(first.type, [_operand(tokens)])
    if first.type == "(":
        start = _choice(tokens)
        tokens.popleft()
    else:
        start = _TERMS[first.type](first)
    steps: list[Node] = []
    while tokens and tokens[0].type in _STEPS:
        steps += _step_nodes(tokens.popleft())
    return Traversal(start, _steps(deque(steps))) if steps else start


def _step_nodes(node: Node) -> Iterator[Node]:
    if node.type in ("get_attr", "new_index", "legacy_index", ".*", "[*]"):
        yield node
    else:
        for child in node.children:
            yield from _step_nodes(child)


def _steps(nodes: deque[Node]) -> list[Expression | Splat]:
    """`[*]` takes all later steps on each item, and `.*` only those that are written with a dot."""
    steps: list[Expression | Splat] = []
    while nodes:
        node = nodes.popleft()
        if node.type == "[*]":
            steps.append(Splat(_steps(nodes)))
        elif node.type == ".*":
            dotted = deque[Node]()
            while nodes and nodes[0].type in ("get_attr", "legacy_index"):
                dotted.append(nodes.popleft())
            steps.append(Splat(_steps(dotted)))
        elif node.type == "new_index":
            steps += _expressions_in(node)
        elif node.type == "legacy_index":
            steps.append(Literal(int(text_of(node)[1:])))
        else:
            steps.append(Literal(text_of(node.children[-1])))
    return steps


def _literal(node: Node) -> Expression:
    inner = node.children[0]
    if inner.type == "string_lit":
        return template_of(inner)
    if inner.type == "numeric_lit":
        return Literal(to_number(text_of(inner)))
    return Literal({"true": True, "false": False, "null": None}[text_of(inner)])


def _collection(node: Node) -> Expression:
    inner = node.children[0]
    if inner.type == "tuple":
        return TupleOf(_expressions_in(inner))
    pairs = (_of_type(element, "expression") for element in _of_type(inner, "object_elem"))
    return ObjectOf([(_key(key), expression_of(value)) for key, value in pairs])


def _key(node: Node) -> Expression:
    """A bare word is the key itself."""
    text = text_of(node)
    is_word = node.child_count == 1 and (node.children[0].type == "variable_expr" or text == "null")
    return Literal(text) if is_word else expression_of(node)


def _call(node: Node) -> Expression:
    name = text_of(node.children[0])
    for listed in _of_type(node, "function_arguments"):
        return FunctionCall(name, _expressions_in(listed), bool(_of_type(listed, "ellipsis")))
    return FunctionCall(name, ())


def _loop(node: Node) -> Expression:
    inner = node.children[0]
    intro = _of_type(inner, "for_intro")[0]
    *keys, value = _expressions_in(inner)
    conditions = [each for part in _of_type(inner, "for_cond") for each in _expressions_in(part)]
    return Loop(
        _names_in(intro),
        _expressions_in(intro)[0],
        value,
        keys[0] if keys else None,
        conditions[0] if conditions else None,
        bool(_of_type(inner, "ellipsis")),
    )


def _names_in(node: Node) -> Sequence[str]:
    return [text_of(name) for name in _of_type(node, "identifier")]


def template_of(node: Node, *, is_bare: bool = False) -> Expression:
    """`is_bare` is for a heredoc that was put around a template only to parse it."""
    source, offset = node.text or b"", node.start_byte
    is_quoted = node.type != "heredoc_template"
    start, end = (
        (source.index(b'"') + 1, -1) if is_quoted else (source.index(b"\n") + 1, source.rindex(b"\n"))
    )
    end += not (is_quoted or is_bare)
    # The grammar leaves white space out of its literals, so the text is what lies between the tags.
    parts: list[str | Tag] = []
    for tag in _tag_nodes(node):
        parts += [source[start : tag.start_byte - offset + _lead(tag)].decode(errors="replace"), _tag(tag)]
        start = tag.end_byte - offset
    parts.append(source[start:end].decode(errors="replace"))
    return templates.assembled(parts, is_quoted=is_quoted, is_indented=source.lstrip().startswith(b"<<-"))


def _lead(tag: Node) -> int:
    """The white space that the parser counts as a part of the tag."""
    return (tag.text or b"").index(b"{") - 1


def _tag_nodes(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.type in _NESTING_TAGS:
            yield from _tag_nodes(child)
        elif child.type in _TAGS:
            yield child


def _tag(node: Node) -> Tag:
    text, expressions = text_of(node).lstrip(), _expressions_in(node)
    expression = expressions[0] if expressions else Literal(OPAQUE)
    return Tag(_TAGS[node.type], expression, _names_in(node), text[2] == "~", text[-2] == "~")


_TERMS: dict[str, Callable[[Node], Expression]] = {
    "literal_value": _literal,
    "template_expr": lambda node: template_of(node.children[0]),
    "collection_value": _collection,
    "variable_expr": lambda node: Name(text_of(node)),
    "function_call": _call,
    "for_expr": _loop,
}

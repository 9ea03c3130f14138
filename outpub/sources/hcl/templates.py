"""Puts a template together from its texts and tags: escapes, `~`, and the indentation of a heredoc."""

import re
import unicodedata
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from outpub.sources.hcl.expressions import Choice, Expression, Joined, Literal, Loop, TupleOf

_ESCAPE = re.compile(r'\\(?:[nrt"\\]|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|\$\$\{|%%\{')
_ESCAPED = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, slots=True, repr=False)
class Tag:
    kind: str  # value, if, else, for or end
    expression: Expression
    names: Sequence[str]
    strips_before: bool
    strips_after: bool


def assembled(parts: Sequence[str | Tag], *, is_quoted: bool, is_indented: bool) -> Expression:
    pieces: list[str | Tag] = []
    for part in filter(None, parts):
        if isinstance(part, Tag):
            pieces.append(part)
        elif is_quoted:
            pieces.append(_ESCAPE.sub(_unescaped, part))
        else:
            # HCL takes each line by itself, so `~` strips no further than the end of one.
            pieces += _LINE.findall(part.replace("$${", "${").replace("%%{", "%{"))
    if len(pieces) == 1 and isinstance(pieces[0], Tag):
        return pieces[0].expression  # "${x}" is x, whatever its type
    _strip(pieces)
    if is_indented:
        _dedent(pieces)
    texts = [piece for piece in pieces if isinstance(piece, str)]
    if len(texts) == len(pieces):
        return Literal(unicodedata.normalize("NFC", "".join(texts)))
    return _until_end(deque(pieces))[0]


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0] in _ESCAPED:
        return _ESCAPED[escape[0]]
    return chr(int(escape[0][2:], 16)).encode().decode()  # raises ValueError for half of a surrogate pair


def _strip(pieces: list[str | Tag]) -> None:
    for at, tag in enumerate(pieces):
        if not isinstance(tag, Tag):
            continue
        if tag.strips_before and at and isinstance(before := pieces[at - 1], str):
            pieces[at - 1] = before.rstrip()
        if tag.strips_after and at + 1 < len(pieces) and isinstance(after := pieces[at + 1], str):
            pieces[at + 1] = after.lstrip()


def _dedent(pieces: list[str | Tag]) -> None:
    """Takes from each line the indentation that all have. A blank line stays as it is."""
    starts: dict[int, str] = {}
    is_at_start = True
    for at, piece in enumerate(pieces):
        if is_at_start and isinstance(piece, Tag):
            return
        if is_at_start and isinstance(piece, str) and (piece.strip() or not piece.endswith("\n")):
            starts[at] = piece
        is_at_start = isinstance(piece, str) and piece.endswith("\n")
    common = min((len(text) - len(text.lstrip()) for text in starts.values()), default=0)
    for at, text in starts.items():
        pieces[at] = text[common:]


def _until_end(pieces: deque[str | Tag]) -> tuple[Expression, str]:
    """The template up to an `else` or the end of its directive, and which of the two stopped it."""
    items: list[Expression] = []
    while pieces:
        piece = pieces.popleft()
        if isinstance(piece, str):
            items.append(Literal(piece))
        elif piece.kind == "value":
            items.append(piece.expression)
        elif piece.kind == "for":
            items.append(Joined(Loop(piece.names, piece.expression, _until_end(pieces)[0])))
        elif piece.kind == "if":
            if_true, stop = _until_end(pieces)
            items.append(
                Choice(piece.expression, if_true, _until_end(pieces)[0] if stop == "else" else Literal(""))
            )
        else:
            return Joined(TupleOf(items)), piece.kind
    return Joined(TupleOf(items)), "end"

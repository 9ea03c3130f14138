"""Terraform's functions of text. Those that can, keep the known parts of a text that is known in part."""

import base64
import hashlib
import posixpath
import re
from collections.abc import Callable

from outpub.model import go_regexp
from outpub.model.links import UNKNOWN_PART
from outpub.sources.hcl import limits
from outpub.sources.hcl.encodings import jsonencode
from outpub.sources.hcl.values import (
    OPAQUE,
    InvalidError,
    Term,
    UnsureError,
    is_settled,
    pairs_of,
    to_integer,
    to_text,
)

_UNKNOWN_PARTS = re.compile(r"(\$\(unknown\w*\))")
_VERB = re.compile(r"%(?:%|([-0]?)([1-9][0-9]{0,2})?(?:\[([1-9][0-9]?)\])?([sdvq])|)")
_LONGEST_SEARCHED = 10_000  # characters that a regular expression may go over


def _known(value: Term) -> str:
    if not is_settled(value):
        raise UnsureError
    return to_text(value)


def _ascii(value: Term) -> str:
    """Terraform counts what a reader takes for one character, and changes case by rules of its own."""
    if not (text := _known(value)).isascii() or "\r\n" in text:
        raise UnsureError
    return text


def _on_known_parts(text: Term, change: Callable[[str], str]) -> str:
    parts = _UNKNOWN_PARTS.split(to_text(text))
    return "".join(part if at % 2 else change(part) for at, part in enumerate(parts))


def _format(pattern: Term, *values: Term) -> str:
    used, length, highest = 0, 0, 0

    def filled(verb: re.Match[str]) -> str:
        nonlocal used, length, highest
        flag, width, index, letter = verb.groups()
        if verb[0] == "%%":
            return "%"
        used = int(index) if index else used + 1
        highest = max(highest, used)
        if letter is None or used > len(values):
            raise UnsureError
        text = _formatted(letter, values[used - 1])
        limits.check_length(length := length + len(text) + int(width or 0))
        if not width:
            return text
        if flag == "0":
            return text.zfill(int(width)) if letter == "d" and is_settled(text) else UNKNOWN_PART
        return _ascii(text).ljust(int(width)) if flag else _ascii(text).rjust(int(width))

    result = _VERB.sub(filled, _known(pattern))
    if highest < len(values):
        raise InvalidError
    return result


def _formatted(letter: str, value: Term) -> str:
    if letter == "q":
        return to_text(jsonencode(to_text(value)))
    if not is_settled(value) or letter == "s":
        return to_text(value) if letter != "d" else UNKNOWN_PART
    if letter == "d":
        return str(to_integer(value))
    if isinstance(value, str | bool) or (isinstance(value, int) and abs(value) < 10**6):
        return to_text(value)
    raise UnsureError


def _formatlist(pattern: Term, *values: Term) -> Term:
    lengths = {len(value) for value in values if isinstance(value, list)}
    if len(lengths) != 1 or not all(isinstance(value, str) or is_settled(value) for value in values):
        return OPAQUE
    texts, total = [], 0
    for at in range(lengths.pop()):
        texts.append(_format(pattern, *(value[at] if isinstance(value, list) else value for value in values)))
        limits.check_length(total := total + len(texts[-1]) + len(values))
    return texts


def _join(separator: Term, *lists: Term) -> str:
    texts = [to_text(item) for each in lists for _, item in pairs_of(each)]
    limits.check_length(len(to_text(separator)) * len(texts))
    return to_text(separator).join(texts)


def _split(separator: Term, text: Term) -> list[str]:
    return _known(text).split(separator) if _known(separator) else list(_ascii(text))


def _replace(text: Term, old: Term, new: Term) -> Term:
    old, new = _known(old), _known(new)
    if len(old) > 1 and old[0] == old[-1] == "/":
        # Each reference to a group may put the whole text in.
        limits.check_length((len(_searched(text)) + 1) * (len(new) + 1))
        result = go_regexp.replaced(_searched(old)[1:-1], new, _searched(text))
        return OPAQUE if result is None else result
    limits.check_length(to_text(text).count(old) * len(new))
    if len(old) == 1:
        return _on_known_parts(text, lambda part: part.replace(old, new))
    return _known(text).replace(old, new)


def _searched(text: Term) -> str:
    if len(known := _known(text)) > _LONGEST_SEARCHED:
        raise UnsureError
    return known


def _regexall(pattern: Term, text: Term) -> list[Term]:
    compiled = go_regexp.compiled(_searched(pattern))
    if compiled is None:
        raise UnsureError
    found: list[Term] = []
    for match in compiled.finditer(_searched(text)):
        if match.start() == match.end():
            raise UnsureError  # Go passes over some empty matches
        found.append(match.groupdict() or list(match.groups()) or match.group())
        limits.check_size(len(found) * (compiled.groups + 1))
    return found


def _regex(pattern: Term, text: Term) -> Term:
    if not (found := _regexall(pattern, text)):
        raise InvalidError
    return found[0]


def _substr(text: Term, offset: Term, length: Term) -> str:
    text, offset, length = _ascii(text), to_integer(offset), to_integer(length)
    if offset < -len(text) or (offset < 0 and length == 0):
        raise UnsureError
    return str(text[offset:] if length < 0 else text[offset:][:length])


def _indent(spaces: Term, text: Term) -> str:
    if to_integer(spaces) < 0:
        raise InvalidError
    limits.check_length(to_integer(spaces) * (to_text(text).count("\n") + 1))
    return to_text(text).replace("\n", "\n" + " " * to_integer(spaces))


def _startswith(text: Term, start: Term) -> bool:
    certain = to_text(text).partition("$(unknown")[0]
    if not is_settled(text) and _known(start).startswith(certain) and certain != start:
        raise UnsureError
    return certain.startswith(_known(start))


def _trimmed(trim: Callable[[str, str], str], *, at_start: bool) -> Callable[[Term, Term], str]:
    def without(text: Term, end: Term) -> str:
        parts = _UNKNOWN_PARTS.split(to_text(text))
        if len(parts) > 1 and len(parts[0 if at_start else -1]) < len(_known(end)):
            raise UnsureError
        return trim(to_text(text), _known(end))

    return without


def _trimspace(text: Term) -> str:
    return to_text(text).strip()


def _basename(path: Term) -> str:
    text = to_text(path)
    return _known(posixpath.basename(text.rstrip("/")) or ("/" if text else "."))


def _dirname(path: Term) -> str:
    return re.sub("^//", "/", posixpath.normpath(posixpath.dirname(_known(path))))


def _hash(name: str) -> Callable[[Term], str]:
    return lambda text: hashlib.new(name, _known(text).encode(), usedforsecurity=False).hexdigest()


FUNCTIONS: dict[str, Callable[..., Term]] = {
    "format": _format,
    "formatlist": _formatlist,
    "join": _join,
    "split": _split,
    "replace": _replace,
    "regex": _regex,
    "regexall": _regexall,
    "substr": _substr,
    "indent": _indent,
    "lower": lambda text: _on_known_parts(text, lambda part: _ascii(part).lower()),
    "upper": lambda text: _on_known_parts(text, lambda part: _ascii(part).upper()),
    "title": lambda text: re.sub(r"\b[a-z]", lambda letter: letter[0].upper(), _ascii(text)),
    "trim": lambda text, characters: _known(text).strip(_known(characters)),
    "trimspace": _trimspace,
    "trimprefix": _trimmed(str.removeprefix, at_start=True),
    "trimsuffix": _trimmed(str.removesuffix, at_start=False),
    "chomp": lambda text: to_text(text).rstrip("\r\n"),
    "startswith": _startswith,
    "endswith": lambda text, end: _known(text).endswith(_known(end)),
    "strcontains": lambda text, part: _known(part) in _known(text),
    "basename": _basename,
    "dirname": _dirname,
    "base64encode": lambda text: base64.b64encode(_known(text).encode()).decode(),
    "base64decode": lambda text: base64.b64decode(_known(text), validate=True).decode(),
    **{name: _hash(name) for name in ("md5", "sha1", "sha256")},
}

"""Regular expressions as Go runs them. RE2 has the same syntax, and no pattern can make it hang."""

import re
from functools import lru_cache
from importlib import import_module
from typing import Any

_GROUP = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))")


def matches(pattern: str, text: str) -> bool | None:
    """Returns None if the pattern is not valid."""
    if not pattern:
        return True
    expression = compiled(pattern)
    return None if expression is None else expression.search(text) is not None


def replaced(pattern: str, replacement: str, text: str) -> str | None:
    """Go's ReplaceAllString. Returns None if the pattern is not valid."""
    expression = compiled(pattern)
    if expression is None:
        return None
    pieces, done = list[str](), 0
    for match in expression.finditer(text):
        # Go passes over an empty match that comes right after another match.
        if match.start() != match.end() or not pieces or match.start() > done:
            pieces += [text[done : match.start()], _expanded(replacement, match)]
            done = match.end()
    return "".join(pieces) + text[done:]


def _expanded(replacement: str, match: Any) -> str:
    def group(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2]
        if name is None:
            return "$"
        try:
            return match.group(int(name) if name.isdecimal() else name) or ""
        except IndexError:
            return ""

    return _GROUP.sub(group, replacement)


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    re2 = import_module("re2")
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except (re2.error, UnicodeError):
        return None

"""A manifest's change, as lines that are safe to print."""

import difflib
import re

_INDENT_AND_KEY = re.compile(r" *(?:- )?(?:[\w./-]+:(?: |$))?")


def line_diff(old: str, new: str) -> list[str]:
    """A line that goes shows only its key: it may hold a secret that was written there before."""
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))[2:]
    return ["-" + _without_value(line[1:]) if line.startswith("-") else line for line in lines]


def _without_value(line: str) -> str:
    match = _INDENT_AND_KEY.match(line)
    key = match[0] if match else ""
    return line if key == line else f"{key}..."

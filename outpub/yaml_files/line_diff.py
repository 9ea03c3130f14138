"""Diffs of lines, and a manifest's change as lines that are safe to print."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence

_INDENT_AND_KEY = re.compile(r" *(?:- )?(?:[\w./-]+:(?: |$))?")
_MOST_ALIGNED = 500  # lines; difflib's time grows at least with their square


def changed_lines(old: Sequence[str], new: Sequence[str], context: int) -> list[str]:
    """Each line starts with +, -, a space or @@. A long change is not aligned: it lists what goes, then what comes."""
    head = max(_equal_lines(old, new) - context, 0)
    old, new = old[head:], new[head:]
    tail = max(_equal_lines(old[::-1], new[::-1]) - context, 0)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    if max(len(old), len(new)) <= _MOST_ALIGNED:
        return list(difflib.unified_diff(old, new, n=context, lineterm=""))[2:]
    gone, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    if gone or added:
        old, new = list(gone.elements()), list(added.elements())
    return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]


def _equal_lines(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines are the same before the first that differs."""
    differing = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


def line_diff(old: str, new: str) -> list[str]:
    """The diff of two manifests.

    A line that goes shows only its key: it may hold a secret that was written there before.
    """
    lines = changed_lines(old.splitlines(), new.splitlines(), context=2)
    return ["-" + _without_value(line[1:]) if line.startswith("-") else line for line in lines]


def _without_value(line: str) -> str:
    match = _INDENT_AND_KEY.match(line)
    key = match[0] if match else ""
    return line if key == line else f"{key}..."

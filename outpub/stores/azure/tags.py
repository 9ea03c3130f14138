"""The mark as Key Vault tags: `outpub`, then `outpub-2` and so on. This is a stored format."""

import re
from collections.abc import Mapping
from itertools import count, takewhile

from outpub.model.marks import Mark

MOST_TAGS = 15
# Microsoft's pages give 256 or 512.
LONGEST_TAG = 256


def is_mark_tag(name: str) -> bool:
    return bool(re.fullmatch(r"outpub(-[0-9]+)?", name, re.IGNORECASE))


def mark_tags(mark: Mark) -> dict[str, str]:
    text = mark.encode()
    starts = range(0, len(text), LONGEST_TAG)
    return {_tag(part): text[start : start + LONGEST_TAG] for part, start in enumerate(starts, 1)}


def mark_in(tags: Mapping[str, str]) -> Mark | None:
    names = takewhile(tags.__contains__, map(_tag, count(1)))
    return Mark.decode("".join(tags[name] or "" for name in names))


def without_mark(tags: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in tags.items() if not is_mark_tag(name)}


def merged(existing: Mapping[str, str], ours: Mapping[str, str], mark: Mark) -> dict[str, str]:
    """The tags to write.

    Tags belong to one version, so other people's are lost unless every write sends them again.
    """
    return without_mark(existing) | dict(ours) | mark_tags(mark)


def _tag(part: int) -> str:
    return "outpub" if part == 1 else f"outpub-{part}"

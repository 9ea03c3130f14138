"""The workflow commands that mark a file and line in a pull request."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from outpub.check import summary
from outpub.check.findings import Check, Link
from outpub.estate.rendering.repositories import git_root, real_path
from outpub.reports.summary import shortened

_PLACE = re.compile(r"(?P<file>.+?)(?::(?P<line>\d+))?(?: \(.*\))?")


def annotations(found: Check) -> Iterator[str]:
    """An error for each link that fails the check, and a warning for each other one that may be broken."""
    unsure = [link for link in found.links if link.may_break and not (link.ignored or found.strict)]
    for level, links in (("error", found.breaks), ("warning", unsure)):
        at_each_end = (replace(link, location=place) for link in links for place in _ends(link))
        by_place: dict[str, list[Link]] = {}
        for link in at_each_end:
            by_place.setdefault(link.location, []).append(link)
        for link in (each for alike in by_place.values() for each in summary.shown_once(alike)):
            text = " ".join(filter(None, [summary.sentence(link.problem), link.remedy]))
            yield command(level, text, title=summary.title_of(link), **_in_checkout(link.location))
    for error in found.errors:
        place = next((each.partition(": ")[0] for each in found.unreadable if each in error), "")
        yield command("error", error, **_in_checkout(place))


def command(level: str, message: str, **properties: str) -> str:
    """Nothing in the texts can end the command or start another."""
    listed = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return f"::{f'{level} {listed}'.strip()}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return shortened(text, 1000).replace("%", "%25")


def _ends(link: Link) -> list[str]:
    """The reader's line and the writer's, where they are in this repository."""
    return [each for each in (link.location, link.writer_location) if each and _in_checkout(each)] or [
        link.location
    ]


def _in_checkout(location: str) -> dict[str, str]:
    """The file, from the repository's root, and the line. Empty for a place that is not in the repository."""
    place, root = _PLACE.fullmatch(location), git_root(real_path(Path()))
    path = real_path(Path(place["file"])) if place else None
    if not (place and path and root and git_root(path) == root and path.is_file()):
        return {}
    return {"file": path.relative_to(root).as_posix(), **({"line": place["line"]} if place["line"] else {})}

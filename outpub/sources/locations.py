"""Locations as messages show them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from outpub.model.errors import ConfigError, OutpubError, SourceError
from outpub.model.outputs import Snapshot
from outpub.model.urls import Url, scheme_of

# A password may hold a slash or a question mark, but a port is not a password.
_USERINFO = re.compile(r"[^/]*@|[^/:\[]*:(?![0-9]*/).*@")


def holds_userinfo(location: str) -> bool:
    return bool(_USERINFO.match(location.partition("://")[2]))


def is_pasted_content(location: str) -> bool:
    return "\n" in location or "\0" in location or bool(re.match(r'\s*\{\s*"', location))


def shown(location: str) -> str:
    if is_pasted_content(location):
        return "the source"
    if location == "-":
        return "- (stdin)"
    scheme = scheme_of(location)
    if scheme is None:
        return location
    head, _, rest = location.partition("://")
    rest = rest.rpartition("@")[2] if holds_userinfo(location) else rest
    bare = f"{head}://{re.split('[?#]', rest)[0]}"
    try:
        Url.parse(location)
    except ConfigError:
        return bare
    # A web address's query is the server's own, and may be a signature under any name.
    return bare if scheme in ("http", "https") else f"{head}://{rest}"


@contextmanager
def naming(location: str, kind: type[OutpubError] = SourceError) -> Iterator[None]:
    """Make every error one of this kind, which starts with the location."""
    try:
        yield
    except OutpubError as error:
        problems = (_named(problem, shown(location)) for problem in error.problems)
        raise (type(error) if isinstance(error, kind) else kind)(*problems) from None


def with_named_warnings(snapshot: Snapshot, location: str) -> Snapshot:
    return replace(snapshot, warnings=tuple(f"{shown(location)}: {text}" for text in snapshot.warnings))


def _named(problem: str, name: str) -> str:
    """Starts the problem with the location, once.

    Code shared with the stores starts its messages with the URL, or with a part of it.
    """
    subject, colon, rest = problem.partition(": ")
    if scheme_of(problem) and colon and name.startswith(subject):
        return f"{name}: {rest}"
    bare = name.partition("?")[0]
    return name + problem.removeprefix(bare) if problem.startswith(f"{bare} has ") else f"{name}: {problem}"

"""Scopes and outputs as paths within a mount."""

import re
from collections.abc import Sequence

from outpub.stores.paths import segments_of

# Vault would store *, + and braces, but a policy reads them as wildcards and templates.
_FORBIDDEN = re.compile(r"[/*+{}]")


def name_of(segments: Sequence[str]) -> str:
    return "/".join(map(_allowed, segments))


def bundle_of(scope: str) -> str:
    return name_of(segments_of(scope))


def folder_of(scope: str) -> str:
    """What the names of the scope's entries start with."""
    return f"{bundle_of(scope)}/" if scope else ""


def _allowed(segment: str) -> str:
    if not segment.isprintable():
        segment = "".join(character if character.isprintable() else "-" for character in segment)
    return _FORBIDDEN.sub("-", segment)

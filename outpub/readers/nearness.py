"""Which of several objects of one name an object means, in a repository that serves several clusters."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Protocol, TypeVar

from outpub.readers.found import CLUSTER, Manifest


class _Declared(Protocol):
    @property
    def manifest(self) -> Manifest: ...


T = TypeVar("T", bound=_Declared)


def same_world(manifest: Manifest, candidates: Sequence[T]) -> Sequence[T]:
    """Those of its own chart, overlay or cluster; or else those in files; or else all."""
    own = [found for found in candidates if manifest.unit and found.manifest.unit == manifest.unit]
    return own or [found for found in candidates if found.manifest.unit != CLUSTER] or candidates


def nearest(manifest: Manifest, candidates: Sequence[T]) -> Sequence[T]:
    """Of those, the ones whose path has most in common with its own: first its start, then words such as prod."""
    if len(candidates) < 2:
        return candidates
    candidates = same_world(manifest, candidates)
    scores = [_nearness(_path(manifest), _path(found.manifest)) for found in candidates]
    best = max(scores)
    return [found for found, score in zip(candidates, scores, strict=True) if score == best]


def _path(manifest: Manifest) -> str:
    return f"{manifest.unit}/" if manifest.unit else manifest.location.file


@lru_cache(maxsize=4096)
def _nearness(one: str, other: str) -> tuple[int, int]:
    pairs = zip(one.split("/")[:-1], other.split("/")[:-1], strict=False)
    folders = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    words = set(re.findall(r"[a-z0-9]+", one)) & set(re.findall(r"[a-z0-9]+", other))
    return len(folders), len(words - {"yaml", "yml", "json"})

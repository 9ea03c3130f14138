"""Which of several objects of one name an object means, in a repository that serves several clusters."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import PurePath
from typing import Protocol, TypeVar

from outpub.estate.origins import CLUSTER, Doubt, Origin


class _Fact(Protocol):
    @property
    def origin(self) -> Origin: ...


T = TypeVar("T", bound=_Fact)


def same_world(origin: Origin, candidates: Sequence[T]) -> Sequence[T]:
    """The candidates of its own chart, overlay or cluster; or else the deployed ones in files; or else all."""
    if len(candidates) < 2:
        return candidates
    unit, env = origin.deployment.unit, origin.deployment.env
    if env and (own := [each for each in candidates if each.origin.deployment.env == env]):
        # One environment has one object of a name, so all that fill it count.
        return own + [each for each in candidates if each not in own and each.origin.deployment.source]
    if own := [each for each in candidates if unit and each.origin.deployment.unit == unit]:
        return own
    in_files = [each for each in candidates if each.origin.deployment.unit != CLUSTER]
    return [each for each in in_files if each.origin.doubt is not Doubt.UNREACHED] or in_files or candidates


def nearest(origin: Origin, candidates: Sequence[T]) -> Sequence[T]:
    """Of those, the ones whose path has most in common with its own: first its start, then words such as prod."""
    candidates = same_world(origin, candidates)
    if len(candidates) < 2 or (origin.deployment.env and candidates[0].origin.deployment.env):
        return candidates
    scores = [_nearness(_path(origin), _path(each.origin)) for each in candidates]
    best = max(scores)
    return [each for each, score in zip(candidates, scores, strict=True) if score == best]


def are_together(one: Origin, other: Origin) -> bool:
    """Whether two objects that name no namespace are applied together, and so get the same one."""
    if one.deployment.unit or other.deployment.unit:
        return one.deployment.unit == other.deployment.unit
    return PurePath(one.location.file).parent == PurePath(other.location.file).parent


def _path(origin: Origin) -> str:
    return f"{origin.deployment.unit}/" if origin.deployment.unit else origin.location.file


@lru_cache(maxsize=4096)
def _nearness(one: str, other: str) -> tuple[int, int]:
    pairs = zip(one.split("/")[:-1], other.split("/")[:-1], strict=False)
    folders = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    words = set(re.findall(r"[a-z0-9]+", one)) & set(re.findall(r"[a-z0-9]+", other))
    return len(folders), len(words - {"yaml", "yml", "json"})

"""Finds each need again after a change. Two overlays or folders may hold needs of one identity."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from outpub.estate.facts import Need
from outpub.estate.findings import Finding
from outpub.estate.graph import Graph
from outpub.estate.origins import Origin

Twins: TypeAlias = Mapping[object, Sequence[Need]]


def twins_in(graph: Graph) -> Twins:
    """The needs that share their identity with another, by that identity."""
    alike: dict[object, list[Need]] = defaultdict(list)
    for need in graph.needs:
        alike[need.identity].append(need)
    return {identity: needs for identity, needs in alike.items() if len(needs) > 1}


def home_of(origin: Origin) -> tuple[str, str]:
    """What tells an object from its twin in another overlay or folder."""
    return origin.deployment.unit, origin.location.file


# From the surest match to the loosest, which finds an object that has moved.
_LIKENESSES: tuple[Callable[[Finding], object], ...] = (
    lambda each: (home_of(each.need.origin), each.verdict),
    lambda each: home_of(each.need.origin),
    lambda each: each.verdict,
    lambda _: None,
)


def paired(
    before: Sequence[Finding], after: Sequence[Finding]
) -> tuple[dict[Finding, Finding], list[Finding]]:
    """The earlier finding of each later one that has any, and the earlier ones that have no successor."""
    pairs: dict[Finding, Finding] = {}
    gone, waiting = list(before), list(after)
    for likeness in _LIKENESSES:
        alike: dict[object, list[Finding]] = defaultdict(list)
        for each in reversed(gone):
            alike[each.identity, likeness(each)].append(each)
        for each in waiting:
            if found := alike.get((each.identity, likeness(each))):
                pairs[each] = found.pop()
        taken = set(pairs.values())
        gone = [each for each in gone if each not in taken]
        waiting = [each for each in waiting if each not in pairs]
    # One more overlay of the same base adds nothing that was not there.
    twins = {(each.identity, each.verdict): each for each in before} if waiting else {}
    pairs |= {each: twin for each in waiting if (twin := twins.get((each.identity, each.verdict)))}
    return pairs, gone

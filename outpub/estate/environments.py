"""Splits an estate's facts into graphs, so that staging's Secret never serves production's pod."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from outpub.estate.facts import Copies, Fact, Need, Provides, SecretStore
from outpub.estate.graph import Expectations, Graph
from outpub.estate.origins import Doubt, Environment

_STAGES = {
    **dict.fromkeys(("prod", "production", "prd", "live"), "production"),
    **dict.fromkeys(("staging", "stage", "stg"), "staging"),
    **dict.fromkeys(("dev", "development"), "development"),
    **dict.fromkeys(("test", "testing"), "test"),
    **{name: name for name in ("integration", "qa", "uat", "preprod", "sandbox", "preview")},
}


def stage_in(*names: str) -> str:
    """The stage that the first telling name speaks of, as production for `shop-prod`. Empty if none does."""
    for name in names:
        stages = {_STAGES[word] for word in re.findall("[a-z]+", name.lower()) if word in _STAGES}
        if len(stages) == 1:
            return stages.pop()
    return ""


def is_same_stage(one: str, other: str) -> bool:
    return _STAGES.get(one, one) == _STAGES.get(other, other)


def may_serve(one: str, other: str) -> bool:
    """Whether what is made for one stage may serve the other. An empty one stands for any."""
    return not (one and other) or is_same_stage(one, other)


@dataclass(frozen=True, slots=True)
class Cluster:
    """Environments that may share Secrets and SecretStores, and their graph."""

    environments: frozenset[Environment]  # empty for what no root deploys
    graph: Graph


def clusters_of(facts: Iterable[Fact], expectations: Expectations) -> list[Cluster]:
    """Roots that name one stage and one destination, and deploy no object twice, are taken for one cluster."""
    by_env: dict[Environment | None, list[Fact]] = defaultdict(list)
    for fact in facts:
        by_env[fact.origin.deployment.env].append(fact)
    shared = by_env.pop(None, [])
    groups = _grouped({env: own for env, own in by_env.items() if env})
    if len(groups) < 2:
        everything = [*shared, *(fact for own in by_env.values() for fact in own)]
        return [Cluster(frozenset(groups[0] if groups else ()), Graph(everything, (), expectations))]
    clusters = [
        Cluster(
            frozenset(group),
            Graph(
                (fact for env in group for fact in by_env[env]),
                _lent_to(group, groups, shared, by_env),
                expectations,
            ),
        )
        for group in groups
    ]
    deployed = (fact for own in by_env.values() for fact in own)
    return [*clusters, Cluster(frozenset(), Graph(shared, deployed, expectations))]


def _grouped(by_env: dict[Environment, list[Fact]]) -> list[list[Environment]]:
    alike: dict[tuple[str, str], dict[str, list[Environment]]] = defaultdict(lambda: defaultdict(list))
    for env in by_env:
        alike[_STAGES.get(env.stage, env.stage), env.cluster][env.name].append(env)
    groups: list[list[Environment]] = []
    for by_name in alike.values():
        objects = [{name for env in roots for name in _objects(by_env[env])} for roots in by_name.values()]
        overlaps = sum(map(len, objects)) > len(set().union(*objects))
        groups += by_name.values() if overlaps else [[env for roots in by_name.values() for env in roots]]
    return groups


def _objects(facts: Sequence[Fact]) -> Iterator[object]:
    for fact in facts:
        if isinstance(fact, Need | Copies | SecretStore) and not (
            fact.origin.doubt or fact.origin.deployment.source
        ):
            yield fact.origin.identity


def _lent_to(
    group: list[Environment],
    groups: list[list[Environment]],
    shared: Sequence[Fact],
    by_env: dict[Environment | None, list[Fact]],
) -> Iterator[Fact]:
    """What belongs to no environment, what Terraform makes for this stage, and a shared root's SecretStores."""
    stage = group[0].stage
    yield from (fact for fact in shared if may_serve(stage, _stage_of_unreached(fact)))
    for env, own in by_env.items():
        if env and env not in group and may_serve(stage, env.stage):
            # Terraform's entries and objects are no one root's.
            yield from (fact for fact in own if isinstance(fact, Provides) and fact.origin.deployment.source)
    yield from (
        fact for env in _general(group, groups) for fact in by_env[env] if isinstance(fact, SecretStore)
    )


def _general(group: list[Environment], groups: list[list[Environment]]) -> list[Environment]:
    """The environments that may deploy to this group's cluster too, since they name no stage or no cluster."""
    stage, cluster, names = group[0].stage, group[0].cluster, {env.name for env in group}
    stageless = [other for other in groups if not other[0].stage and other[0].cluster == cluster]
    anywhere = [env for other in groups for env in other if cluster and not env.cluster and env.name in names]
    return [*(stageless[0] if stage and len(stageless) == 1 else ()), *anywhere]


def _stage_of_unreached(fact: Fact) -> str:
    """The stage that its path speaks of, if no root says which it is for."""
    origin = fact.origin
    return stage_in(origin.deployment.unit or origin.location.file) if origin.doubt is Doubt.UNREACHED else ""


def counterpart(cluster: Cluster, earlier: Sequence[Cluster], now: Sequence[Cluster]) -> Cluster:
    """The cluster that this one was before a change. For a new one, that is what no root deployed."""
    names, staying = _names(cluster), {name for each in now for name in _names(each)}
    is_new = names and all(names.isdisjoint(_names(each)) for each in earlier)
    needs = {need.identity for need in cluster.graph.every_need()} if is_new else set()

    def likeness(other: Cluster) -> tuple[int, int, int, bool]:
        # A root that the change renames is known by what it deploys.
        is_gone = needs and other.environments and staying.isdisjoint(_names(other))
        alike = sum(need.identity in needs for need in other.graph.every_need()) if is_gone else 0
        same = len(cluster.environments & other.environments)
        return same, len(names & _names(other)), alike, not other.environments

    return max(earlier, key=likeness)


def _names(cluster: Cluster) -> set[str]:
    return {env.name for env in cluster.environments}

"""What deployers may look up: Flux's variables and values, and Argo CD's clusters.

One deployer may make what another reads, in any order. So each round of following answers from the facts of the
round before, until the answers stay the same.
"""

from collections.abc import Sequence
from functools import cached_property

from outpub.estate.environments import is_same_stage, may_serve, stage_in
from outpub.estate.facts import Fact, Maker, Provides
from outpub.estate.graph import Graph, objects_of, with_merged
from outpub.estate.kinds.objects import KubeObject
from outpub.estate.origins import Doubt, Environment
from outpub.estate.places import ObjectName
from outpub.manifests.external_secret_spec import Fields


class Known:
    def __init__(self, facts: Sequence[Fact], sources: dict[tuple[str, str], Fields] | None = None) -> None:
        self._facts = facts
        self.sources = dict(sources or {})  # Flux's, by kind and name
        self._asked: set[tuple[Environment | None, ObjectName | None]] = set()
        self._missed_sources: set[tuple[str, str]] = set()

    @cached_property
    def _graph(self) -> Graph:
        return Graph((), self._facts)

    def makers_of(self, env: Environment | None, name: ObjectName) -> Sequence[Maker]:
        self._asked.add((env, name))
        return _for(env, self._graph.makers_of(name))

    def clusters(self, env: Environment | None) -> Sequence[Maker]:
        self._asked.add((env, None))
        makers: dict[ObjectName, list[Maker]] = {}
        for cluster in _for(env, self._graph.clusters):
            name = objects_of(cluster)[0]
            merged = [each for each in self.makers_of(env, name) if each.is_merged]
            makers[name] = list(dict.fromkeys([*makers.get(name, ()), cluster, *merged]))
        return [cluster for each in makers.values() for cluster in with_merged(each)]

    def note_source(self, obj: KubeObject) -> None:
        self.sources.setdefault((obj.origin.kind, obj.origin.name), obj.spec)

    def source_named(self, kind: str, name: str) -> Fields:
        if (kind, name) not in self.sources:
            self._missed_sources.add((kind, name))
        return self.sources.get((kind, name), {})

    def differs_from(self, other: "Known") -> bool:
        """Whether the other would answer one of the questions that this one was asked differently."""
        if not self._missed_sources.isdisjoint(other.sources):
            return True
        return any(self._answer(env, name) != other._answer(env, name) for env, name in list(self._asked))

    def _answer(self, env: Environment | None, name: ObjectName | None) -> list[object]:
        makers = _for(env, self._graph.makers_of(name) if name else self._graph.clusters)
        return [
            (each.origin.identity, each.plain, each.keys if isinstance(each, Provides) else len(each.intakes))
            for each in makers
        ]


def _for(env: Environment | None, makers: Sequence[Maker]) -> Sequence[Maker]:
    """Those of the environment itself; or else those that no other stage has."""
    own = [
        each for each in makers if env and (other := each.origin.deployment.env) and other.name == env.name
    ]
    stage = env.stage if env else ""
    others = [each for each in makers if each not in own and _is_within_reach(each, stage)]
    of_terraform = [
        each for each in others if each.origin.deployment.source or each.origin.deployment.is_generated
    ]
    return [*own, *of_terraform] or others


def _is_within_reach(maker: Maker, stage: str) -> bool:
    origin = maker.origin
    if env := origin.deployment.env:
        return is_same_stage(stage, env.stage) or (
            bool(origin.deployment.source) and not (stage and env.stage)
        )
    own_stage = stage_in(origin.location.file) if origin.doubt is Doubt.UNREACHED else ""
    return may_serve(stage, own_stage)

"""The verdict on one need of a Secret, a ConfigMap, a variable or a cluster's annotation."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from outpub.estate.contents import Content, field_finding
from outpub.estate.facts import Copies, Maker, Need, Provides
from outpub.estate.findings import Cause, Finding, Reason, Verdict, unless_doubted
from outpub.estate.graph import Graph, objects_of, with_merged
from outpub.estate.judge_entries import EntryJudge
from outpub.estate.likeness import closest, reads_as_a_name
from outpub.estate.meanings import says_little
from outpub.estate.nearness import are_together, nearest, same_world
from outpub.estate.origins import Doubt
from outpub.estate.places import CONFIG_MAP, SECRET, AnyOf, Clusters, ObjectName
from outpub.estate.selectors import any_of, selects
from outpub.model.links import UNFILLED

# With one of these, a need that is not met is left out of a report until a change brings that about.
_TOO_DOUBTFUL = (Doubt.GUESSED, Doubt.UNREACHED)
_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


@dataclass(frozen=True, slots=True, eq=False)
class Answer:
    """What one need of an object gets."""

    finding: Finding  # its own, which is not shown if those behind it tell all
    contents: Sequence[Content] = ()  # empty if nothing makes the object
    behind: Sequence[Finding] = ()  # the reads of entries that it depends on
    has_key: bool = False  # whether its key is known to be there
    is_sure: bool = True  # whether the need and its makers are known to meet
    every: Sequence[Content] = ()  # of all that make or fill its one object


@dataclass(frozen=True, slots=True)
class ObjectJudge:
    graph: Graph
    entries: EntryJudge
    content_of: Callable[[Maker], Content]

    def answers(self, need: Need) -> Iterator[Answer]:
        """One answer or, for a need of clusters, one for each that may be selected."""
        if isinstance(need.place, Clusters):
            yield from self._of_clusters(need, need.place)
        elif isinstance(need.place, AnyOf):
            yield self._of_any(need, need.place) if need.place.objects else self._unfilled(need)
        elif isinstance(need.place, ObjectName):
            yield self._of_object(need, need.place)

    def _of_object(self, need: Need, name: ObjectName) -> Answer:
        possible = self.graph.makers_of(name)
        if not possible:
            return Answer(self._unmade(need, name))
        # Whatever else makes the object may give it any key, however far away its file lies.
        contents = [self.content_of(maker) for maker in _with_givers(need, possible)]
        has_key = [each for each in contents if (need.part, need.key) in each.keys]
        near = nearest(need.origin, [each.maker for each in has_key or contents])
        chosen = [each for each in has_key or contents if each.maker in near]
        if unlabelled := _lacking_label(need, contents):
            return Answer(unlabelled, chosen, every=contents)
        return replace(self._from(need, chosen, contents, _doubt_between(need, name, chosen)), every=contents)

    def _unmade(self, need: Need, name: ObjectName) -> Finding:
        is_shown = name.kind == SECRET and not need.is_optional and need.any_doubt not in _TOO_DOUBTFUL
        if UNFILLED.search(name.name) or self._may_be_made_unnamed(name):
            return Finding(
                need, Verdict.UNKNOWN, Reason(Cause.NAME_HOLDS_VARIABLE), key=need.key, is_shown=False
            )
        if is_shown and not _OBJECT_NAME.fullmatch(name.name):
            reason = Reason(Cause.IMPOSSIBLE_NAME, name.name, other="Kubernetes")
            return Finding(need, *unless_doubted(reason, need.any_doubt), key=need.key)
        return Finding(need, Verdict.UNWRITTEN, key=need.key, is_shown=is_shown)

    def _may_be_made_unnamed(self, name: ObjectName) -> bool:
        for made in (each for maker in self.graph.unnamed for each in objects_of(maker)):
            glob = UNFILLED.sub("*", made.name)
            is_beside = made.kind == name.kind and name.namespace in (made.namespace or name.namespace, None)
            if is_beside and not says_little(glob) and fnmatchcase(name.name, glob):
                return True
        return False

    def _of_any(self, need: Need, sources: AnyOf) -> Answer:
        makers = [nearest(need.origin, self.graph.makers_of(name)) for name in sources.objects]
        contents = [self.content_of(maker) for each in makers for maker in each]
        givers = [each for each in contents if (need.part, need.key) in each.keys]
        if givers:
            # A later source takes the place of an earlier one.
            return self._from(need, givers[-1:], contents, None)
        if not all(makers):
            return Answer(Finding(need, Verdict.UNWRITTEN, key=need.key, is_shown=False), contents)
        doubt = need.any_doubt or next((c.maker.origin.doubt for c in contents if c.maker.origin.doubt), None)
        return self._from(need, contents, contents, doubt)

    def _unfilled(self, need: Need) -> Answer:
        """Text such as `${HOME}` looks wrong only if Flux fills in a variable of that name elsewhere."""
        is_shown = need.key in self.graph.variables and not need.is_optional
        # What would deploy its Kustomization may also patch the variables in.
        is_shown &= need.origin.doubt is not Doubt.UNREACHED
        reason = Reason(Cause.NOT_SUBSTITUTED, key=need.key or "", doubt=need.any_doubt)
        verdict = Verdict.UNKNOWN if is_shown else Verdict.UNWRITTEN
        return Answer(Finding(need, verdict, reason if is_shown else None, key=need.key, is_shown=is_shown))

    def _of_clusters(self, need: Need, clusters: Clusters) -> Iterator[Answer]:
        for name in dict.fromkeys(
            objects_of(maker)[0] for maker in same_world(need.origin, self.graph.clusters)
        ):
            for slot, makers in _by_cluster(self.graph.makers_of(name)).items():
                plains = [each.plain for each in with_merged(makers)]
                is_picked = any_of(selects(each, plain) for each in clusters.selectors for plain in plains)
                if is_picked is not False:
                    contents = [self.content_of(maker) for maker in makers]
                    givers = [each for each in contents if (need.part, need.key) in each.keys]
                    doubt = (
                        need.any_doubt
                        or makers[0].origin.doubt
                        or (None if is_picked else Doubt.MAY_NOT_EXIST)
                    )
                    yield self._from(
                        replace(need, place=name, slot=slot), givers or contents, contents, doubt
                    )

    def _from(
        self, need: Need, chosen: Sequence[Content], every: Sequence[Content], doubt: Doubt | None
    ) -> Answer:
        """`chosen` are those of `every` content that have the key or, if none has, the nearest."""
        key, maker = (need.part, need.key or ""), chosen[0].maker
        has_key = key in chosen[0].keys
        writer = maker if isinstance(maker, Provides) else None
        is_shown = _is_worth_a_link(need, maker) and all(isinstance(each.maker, Provides) for each in every)
        met = Finding(need, Verdict.OK, None, writer, via=maker, key=need.key, is_shown=is_shown)
        is_sure = doubt is None
        if need.key is None:
            return Answer(
                met, chosen, [each for c in chosen for each in c.findings if each.is_shown], False, is_sure
            )
        if has_key:
            return Answer(met, chosen, [each for c in chosen for each in c.keys[key]], True, is_sure)
        if len(every) == 1 and (extract := chosen[0].sole_extract) and not extract.is_broken:
            return Answer(
                met, chosen, [extract, field_finding(self.entries, extract, key[1], key[1])], False, is_sure
            )
        if any(each.is_open(need.part) for each in every) or UNFILLED.search(need.key):
            behind = [each for c in chosen for each in _reads_of_all(c)]
            return Answer(_unsure_of_key(met, chosen), chosen, behind, False, is_sure)
        return Answer(_lacking_key(met, every, doubt), chosen, (), False, is_sure)


def _unsure_of_key(met: Finding, chosen: Sequence[Content]) -> Finding:
    """The finding on a key that may or may not be there. The reads behind a copy speak for it instead."""
    if not met.is_shown:
        return met
    reason = Reason(Cause.KEYS_UNKNOWN, str(chosen[0].maker.origin), met.key or "")
    return replace(met, verdict=Verdict.UNKNOWN, reason=reason, is_shown=not met.need.is_optional)


def _lacking_key(met: Finding, every: Sequence[Content], doubt: Doubt | None) -> Finding:
    """The finding on a key that none of the makers gives."""
    need, key = met.need, met.key or ""
    assert met.via
    if need.is_optional:
        return replace(met, verdict=Verdict.UNWRITTEN, is_shown=False)
    like = closest(key, (name for each in every for name in each.names(need.part) if reads_as_a_name(name)))
    cause = Cause.NO_VARIABLE if isinstance(need.place, AnyOf) else Cause.NO_KEY
    verdict, reason = unless_doubted(Reason(cause, str(met.via.origin), key, like=like), doubt)
    return replace(met, verdict=verdict, reason=reason, is_shown=doubt not in _TOO_DOUBTFUL)


def _by_cluster(makers: Sequence[Maker]) -> dict[str, Sequence[Maker]]:
    """Two resources that each make a cluster Secret of one name are in two clusters, and both must serve."""
    resources = [each for each in makers if each.origin.deployment.source and not each.is_merged]
    if len(resources) < 2:
        return {"": makers}
    others = [each for each in makers if each not in resources]
    return {f"{each.origin.deployment.source} {each.origin.name}": [each, *others] for each in resources}


def _with_givers(need: Need, possible: Sequence[Maker]) -> list[Maker]:
    """The makers in the need's own world. One that merges, or is of another sort, may add keys from anywhere."""
    own = same_world(need.origin, possible)
    sorts = {type(maker) for maker in own}
    return [
        *own,
        *(
            maker
            for maker in possible
            if (type(maker) not in sorts or (maker.is_merged and maker not in own))
            and maker.origin.doubt is not Doubt.UNREACHED
        ),
    ]


def _reads_of_all(content: Content) -> list[Finding]:
    """The reads that may bring a key which is not known."""
    return [each for each in content.findings if each.is_shown and each.key is None]


def _is_worth_a_link(need: Need, maker: Maker) -> bool:
    """A ConfigMap in Git beside its workload is no link between two ends."""
    is_secret = any(name.kind == SECRET for name in objects_of(maker))
    is_variable = isinstance(need.place, AnyOf) and any(name.kind == CONFIG_MAP for name in objects_of(maker))
    return is_secret or is_variable or bool(maker.origin.deployment.source)


def _lacking_label(need: Need, contents: Sequence[Content]) -> Finding | None:
    if need.label is None:
        return None
    key, value = need.label
    plains = [each.plain for each in with_merged([each.maker for each in contents])]
    if any(not plain.is_whole or plain.labels.get(key, "") in (value, None) for plain in plains):
        return None
    maker = contents[0].maker
    reason = Reason(Cause.NO_LABEL, str(maker.origin), key, value)
    return Finding(
        need, *unless_doubted(reason, need.any_doubt or maker.origin.doubt), via=maker, key=need.key
    )


def _doubt_between(need: Need, name: ObjectName, contents: Sequence[Content]) -> Doubt | None:
    """Why the need and these makers may not meet as they are written."""
    if need.any_doubt:
        return need.any_doubt
    for maker in (each.maker for each in contents):
        if maker.origin.doubt:
            return maker.origin.doubt
        is_in_namespace = name.namespace and any(
            each.namespace == name.namespace for each in objects_of(maker)
        )
        fans_out = isinstance(maker, Copies) and maker.origin.kind.startswith("Cluster")
        if not (is_in_namespace or (are_together(need.origin, maker.origin) and not fans_out)):
            return Doubt.MAY_NOT_EXIST
    return None

"""Gives a verdict on every need of a graph, and follows each to the workloads behind it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from outpub.estate.contents import content_of, found_by
from outpub.estate.facts import Flaw, Need, Provides
from outpub.estate.findings import Cause, Finding, Reason, Verdict, unless_doubted
from outpub.estate.graph import Graph
from outpub.estate.judge_entries import EntryJudge, is_settled
from outpub.estate.judge_objects import Answer, ObjectJudge
from outpub.estate.origins import Doubt, Origin
from outpub.estate.places import InStore, ObjectName
from outpub.model.links import EntryName


@dataclass(frozen=True, slots=True)
class Judgement:
    graph: Graph
    findings: Sequence[Finding]  # also those that a report leaves out
    answers: Mapping[tuple[object, ...], Answer]  # by the identity of their findings
    objects: ObjectJudge  # to judge another graph's needs against this one

    def read_writers(self) -> set[Provides]:
        """The writers that somebody reads, or may read."""
        meanings = (
            each.meaning for each in self.findings if each.meaning and (each.is_shown or not each.via)
        )
        return {writer for meaning in meanings for writer in self.graph.writers.meant_by(meaning)}

    def unsettled(self) -> set[EntryName]:
        """The entries on which only the store itself could give a verdict."""
        open_ones = (each.meaning for each in self.findings if each.meaning and not is_settled(each))
        return {target.entry for meaning in open_ones for target in meaning.targets}


def judge(graph: Graph) -> Judgement:
    entries = EntryJudge(graph)
    objects = ObjectJudge(graph, entries, cache(partial(content_of, graph, entries)))
    findings = [each for copy in graph.copies for each in objects.content_of(copy).findings]
    answers: list[Answer] = []
    for need in graph.needs:
        if isinstance(need.place, InStore):
            findings += _of_entries(graph, entries, need)
        else:
            answers += objects.answers(need)
    findings += map(_of_flaw, graph.flaws)
    by_identity = {answer.finding.identity: answer for answer in answers}
    return Judgement(graph, _with_users(findings, answers), by_identity, objects)


def _of_entries(graph: Graph, judge: EntryJudge, need: Need) -> Iterator[Finding]:
    found = judge.finding(need)
    if found.meaning and found.meaning.search and found.verdict is Verdict.OK:
        yield from found_by(graph, found)
    else:
        yield replace(found, is_shown=False) if need.doubt is Doubt.MENTIONED else found


def _of_flaw(flaw: Flaw) -> Finding:
    need = Need(flaw.origin, flaw.location, ObjectName("", None, ""))
    verdict, reason = unless_doubted(Reason(Cause.FLAW, flaw=flaw), flaw.origin.doubt)
    return Finding(need, verdict if flaw.is_fatal else Verdict.UNKNOWN, reason, key=flaw.key)


def _with_users(findings: list[Finding], answers: Sequence[Answer]) -> list[Finding]:
    """The findings, each with the workloads behind it, and then the workloads' own."""
    users: dict[Finding, dict[Origin, None]] = defaultdict(dict)
    one_of: dict[object, Finding] = {}  # two workloads that name one missing field share a finding
    for answer in answers:
        need = answer.finding.need
        users[answer.finding][need.origin] = None
        for each in answer.behind:
            # What is not deployed is no user of what is.
            if need.origin.doubt is Doubt.UNREACHED and each.need.origin.deployment.env:
                continue
            is_alarm = each.is_broken and not each.is_shown
            if is_alarm and need.is_optional:
                continue
            if is_alarm and not answer.is_sure and each.reason:
                each = replace(
                    each,
                    verdict=Verdict.UNKNOWN,
                    reason=replace(each.reason, doubt=need.any_doubt or Doubt.MAY_NOT_EXIST),
                )
            if not each.is_shown:
                each = one_of.setdefault((each.via, each.identity, each.verdict), each)
            users[each][need.origin] = None
    own = {answer.finding for answer in answers}
    return [
        replace(each, users=tuple(users[each]), is_shown=each.is_shown or each not in own)
        if each in users
        else each
        for each in dict.fromkeys([*findings, *users])
    ]

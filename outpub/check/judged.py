"""Judges each cluster of an estate and, with a change, compares it with what it was."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from outpub.check.moments import Moment
from outpub.estate.diff import changed
from outpub.estate.environments import clusters_of, counterpart
from outpub.estate.facts import Fact
from outpub.estate.findings import Finding
from outpub.estate.graph import Expectations
from outpub.estate.judge import Judgement, judge


@dataclass(frozen=True, slots=True, repr=False)
class Judged:
    before: Judgement | None  # None if there is no change
    after: Judgement
    findings: Sequence[Finding]


def judged_clusters(
    before: Moment | None,
    after: Moment,
    expected_before: Expectations,
    expected_after: Expectations,
    seen: Sequence[Fact] = (),
) -> list[Judged]:
    """`seen` is what the stores themselves said."""
    clusters = clusters_of([*after.facts, *seen], expected_after)
    judgements = [judge(each.graph) for each in clusters]
    if before is None:
        return [Judged(None, now, list(map(_with_risk, now.findings))) for now in judgements]
    earlier = {each: judge(each.graph) for each in clusters_of([*before.facts, *seen], expected_before)}
    judged = []
    for cluster, now in zip(clusters, judgements, strict=True):
        then = earlier[counterpart(cluster, list(earlier), clusters)]
        judged.append(Judged(then, now, changed(then, now, list(earlier.values()))))
    return judged


def _with_risk(finding: Finding) -> Finding:
    return replace(finding, is_at_risk=True) if finding.may_be_wrong else finding

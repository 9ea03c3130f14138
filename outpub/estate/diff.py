"""What a change does: the difference between two judged graphs.

A Terraform plan, a base commit and the provider's plan are all judged here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from outpub.estate.diff_entries import EntryChanges
from outpub.estate.diff_new import NewNeeds, has_a_maker
from outpub.estate.diff_objects import lost_keys, object_change
from outpub.estate.diff_pairs import paired, twins_in
from outpub.estate.diff_stores import lost_store
from outpub.estate.diff_unseen import unseen_change
from outpub.estate.findings import Cause, Finding, Verdict
from outpub.estate.judge import Judgement
from outpub.estate.places import Entries


def changed(before: Judgement, after: Judgement, others: Sequence[Judgement] = ()) -> list[Finding]:
    """The findings of `after`, marked where the change brings them about, and those on what it takes away.

    `others` are all the clusters before the change, which may have held what no root deploys now.
    """
    diff = _Diff(before, after, others)
    return [*map(diff.judged, after.findings), *diff.lost_to_searches(), *diff.lost_to_workloads()]


class _Diff:
    def __init__(self, before: Judgement, after: Judgement, others: Sequence[Judgement]) -> None:
        self._before, self._after = before, after
        self._entries = EntryChanges(before.graph, after.graph)
        self._twins = twins_in(before.graph)
        self._earlier, self._gone = paired(before.findings, after.findings)
        self._new = NewNeeds(before, after, self._gone, others)

    def judged(self, now: Finding) -> Finding:
        earlier = self._earlier.get(now)
        if now.whole and self._entries.change_to(now.whole):
            return replace(now, is_shown=False)  # a lost entry is one finding, not one for each of its fields
        if now.meaning:
            in_its_place = [earlier] if earlier else self._new.replaced_by(now)
            change = lost_store(
                self._before.graph, self._after.graph, now, in_its_place
            ) or self._entries.change_to(now)
        else:
            change = object_change(self._before, self._after, self._entries, self._twins, now)
        if change:
            return change
        if earlier and _lost_its_maker(earlier, now):
            return self._new.judged(now, earlier)
        replaced = () if earlier else self._new.replaced_by(now)
        if at_risk := unseen_change(self._before, self._after, now, earlier, replaced):
            return at_risk
        return _compared(earlier, now) if earlier else self._new.judged(now, None)

    def lost_to_searches(self) -> Iterator[Finding]:
        """A search names no entry, so a finding on one that it found has no successor."""
        searching = {need.origin.identity for need in self._after.graph.every_need()}
        for each in self._gone:
            is_searched = (
                each.need.is_found
                and isinstance(each.need.place, Entries)
                and each.need.origin.identity in searching
            )
            if is_searched and (change := self._entries.change_to(each)):
                yield change

    def lost_to_workloads(self) -> Iterator[Finding]:
        return lost_keys(self._before, self._after, self._entries)


def _compared(earlier: Finding, now: Finding) -> Finding:
    if now.verdict is earlier.verdict:
        was_a_pattern = earlier.reason and earlier.reason.cause is Cause.WRITER_IS_PATTERN
        return replace(now, by_change=True, is_at_risk=True) if was_a_pattern and now.may_be_wrong else now
    looks_wrong = earlier.verdict is Verdict.UNWRITTEN and now.may_be_wrong
    is_at_risk = now.verdict is Verdict.UNKNOWN and (earlier.verdict is Verdict.OK or looks_wrong)
    return replace(now, by_change=True, is_at_risk=is_at_risk)


def _lost_its_maker(earlier: Finding, now: Finding) -> bool:
    """Whether the same words now mean another entry, as when the change alters a SecretStore's prefix."""
    if not (earlier.meaning and now.meaning and earlier.meaning.views and now.meaning.views):
        return False
    is_lost = has_a_maker(earlier) and now.verdict is Verdict.UNWRITTEN
    return is_lost and earlier.meaning.targets != now.meaning.targets

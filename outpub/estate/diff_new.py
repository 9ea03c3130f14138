"""What becomes of a need that a change adds, or points at something else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from outpub.estate.diff_entries import taken_away
from outpub.estate.diff_unseen import is_made_elsewhere, names_of
from outpub.estate.facts import Need
from outpub.estate.findings import Cause, Finding, Reason, Verdict
from outpub.estate.graph import objects_of
from outpub.estate.judge import Judgement
from outpub.estate.likeness import closest
from outpub.estate.origins import Doubt
from outpub.estate.places import CONFIG_MAP, SECRET, ObjectName, Search
from outpub.stores.registry import SCHEMES


class NewNeeds:
    def __init__(
        self, before: Judgement, after: Judgement, gone: Sequence[Finding], others: Sequence[Judgement]
    ) -> None:
        """`gone` are the earlier findings that have no successor, and `others` all the earlier clusters."""
        self._before, self._after, self._gone, self._others = before, after, gone, others

    def judged(self, now: Finding, earlier: Finding | None) -> Finding:
        """`earlier` is its own former finding, if the same words meant another entry then."""
        if now.verdict is Verdict.OK or self._was_so_before(now):
            return now
        if now.need.doubt is Doubt.MAY_BE_TEXT:
            return self._unfilled(now)
        return self._unmet(now, earlier) if now.verdict is Verdict.UNWRITTEN else self._wrong(now)

    def replaced_by(self, now: Finding) -> Sequence[Finding]:
        """The earlier findings whose place this one takes."""
        return self._gone_by_slot.get(_slot(now.need), ())

    def _unfilled(self, now: Finding) -> Finding:
        """A variable that Flux filled in before is surely not meant as text."""
        key = now.need.key or ""
        was_filled = (each.need.key == key and not each.need.doubt for each in self.replaced_by(now))
        if not any(was_filled) or now.need.is_optional:
            return replace(now, by_change=True, is_at_risk=True) if now.is_shown else now
        sure = replace(now, need=replace(now.need, doubt=None))
        return taken_away(sure, Reason(Cause.NOT_SUBSTITUTED, key=key), None)

    def _wrong(self, now: Finding) -> Finding:
        is_at_risk = now.verdict is Verdict.UNKNOWN and bool(now.reason and now.reason.doubt)
        # With the doubt lifted by the change: the need was met, and the change makes it a certain miss.
        is_sure = _is_miss_in_values(now) or (
            now.reason and self._met_in_its_slot(now) and _yields(now.reason.doubt)
        )
        if is_at_risk and now.reason and is_sure:
            reason = replace(now.reason, doubt=None)
            return replace(now, verdict=Verdict.BROKEN, reason=reason, by_change=True, is_shown=True)
        return replace(now, by_change=True, is_at_risk=is_at_risk)

    def _unmet(self, now: Finding, earlier: Finding | None) -> Finding:
        name = _name_of(now)
        if now.need.is_optional or now.writer or now.whole or not name or is_made_elsewhere(self._after, now):
            return now
        if met := earlier or next(filter(has_a_maker, self.replaced_by(now)), None):
            # The former name is already said, and a third one helps only if it is nearer still.
            former = _name_of(met)
            like = closest(name, [former, self._closest(now, name)], 0.85)
            reason = Reason(Cause.REPOINTED, name, other=former, like="" if like == former else like)
            return taken_away(now, reason, met.writer, is_certain=not self._may_be_made_unseen(now, met))
        if not now.is_shown or self._is_new_in_a_foreign_store(now):
            return now
        if now.meaning and now.need.key and _wanted(now) in self._unwritten_before:
            name += f"#{now.need.key}"
        reason = Reason(Cause.NEW_AND_UNMET, name, like=self._closest(now, name))
        return replace(now, verdict=Verdict.UNKNOWN, reason=reason, by_change=True, is_at_risk=True)

    def _was_so_before(self, now: Finding) -> bool:
        """Whether the same miss was there before, under a reader that the change renames or extends."""
        origin = now.need.origin
        verdict = None if origin.deployment.env else self._verdicts_anywhere.get(now.identity)
        if verdict and (verdict is now.verdict or origin.doubt is Doubt.UNREACHED):
            return True
        if now.verdict is Verdict.UNWRITTEN and now.meaning and now.meaning.search:
            # The loss of each entry that it found is a finding of its own.
            return now.need.place in self._searched_before
        if now.verdict is Verdict.UNWRITTEN and not any(map(has_a_maker, self.replaced_by(now))):
            return _wanted(now) in self._unwritten_before and not self._reads_another_field(now)
        gone = self._gone_by_place.get((now.need.place, now.need.key), ())
        return any(each.verdict is now.verdict and each.reason == now.reason for each in gone)

    def _reads_another_field(self, now: Finding) -> bool:
        replaced = self._gone_by_slot.get(_slot(now.need), ()) if now.meaning else ()
        fields = {each.need.key for each in replaced if _wanted(each) == _wanted(now)}
        return bool(fields) and now.need.key not in fields

    def _is_new_in_a_foreign_store(self, now: Finding) -> bool:
        """No writer of a store such as 1Password is ever seen, so only a changed name there says anything."""
        is_foreign = now.meaning and now.meaning.store not in (None, *SCHEMES)
        return bool(is_foreign) and _slot(now.need) not in self._gone_by_slot

    def _met_in_its_slot(self, now: Finding) -> Finding | None:
        """The need that this one takes the place of, if that was met."""
        return next((each for each in self.replaced_by(now) if each.verdict is Verdict.OK), None)

    def _may_be_made_unseen(self, now: Finding, met: Finding) -> bool:
        """Whether there is a sign that something outside the graph makes what it needs."""
        if now.meaning and any(
            self._after.graph.writers.has_unnamed_in(t.entry.store) for t in now.meaning.targets
        ):
            return True
        place = now.need.place
        # Charts and operators make many ConfigMaps, but seldom one that stands in for Terraform's.
        is_terraforms = met.writer and met.writer.origin.deployment.source
        if isinstance(place, ObjectName) and place.kind == CONFIG_MAP and not is_terraforms:
            return True
        if not self._after.graph.expectations.mentioned.isdisjoint(names_of(now)):
            return True
        # Others needed it before, with nothing here to make it.
        return _wanted(now) in self._unwritten_before

    def _closest(self, now: Finding, name: str) -> str:
        graph, place = self._after.graph, now.need.place
        if not isinstance(place, ObjectName):
            return closest(name, (each.entry.name for each in graph.writers.all), 0.7)
        beside = (each for each in graph.objects() if each.kind == place.kind)
        return closest(name, (each.name for each in beside if place.namespace in (each.namespace, None)), 0.5)

    @cached_property
    def _verdicts_anywhere(self) -> dict[object, Verdict]:
        return {each.identity: each.verdict for other in self._others for each in other.findings}

    @cached_property
    def _gone_by_slot(self) -> dict[object, list[Finding]]:
        found: dict[object, list[Finding]] = defaultdict(list)
        for each in self._gone:
            found[_slot(each.need)].append(each)
        return found

    @cached_property
    def _gone_by_place(self) -> dict[object, list[Finding]]:
        found: dict[object, list[Finding]] = defaultdict(list)
        for each in self._gone:
            found[each.need.place, each.need.key].append(each)
        return found

    @cached_property
    def _searched_before(self) -> set[object]:
        return {need.place for need in self._before.graph.every_need() if isinstance(need.place, Search)}

    @cached_property
    def _unwritten_before(self) -> set[object]:
        return {_wanted(each) for each in self._before.findings if each.verdict is Verdict.UNWRITTEN}


def has_a_maker(finding: Finding) -> bool:
    """Whether the need is met, or only the fields of its entry cannot be told."""
    return finding.verdict is Verdict.OK or bool(
        finding.reason and finding.reason.cause is Cause.FIELDS_UNKNOWN
    )


def _is_miss_in_values(finding: Finding) -> bool:
    """Whether a deployed chart's values spell out a key that a Secret which is surely beside it lacks."""
    reason, maker, writer = finding.reason, finding.via, finding.writer
    if not (reason and maker and reason.cause in (Cause.NO_KEY, Cause.NO_FIELD)):
        return False
    if reason.doubt is not Doubt.NOT_RENDERED or maker.origin.doubt or (writer and writer.origin.doubt):
        return False
    namespaces = {each.namespace for each in objects_of(maker)} - {None}
    return any(each.deployment.env and each.namespace in namespaces for each in finding.users)


def _wanted(finding: Finding) -> object:
    """The object or the entries that it needs, whatever the SecretStore between them is called."""
    entries = tuple(target.entry for target in finding.meaning.targets) if finding.meaning else ()
    return entries or finding.need.place


def _slot(need: Need) -> object:
    place = need.place
    return need.origin.identity, need.slot, place.kind if isinstance(place, ObjectName) else type(place)


def _name_of(finding: Finding) -> str:
    place = finding.need.place
    if isinstance(place, ObjectName):
        return place.name if place.kind in (SECRET, CONFIG_MAP, "SecretProviderClass") else ""
    return finding.meaning.name if finding.meaning else ""


def _yields(doubt: Doubt | None) -> bool:
    return doubt is None or doubt.yields_to_a_change

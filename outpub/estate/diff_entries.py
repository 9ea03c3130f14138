"""What a change takes away from the reader of an entry: the entry, a field or the value."""

from collections.abc import Sequence
from dataclasses import replace

from outpub.estate.facts import Provides, Standing
from outpub.estate.findings import Cause, Finding, Reason, Verdict
from outpub.estate.graph import Graph
from outpub.estate.inputs import matches_any
from outpub.estate.judge_entries import at_writer
from outpub.estate.likeness import closest, reads_as_a_name
from outpub.estate.meanings import Meaning, says_little
from outpub.estate.nearness import nearest
from outpub.estate.origins import Deployment
from outpub.estate.places import Target
from outpub.estate.writers import is_unnamed
from outpub.model.links import UNFILLED


def taken_away(now: Finding, reason: Reason, writer: Provides | None, *, is_certain: bool = True) -> Finding:
    """The finding on a need that the change no longer meets: broken or, with a doubt, at risk."""
    doubts = (now.need.any_doubt, writer.origin.doubt if writer else None)
    doubt = next((each for each in doubts if each and not each.yields_to_a_change), None)
    is_broken = is_certain and doubt is None
    return replace(
        now,
        verdict=Verdict.BROKEN if is_broken else Verdict.UNKNOWN,
        reason=replace(reason, doubt=doubt),
        writer=writer,
        is_shown=True,
        by_change=True,
        is_at_risk=not is_broken,
    )


class EntryChanges:
    def __init__(self, before: Graph, after: Graph) -> None:
        self._before, self._after = before.writers, after.writers
        self._elsewhere = after.expectations.elsewhere

    def change_to(self, now: Finding) -> Finding | None:
        """The finding as the change makes it, or None if the change takes nothing from this need."""
        meaning = now.meaning
        # A field that nobody names is lost only to a workload that takes every key.
        if meaning is None or not (now.is_shown or now.via is None) or meaning.search:
            return None
        if now.need.is_optional or (now.reason and now.reason.cause is Cause.OUTPUT_LACKING):
            return None
        if meaning.glob:
            return self._to_pattern(now, meaning)
        return self._lost_value(now, meaning) or self._removal(now, meaning) or self._lost_field(now, meaning)

    def removed(self) -> list[Provides]:
        return [each for each in self._before.all if self.is_removed(each)]

    def is_removed(self, earlier: Provides) -> bool:
        if earlier.standing is not Standing.MAKES or matches_any(self._elsewhere, earlier.entry.name):
            return False
        return not self._after.of(earlier.entry, Standing.MAKES, Standing.LEAVES)

    def _to_pattern(self, now: Finding, meaning: Meaning) -> Finding | None:
        matched = [] if says_little(meaning.glob or "") else self._before.meant_by(meaning)
        for each in matched:
            if self.is_removed(each) or any(kept.loss for kept in self._after.of(each.entry)):
                reason = Reason(Cause.MAY_MEAN_REMOVED, each.entry.name, other=meaning.name)
                return taken_away(now, reason, each, is_certain=False)
            if lost := self.lost_field_of(now, meaning, Target(each.entry, now.need.key), each):
                return taken_away(now, lost, each, is_certain=False)
        return None

    def _lost_value(self, now: Finding, meaning: Meaning) -> Finding | None:
        writers = self._after.meant_by(meaning)
        loser = next((each for each in writers if each.loss), None)
        if loser is None:
            return None
        is_the_one = all(each.entry.may_be(loser.entry) for each in writers)
        reason = Reason(Cause.VALUE_LOST, loser.entry.name, loss=loser.loss)
        return taken_away(now, reason, loser, is_certain=is_the_one)

    def _removal(self, now: Finding, meaning: Meaning) -> Finding | None:
        gone = next((each for each in self._before.meant_by(meaning) if self.is_removed(each)), None)
        if gone is None:
            return self._removed_pattern(now, meaning) or self._removed_twin(now, meaning)
        others = [each for each in self._after.meant_by(meaning) if each.standing is Standing.MAKES]
        if others:
            reason = Reason(Cause.REMOVED_IN_ONE_PLACE, gone.entry.name, other=others[0].origin.name)
            return taken_away(now, reason, gone, is_certain=False)
        reason = self.why_gone(gone)
        return taken_away(now, reason, gone, is_certain=reason.cause is not Cause.RENAMED_TO_UNKNOWN)

    def _removed_twin(self, now: Finding, meaning: Meaning) -> Finding | None:
        """One of several roots or environments stops writing the name. Each may have an account of its own."""
        earlier, left = (_by_deployment(each.meant_by(meaning)) for each in (self._before, self._after))
        if not (left and left.keys() < earlier.keys()) or matches_any(self._elsewhere, meaning.name):
            return None
        # An environment that goes as a whole takes its readers with it.
        running = {each.origin.deployment.env for each in self._after.all} | {None}
        near = _by_deployment(nearest(now.need.origin, list(earlier.values())))
        gone = next((each for at, each in near.items() if at not in left and at.env in running), None)
        if gone is None or self._after.of(gone.entry, Standing.LEAVES):
            return None
        reason = Reason(
            Cause.REMOVED_IN_ONE_PLACE, gone.entry.name, other=str(next(iter(left.values())).origin.location)
        )
        return taken_away(now, reason, gone, is_certain=False)

    def _removed_pattern(self, now: Finding, meaning: Meaning) -> Finding | None:
        """A writer whose name had an unknown part may have been this entry's."""
        earlier = (each for target in meaning.targets for each in self._before.by_pattern(target.entry))
        gone = next(earlier, None) or self._last_unnamed(meaning)
        if now.verdict is not Verdict.UNWRITTEN or gone is None or gone.standing is not Standing.MAKES:
            return None
        name = f"the entries of {gone.origin.name}" if is_unnamed(gone.entry) else gone.entry.name
        reason = Reason(Cause.MAY_MEAN_REMOVED, name, other=meaning.name)
        return taken_away(now, reason, gone, is_certain=False)

    def _last_unnamed(self, meaning: Meaning) -> Provides | None:
        """The writer of unknown names that the need's store had, if the change leaves it none."""
        store = meaning.store
        return self._before.unnamed_in(store) if store and not self._after.has_unnamed_in(store) else None

    def why_gone(self, gone: Provides) -> Reason:
        name, successor = gone.entry.name, self._after.successor_of(gone)
        may_stay = successor and not successor.name_start and is_unnamed(successor.entry)
        if may_stay or next(self._after.by_pattern(gone.entry), None):
            return Reason(Cause.RENAMED_TO_UNKNOWN, name)
        if successor is None:
            is_own = gone.origin.deployment.is_generated
            return Reason(
                Cause.OUTPUT_REMOVED if is_own else Cause.ENTRY_REMOVED, name, other=gone.origin.name
            )
        if successor.entry.name == name:
            return Reason(Cause.ENTRY_MOVED, name)
        new_name = UNFILLED.sub("*", successor.entry.name) or f"{successor.name_start}..."
        return Reason(Cause.ENTRY_RENAMED, name, other=new_name)

    def _lost_field(self, now: Finding, meaning: Meaning) -> Finding | None:
        for target in meaning.targets:
            writers: Sequence[Provides] = self._before.of(target.entry)
            if now.verdict is Verdict.OK:
                writers = nearest(now.need.origin, writers)
            for earlier in writers:
                if reason := self.lost_field_of(now, meaning, target, earlier):
                    # The same name in another account may still have it.
                    kept = self._after.of(earlier.entry)[0]
                    return taken_away(now, reason, kept, is_certain=now.verdict is not Verdict.OK)
        return None

    def lost_field_of(
        self, now: Finding, meaning: Meaning, target: Target, earlier: Provides
    ) -> Reason | None:
        """Why this earlier writer's entry no longer has the target's field, if it had it."""
        if target.field is None or at_writer(now.need, meaning, target, earlier).verdict is not Verdict.OK:
            return None
        if earlier.is_merged and earlier.standing is Standing.FILLS:
            return None  # a field that is no longer pushed stays in the store
        kept = [each for each in self._after.of(earlier.entry) if each.has_value]
        if now.verdict is Verdict.OK:  # another root or environment still gives it
            kept = [each for each in kept if each.origin.deployment == earlier.origin.deployment] or kept
        findings = [at_writer(now.need, meaning, target, each) for each in kept]
        if not findings or not all(map(_lacks_the_field, findings)):
            return None
        field = now.need.key or target.field
        return Reason(
            Cause.FIELD_REMOVED, earlier.entry.name, field, like=new_name_of(field, earlier, kept[0])
        )


def _by_deployment(writers: Sequence[Provides]) -> dict[Deployment, Provides]:
    return {each.origin.deployment: each for each in writers if each.standing is Standing.MAKES}


def _lacks_the_field(finding: Finding) -> bool:
    cause = finding.reason.cause if finding.reason else None
    return finding.verdict is Verdict.UNWRITTEN or cause in (Cause.NO_FIELD, Cause.TEXT_HAS_NO_FIELD)


def new_name_of(field: str, before: Provides, after: Provides) -> str:
    """The field that most likely takes this one's place, or nothing."""
    added = [name for name in after.keys or () if name not in (before.keys or ()) and reads_as_a_name(name)]
    return added[0] if len(added) == 1 else closest(field, added, 0.3)

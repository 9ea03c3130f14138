"""What a change takes away from the user of a Secret, a ConfigMap, a variable or an annotation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from outpub.estate.contents import Content
from outpub.estate.diff_entries import EntryChanges, new_name_of, taken_away
from outpub.estate.diff_pairs import Twins, home_of
from outpub.estate.facts import Maker, Need, Provides, Taking
from outpub.estate.findings import Cause, Finding, Reason, Verdict
from outpub.estate.graph import objects_of
from outpub.estate.inputs import matches_any
from outpub.estate.judge import Judgement
from outpub.estate.judge_objects import Answer
from outpub.estate.likeness import closest, reads_as_a_name
from outpub.estate.origins import Doubt
from outpub.estate.places import SECRET, AnyOf, ObjectName, Part
from outpub.model.links import UNFILLED


def object_change(
    before: Judgement, after: Judgement, entries: EntryChanges, twins: Twins, now: Finding
) -> Finding | None:
    """The finding as the change makes it, or None if the change takes nothing from this need."""
    answer, need = after.answers.get(now.identity), now.need
    if answer is None or need.is_optional:
        return None
    if answer.finding.need is not need:  # it is a twin's
        answer = next(after.objects.answers(need), answer)
    # Asking the earlier graph also covers a need that the change adds or moves.
    earlier = next(before.objects.answers(need), None)
    if earlier is None or not earlier.contents:
        return None
    if isinstance(need.place, AnyOf) and not earlier.has_key:
        return None  # a source that is not seen gave it
    # A maker that no root reached may have been applied by hand, so its removal is a risk.
    is_gone = not answer.contents or (_is_deployed(earlier) and not _is_deployed(answer))
    if is_gone or _is_left_with_a_twins(before, twins.get(need.identity, ()), earlier, answer):
        # In a new file that no root reaches, it may be applied by hand, as for a bootstrap.
        has_moved = _has_a_new_file(before, answer)
        return _removed_object(after, now, earlier.contents[0].maker, has_moved=has_moved)
    if answer.every and not _creator(answer) and (creator := _creator(earlier)):
        # All that is left merges into it. One that only stops creating leaves the object where it already is.
        stays = any(each.maker.origin.identity == creator.origin.identity for each in answer.contents)
        return _removed_object(after, now, creator, has_moved=stays)
    if answer.has_key:
        return None
    if not earlier.has_key or any(_tells_of_the_loss(entries, each) for each in answer.behind):
        return None
    return _removed_key(entries, now, earlier, answer)


def _creator(answer: Answer) -> Maker | None:
    return next((each.maker for each in answer.every if not each.maker.is_merged), None)


def _is_deployed(answer: Answer) -> bool:
    """A file that the change leaves out of its kustomization no longer makes anything."""
    is_as_unreached = answer.finding.need.origin.doubt is Doubt.UNREACHED
    return any(is_as_unreached or each.maker.origin.doubt is not Doubt.UNREACHED for each in answer.contents)


def _is_left_with_a_twins(before: Judgement, twins: Sequence[Need], earlier: Answer, answer: Answer) -> bool:
    """Whether its own maker is gone, and all that is left serves the same workload in another overlay."""
    need, left = answer.finding.need, _homes(answer)
    if not twins or left & _homes(earlier):
        return False
    others = [each for each in twins if home_of(each.origin) != home_of(need.origin)]
    theirs = {home for each in others for found in before.objects.answers(each) for home in _homes(found)}
    return len(others) < len(twins) and left <= theirs


def _has_a_new_file(before: Judgement, answer: Answer) -> bool:
    makers = [each.maker for each in answer.contents]
    earlier = (
        each for maker in makers for name in objects_of(maker) for each in before.graph.makers_of(name)
    )
    return not {each.origin.location.file for each in makers} <= {
        each.origin.location.file for each in earlier
    }


def _homes(answer: Answer) -> set[tuple[str, str]]:
    return {home_of(each.maker.origin) for each in answer.contents}


def _tells_of_the_loss(entries: EntryChanges, behind: Finding) -> bool:
    return behind.is_broken or entries.change_to(replace(behind, is_shown=True)) is not None


def _removed_object(after: Judgement, now: Finding, maker: Maker, *, has_moved: bool) -> Finding | None:
    name = objects_of(maker)[0]
    if matches_any(after.graph.expectations.elsewhere, name.name, f"{name.namespace or ''}/{name.name}"):
        return None
    makers: list[Maker] = [*after.graph.copies, *after.graph.providers]
    successors = [each for each in makers if each.origin.identity == maker.origin.identity]
    new_names = [made.name for each in successors for made in objects_of(each) if made.name != name.name]
    reason = Reason(Cause.OBJECT_REMOVED, str(name), other=str(maker.origin), like=next(iter(new_names), ""))
    doubt = maker.origin.doubt
    is_certain = (doubt is None or doubt.yields_to_a_change) and now.verdict is not Verdict.UNKNOWN
    is_certain &= not (has_moved or any(map(UNFILLED.search, new_names)))
    # No copy fills it any more, so the link is the workload's own.
    own = replace(now, via=None)
    return taken_away(own, reason, maker if isinstance(maker, Provides) else None, is_certain=is_certain)


def _removed_key(entries: EntryChanges, now: Finding, earlier: Answer, answer: Answer) -> Finding:
    need, maker = now.need, earlier.contents[0].maker
    key = need.key or ""
    are_known = not isinstance(need.place, AnyOf) or now.verdict is not Verdict.UNWRITTEN
    is_closed = are_known and _is_closed(answer, need.part)
    doubts = [each.maker.origin.doubt for each in answer.contents]
    is_certain = is_closed and all(doubt is None or doubt.yields_to_a_change for doubt in doubts)
    for source in (each for each in reversed(earlier.behind) if each.need.key or len(earlier.behind) == 1):
        if change := entries.change_to(replace(source, verdict=Verdict.UNWRITTEN, is_shown=True)):
            # The entry is the cause, so the finding is on its read.
            assert change.reason
            source = replace(source, users=(need.origin,), need=replace(source.need, doubt=need.any_doubt))
            return taken_away(
                source, change.reason, change.writer, is_certain=is_certain and change.is_broken
            )
    like = closest(key, _added_keys(need, earlier, answer), 0.3)
    # One value that is known only after apply hides a whole map from a plan.
    is_hidden = not is_closed and are_known and not earlier.contents[0].gives_others(need.part)
    reason = Reason(
        Cause.KEYS_NO_LONGER_KNOWN if is_hidden else Cause.KEY_REMOVED, str(maker.origin), key, like=like
    )
    return taken_away(now, reason, maker if isinstance(maker, Provides) else None, is_certain=is_certain)


def _is_closed(answer: Answer, part: Part) -> bool:
    return all(each.is_open_by_a_default or not each.gives_others(part) for each in answer.contents)


def _added_keys(need: Need, earlier: Answer, answer: Answer) -> list[str]:
    had = {name for each in earlier.contents for name in each.names(need.part)}
    now = (name for each in answer.contents for name in each.names(need.part))
    return [name for name in now if name not in had and reads_as_a_name(name)]


def lost_keys(before: Judgement, after: Judgement, entries: EntryChanges) -> Iterator[Finding]:
    """The keys that workloads got by `envFrom` or a whole volume, and no longer get."""
    found: dict[object, Finding] = {}
    with_keys = {(need.origin, need.place) for need in before.graph.needs if need.key}
    needed_before = {
        need.identity
        for need in before.graph.needs
        # A chart that is not rendered, and is told no key, may take any.
        if need.taking is Taking.EVERY_KEY
        or (need.doubt is Doubt.GUESSED and (need.origin, need.place) not in with_keys)
    }
    for need in after.graph.needs:
        if need.identity not in needed_before or not isinstance(need.place, ObjectName):
            continue
        earlier, answer = next(before.objects.answers(need)), next(after.objects.answers(need))
        for each in _lost_to(need, earlier, answer, entries) if answer.contents else ():
            first = found.get(each.identity)
            found[each.identity] = replace(first, users=(*first.users, need.origin)) if first else each
    yield from found.values()


def _lost_to(need: Need, earlier: Answer, answer: Answer, entries: EntryChanges) -> Iterator[Finding]:
    kept = {name for each in answer.contents for name in each.names(Part.DATA)}
    for content in earlier.contents:
        lost = [name for name in content.names(Part.DATA) if name not in kept]
        findings = (_lost_key(need, content, name, answer, entries) for name in lost)
        yield from _without_odd_names([each for each in findings if each])


def _lost_key(
    need: Need, content: Content, key: str, answer: Answer, entries: EntryChanges
) -> Finding | None:
    own = replace(answer.finding, key=key, users=(need.origin,))
    source = next(reversed(content.keys[Part.DATA, key]), None)
    is_closed, takes_all = _is_closed(answer, Part.DATA), need.taking is Taking.EVERY_KEY
    if source and source.meaning and not source.is_shown:
        change = entries.change_to(replace(source, verdict=Verdict.UNWRITTEN, is_shown=True))
        if (
            change
            and change.reason
            and change.reason.cause is Cause.FIELD_REMOVED
            and source.writer
            and change.writer
        ):
            like = new_name_of(key, source.writer, change.writer)
            reason = Reason(Cause.FIELD_TAKEN_FROM_WORKLOAD, change.reason.subject, key, like=like)
            source = replace(source, users=(need.origin,), need=replace(source.need, doubt=need.any_doubt))
            return taken_away(source, reason, change.writer, is_certain=takes_all)
    if not is_closed or any(each.is_broken for each in answer.behind):
        return None
    # A manifest that drops a key says so in the same change, but Terraform's change is far from the workload.
    root = content.maker.origin.deployment.source
    is_of_terraform = root not in ("", need.origin.deployment.source) or bool(source and source.need.is_found)
    reason = Reason(Cause.KEY_TAKEN_FROM_WORKLOAD, str(content.maker.origin), key)
    if not (is_of_terraform or (isinstance(need.place, ObjectName) and need.place.kind == SECRET)):
        return None
    return taken_away(own, reason, own.writer, is_certain=is_of_terraform and takes_all)


def _without_odd_names(findings: list[Finding]) -> Iterator[Finding]:
    """Keys that do not read as names may be secrets themselves, so they are only counted."""
    odd = [each for each in findings if not reads_as_a_name(each.key or "")]
    yield from (each for each in findings if each not in odd)
    if odd and odd[0].reason:
        reason = replace(odd[0].reason, key="", like="", count=len(odd))
        yield replace(odd[0], need=replace(odd[0].need, key=None, slot="*"), key=None, reason=reason)

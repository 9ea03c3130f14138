"""What a change may do to a need whose other end cannot be seen, or only in part."""

from collections.abc import Sequence
from dataclasses import replace

from outpub.estate.findings import Cause, Finding, Reason, Verdict
from outpub.estate.inputs import matches_any
from outpub.estate.judge import Judgement
from outpub.estate.likeness import closest
from outpub.estate.places import AnyOf, ObjectName, Part


def unseen_change(
    before: Judgement, after: Judgement, now: Finding, earlier: Finding | None, replaced: Sequence[Finding]
) -> Finding | None:
    """The finding at risk, or None. `replaced` are the earlier findings whose place a new one takes."""
    if now.need.is_optional or now.whole or now.is_broken:
        return None
    if is_made_elsewhere(after, now):
        return None
    if earlier:
        reason = (
            _other_home(earlier, now)
            or _writer_left(after, earlier, now)
            or _no_longer_mentioned(before, after, now)
        )
    else:
        reason = _other_key(after, now, replaced)
    if reason is None:
        return None
    return replace(
        now, verdict=Verdict.UNKNOWN, reason=reason, is_shown=True, by_change=True, is_at_risk=True
    )


def is_made_elsewhere(after: Judgement, finding: Finding) -> bool:
    """Whether the config lists what it needs under `elsewhere`."""
    return matches_any(after.graph.expectations.elsewhere, *names_of(finding))


def names_of(finding: Finding) -> list[str]:
    """Each way in which a user may name the entry or the object that it needs."""
    place, meaning = finding.need.place, finding.meaning
    if isinstance(place, ObjectName):
        return [place.name, f"{place.namespace or ''}/{place.name}"]
    return [meaning.name, *(target.entry.below_mount for target in meaning.targets)] if meaning else []


def _other_home(earlier: Finding, now: Finding) -> Reason | None:
    """Its SecretStore now leads elsewhere, and no writer is known to be there."""
    old, new = earlier.meaning, now.meaning
    if not (now.is_shown and old and new and old.views and new.views and old.targets and new.targets):
        return None
    if any(one.entry.may_be(other.entry) for one in old.targets for other in new.targets):
        return None
    # A writer that serves both is one whose region or account is not known.
    if now.writer and not any(now.writer.entry.may_be(each.entry) for each in old.targets):
        return None
    return Reason(Cause.OTHER_HOME, new.name)


def _writer_left(after: Judgement, earlier: Finding, now: Finding) -> Reason | None:
    """Its writer had no known region or account, and now has one that is not the reader's."""
    if (
        not (now.meaning and now.is_shown and earlier.writer)
        or now.writer
        or now.verdict is not Verdict.UNWRITTEN
    ):
        return None
    entry = earlier.writer.entry
    return Reason(Cause.ENTRY_MOVED, entry.name) if after.graph.writers.of(entry) else None


def _no_longer_mentioned(before: Judgement, after: Judgement, now: Finding) -> Reason | None:
    if now.verdict is not Verdict.UNWRITTEN or not now.is_shown:
        return None
    then, still = (each.graph.expectations.mentioned for each in (before, after))
    name = next((name for name in names_of(now) if name in then and name not in still), None)
    return Reason(Cause.NO_LONGER_MENTIONED, name) if name else None


def _other_key(after: Judgement, now: Finding, replaced: Sequence[Finding]) -> Reason | None:
    """It reads another field or key than before, from a set that is not known."""
    need, key = now.need, now.need.key
    olds = [
        each.need.key
        for each in replaced
        if each.need.place == need.place and each.need.key and not each.whole
    ]
    if not (key and olds) or key in olds:
        return None
    # A variable or an annotation has no slot of its own, so only a likeness ties it to the former one.
    has_slot = need.slot and need.part is Part.DATA
    old = olds[0] if has_slot else closest(key, olds, 0.7)
    subject = _with_unknown_keys(after, now)
    return Reason(Cause.OTHER_KEY, subject, key, old) if old and subject else None


def _with_unknown_keys(after: Judgement, now: Finding) -> str:
    """What it reads from, if that may or may not have its key."""
    cause = now.reason.cause if now.reason else None
    if now.meaning:
        return now.meaning.name if cause is Cause.FIELDS_UNKNOWN else ""
    if now.verdict is Verdict.UNWRITTEN and now.is_shown:
        return f"the {now.need.place}"
    answer = after.answers.get(now.identity)
    if not (answer and answer.contents) or answer.has_key or cause not in (None, Cause.KEYS_UNKNOWN):
        return ""
    if any(each.is_broken for each in answer.behind):
        return ""
    return "a source" if isinstance(now.need.place, AnyOf) else str(answer.contents[0].maker.origin)

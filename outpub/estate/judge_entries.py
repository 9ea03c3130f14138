"""The verdict on one need of an entry. `broken` must be certain, so every doubt gives another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from outpub.estate.facts import Need, Provides, Standing, Taking
from outpub.estate.findings import Cause, Finding, Reason, Verdict, unless_doubted
from outpub.estate.graph import Graph, store_ref_of
from outpub.estate.inputs import matches_any
from outpub.estate.likeness import closest, reads_as_a_name
from outpub.estate.meanings import Meaning
from outpub.estate.origins import Doubt, stronger
from outpub.estate.places import OutputRef, StoreRef, Target, ThroughStore
from outpub.model.links import UNFILLED, EntryName, Fields, ListItems, NotBase64, ObjectText, field_at
from outpub.stores.registry import spelling_of

_BEST_FIRST = [Verdict.OK, Verdict.UNKNOWN, Verdict.UNWRITTEN, Verdict.BROKEN]
_OTHER_KIND = {"SecretStore": "ClusterSecretStore", "ClusterSecretStore": "SecretStore"}


class EntryJudge:
    """Judges needs against one graph. It changes nothing."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._writers = graph, graph.writers

    def finding(self, need: Need, meaning: Meaning | None = None) -> Finding:
        meaning = meaning or self._graph.meaning_of(need)
        if isinstance(need.place, OutputRef) and (settled := self._of_output(need, need.place, meaning)):
            return settled
        if refusal := self._refusal(need, meaning):
            return _wrong(need, meaning, refusal)
        if meaning.glob or (need.key and UNFILLED.search(need.key)):
            return Finding(need, Verdict.UNKNOWN, Reason(Cause.NAME_HOLDS_VARIABLE), None, meaning)
        if meaning.search:
            return self._of_search(need, meaning)
        return self._of_name(need, meaning)

    def _of_output(self, need: Need, output: OutputRef, meaning: Meaning) -> Finding | None:
        if output.lack:
            return Finding(
                need, Verdict.BROKEN, Reason(Cause.OUTPUT_LACKING, other=output.lack), None, meaning
            )
        if not output.is_read:
            return Finding(need, Verdict.UNKNOWN, Reason(Cause.SOURCE_UNREAD), None, meaning)
        return Finding(need, Verdict.OK, None, None, meaning) if output.is_settled else None

    def _refusal(self, need: Need, meaning: Meaning) -> Reason | None:
        """Why ESO fails whatever the store holds."""
        reference = store_ref_of(need)
        if reference and (reason := self._store_refusal(need, reference)):
            return reason
        if meaning.store is None or meaning.glob:
            return None
        spelling, search = spelling_of(meaning.store), meaning.search
        if search and reference and not (search.regexp or search.has_tags or spelling.finds_by_path_alone):
            return Reason(Cause.FIND_BY_PATH_ALONE)
        if need.version and not (UNFILLED.search(need.version) or spelling.has_version(need.version)):
            return Reason(Cause.IMPOSSIBLE_VERSION, meaning.name, need.version, meaning.store)
        if meaning.targets and not any(spelling.can_exist(target.entry.name) for target in meaning.targets):
            return Reason(Cause.IMPOSSIBLE_NAME, meaning.name, other=meaning.store)
        return None

    def _store_refusal(self, need: Need, reference: StoreRef) -> Reason | None:
        namespace, stores = need.origin.namespace, self._graph.likely_stores(need)
        if not stores:
            twin = StoreRef(_OTHER_KIND.get(reference.kind, ""), reference.name)
            if self._graph.stores_named(twin, namespace):
                # Something unseen may make the store that it asks for.
                return Reason(
                    Cause.STORE_OF_OTHER_KIND,
                    reference.name,
                    reference.kind,
                    twin.kind,
                    doubt=Doubt.MAY_NOT_EXIST,
                )
        elif namespace and all(store.admits and store.admits(namespace) is False for store in stores):
            return Reason(
                Cause.STORE_REFUSES_NAMESPACE, reference.name, other=namespace, doubt=stores[0].origin.doubt
            )
        return None

    def _of_search(self, need: Need, meaning: Meaning) -> Finding:
        assert meaning.search
        if meaning.search.has_tags:
            return Finding(need, Verdict.UNKNOWN, Reason(Cause.FINDS_BY_TAGS), None, meaning)
        is_met = self._writers.meant_by(meaning)
        return Finding(need, Verdict.OK if is_met else Verdict.UNWRITTEN, None, None, meaning)

    def _of_name(self, need: Need, meaning: Meaning) -> Finding:
        written = _best(self._at_each(need, meaning))
        if written and is_settled(written):
            return written
        seen = _best(self._at_each(need, meaning, Standing.SEEN))
        if seen and written and written.writer:
            # A plan is about to change what the store holds.
            return written if written.writer.changes_value else replace(seen, writer=written.writer)
        return seen or written or self._without_writer(need, meaning)

    def _at_each(self, need: Need, meaning: Meaning, *standings: Standing) -> list[Finding]:
        return [
            at_writer(need, meaning, target, writer)
            for target in meaning.targets
            for writer in self._writers.of(target.entry, *standings)
        ]

    def _without_writer(self, need: Need, meaning: Meaning) -> Finding:
        entries, expectations = [target.entry for target in meaning.targets], self._graph.expectations
        if pattern := next((each for entry in entries for each in self._writers.by_pattern(entry)), None):
            if lacking_field := self._lacking_at_patterns(need, meaning):
                return lacking_field
            reason = Reason(Cause.WRITER_IS_PATTERN, meaning.name, other=pattern.entry.name)
            return Finding(need, Verdict.UNKNOWN, reason, pattern, meaning)
        lacking = next(self._stores_that_lack(need, entries), None)
        names = [meaning.name, *(entry.name for entry in entries)]
        is_expected = matches_any(expectations.expect, *names) and not matches_any(
            expectations.elsewhere, *names
        )
        if not (lacking or is_expected):
            return Finding(need, Verdict.UNWRITTEN, None, None, meaning)
        if any(self._writers.has_unnamed_in(entry.store) for entry in entries):
            return Finding(need, Verdict.UNKNOWN, Reason(Cause.WRITER_UNNAMED), None, meaning)
        if lacking:
            return _wrong(need, meaning, Reason(Cause.STORE_LACKS, meaning.name, other=lacking))
        if not expectations.sees_every_writer:
            return Finding(need, Verdict.UNKNOWN, Reason(Cause.WRITERS_UNSEEN, meaning.name), None, meaning)
        return _wrong(need, meaning, Reason(Cause.EXPECTED, meaning.name))

    def _lacking_at_patterns(self, need: Need, meaning: Meaning) -> Finding | None:
        """The doubtful finding if each writer that may be the entry's lacks the field."""
        doubted = replace(need, doubt=Doubt.VARIABLE)
        found = [
            at_writer(doubted, meaning, target, writer)
            for target in meaning.targets
            for writer in self._writers.by_pattern(target.entry)
        ]
        if not all(each.reason and each.reason.cause is Cause.NO_FIELD for each in found):
            return None
        assert found[0].reason
        reason = replace(
            found[0].reason, subject=meaning.name, doubt=stronger(need.any_doubt, Doubt.VARIABLE)
        )
        return replace(found[0], need=need, reason=reason)

    def _stores_that_lack(self, need: Need, entries: Sequence[EntryName]) -> Iterator[str]:
        for entry in entries:
            for absent in self._writers.of(entry, Standing.ABSENT):
                if self._leads_to(need, entry.store):
                    yield absent.origin.deployment.source

    def _leads_to(self, need: Need, store: str) -> bool:
        """Of several unknown SecretStores, one leads to a kind of store if another of its names is there."""
        reference, found_in = store_ref_of(need), self._found_through_unknown_stores
        return (
            reference is None
            or reference not in found_in
            or len(found_in) == 1
            or store in found_in[reference]
        )

    @cached_property
    def _found_through_unknown_stores(self) -> dict[StoreRef, set[str]]:
        """For each SecretStore that is not among the readers, the kinds of store that have one of its names."""
        found: dict[StoreRef, set[str]] = defaultdict(set)
        for need in self._graph.every_need():
            if isinstance(need.place, ThroughStore) and not (meaning := self._graph.meaning_of(need)).views:
                there = (Standing.MAKES, Standing.FILLS, Standing.SEEN)
                found[need.place.store].update(
                    target.entry.store for target in meaning.targets if self._writers.of(target.entry, *there)
                )
        return found


def is_settled(finding: Finding) -> bool:
    """Whether asking the store itself could not change the verdict."""
    has_value = finding.writer is None or finding.writer.has_value
    return finding.is_broken or (finding.verdict is Verdict.OK and has_value)


def at_writer(need: Need, meaning: Meaning, target: Target, writer: Provides) -> Finding:
    """The verdict if this writer's entry is the one that is read."""
    name, fields = writer.entry.name, known_fields(need, writer)
    if writer.standing is Standing.SEEN and not writer.has_value:
        return _wrong(need, meaning, Reason(Cause.NO_VALUE, name), writer)
    is_there, inner = (True, fields) if target.field is None else field_at(fields, target.field)
    if is_there is None:
        return Finding(need, Verdict.UNKNOWN, Reason(Cause.FIELDS_UNKNOWN, name), writer, meaning)
    if not is_there and writer.has_other_keys:
        return Finding(need, Verdict.UNWRITTEN, None, writer, meaning)
    field = target.field or ""
    if not is_there:
        cause = Cause.NO_FIELD if fields else Cause.TEXT_HAS_NO_FIELD
        like = closest(field, filter(reads_as_a_name, fields or ()))
        return _wrong(need, meaning, Reason(cause, name, field, like=like), writer)
    if misfit := _misfit(need, inner):
        return _wrong(need, meaning, Reason(misfit, f"{name}#{field}" if field else name), writer)
    return Finding(need, Verdict.OK, None, writer, meaning)


def known_fields(need: Need, writer: Provides) -> Fields:
    """The writer's fields, or None if the need asks for something else than today's value."""
    if need.reads_tags:
        return None
    name = need.place.name if isinstance(need.place, ThroughStore) else ""
    return writer.keys if spelling_of(writer.entry.store).is_newest(name, need.version) else None


def _misfit(need: Need, value: Fields) -> Cause | None:
    """What ESO cannot do with a value that is there."""
    if need.taking is Taking.EVERY_KEY:
        # ESO also extracts from a field that holds JSON as text.
        if isinstance(value, ListItems) or (value == {} and not isinstance(value, ObjectText)):
            return Cause.NOTHING_TO_EXTRACT
        parts = list((value or {}).values())
    else:
        parts = [value]
    # A part with fields is JSON.
    cannot_decode = any(part or isinstance(part, NotBase64) for part in parts)
    return Cause.NOT_BASE64 if need.is_base64 and cannot_decode else None


def _wrong(need: Need, meaning: Meaning, reason: Reason, writer: Provides | None = None) -> Finding:
    doubt: Doubt | None = need.any_doubt or reason.doubt or (writer.origin.doubt if writer else None)
    verdict, reason = unless_doubted(reason, doubt)
    if need.is_optional:
        return Finding(need, Verdict.UNWRITTEN, None, writer, meaning)
    return Finding(need, verdict, reason, writer, meaning)


def _best(findings: Sequence[Finding]) -> Finding | None:
    if len(findings) < 2:
        return findings[0] if findings else None
    # An empty secret in one state says nothing against the version that another state gives it.
    telling = [each for each in findings if each.writer and each.writer.has_value] or findings
    return min(telling, key=lambda each: _BEST_FIRST.index(each.verdict))

"""What a maker puts in its object: which keys, and which findings lie behind each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from outpub.estate.facts import Copies, Intake, Maker, Need, Provides, Taking, TemplateUse
from outpub.estate.findings import Cause, Finding, Reason, Verdict, unless_doubted
from outpub.estate.graph import Graph
from outpub.estate.judge_entries import EntryJudge, known_fields
from outpub.estate.likeness import closest, reads_as_a_name
from outpub.estate.meanings import Meaning
from outpub.estate.origins import Doubt
from outpub.estate.places import Entries, ObjectName, Part, Target
from outpub.model.links import UNFILLED, field_at

Key: TypeAlias = tuple[Part, str]
_LEGAL_KEY = re.compile(r"[\w.-]{0,253}")


@dataclass(frozen=True, slots=True, eq=False)
class Content:
    maker: Maker
    keys: Mapping[Key, tuple[Finding, ...]]
    has_other_keys: bool
    findings: tuple[Finding, ...] = ()  # on each of a copy's needs, and on each field that they bring
    # The finding on an `extract`, if any further key could only be a field of that very name in its entry.
    sole_extract: Finding | None = None
    is_open_by_a_default: bool = False  # it has other keys only if a variable's default is overridden

    def is_open(self, part: Part) -> bool:
        """Whether the object may have keys in this part that are not known."""
        return self.maker.is_merged or self.gives_others(part)

    def gives_others(self, part: Part) -> bool:
        """Whether this maker itself may give such keys."""
        return self.has_other_keys if part is Part.DATA else not self.maker.plain.is_whole

    def names(self, part: Part) -> list[str]:
        return [name for own_part, name in self.keys if own_part is part]


def content_of(graph: Graph, judge: EntryJudge, maker: Maker) -> Content:
    if isinstance(maker, Provides):
        parts = {
            Part.DATA: maker.keys or {},
            Part.ANNOTATIONS: maker.plain.annotations,
            Part.LABELS: maker.plain.labels,
        }
        keys: dict[Key, tuple[Finding, ...]] = {
            (part, name): () for part, names in parts.items() for name in names
        }
        return Content(maker, keys, maker.keys is None or maker.has_other_keys)
    return _Filling(graph, judge, maker).content()


def field_finding(
    judge: EntryJudge, whole: Finding, name: str, key: str | None, *, is_path: bool = False
) -> Finding:
    """The finding on one field of an entry that is read whole."""
    assert whole.meaning
    # A field's own dots are not a path.
    path = name if is_path else name.replace(".", "\\.")
    if whole.need.key:
        path, name = f"{whole.need.key}.{path}", f"{whole.need.key}.{name}"
    need = replace(whole.need, key=name, taking=Taking.VALUE, is_base64=False)
    meaning = replace(whole.meaning, targets=[Target(target.entry, path) for target in whole.meaning.targets])
    found = judge.finding(need, meaning)
    reason = found.reason and replace(found.reason, key=name)
    return Finding(
        need, found.verdict, reason, found.writer, meaning, whole.via, key, is_shown=False, whole=whole
    )


@dataclass(slots=True)
class _Filling:
    """Works out one copy: first what it takes in, by the key under which its templates see it, then those."""

    graph: Graph
    judge: EntryJudge
    copy: Copies
    findings: list[Finding] = field(default_factory=list)
    taken: dict[str, tuple[Finding, ...]] = field(default_factory=dict)
    takes_others: bool = False  # whether it may take in keys that are not known here
    rests_on_a_default: bool = False  # whether the fields that it takes in do
    named: set[Finding] = field(default_factory=set)  # the fields that its templates use
    sole_extract: Finding | None = None

    def content(self) -> Content:
        copy = self.copy
        for intake in copy.intakes:
            if isinstance(intake.need.place, ObjectName):
                self._take_generated(intake, intake.need.place)
            else:
                self._take(intake)
        keys = {(Part.DATA, key): behind for key, behind in self.taken.items() if copy.passes_keys}
        for (part, name), uses in copy.templates.items():
            keys[part, name] = tuple(each for use in uses for each in self._behind(name, use))
        for use in copy.other_uses:
            self._behind("templateFrom", use)
        shown = {each: replace(each, is_shown=True) for each in self.named if not each.is_shown}
        if shown:
            keys = {key: tuple(shown.get(each, each) for each in behind) for key, behind in keys.items()}
        return self._with(keys, tuple(shown.get(each, each) for each in self.findings))

    def _with(self, keys: Mapping[Key, tuple[Finding, ...]], findings: tuple[Finding, ...]) -> Content:
        copy = self.copy
        is_open = copy.has_other_keys or (copy.passes_keys and self.takes_others)
        return Content(
            copy,
            keys,
            is_open or (copy.passes_keys and self.rests_on_a_default),
            findings,
            self.sole_extract if copy.passes_keys and not (copy.has_other_keys or copy.is_merged) else None,
            self.rests_on_a_default and not is_open,
        )

    def _take_generated(self, intake: Intake, generator: ObjectName) -> None:
        assert intake.key_for
        makers = [each for each in self.graph.makers_of(generator) if isinstance(each, Provides)]
        self.takes_others |= not makers or any(each.keys is None or each.origin.doubt for each in makers)
        for name in (name for each in makers for name in each.keys or ()):
            self._give(intake.key_for(name))

    def _take(self, intake: Intake) -> None:
        found = self.judge.finding(intake.need)
        key = intake.need.slot if intake.key else None
        whole = Finding(found.need, found.verdict, found.reason, found.writer, found.meaning, self.copy, key)
        if intake.key_for is None:
            self._give(intake.key, self._kept(whole))
        elif whole.meaning and whole.meaning.search and whole.verdict is Verdict.OK:
            self._take_found(intake, whole, whole.meaning)
        else:
            self._take_fields(intake, self._kept(whole))

    def _take_found(self, intake: Intake, search: Finding, meaning: Meaning) -> None:
        assert intake.key_for
        self.takes_others = True  # such as entries that were made by hand
        for each in found_by(self.graph, search):
            assert each.writer
            key = intake.key_for(meaning.found_as(each.writer.entry) or "")
            self._give(key, self._kept(_unless_illegal(replace(each, key=key), key)))

    def _take_fields(self, intake: Intake, whole: Finding) -> None:
        assert intake.key_for
        sweeping = [each for each in self.copy.intakes if each.key_for]
        is_named = whole.meaning and whole.meaning.targets
        if is_named and len(sweeping) == 1 and intake.keeps_names:
            self.sole_extract = whole
        fields = (
            known_fields(whole.need, whole.writer) if whole.writer and whole.verdict is Verdict.OK else None
        )
        if whole.need.key:
            fields = field_at(fields, whole.need.key)[1] or None
        if fields is None or whole.writer is None:
            # A broken entry is one finding, not one for each key that is then missing.
            self.takes_others = True
            return
        doubt = whole.writer.origin.doubt
        self.takes_others |= whole.writer.has_other_keys or doubt not in (None, Doubt.OVERRIDABLE)
        self.rests_on_a_default |= doubt is Doubt.OVERRIDABLE
        for name in fields:
            if (key := intake.key_for(name)) == "":
                continue
            self._give(
                key, whole, self._kept(_unless_illegal(field_finding(self.judge, whole, name, key), key))
            )

    def _behind(self, template: str, use: TemplateUse) -> tuple[Finding, ...]:
        if use.key not in self.taken and use.is_needed:
            self._add_missing(template, use.key)
        behind = self.taken.get(use.key, ())
        behind = tuple(
            each for each in behind if use.is_needed or each.is_shown or each.verdict is Verdict.OK
        )
        if use.field and len(behind) == 1 and behind[0].verdict is Verdict.OK and behind[0].need.key is None:
            behind += (self._kept(field_finding(self.judge, behind[0], use.field, template, is_path=True)),)
        self.named.update(behind)
        return behind

    def _add_missing(self, template: str, key: str) -> None:
        copy, extract = self.copy, self.sole_extract
        if extract and not extract.is_broken:
            self.taken[key] = (extract, self._kept(field_finding(self.judge, extract, key, key)))
        elif self.takes_others or self.rests_on_a_default:
            self.taken[key] = tuple(each for each in self.findings if each.is_shown and each.key is None)
        else:
            need = Need(
                copy.origin, copy.origin.location, ObjectName(copy.kind, None, copy.name), key, slot=template
            )
            reason = Reason(
                Cause.TEMPLATE_LACKS_KEY,
                template,
                key,
                like=closest(key, filter(reads_as_a_name, self.taken)),
            )
            verdict, reason = unless_doubted(reason, copy.origin.doubt)
            self.taken[key] = (self._kept(Finding(need, verdict, reason, via=copy, key=template)),)

    def _kept(self, finding: Finding) -> Finding:
        self.findings.append(finding)
        return finding

    def _give(self, key: str | None, *behind: Finding) -> None:
        if key and not UNFILLED.search(key):
            self.taken[key] = behind
        else:
            self.takes_others = True


def found_by(graph: Graph, search: Finding) -> Iterator[Finding]:
    """A finding for each entry that a search finds."""
    assert search.meaning
    for writer in graph.writers.meant_by(search.meaning):
        entry = Entries(writer.entry.name, (Target(writer.entry),))
        need = replace(search.need, place=entry, taking=Taking.VALUE, slot=search.meaning.name, is_found=True)
        yield replace(search, need=need, writer=writer, meaning=Meaning(entry.name, entry.targets))


def _unless_illegal(finding: Finding, key: str | None) -> Finding:
    """ESO fails as a whole for one key that Kubernetes would not take."""
    if key is None or _LEGAL_KEY.fullmatch(key):
        return finding
    name = finding.meaning.name if finding.meaning else ""
    verdict, reason = unless_doubted(Reason(Cause.ILLEGAL_KEY, name), finding.need.any_doubt)
    # The field's name is not shown, since nobody names it.
    need = replace(finding.need, key=None, slot="rewrite")
    return replace(finding, need=need, verdict=verdict, reason=reason, key=None, is_shown=True)

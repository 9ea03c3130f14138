"""Pairs of a need that nothing meets and something that nobody needs, whose names are nearly the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from outpub.estate.facts import Copies, Provides
from outpub.estate.findings import Finding, Verdict
from outpub.estate.graph import Graph
from outpub.estate.likeness import is_renaming, is_slip, slip_forms
from outpub.estate.nearness import are_together
from outpub.estate.places import SECRET, ObjectName


def entry_slips(
    findings: Iterable[Finding], unread: Sequence[Provides]
) -> Iterator[tuple[Finding, Provides]]:
    """Each read that nobody writes, with an entry that nobody reads and that it probably means."""
    unwritten = [
        each
        for each in findings
        if each.meaning and each.meaning.targets and not each.writer and each.verdict is not Verdict.UNKNOWN
    ]
    by_form: dict[str, list[Provides]] = defaultdict(list)
    for writer in unread if unwritten else []:
        for form in slip_forms(writer.entry.name) | slip_forms(writer.entry.below_mount):
            by_form[form].append(writer)
    for finding in unwritten:
        assert finding.meaning
        name, store = finding.meaning.name, finding.meaning.store
        alike = (writer for form in sorted(slip_forms(name)) for writer in by_form.get(form, ()))
        if meant := next((writer for writer in alike if _may_mean(name, store, writer)), None):
            yield finding, meant


def _may_mean(name: str, store: str | None, writer: Provides) -> bool:
    spellings = (writer.entry.name, writer.entry.below_mount)
    if store not in (None, writer.entry.store):
        return name in spellings
    return any(is_slip(name, other) for other in spellings)


def secret_slips(graph: Graph, findings: Iterable[Finding]) -> Iterator[tuple[Finding, Copies]]:
    """Each need of a Secret that nothing makes, with a copy beside it that nothing uses."""
    used = {need.place.name for need in graph.needs if isinstance(need.place, ObjectName)}
    idle: dict[str | None, list[Copies]] = defaultdict(list)
    for copy in graph.copies:
        if copy.kind == SECRET and copy.name and copy.name not in used:
            idle[copy.origin.namespace].append(copy)
    for finding in findings:
        place, origin = finding.need.place, finding.need.origin
        if isinstance(place, ObjectName) and finding.verdict is Verdict.UNWRITTEN and not finding.via:
            beside = (
                each for each in idle[place.namespace] if place.namespace or are_together(origin, each.origin)
            )
            if meant := next((each for each in beside if is_renaming(place.name, each.name)), None):
                yield finding, meant

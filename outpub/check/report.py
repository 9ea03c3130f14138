"""What `check` found, as text and as JSON. The JSON's keys are part of outpub's contract."""

from collections.abc import Iterator, Sequence
from dataclasses import fields

from click import style

from outpub.check import summary
from outpub.check.findings import Check, Link, Verdict, WrittenEntry
from outpub.reports.json import dumped
from outpub.reports.summary import shortened

_MOST_LISTED = 10


def as_json(found: Check) -> str:
    return dumped(as_data(found))


def as_data(found: Check) -> dict[str, object]:
    return {
        "links": _records(found.links),
        "entries_without_reader": _records(found.entries_without_reader),
        "entries_with_two_writers": _records(found.entries_with_two_writers),
        "unreadable": found.unreadable,
        "warnings": found.warnings,
        "errors": found.errors,
        "has_plan": found.has_plan,
        "base": found.base,
        "terraform_roots": found.terraform_roots,
        "environments": found.environments,
        "not_fetched": found.not_fetched,
        "summary": {str(verdict): number for verdict, number in found.counts.items()}
        | {"breaks": len(found.breaks)},
    }


def _records(items: Sequence[Link | WrittenEntry]) -> list[dict[str, object]]:
    names = [field.name for field in fields(items[0])] if items else []
    return [{name: getattr(item, name) for name in names} for item in items]


def as_text(found: Check) -> str:
    blocks = [
        style(each.title, bold=True)
        + "\n"
        + "\n\n".join("\n".join(finding_lines(link)) for link in each.links)
        for each in summary.sections(found)
    ]
    changed = [f"{summary.title_of(link)}  (read by {_readers(link)})" for link in summary.changed(found)]
    untold = (link for link in found.links if link.verdict is Verdict.UNKNOWN and not link.may_break)
    unknown = [
        f"{summary.title_of(link)}  ({link.reader} at {link.location}: {link.problem})"
        for link in summary.shown_once(untold)
    ]
    blocks += [
        listing("Values that the plan changes", changed),
        listing("Cannot be told", unknown, _MOST_LISTED),
        listing("Entries with two writers", summary.entry_lines(found.entries_with_two_writers)),
        listing(
            summary.title_without_reader(found),
            summary.entry_lines(found.entries_without_reader),
            _MOST_LISTED,
        ),
        listing("Could not be read", found.unreadable),
        summary.not_fetched(found),
        f"{summary.tally(found)}\n{style(summary.headline(found), bold=True)}",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def finding_lines(link: Link) -> Iterator[str]:
    yield "  " + style(shortened(summary.title_of(link)), fg="red")
    yield f"    {shortened(summary.sentence(link.problem), 1000)}"
    details = {
        "writer": summary.writer_of(link),
        "reader": f"{summary.reader_of(link)} at {link.location}",
        "workloads": ", ".join(link.workloads),
        "remedy": link.remedy,
    }
    yield from (f"    {name + ':':<10} {shortened(text, 1000)}" for name, text in details.items() if text)


def _readers(link: Link) -> str:
    return f"{link.reader}, for {', '.join(link.workloads)}" if link.workloads else link.reader


def listing(title: str, lines: Sequence[str], most: int | None = None) -> str:
    shown = [f"  {shortened(line, 1000)}" for line in lines[:most]]
    if len(shown) < len(lines):
        shown.append(f"  and {len(lines) - len(shown):,} more, which --format json lists")
    return "\n".join([style(title, bold=True), *shown]) if lines else ""

"""What the three formats say alike."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from outpub.model.report import Action, EntryChange, FieldChange, FileChange, Report
from outpub.model.values import UNKNOWN
from outpub.yaml_files.line_diff import changed_lines

SIGNS = {
    Action.CREATE: "+",
    Action.UPDATE: "~",
    Action.DELETE: "-",
    Action.ORPHANED: "?",
    Action.NOT_COMPARED: "?",
}
_MOST_LINES = 40
_LONGEST_LINE = 400
_PAST = {Action.CREATE: "created", Action.UPDATE: "updated", Action.DELETE: "deleted"}
# Controls, and what reorders or breaks a line: an output must not be able to drive a terminal.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shortened(line: str, longest: int = _LONGEST_LINE) -> str:
    return printable(line if len(line) <= longest else f"{line[:longest]}... ({len(line)} characters)")


def remarks(report: Report, item: EntryChange | FileChange) -> list[str]:
    said = []
    if report.applied and item.action.is_change and not item.done:
        said.append("NOT DONE")
    if isinstance(item, FileChange):
        keys = {"loses": item.lost_keys, "gains": item.gained_keys}
        return said + [f"{verb} {', '.join(names)}" for verb, names in keys.items() if names]
    if item.sensitive:
        said.append("sensitive")
    if item.action is Action.NOT_COMPARED:
        said.append("not compared")
    said += item.notes
    if item.consumers:
        said.append(f"read by {', '.join(item.consumers)}")
    return said


def value_diff(change: EntryChange) -> list[str]:
    if change.fields:
        return limited([line for field in change.fields for line in _field_lines(field)])
    if change.before == change.after:
        return []
    old, new = ([] if text is None else text.split("\n") for text in (change.before, change.after))
    return limited(changed_lines(old, new, context=1))


def _field_lines(field: FieldChange) -> Iterator[str]:
    if field.after is None:
        yield f"{SIGNS[field.action]}{field.name}: ({'sensitive' if field.sensitive else UNKNOWN.value})"
    elif field.before is None:
        yield f"{SIGNS[field.action]}{field.name}: {field.after}"
    else:
        yield f"~{field.name}: {field.before} -> {field.after}"


def limited(diff: Sequence[str]) -> list[str]:
    lines = [shortened(f"{line[0]} {line[1:]}") for line in diff if not line.startswith("@@")]
    return (
        lines
        if len(lines) <= _MOST_LINES
        else [*lines[:_MOST_LINES], f"  ... {len(lines) - _MOST_LINES} more lines"]
    )


def summary_lines(report: Report) -> Iterator[str]:
    for title, items in (("Entries", report.changes), ("Files", report.files)):
        if items:
            yield f"{title}: {', '.join(_counts(report, items))}."
    if report.refusals:
        yield "Refused: nothing is written."
    elif not report.has_changes:
        yield "No changes."


def _counts(report: Report, items: Sequence[EntryChange | FileChange]) -> Iterator[str]:
    def wording(item: EntryChange | FileChange) -> str:
        if not item.action.is_change:
            return item.action.replace("-", " ")
        if not report.applied:
            return f"to {item.action}"
        return _PAST[item.action] if item.done else "not done"

    order = list(Action)
    for words, count in Counter(
        map(wording, sorted(items, key=lambda item: order.index(item.action)))
    ).items():
        yield f"{count} {words}"

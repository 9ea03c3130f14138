"""A report for a terminal or a log. It is coloured; the caller strips that where it does not belong."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from click import style

from outpub.model.report import EntryChange, FileChange, Report
from outpub.reports.summary import SIGNS, limited, printable, remarks, summary_lines, value_diff

_COLOURS = {"+": "green", "~": "yellow", "-": "red", "?": "cyan"}


def as_terminal_text(report: Report) -> str:
    places = dict.fromkeys(report.written_to.values())
    blocks = [
        *_forecasts(report),
        *_stores(report),
        *_files(report),
        *([printable("Written to " + "; ".join(places) + ".")] if places else []),
        style("\n".join(summary_lines(report)), bold=True),
    ]
    return "\n\n".join(blocks) + "\n"


def _forecasts(report: Report) -> Iterator[str]:
    lines = [
        printable(
            f"  {row.output}: {row.status}"
            + (f" (read by {', '.join(row.consumers)})" if row.consumers else "")
        )
        for row in report.forecasts
    ]
    if lines:
        yield "\n".join([style("Outputs in the Terraform plan", bold=True), *lines])


def _stores(report: Report) -> Iterator[str]:
    for store, changes in groupby(
        (c for c in report.changes if c.action in SIGNS), lambda change: change.store
    ):
        lines = (
            line for change in changes for line in _item(report, change, change.name, value_diff(change))
        )
        yield "\n".join([style(printable(store), bold=True), *lines])


def _files(report: Report) -> Iterator[str]:
    files = (file for file in report.files if file.action in SIGNS)
    if lines := [line for file in files for line in _item(report, file, file.path, limited(file.diff))]:
        yield "\n".join([style("Files", bold=True), *lines])


def _item(report: Report, item: EntryChange | FileChange, name: str, diff: Sequence[str]) -> Iterator[str]:
    sign, said = SIGNS[item.action], "; ".join(remarks(report, item))
    head = style(f"  {sign} {printable(name)}", fg=_COLOURS[sign])
    if isinstance(item, EntryChange) and item.before is None and not item.fields and len(diff) == 1:
        head, diff = f"{head} = {diff[0][2:] or chr(34) * 2}", []
    yield head + (style(f"  ({printable(said)})", dim=True) if said else "")
    for line in diff:
        yield style(f"      {line}", fg=_COLOURS.get(line[0]))

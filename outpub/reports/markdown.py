"""A report to post as a comment. All text from outside goes in code, where no link, mention or tag works."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from outpub.model.report import EntryChange, FileChange, Report
from outpub.reports.summary import SIGNS, limited, printable, remarks, shortened, summary_lines, value_diff

# GitHub refuses a comment of more than 65,536 characters.
_ROOM = 60_000


@dataclass(frozen=True, slots=True)
class Passage:
    """A part of a comment. It is left out if none of its items is shown."""

    head: str
    items: Sequence[str]
    tail: str = ""


def as_markdown(report: Report) -> str:
    blocks = ["### outpub", "  \n".join(f"**{line}**" for line in summary_lines(report))]
    if places := dict.fromkeys(report.written_to.values()):
        blocks.append(f"Written to {', '.join(map(code, places))}.")
    notices = {
        "Errors": report.errors,
        "Refused": [refusal.message for refusal in report.refusals],
        "Warnings": report.warnings,
    }
    sections = [
        Passage(f"#### {title}\n", [f"- {code(shortened(m, 1000))}" for m in messages])
        for title, messages in notices.items()
    ]
    rows = [[code(row.output), row.status, ", ".join(map(code, row.consumers))] for row in report.forecasts]
    sections.append(
        Passage(
            "#### Outputs in the Terraform plan\n\n" + table_head(["output", "will be", "read by"]),
            list(map(table_row, rows)),
        )
    )
    diff = list(_diff(report))
    fence = _fence("\n".join(diff), 3)
    sections.append(Passage(f"{fence}diff", diff, fence))
    return as_comment(blocks, sections, "The text report has the rest.")


def as_comment(opening: Sequence[str], sections: Iterable[Passage], where_else: str) -> str:
    """Joins the opening blocks and as many of the sections' items as fit a comment.

    Items are never split. If any is left out, the comment says so and ends with `where_else`.
    """
    blocks = list(opening)
    room = _ROOM - sum(len(block) + 2 for block in blocks)
    is_cut = False
    for section in sections:
        room -= len(section.head) + len(section.tail) + 4
        shown = []
        for item in section.items:
            room -= len(item) + 1
            if room > 0:
                shown.append(item)
            else:
                is_cut = True
        if shown:
            blocks.append("\n".join(filter(None, [section.head, *shown, section.tail])))
    if is_cut:
        blocks.append(f"Cut to fit a comment. {where_else}")
    return "\n\n".join(blocks) + "\n"


def code(text: str) -> str:
    text = printable(text)
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`" if text else ""


def table_head(titles: Sequence[str]) -> str:
    return table_row(titles) + "\n" + table_row(["---"] * len(titles))


def table_row(cells: Iterable[str]) -> str:
    # A table is cut into cells before code spans are found, so a | needs escaping even inside one.
    return "| " + " | ".join(re.sub(r"(\\*)\|", r"\1\1\\|", cell) for cell in cells) + " |"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _diff(report: Report) -> Iterator[str]:
    items: list[tuple[str, str, EntryChange | FileChange, list[str]]] = []
    items += [(c.store, c.name, c, value_diff(c)) for c in report.changes if c.action in SIGNS]
    items += [("Files", f.path, f, limited(f.diff)) for f in report.files if f.action in SIGNS]
    for title, group in groupby(items, lambda row: row[0]):
        yield f"@@ {printable(title)} @@"
        for _, name, item, lines in group:
            sign, said = SIGNS[item.action].replace("~", "!"), "; ".join(remarks(report, item))
            yield printable(f"{sign} {name}" + (f"  ({said})" if said else ""))
            yield from (f"{line[0].replace('~', '!')}    {line[1:]}" for line in lines)

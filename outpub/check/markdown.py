"""What `check` found, as a comment for a pull request. All text from outside goes in code."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from outpub.check import summary
from outpub.check.findings import Check, Link, Verdict
from outpub.reports.markdown import Passage, as_comment, code
from outpub.reports.summary import printable, shortened

# A larger picture cannot be read.
_MOST_DRAWN, _MOST_WORKLOADS, _LONGEST_LABEL = 15, 3, 60


def as_markdown(found: Check) -> str:
    blocks = ["### outpub check", f"**{summary.headline(found)}** {summary.tally(found)}"]
    if drawn := _to_draw(found):
        blocks.append("\n".join(["```mermaid", *_picture(drawn), "```"]))
    passages = (
        Passage(f"<details><summary>{title} ({len(items):,})</summary>\n", items, "\n</details>")
        if is_folded
        else Passage(f"#### {title}\n", items)
        for title, items, is_folded in _sections(found)
    )
    return as_comment(blocks, passages, "`--format json` has the rest.")


def _sections(found: Check) -> Iterator[tuple[str, list[str], bool]]:
    yield "Errors", _items([error for error in found.errors if error not in found.unreadable]), False
    for each in summary.sections(found):
        yield each.title, list(map(_finding, each.links)), not each.is_urgent
    # With a base commit, the rest is about the whole estate, and is the same in every pull request.
    is_old = bool(found.base)
    yield "Could not be read", _items(found.unreadable), is_old and not found.errors
    changed = [
        f"- {_code(summary.title_of(link))}, read by {_readers(link)}" for link in summary.changed(found)
    ]
    yield "Values that the plan changes", changed, False
    yield "Warnings", _items(found.warnings), is_old
    yield "Entries with two writers", _items(summary.entry_lines(found.entries_with_two_writers)), is_old
    yield summary.title_without_reader(found), _items(summary.entry_lines(found.entries_without_reader)), True


def _code(text: str) -> str:
    return code(shortened(text, 1000))


def _items(lines: Sequence[str]) -> list[str]:
    return [f"- {_code(line)}" for line in lines]


def _readers(link: Link) -> str:
    workloads = ", ".join(map(_code, link.workloads))
    return _code(link.reader) + (f", for {workloads}" if workloads else "")


def _finding(link: Link) -> str:
    writer = summary.writer_of(link)
    details = {
        "Problem": _code(summary.sentence(link.problem)),
        "Writer": writer and _code(writer),
        "Reader": f"{_code(summary.reader_of(link))} at {_code(link.location)}",
        "Workloads": ", ".join(map(_code, link.workloads)),
        "Remedy": link.remedy and _code(link.remedy),
    }
    lines = [f"  - {name}: {text}" for name, text in details.items() if text]
    return "\n".join([f"- **{_code(summary.title_of(link))}**", *lines])


def _to_draw(found: Check) -> list[Link]:
    shown = {(link.entry, link.reader) for link in found.breaks}
    changed = (link for link in summary.changed(found) if (link.entry, link.reader) not in shown)
    by_change = (link for link in found.links if link.by_plan)
    return summary.shown_once(dict.fromkeys([*found.breaks, *by_change, *changed]))[:_MOST_DRAWN]


def _picture(links: Sequence[Link]) -> Iterator[str]:
    nodes: dict[tuple[str, str], str] = {}
    edges: dict[tuple[str, str], str] = {}

    def node(hop: str, label: str) -> str:
        return nodes.setdefault((hop, label), f"n{len(nodes)}")

    broken = []
    for link in links:
        hops = {"writer": link.writer, "entry": summary.title_of(link), "reader": summary.reader_of(link)}
        path = [node(hop, label) for hop, label in hops.items() if label]
        edges.update({pair: "-->" for pair in pairwise(path) if pair not in edges})
        edges.update({(path[-1], node("workload", name)): "-->" for name in link.workloads[:_MOST_WORKLOADS]})
        if link.verdict is Verdict.BROKEN:
            edges[path[-2], path[-1]] = "-. broken .->"
            broken.append(path[-2])
    yield "flowchart LR"
    yield from (f'  {name}["{_label(label)}"]' for (_, label), name in nodes.items())
    yield from (f"  {start} {arrow} {end}" for (start, end), arrow in edges.items())
    if broken:
        yield "  classDef broken stroke:#cf222e,stroke-width:3px"
        yield f"  class {','.join(dict.fromkeys(broken))} broken"


def _label(text: str) -> str:
    """Mermaid reads HTML, Markdown and its own syntax inside quotes, but not inside a numbered character."""
    text = printable(text if len(text) <= _LONGEST_LABEL else f"...{text[-_LONGEST_LABEL:]}")
    return re.sub(
        r"[^A-Za-z0-9 ./_-]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])", lambda odd: f"#{ord(odd[0])};", text
    )

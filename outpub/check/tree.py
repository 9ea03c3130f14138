"""`outpub links` as text: from each writer down to the workloads."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeAlias

from click import style

from outpub.check import summary
from outpub.check.findings import Check, Link, Verdict
from outpub.reports.summary import shortened

_Tree: TypeAlias = dict[str, "_Tree"]
_COLOURS = {Verdict.BROKEN: "red", Verdict.UNKNOWN: "yellow", Verdict.UNWRITTEN: "cyan"}


def matching(found: Check, text: str) -> Check:
    """The chains that hold the text at any hop, in any case."""

    def holds(*hops: str | None) -> bool:
        return any(text.casefold() in hop.casefold() for hop in hops if hop)

    def hops_of(link: Link) -> Iterable[str | None]:
        own = (link.source, link.writer, link.entry_and_field, summary.reader_of(link), link.location)
        return (*own, link.secret, link.key, *link.workloads)

    return replace(
        found,
        links=tuple(link for link in found.links if holds(*hops_of(link))),
        entries_without_reader=tuple(e for e in found.entries_without_reader if holds(e.entry, *e.writers)),
        entries_with_two_writers=tuple(
            e for e in found.entries_with_two_writers if holds(e.entry, *e.writers)
        ),
    )


def as_tree(found: Check) -> str:
    tree: _Tree = {}
    for link in sorted(
        found.links, key=lambda link: (link.env or "", link.writer is None, summary.title_of(link))
    ):
        branch = tree
        for hop in _hops(link):
            branch = branch.setdefault(hop, {})
        branch.update({shortened(workload): {} for workload in link.workloads})
    lines = [line for root, below in tree.items() for line in (style(root, bold=True), *_lines(below, ""))]
    for title, items in {
        summary.title_without_reader(found): summary.entry_lines(found.entries_without_reader),
        "Could not be read": found.unreadable,
    }.items():
        if items:
            lines += ["", style(title, bold=True), *(f"  {shortened(item, 1000)}" for item in items)]
    return "\n".join([*lines, "", summary.tally(found)]).lstrip("\n") + "\n"


def _hops(link: Link) -> Iterator[str]:
    writer = summary.writer_of(link) or "no known writer"
    yield shortened(f"{link.env}: {writer}" if link.env else writer)
    if link.entry_and_field:
        yield shortened(link.entry_and_field + (f"  ({link.store})" if link.store else ""))
    reader = shortened(
        f"{summary.reader_of(link)}{f', key {link.key}' if link.key else ''}  ({link.location})"
    )
    yield (
        reader
        if link.verdict is Verdict.OK
        else f"{reader}  {style(link.verdict, fg=_COLOURS[link.verdict])}"
    )


def _lines(tree: _Tree, indent: str) -> Iterator[str]:
    for number, (label, below) in enumerate(tree.items(), 1):
        is_last = number == len(tree)
        yield f"{indent}{'└─' if is_last else '├─'} {label}"
        yield from _lines(below, indent + ("   " if is_last else "│  "))

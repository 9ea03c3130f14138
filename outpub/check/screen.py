"""The text of a check of whole repositories. It leaves out what a large estate has too much of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from click import style

from outpub.check import summary
from outpub.check.findings import Check, Link, Verdict
from outpub.check.report import finding_lines, listing
from outpub.reports.summary import shortened

_MOST_IN_FULL, _MOST_IN_A_LINE, _MOST_WARNINGS, _MOST_WORKLOADS, _WIDTH = 2, 4, 2, 3, 150


def fits_a_screen(found: Check) -> bool:
    """Whether the short text is wanted. Somebody who names every input wants to hear of each."""
    return bool(found.repositories or found.base)


def as_screen(found: Check) -> str:
    blocks = [
        summary.what_was_found(found) if not found.has_plan else "",
        *_findings(found),
        listing("Values that the plan changes", [summary.title_of(each) for each in summary.changed(found)]),
        "\n".join(filter(None, [_left_unread(found), summary.tally(found), _headline(found), _next(found)])),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def warnings_on_screen(found: Check) -> Sequence[str]:
    rest = len(found.warnings) - _MOST_WARNINGS
    more = f"there are {rest:,} more warnings, which --format json lists."
    return [*found.warnings[:_MOST_WARNINGS], more] if rest > 1 else found.warnings


def _headline(found: Check) -> str:
    return style(summary.headline(found), bold=True)


def _findings(found: Check) -> Iterator[str]:
    """All that a change breaks is shown in full. Otherwise the worst are, and the next ones get a line each."""
    in_full, in_a_line = len(found.links) if found.has_plan else _MOST_IN_FULL, _MOST_IN_A_LINE
    for section in summary.sections(found):
        full = section.links[:in_full] if section.is_urgent else []
        short = section.links[len(full) : len(full) + in_a_line]
        in_full, in_a_line = in_full - len(full), in_a_line - len(short)
        rest = len(section.links) - len(full) - len(short)
        title = style(section.title, bold=True)
        if not (full or short):
            yield f"{title}: {rest:,}, which --format json lists"
            continue
        lines = [title, *(line for link in full for line in _in_full(found, link)), *map(_line, short)]
        yield "\n".join([*lines, f"  and {rest:,} more, which --format json lists"] if rest else lines)


def _in_full(found: Check, link: Link) -> Iterator[str]:
    rest = 0 if found.has_plan else len(link.workloads) - _MOST_WORKLOADS
    named = (*link.workloads[:_MOST_WORKLOADS], f"and {rest:,} more") if rest > 1 else link.workloads
    return finding_lines(replace(link, workloads=named))


def _line(link: Link) -> str:
    title = style(shortened(summary.title_of(link), _WIDTH), fg="red")
    return f"  {title}  ({shortened(link.location, _WIDTH)})"


def _left_unread(found: Check) -> str:
    parts = []
    # The errors follow on the same screen.
    untold = [each for each in found.unreadable if not any(error.endswith(each) for error in found.errors)]
    if untold:
        first = shortened(untold[0], 2 * _WIDTH)
        rest = len(untold) - 1
        parts.append(f"Not read: {first}" + (f" ({rest:,} more are in --format json.)" if rest else ""))
    return "\n".join(filter(None, [*parts, summary.not_fetched(found)]))


def _next(found: Check) -> str:
    if found.has_plan or found.errors:
        return ""
    if found.counts[Verdict.UNWRITTEN] and not found.terraform_roots:
        return "Next: if your Terraform is in another repository, outpub check --repo . --repo PATH"
    return "Next: outpub links shows every link, and outpub check --base origin/main what a branch breaks."

"""What the formats of `check` say alike."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from outpub.check.findings import Check, Link, Verdict, WrittenEntry


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def headline(found: Check) -> str:
    breaks = len(found.breaks)
    if found.has_plan and all(link.by_plan for link in found.breaks):
        verdict = f"The plan breaks {counted(breaks, 'link') if breaks else 'no link'}"
    else:
        verdict = f"{counted(breaks, 'link is', 'links are')} broken" if breaks else "No link is broken"
    if unsure := len(_unsure(found)):
        verdict += f", and may break {unsure:,}" if verdict.startswith("The") else f", and {unsure:,} may be"
    if not found.links:
        verdict = "No link was found"
    if found.unreadable:
        return f"{verdict} in what could be read. {counted(len(found.unreadable), 'input')} could not be."
    return f"{verdict}."


def not_fetched(found: Check) -> str:
    """One line on all that lies in other repositories, or nothing."""
    if not found.not_fetched:
        return ""
    count = counted(len(found.not_fetched), "chart or folder lies", "charts and folders lie")
    return f"{count} in other repositories. --fetch renders remote charts and bases."


def tally(found: Check) -> str:
    parts = [f"{number:,} {verdict}" for verdict, number in found.counts.items() if number]
    ignored = sum(link.ignored for link in found.links)
    text = f"Links: {', '.join(parts) or 'none'}."
    return text + (f" {counted(ignored, 'break is', 'breaks are')} ignored." if ignored else "")


def findings(found: Check) -> Iterator[tuple[str, list[Link]]]:
    """The links that need somebody's attention, under their titles."""
    breaks = set(found.breaks)
    other = [link for link in found.links if link.verdict is Verdict.BROKEN and link not in breaks]
    is_by_plan = found.has_plan and all(link.by_plan for link in found.breaks)
    yield "Broken by the plan" if is_by_plan else "Broken", list(found.breaks)
    yield "May be broken by the plan", _unsure(found)
    yield "Broken with or without the plan", [link for link in other if not link.ignored]
    yield "Broken, and ignored", [link for link in other if link.ignored]


def _unsure(found: Check) -> list[Link]:
    return [link for link in found.links if link.may_break and not link.ignored]


def changed(found: Check) -> list[Link]:
    """One link for each reader of an entry that the plan changes. Which of its fields change is not known."""
    by_reader: dict[object, Link] = {}
    for link in (link for link in found.links if link.value_changes and link.verdict is not Verdict.BROKEN):
        first = by_reader.get(key := (link.entry or link.key, link.reader), link)
        by_reader[key] = replace(
            first, field=None, workloads=tuple(dict.fromkeys(first.workloads + link.workloads))
        )
    return list(by_reader.values())


def title_of(link: Link) -> str:
    title = link.entry_and_field or "#".join(filter(None, [link.secret or link.reader, link.key]))
    return f"{link.env}: {title}" if link.env else title


def writer_of(link: Link) -> str | None:
    if link.writer and link.source and not link.writer.startswith((f"{link.source}.", "the outputs")):
        return f"{link.writer} in {link.source}"
    return link.writer


def reader_of(link: Link) -> str:
    return f"{link.kind} {link.reader}"


def sentence(text: str | None) -> str:
    """A problem may start with a name, whose case must stay."""
    first, _, rest = (text or "").partition(" ")
    return f"{first.capitalize()} {rest}" if first in ("the", "its", "it", "no") else text or ""


def entry_lines(entries: Iterable[WrittenEntry]) -> list[str]:
    return [
        f"{each.env + ': ' if each.env else ''}{each.entry}  ({'; '.join(each.writers)})" for each in entries
    ]

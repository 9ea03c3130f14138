"""What the formats of `check` say alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from outpub.check.findings import Check, Link, Verdict, WrittenEntry

_MOST_NAMED = 5
_PLAIN_WORDS = ("the", "its", "it", "no", "nothing", "after", "in", "whether")


@dataclass(frozen=True, slots=True)
class FindingList:
    title: str
    links: Sequence[Link]
    is_urgent: bool  # False for breaks that are older or accepted


def counted(number: int, one: str, several: str = "") -> str:
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def change_of(found: Check) -> str:
    return "the change" if found.base else "the plan"


def headline(found: Check) -> str:
    """Its first number is that of `breaks`, and it gives no all-clear beside an error."""
    is_told_below = not found.has_plan and set(found.errors) <= set(found.unreadable)
    if found.errors and not found.breaks and not is_told_below:
        what = f"{change_of(found).capitalize()} cannot be judged" if found.has_plan else "The check failed"
        return f"{what}, because of {counted(len(found.errors), 'error')}."
    verdict = _verdict(found)
    if found.unreadable:
        return f"{verdict} in what could be read. {counted(len(found.unreadable), 'input')} could not be."
    return f"{verdict}."


def _verdict(found: Check) -> str:
    breaks, unsure = len(found.breaks), len(_unsure(found))
    if not (found.links or found.has_plan):
        return "No link was found"
    if _is_all_by_change(found):
        change = change_of(found).capitalize()
        if unsure and found.strict:
            return f"{change} {'breaks or ' * (breaks > unsure)}may break {counted(breaks, 'link')}"
        verdict = f"{change} breaks {counted(breaks, 'link') if breaks else 'no link'}"
        return f"{verdict}, and may break {unsure:,}" if unsure else verdict
    if unsure and found.strict:
        return f"{counted(breaks, 'link')} {'are or ' * (breaks > unsure)}may be broken"
    verdict = f"{counted(breaks, 'link is', 'links are')} broken" if breaks else "No link is broken"
    return f"{verdict}, and {unsure:,} may be" if unsure else verdict


def _is_all_by_change(found: Check) -> bool:
    return found.has_plan and all(link.by_plan for link in found.breaks)


def what_was_found(found: Check) -> str:
    envs = counted(len(found.environments), "environment")
    parts = [f"{envs} ({_some(found.environments)})"] if found.environments else []
    parts.append(counted(len(found.terraform_roots), "Terraform root"))
    return f"Found {', '.join(parts)} and {counted(len(found.links), 'link')}."


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def not_fetched(found: Check) -> str:
    """One line on all that lies in other repositories, or nothing."""
    if not found.not_fetched:
        return ""
    count = counted(len(found.not_fetched), "chart or folder lies", "charts and folders lie")
    return f"{count} in other repositories. --fetch renders remote charts and bases."


def title_without_reader(found: Check) -> str:
    """Somebody may delete an entry on this word, so it claims no more than was seen."""
    if found.unreadable or found.not_fetched:
        return "Entries with no reader in what was read"
    return "Entries that nobody reads"


def tally(found: Check) -> str:
    parts = [f"{number:,} {verdict}" for verdict, number in found.counts.items() if number]
    ignored = sum(link.ignored for link in found.links)
    text = f"Links: {', '.join(parts) or 'none'}."
    return text + (f" {counted(ignored, 'break is', 'breaks are')} ignored." if ignored else "")


def sections(found: Check) -> Iterator[FindingList]:
    """The links that need somebody's attention, the worst first."""
    failing, change = set(found.breaks), change_of(found)
    broken = [link for link in found.links if link.verdict is Verdict.BROKEN]
    other = [link for link in broken if link not in failing]
    for title, links, is_urgent in (
        (
            f"Broken by {change}" if _is_all_by_change(found) else "Broken",
            [link for link in broken if link in failing],
            True,
        ),
        (f"May be broken by {change}" if found.has_plan else "May be broken", _unsure(found), True),
        (f"Broken with or without {change}", [link for link in other if not link.ignored], False),
        ("Broken, and ignored", [link for link in other if link.ignored], False),
    ):
        if links:
            yield FindingList(title, shown_once(links), is_urgent)


def _unsure(found: Check) -> list[Link]:
    return [link for link in found.links if link.may_break and not link.ignored]


def shown_once(links: Iterable[Link]) -> list[Link]:
    """Joins the links that say the same in several environments. `env` then names them all."""
    alike: dict[object, list[Link]] = {}
    for link in links:
        said = (
            link.verdict,
            link.kind,
            link.reader,
            link.entry_and_field,
            link.secret,
            link.key,
            link.problem,
        )
        alike.setdefault(said if link.env else link, []).append(link)
    return [
        replace(
            same[0],
            env=_some(sorted({link.env for link in same if link.env})) or None,
            location=_some(list(dict.fromkeys(link.location for link in same))),
            workloads=tuple(dict.fromkeys(name for link in same for name in link.workloads)),
        )
        for same in alike.values()
    ]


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
    return f"{first.capitalize()} {rest}" if first in _PLAIN_WORDS else text or ""


def entry_lines(entries: Iterable[WrittenEntry]) -> list[str]:
    return [
        f"{each.env + ': ' if each.env else ''}{each.entry}  ({'; '.join(each.writers)})" for each in entries
    ]

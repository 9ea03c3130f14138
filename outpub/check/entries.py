"""What is to be said of entries rather than of links: no reader, two writers, or a reader's near miss."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from outpub.check.findings import Link, Verdict, WrittenEntry
from outpub.check.writers import Writers, Written
from outpub.model.spelling import folded, is_within_edits


def without_reader(writers: Writers, read: set[Written]) -> list[Written]:
    return [each for each in writers.all if each.entry.name and each not in read]


def with_two_writers(writers: Writers) -> Iterator[WrittenEntry]:
    for each in writers.all:
        rivals = [other for other in writers.of(each.entry) if other.writes_value] if each.entry.name else []
        if len(rivals) > 1 and rivals[0] is each:
            yield described(*rivals)


def described(*writers: Written) -> WrittenEntry:
    entry = writers[0].entry
    names = tuple(each.address if each.is_own else f"{each.address} in {each.source}" for each in writers)
    return WrittenEntry(store=entry.store, entry=entry.name, writers=names)


def near_misses(links: Iterable[Link], unread: Sequence[Written]) -> Iterator[str]:
    """Two names that are one edit apart are equal once each has lost at most a letter, so no pair is compared."""
    unwritten = [
        link for link in links if link.entry and not link.writer and link.verdict is not Verdict.UNKNOWN
    ]
    by_variant: dict[str, list[Written]] = defaultdict(list)
    for each in unread if unwritten else ():
        for variant in {*_variants(each.entry.name), *_variants(each.entry.below_mount)}:
            by_variant[variant].append(each)
    for link in unwritten:
        name = link.entry or ""
        alike = (each for variant in _variants(name) for each in by_variant.get(variant, ()))
        if meant := next((each for each in alike if _may_mean(link, name, each)), None):
            yield (
                f"{link.reader} at {link.location} reads {name}, which nobody writes. {meant.address} writes "
                f"{meant.entry.name} in {meant.entry.store}, which nobody reads. Is one of the two a slip?"
            )


def _plain(name: str) -> str:
    return folded(name).strip("/")


def _variants(name: str) -> list[str]:
    plain = _plain(name)[:200]
    return [plain, *(plain[:at] + plain[at + 1 :] for at, letter in enumerate(plain) if not letter.isdigit())]


def _may_mean(link: Link, name: str, written: Written) -> bool:
    spellings = (written.entry.name, written.entry.below_mount)
    if link.store not in (None, written.entry.store):
        return name in spellings
    if re.findall(r"\d+", name) != re.findall(r"\d+", written.entry.name):
        return False
    return any(name != other and is_within_edits(_plain(name), _plain(other), 1) for other in spellings)

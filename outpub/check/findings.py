"""What `check` found. Nothing here holds a value, so all of it may be printed."""

from collections import Counter
from dataclasses import dataclass

from outpub.estate.findings import Verdict as Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    """One chain from Terraform to its workloads. A hop that it does not have, or that is not known, is None."""

    verdict: Verdict
    source: str | None = None  # the state or plan that has the writer
    writer: str | None = None  # a resource's address, or a reference to an output
    store: str | None = None
    entry: str | None = None
    field: str | None = None
    kind: str  # the reader's
    reader: str  # NAMESPACE/NAME
    location: str  # FILE:LINE
    secret: str | None = None
    key: str | None = None
    workloads: tuple[str, ...] = ()
    problem: str | None = None
    remedy: str | None = None
    by_plan: bool = False  # whether the change brings this verdict about
    value_changes: bool = False  # in a plan
    ignored: bool = False
    env: str | None = None
    deployer: str | None = None  # the Application, Kustomization or release that deploys the reader
    may_break: bool = False  # whether it is "may be broken", which its verdict alone does not say
    writer_location: str | None = None  # FILE:LINE, where the writer's source is known

    @property
    def entry_and_field(self) -> str | None:
        return f"{self.entry}#{self.field}" if self.entry and self.field else self.entry


@dataclass(frozen=True, slots=True, kw_only=True)
class WrittenEntry:
    store: str
    entry: str
    writers: tuple[str, ...]
    env: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Check:
    links: tuple[Link, ...] = ()
    entries_without_reader: tuple[WrittenEntry, ...] = ()
    entries_with_two_writers: tuple[WrittenEntry, ...] = ()
    unreadable: tuple[str, ...] = ()  # each file, chart, source or store that could not be read, and why
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # why the run cannot vouch for the estate
    has_plan: bool = False  # whether a change was judged: a plan, or the difference from a base commit
    base: str | None = None  # the id of that commit
    all_breaks: bool = False  # whether a link that is broken without the change fails the check too
    strict: bool = False  # whether a link that the change may break does
    environments: tuple[str, ...] = ()
    not_fetched: tuple[str, ...] = ()  # the charts, bases and folders that lie elsewhere
    repositories: tuple[str, ...] = ()  # the folders that were read as files
    terraform_roots: tuple[str, ...] = ()  # those found in them

    @property
    def breaks(self) -> tuple[Link, ...]:
        """The links that fail the check. With a change, those are the ones that it breaks."""
        return tuple(link for link in self.links if not link.ignored and self._fails(link))

    def _fails(self, link: Link) -> bool:
        if link.verdict is Verdict.BROKEN:
            return link.by_plan or self.all_breaks or not self.has_plan
        return self.strict and link.may_break

    @property
    def counts(self) -> dict[Verdict, int]:
        counted = Counter(link.verdict for link in self.links)
        return {verdict: counted[verdict] for verdict in Verdict}

"""What is to be said of entries rather than of links: no reader, two writers, or a reader's near miss."""

from collections.abc import Iterator, Sequence

from outpub.estate.facts import Provides
from outpub.estate.findings import Finding
from outpub.estate.graph import Graph
from outpub.estate.judge import Judgement
from outpub.estate.slips import entry_slips, secret_slips


def without_reader(judgements: Sequence[Judgement]) -> list[Provides]:
    # Each graph has a copy of its own of a writer that goes through a SecretStore.
    read = {(writer.origin, writer.entry) for each in judgements for writer in each.read_writers()}
    writers = {(w.origin, w.entry): w for each in judgements for w in each.graph.writers.all}
    return [writer for key, writer in writers.items() if key not in read]


def with_two_writers(graph: Graph) -> Iterator[list[Provides]]:
    """An empty secret and a rotation may stand beside another writer, and so may another environment's."""
    for each in graph.writers.all:
        env = each.origin.deployment.env
        rivals = [
            other
            for other in graph.writers.of(each.entry)
            if other.has_value
            and not other.is_merged
            and other.origin.deployment.env == env
            and not other.origin.doubt
        ]
        if len(rivals) > 1 and rivals[0] is each:
            yield rivals


def slips(graph: Graph, findings: Sequence[Finding], unread: Sequence[Provides]) -> Iterator[str]:
    for finding, writer in entry_slips(findings, unread):
        assert finding.meaning
        yield (
            f"{finding.need.origin.label} at {finding.need.location} reads {finding.meaning.name}, which nobody "
            f"writes. {writer.origin.name} writes {writer.entry.name} in {writer.entry.store}, which nobody reads. "
            "Is one of the two a slip?"
        )
    for finding, copy in secret_slips(graph, findings):
        yield (
            f"{finding.need.origin} at {finding.need.location} needs the {finding.need.place}, which nothing here "
            f"makes. {copy.origin} makes {copy.name}, which nothing here uses. Was it renamed?"
        )

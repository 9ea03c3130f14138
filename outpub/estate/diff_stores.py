"""What a change does to an ExternalSecret by taking its SecretStore away, or by naming another."""

from collections.abc import Sequence

from outpub.estate.diff_entries import taken_away
from outpub.estate.facts import Need
from outpub.estate.findings import Cause, Finding, Reason
from outpub.estate.graph import Graph, store_ref_of
from outpub.estate.inputs import matches_any
from outpub.estate.origins import Doubt
from outpub.model.links import UNFILLED


def lost_store(before: Graph, after: Graph, now: Finding, earlier: Sequence[Finding]) -> Finding | None:
    """The finding if the need had a SecretStore and has none now. `earlier` are those in its place before."""
    reference = store_ref_of(now.need)
    if reference is None or not now.is_shown or now.whole or _has_a_store(after, now.need):
        return None
    if UNFILLED.search(reference.name) or matches_any(after.expectations.elsewhere, reference.name):
        return None
    former = next((store_ref_of(each.need) for each in earlier if _has_a_store(before, each.need)), None)
    if former is None:
        return None
    # Others went through the new one before, so something unseen makes it.
    is_in_use = former != reference and any(store_ref_of(need) == reference for need in before.every_need())
    if is_in_use and not _has_a_store(before, now.need):
        return None
    other = f"{former.kind} {former.name}"
    return taken_away(
        now, Reason(Cause.STORE_GONE, f"{reference.kind} {reference.name}", other=other), now.writer
    )


def _has_a_store(graph: Graph, need: Need) -> bool:
    """A file that its kustomization leaves out makes no store for what is deployed."""
    stores = graph.possible_stores(need)
    return any(
        store.origin.doubt is not Doubt.UNREACHED or need.origin.doubt is Doubt.UNREACHED for store in stores
    )

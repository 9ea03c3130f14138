"""What `verify` says of entries with exact names, besides comparing their values."""

from collections.abc import Iterator

from outpub.model.consumers import ExternalSecret
from outpub.model.references import EntryReference
from outpub.planning.changes import belongs_to
from outpub.publishing.contents import StoreContents, own_id
from outpub.publishing.desired import DesiredState
from outpub.publishing.readers import KnownReaders, listed
from outpub.publishing.unfilled import what_is_lacking
from outpub.stores.store import Store
from outpub.verify.findings import OK, Hop, HopVerdict, Row, Status


def fetched_verdict(
    desired: DesiredState, contents: StoreContents, secret: ExternalSecret, reference: EntryReference
) -> HopVerdict:
    """Judges an `{entry: NAME}` of which the config does not write all that is asked for."""
    store = desired.config.stores[reference.store or secret.route.store]
    key = store.name, store.rules.fold(reference.name)
    stored = contents.named.get(key)
    if key not in contents.named or (stored and stored.unreadable):
        return HopVerdict(Status.NOT_COMPARED, f"{reference} in {store.name} could not be read.")
    if lack := what_is_lacking(desired, contents, store.name, reference):
        return HopVerdict(Status.MISSING, f"{secret.label} needs {reference}, but {lack}")
    return OK


def unfilled_entry_rows(desired: DesiredState) -> Iterator[Row]:
    """Declared entries that their source cannot fill."""
    for name, refusal in desired.exact.refusals.items():
        yield Row(None, name, None, {Hop.STATE: HopVerdict(Status.MISSING, refusal.message)})


def undeclared_entries(desired: DesiredState, contents: StoreContents) -> Iterator[str]:
    """A warning for each entry that the config wrote and no longer declares, with those who still read it."""
    config = own_id(desired, contents)
    readers = KnownReaders(desired.config, desired.resolution.entry_fetches, reads_states=False)
    for scope in (scope for scope in desired.scopes if scope.store.layout.exact):
        store = scope.store
        for stored in contents.of(store, scope.scope):
            is_ours = stored.mark is not None and stored.mark.owner.same_as(scope.owner)
            is_ours = is_ours and belongs_to(store, scope.scope, scope.env, stored)
            if (
                is_ours
                and not config.others_in(stored.mark)
                and not desired.exact.declares(store, stored.name)
            ):
                yield f"{store.name}: {stored.name} is no longer declared. {_fate(readers, store, stored.name)}"


def _fate(readers: KnownReaders, store: Store, name: str) -> str:
    if found := readers.in_config(store.rules.url, name) or readers.of(store.rules.url, name):
        return f"It is still read by {listed(found)}, so --prune keeps it."
    return "--prune removes it unless it is read."

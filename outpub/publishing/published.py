"""Reads a source that is a published scope."""

from outpub.model.entries import Stored
from outpub.model.errors import SourceError, StoreError
from outpub.model.outputs import Snapshot
from outpub.planning.published import published_snapshot
from outpub.publishing.connections import Connections
from outpub.stores.store import Store


def read_published(store: Store, connections: Connections, *, with_secrets: bool) -> Snapshot:
    """Reads a published scope as a source.

    Sensitive values are fetched only `with_secrets`, so the reading team needs no access to them.
    """
    scope = store.rules.prefix
    try:
        entries = _entries(store, connections, [])
        keys = [
            stored.mark.output for stored in entries if stored.mark and (with_secrets or not stored.sensitive)
        ]
        if keys and not store.layout.bundled:
            entries = _entries(store, connections, keys)
    except StoreError as error:
        raise SourceError(*(problem.removeprefix(f"{store.name}: ") for problem in error.problems)) from None
    if not entries:
        raise SourceError(
            f"{store.rules.url} has no entry that outpub published for the scope {scope or '/'}. Check the URL, "
            "with its region and layout, or have it published first."
        )
    for stored in entries:
        # A bundle's value holds the names of its outputs too.
        if stored.unreadable and (with_secrets or not stored.sensitive or store.layout.bundled):
            raise SourceError(f"{stored.name}: {stored.unreadable}")
        _require_value(stored, keys)
    return published_snapshot(entries)


def _require_value(stored: Stored, keys: list[str]) -> None:
    if stored.is_binary or stored.is_garbled:
        raise SourceError(f"{stored.name} was replaced by what outpub cannot read. Have it published again.")
    if stored.value is None and stored.mark and stored.mark.output in keys:
        raise SourceError(f"{stored.name} has no value. Have it published again.")


def _entries(store: Store, connections: Connections, keys: list[str]) -> list[Stored]:
    scope = store.rules.prefix
    found = connections.read(store, {scope: keys})[scope]
    return [s for s in found if s.mark and s.mark.scope == scope and not s.mark.is_exact and not s.deleted]

"""References of Secrets that this run does not fill itself, and that the store cannot fill either."""

from collections.abc import Iterator

from outpub.model.errors import suggestion
from outpub.model.links import field_at
from outpub.model.links import fields_of as field_tree
from outpub.model.references import EntryReference
from outpub.model.report import Guard, Refusal
from outpub.publishing.contents import StoreContents, external_fetches
from outpub.publishing.desired import DesiredState
from outpub.stores.exact import fields_of


def unfilled_references(desired: DesiredState, contents: StoreContents) -> Iterator[Refusal]:
    yield from _unpublished(desired, contents)
    for fetch in desired.resolution.entry_fetches:
        reference = fetch.reference
        if not fetch.is_written and (lack := what_is_lacking(desired, contents, fetch.store, reference)):
            yield Refusal(
                Guard.MISSING_OUTPUT, f"{reference.place}: {fetch.secret.label} needs {reference}, but {lack}"
            )


def what_is_lacking(
    desired: DesiredState, contents: StoreContents, store: str, reference: EntryReference
) -> str | None:
    """Why ESO will not find the entry or its field after this run. None if it will, or if that is unknown."""
    key = store, desired.config.stores[store].rules.fold(reference.name)
    if key not in contents.named:
        return None
    stored, written = contents.named[key], desired.exact.by_name.get(key)
    if stored and (stored.unreadable or stored.is_binary):
        return None
    if written is None and (stored is None or not stored.has_value):
        return f"{store} has no such entry. Check its name and its store, or write it first."
    if reference.field is None:
        return None
    # A write replaces its own fields, and leaves other people's in place.
    fields = {
        **(fields_of(stored.value if stored else None) or {}),
        **(fields_of(written.value if written else None) or {}),
    }
    is_there, _ = field_at(field_tree(fields), reference.field)
    if fields and is_there is not False:
        return None
    return f"that entry has no such field.{suggestion(reference.field, fields) or ' Check the name.'}"


def _unpublished(desired: DesiredState, contents: StoreContents) -> Iterator[Refusal]:
    for store in desired.config.chosen_stores:
        fold = store.layout.fold
        for scope, fetch in external_fetches(desired, store):
            name, reference = fetch.named.name, fetch.named.item.reference
            named = (stored for stored in contents.of(store, scope) if fold(stored.name) == fold(name))
            if not any(stored.has_value or stored.unreadable for stored in named):
                yield Refusal(
                    Guard.MISSING_OUTPUT,
                    f"{reference.place}: {fetch.secret.label} needs {reference}, but {store.name} has no {name}. "
                    "Apply the Terraform that publishes it first.",
                )

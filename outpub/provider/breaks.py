"""The readers that a resource's plan would break."""

from collections.abc import Iterator

from outpub.check.writers import Written
from outpub.config.readers import known_readers
from outpub.model.links import EntryName, Fields, fields_in, fields_of
from outpub.model.report import Action
from outpub.model.values import Value
from outpub.planning.changes import NOT_PUBLISHED_HERE
from outpub.provider.settings import Settings
from outpub.publishing.plan import Plan
from outpub.readers.known import listed


def broken_readers(settings: Settings, plan: Plan) -> Iterator[str]:
    if settings.readers:
        yield from _of_removed_entries(settings, plan)
        yield from _of_changed_fields(settings, plan)


def _of_removed_entries(settings: Settings, plan: Plan) -> Iterator[str]:
    config = settings.config(())
    readers, own_manifest = known_readers(config), settings.external_secret.get("name")
    for scope in plan.scopes:
        for step in scope.steps:
            change = step.change
            if change.action is not Action.ORPHANED or not change.notes[0].startswith("kept: "):
                continue
            if change.notes[0] == NOT_PUBLISHED_HERE or change.notes[0].startswith("kept: it belongs"):
                continue
            name = scope.store.layout.stored_name(scope.scope, change.output)
            field = change.name.removeprefix(name).removeprefix("#") or None
            # The resource rewrites its own manifest, and removes the entry once that is committed.
            found = [
                r for r in readers.of(scope.store.rules.url, name, field) if r.manifest.label != own_manifest
            ]
            if found:
                yield (
                    f"this plan removes {change.name}, which is read by {listed(found)}. Change the reader first, "
                    "or list the entry in ignore; before a destroy, apply that."
                )


def _of_changed_fields(settings: Settings, plan: Plan) -> Iterator[str]:
    before, after = [], []
    for scope in plan.scopes:
        rules, layout = scope.store.rules, scope.store.layout
        # Otherwise the value is the text of one field, and no reader can name a part of it.
        is_whole_entry = layout.exact or not (layout.bundled or rules.value_field)
        for step in scope.steps if is_whole_entry else ():
            if step.entry and step.stored and step.stored.value:
                old, new = _fields(step.stored.value), _fields(step.entry.value)
                if old != new:
                    entry = EntryName.at(rules.url, step.entry.name)
                    before.append(Written(entry, "", step.entry.name, old))
                    after.append(Written(entry, "", step.entry.name, new))
    if before:
        from outpub.check.run import breaks_between

        for link in breaks_between(before, after, settings.config(()).readers):
            yield f"{link.problem} It is read by {link.reader} at {link.location}. {link.remedy}"


def _fields(value: Value) -> Fields:
    return fields_in(value.data) if isinstance(value.data, str) else fields_of(value.data)

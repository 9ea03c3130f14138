"""The readers that a resource's plan would break. The graph answers, as it does for `check` and the prune."""

from collections.abc import Iterator

from outpub.check.wording import words
from outpub.estate.diff import changed
from outpub.estate.environments import clusters_of
from outpub.estate.facts import Provides
from outpub.estate.findings import Cause, Finding
from outpub.estate.graph import Expectations
from outpub.estate.inputs import matches_any
from outpub.estate.judge import judge
from outpub.estate.origins import Deployment, Location, Origin
from outpub.model.links import EntryName, fields_of_value
from outpub.model.values import Value
from outpub.provider.settings import Settings
from outpub.publishing.plan import Plan
from outpub.publishing.readers import KnownReaders, listed


def broken_readers(settings: Settings, plan: Plan) -> Iterator[str]:
    if settings.readers:
        readers = KnownReaders(settings.config(()), reads_states=False)
        yield from _of_removed_entries(settings, plan, readers)
        yield from _of_changed_fields(settings, plan, readers)


def _of_removed_entries(settings: Settings, plan: Plan, readers: KnownReaders) -> Iterator[str]:
    # The resource rewrites its own manifest, and removes the entry once that is committed.
    own_manifest = settings.external_secret.get("name")
    for scope in plan.scopes:
        for change in (step.change for step in scope.steps if step.is_kept_for_a_reader):
            name = scope.store.layout.stored_name(scope.scope, change.output)
            field = change.name.removeprefix(name).removeprefix("#") or None
            if found := [
                each
                for each in readers.of(scope.store.rules.url, name, field)
                if each.origin.label != own_manifest
            ]:
                yield (
                    f"this plan removes {change.name}, which is read by {listed(found)}. Change the reader first, "
                    "or list the entry in ignore. A destroy uses the ignore of the last apply, so apply that change "
                    "before you destroy."
                )


def _of_changed_fields(settings: Settings, plan: Plan, readers: KnownReaders) -> Iterator[str]:
    pairs = [(old, new) for old, new in _changed_entries(plan) if old.keys != new.keys]
    if not pairs:
        return
    before, after = (
        clusters_of([*readers.survey.facts, *side], Expectations()) for side in zip(*pairs, strict=True)
    )
    for then, now in zip(before, after, strict=True):
        for finding in changed(judge(then.graph), judge(now.graph)):
            # As for a prune, a reader that may break counts.
            if (
                finding.is_shown
                and finding.writer
                and finding.by_change
                and _is_a_loss(finding)
                and not _is_ignored(settings, finding)
            ):
                problem, remedy = words(finding)
                yield f"{problem} It is read by {listed([finding.need])}. {remedy}"


def _is_a_loss(finding: Finding) -> bool:
    return finding.is_broken or (
        finding.is_at_risk and finding.reason is not None and finding.reason.cause is not Cause.FIELDS_UNKNOWN
    )


def _is_ignored(settings: Settings, finding: Finding) -> bool:
    assert finding.writer
    names = [finding.writer.entry.name, finding.writer.entry.below_mount]
    return matches_any(settings.ignore, *names, *(f"{name}#{finding.need.key}" for name in names))


def _changed_entries(plan: Plan) -> Iterator[tuple[Provides, Provides]]:
    for scope in plan.scopes:
        rules, layout = scope.store.rules, scope.store.layout
        # Otherwise the value is the text of one field, and no reader can name a part of it.
        if layout.exact or not (layout.bundled or rules.value_field):
            for step in scope.steps:
                if step.entry and step.stored and step.stored.value:
                    entry = EntryName.at(rules.url, step.entry.name)
                    yield _provider(entry, step.stored.value), _provider(entry, step.entry.value)


def _provider(entry: EntryName, value: Value) -> Provides:
    origin = Origin(
        "Terraform", None, entry.name, Location("outpub_entries"), Deployment(source="outpub_entries")
    )
    return Provides(origin, entry, fields_of_value(value.data))

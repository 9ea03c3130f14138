"""What stops a scope's plan, and what only deserves a warning."""

from collections.abc import Iterator

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.report import Action, Guard, Refusal
from outpub.planning.changes import Permissions, ScopePlan, may_update, newest_serial
from outpub.planning.entries import DesiredScope


def refusals(
    desired: DesiredScope,
    plan: ScopePlan,
    permissions: Permissions,
    *,
    changes_files: bool,
    dropped: set[RemoteRef],
) -> list[Refusal]:
    """`dropped` is what the manifests that read this source will no longer fetch."""
    found = list(_ownership(desired, plan, permissions))
    if not permissions.adopt:
        found += _displacing(desired, plan, dropped)
    if not permissions.allow_stale and (changes_files or any(s.change.action.is_change for s in plan.steps)):
        found += _staleness(desired, plan)
    # The module's values are complete by construction, so it prunes its own entries with no limit.
    if permissions.prune and not desired.owner.anchor:
        found += _pruning(desired, plan, permissions)
    return [Refusal(guard, f"{plan.store.name}: {message}") for guard, message in dict.fromkeys(found)]


def warnings(desired: DesiredScope, plan: ScopePlan, permissions: Permissions) -> Iterator[str]:
    rules = plan.store.rules
    has_leftovers = any(step.entry is None for step in plan.steps)
    for step in plan.steps:
        entry, stored = step.entry, step.stored
        if entry is None or stored is None:
            continue
        if entry.mark.sensitive and not stored.sensitive and stored.value is not None:
            history = f"stay in {rules.title}'s history" if rules.keeps_history else "may be in old copies"
            yield f"{step.change.name} turns sensitive. Its earlier plain values {history}: rotate it."
        if (
            rules.bundled
            and _changes_hands(desired, entry, stored, permissions)
            and (has_leftovers or not stored.mark)
        ):
            bundle = plan.store.layout.stored_name(plan.scope, "")
            yield f"taking over {bundle} takes all its fields: a later --prune removes those that are not outputs."


def _changes_hands(desired: DesiredScope, entry: Entry, stored: Stored, permissions: Permissions) -> bool:
    if stored.mark and stored.mark.owner.same_as(entry.mark.owner):
        return False
    return permissions.adopt or may_update(desired.owner, stored)


def _ownership(
    desired: DesiredScope, plan: ScopePlan, permissions: Permissions
) -> Iterator[tuple[Guard, str]]:
    for step in plan.steps:
        if step.entry is None or step.stored is None:
            continue
        name, mark = plan.store.layout.stored_name(plan.scope, step.change.output), step.stored.mark
        if step.stored.managed:
            yield (
                Guard.MANAGED,
                f"{name} is left alone: {step.stored.managed}. Change that, or exclude the output.",
            )
        elif mark and mark.from_newer_release:
            yield Guard.NOT_OURS, f"{name} was marked by a newer outpub. Upgrade this one."
        elif mark and mark.scope != plan.scope and not step.stored.deleted:
            yield Guard.OTHER_SCOPE, f"{name} is marked for the scope {mark.scope}. Destroy that scope first."
        elif not (may_update(desired.owner, step.stored) or permissions.adopt):
            whose = f"belongs to {mark.owner}" if mark else "exists, and outpub did not write it"
            yield Guard.NOT_OURS, f"{name} {whose}. {_adopt(desired)} to take it over."


def _displacing(
    desired: DesiredScope, plan: ScopePlan, dropped: set[RemoteRef]
) -> Iterator[tuple[Guard, str]]:
    """A wrong workspace may share no output with the right one, and so meet none of its entries."""
    for step in plan.steps:
        stored, mark = step.stored, step.stored and step.stored.mark
        if not (stored and mark) or step.entry or may_update(desired.owner, stored):
            continue
        if plan.store.layout.remote_ref(stored.name) in dropped:
            yield (
                Guard.NOT_OURS,
                f"a manifest would stop reading {stored.name}, which belongs to {mark.owner}. "
                f"{_adopt(desired)} if this source replaces that one.",
            )


def _adopt(desired: DesiredScope) -> str:
    return "Set adopt = true" if desired.owner.anchor else "Pass --adopt"


def _staleness(desired: DesiredScope, plan: ScopePlan) -> Iterator[tuple[Guard, str]]:
    owner = desired.owner
    if owner.lineage is None or owner.serial is None:
        return
    newest = newest_serial(desired, plan.steps)
    if owner.serial < newest:
        yield (
            Guard.STALE,
            f"{plan.scope} was published from serial {newest}, and this state has serial {owner.serial}. "
            "Use the current state, or pass --allow-stale to roll back.",
        )


def _pruning(desired: DesiredScope, plan: ScopePlan, permissions: Permissions) -> Iterator[tuple[Guard, str]]:
    deletes = len(plan.deletes)
    if desired.source_is_empty and any(
        s.change.action in (Action.DELETE, Action.ORPHANED) for s in plan.steps
    ):
        yield (
            Guard.EMPTY_SOURCE,
            f"{plan.scope} will not be pruned from a source with no outputs, which is also how a wrong "
            "workspace, include or exclude looks. To remove the scope, use outpub destroy.",
        )
    elif deletes > permissions.max_deletes:
        yield (
            Guard.TOO_MANY_DELETES,
            f"pruning {plan.scope} would delete {deletes} entries, and the limit is {permissions.max_deletes}. "
            f"If that is right, pass --max-deletes {deletes}.",
        )

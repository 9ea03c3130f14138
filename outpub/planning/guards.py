"""What stops a scope's plan, and what only deserves a warning."""

from collections.abc import Iterator

from outpub.model.entries import Entry, RemoteRef, Stored
from outpub.model.passwords import listed_fields
from outpub.model.report import Action, Guard, Refusal
from outpub.planning.changes import (
    Permissions,
    ScopePlan,
    Step,
    differs,
    may_update,
)
from outpub.planning.entries import DesiredScope
from outpub.planning.holders import ConfigId, described
from outpub.stores.exact import fields_of, resembles_an_object

_ONLY_OTHER_FIELDS = (
    "has only fields that outpub did not write, and no mark. A destroy leaves an entry so, to keep fields "
    "that were added by hand. Adopting keeps them too"
)


def refusals(
    desired: DesiredScope,
    plan: ScopePlan,
    permissions: Permissions,
    *,
    changes_files: bool,
    dropped: set[RemoteRef],
    newest_serial: int,
    config: ConfigId,
) -> list[Refusal]:
    """What the guards refuse in one scope's plan.

    `dropped` is what the manifests that read this source will no longer fetch.
    """
    found = list(_ownership(desired, plan, permissions))
    if not permissions.adopt:
        found += _contradicting(desired, plan, config)
    if not (permissions.adopt or permissions.earlier_owner):
        found += _displacing(desired, plan, dropped)
    if not permissions.allow_stale and (changes_files or any(s.change.action.is_change for s in plan.steps)):
        found += _staleness(desired, newest_serial)
    # The module's values are complete by construction, so it prunes its own entries with no limit.
    if permissions.prune and not desired.owner.anchor:
        found += _pruning(desired, plan, permissions)
    return [Refusal(guard, f"{plan.store.name}: {message}") for guard, message in dict.fromkeys(found)]


def warnings(desired: DesiredScope, plan: ScopePlan, permissions: Permissions) -> Iterator[str]:
    rules = plan.store.rules
    loses_fields = any(step.entry is None and step.stored and not step.stored.managed for step in plan.steps)
    for step in plan.steps:
        entry, stored = step.entry, step.stored
        if entry is None or stored is None:
            continue
        if entry.mark.sensitive and not stored.sensitive and stored.value is not None:
            history = f"stay in {rules.title}'s history" if rules.keeps_history else "may be in old copies"
            yield f"{step.change.name} turns sensitive. Its earlier plain values {history}: rotate it."
        if entry.mark.is_exact and differs(entry, stored):
            yield from _shape_warnings(step, entry, stored)
        for name in step.overwritten if permissions.adopt else ():
            yield f"{entry.name}#{name} was added by somebody else, and adopting replaces its value."
        if step.is_taken_over and not permissions.inherits(stored):
            yield from _adoption_warnings(plan, entry, stored)
        if plan.store.layout.bundled and loses_fields and _gains_an_owner(desired, entry, stored):
            bundle = plan.store.layout.stored_name(plan.scope, "")
            yield f"taking over {bundle} takes all its fields: a later --prune removes those that are not outputs."


def _shape_warnings(step: Step, entry: Entry, stored: Stored) -> Iterator[str]:
    replaced = {"", *(field.name for field in step.change.fields if field.action is Action.UPDATE)}
    for name in sorted(entry.defaults & replaced):
        place = f"{entry.name}#{name}" if name else entry.name
        yield f"{place} takes its default in place of the stored value, since its output is gone. Was that renamed?"
    if fields_of(stored.value) is None and fields_of(entry.value) is not None:
        yield f"{entry.name} turns from text into a JSON object. A reader of its whole value then gets the JSON."


def _adoption_warnings(plan: ScopePlan, entry: Entry, stored: Stored) -> Iterator[str]:
    if differs(entry, stored):
        yield (
            f"{entry.name} holds another value than Terraform's, and adopting replaces it. If it was rotated outside "
            "Terraform, that is undone: put the current value in Terraform first."
        )
    others = sorted((stored.fields or {}).keys() - {plan.store.rules.value_field})
    if others and not plan.store.layout.exact:
        yield (
            f"{entry.name} has the fields {listed_fields(others)}, which outpub does not update: it writes the field "
            f"{plan.store.rules.value_field}. To keep them current for their readers, declare it under entries."
        )


def _gains_an_owner(desired: DesiredScope, entry: Entry, stored: Stored) -> bool:
    is_same = stored.mark is None or stored.mark.owner.same_as(entry.mark.owner)
    return not is_same and may_update(desired, stored)


def _ownership(
    desired: DesiredScope, plan: ScopePlan, permissions: Permissions
) -> Iterator[tuple[Guard, str]]:
    for step in plan.steps:
        if step.entry is None or step.stored is None:
            continue
        name, mark = plan.store.layout.stored_name(plan.scope, step.change.output), step.stored.mark
        if step.stored.managed:
            remedy = "remove it from entries" if plan.store.layout.exact else "exclude the output"
            yield Guard.MANAGED, f"{name} is left alone: {step.stored.managed}. Change that, or {remedy}."
        elif mark and mark.from_newer_release:
            yield Guard.NOT_OURS, f"{name} was marked by a newer outpub. Upgrade this one."
        elif mark and not mark.is_exact and mark.scope != plan.scope and not step.stored.deleted:
            yield (
                Guard.OTHER_SCOPE,
                f"{name} is marked for the scope {mark.scope}. Destroy or release that scope first.",
            )
        elif not (may_update(desired, step.stored) or permissions.may_adopt(step.stored)):
            why = _ONLY_OTHER_FIELDS if _has_only_other_fields(step) else whose(desired, step.stored)
            yield Guard.NOT_OURS, f"{name} {why}. {_adopt(desired)} to take it over."
        elif loss := _lost_fields(desired, step, permissions):
            yield Guard.NOT_OURS, f"{name} {loss}"


def _has_only_other_fields(step: Step) -> bool:
    """Whether an entry with no mark is an object to which the run would only add fields."""
    assert step.entry is not None and step.stored is not None
    held, declared = fields_of(step.stored.value), step.entry.mark.fields
    return bool(step.stored.mark is None and held and declared and held.keys().isdisjoint(declared))


def whose(desired: DesiredScope, stored: Stored) -> str:
    """The end of a sentence about an entry that this run may not update."""
    mark = stored.mark
    if mark is None:
        return "exists, and outpub did not write it"
    if mark.is_exact and mark.env not in ("", desired.env):
        return f"belongs to the environment {mark.env}"
    if mark.is_exact and mark.owner.same_as(desired.owner):
        return f"belongs to the scope {mark.scope}"
    return f"belongs to {mark.owner}"


def _lost_fields(desired: DesiredScope, step: Step, permissions: Permissions) -> str | None:
    """The end of a sentence about a write that would cost fields which are not this run's."""
    entry, stored = step.entry, step.stored
    assert entry is not None and stored is not None
    is_object = entry.mark.is_exact and fields_of(entry.value) is not None
    if stored.is_garbled or (is_object and resembles_an_object(stored.value)):
        return "is not a valid JSON object, so a write would lose its fields. Mend it or, to start anew, set it to {}."
    if step.overwritten and not permissions.adopt:
        names = ", ".join(step.overwritten)
        return f"has fields that outpub did not write, with other values: {names}. {_adopt(desired)} to replace them."
    if is_object or not (entry.mark.is_exact and entry.value.known and fields_of(stored.value)):
        return None
    if stored.mark and stored.mark.is_exact and stored.mark.fields == ():
        edited = (
            f"was turned into a JSON object by somebody else. {_adopt(desired)} to replace all its fields."
        )
        return None if permissions.adopt else edited
    return (
        "is a JSON object, and the new value is not, so its fields would be lost. Declare it with fields, or "
        "remove the entry first."
    )


def _contradicting(desired: DesiredScope, plan: ScopePlan, config: ConfigId) -> Iterator[tuple[Guard, str]]:
    """Refuses a value that differs from another config's.

    Two configs may share an entry. If one state gives them different values for it, they mean different things.
    """
    for step in plan.steps:
        entry, stored = step.entry, step.stored
        if not (config.name and entry and stored and stored.mark) or config.is_in(stored.mark):
            continue
        others, owner = config.others_in(stored.mark), stored.mark.owner
        is_same_state = owner.same_as(desired.owner) and owner.serial == desired.owner.serial
        only_adds = step.change.fields and all(field.action is Action.CREATE for field in step.change.fields)
        if others and is_same_state and differs(entry, stored) and not only_adds:
            yield (
                Guard.NOT_OURS,
                f"{entry.name} belongs to {described(others)}, which gives it another value. Choose another "
                "name, or pass --adopt to take it over.",
            )


def _displacing(
    desired: DesiredScope, plan: ScopePlan, dropped: set[RemoteRef]
) -> Iterator[tuple[Guard, str]]:
    """Refuses to publish beside another state's entries.

    A wrong workspace may share no output with the right one, and so meet none of its entries.
    """
    for step in plan.steps:
        stored, mark = step.stored, step.stored and step.stored.mark
        if not (stored and mark) or step.entry or may_update(desired, stored):
            continue
        if not plan.store.layout.exact and plan.store.layout.remote_ref(stored.name) in dropped:
            yield (
                Guard.NOT_OURS,
                f"a manifest would stop reading {stored.name}, which belongs to {mark.owner}. "
                f"{_adopt(desired)} if this source replaces that one.",
            )


def _adopt(desired: DesiredScope) -> str:
    return "Set adopt = true" if desired.owner.anchor else "Pass --adopt"


def _staleness(desired: DesiredScope, newest: int) -> Iterator[tuple[Guard, str]]:
    owner = desired.owner
    if owner.lineage is not None and owner.serial is not None and owner.serial < newest:
        yield (
            Guard.STALE,
            f"{desired.scope} was published from serial {newest}, and this state has serial {owner.serial}. "
            "Use the current state, or pass --allow-stale to roll back.",
        )


def _pruning(desired: DesiredScope, plan: ScopePlan, permissions: Permissions) -> Iterator[tuple[Guard, str]]:
    deletes = len(plan.deletes)
    if desired.source_is_empty and any(
        s.leaving or s.change.action in (Action.DELETE, Action.ORPHANED) for s in plan.steps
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
